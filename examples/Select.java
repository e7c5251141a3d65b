import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.nio.file.Path;

/** Upload a file once, then compare models on it and get the table as CSV: java Select.java */
public class Select {
  static final String URL = System.getenv().getOrDefault("JACKFIT_URL", "http://127.0.0.1:8000");
  static final HttpClient HTTP = HttpClient.newHttpClient();

  static String post(String path, BodyPublisher body, String accept) throws Exception {
    var request = HttpRequest.newBuilder(URI.create(URL + path)).header("Accept", accept).POST(body);
    var reply = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
    if (reply.statusCode() >= 400) throw new RuntimeException(reply.body());
    return reply.body();
  }

  public static void main(String[] arguments) throws Exception {
    var dataset = post("/v1/datasets", BodyPublishers.ofFile(Path.of("cars.csv")), "application/json");
    var id = dataset.replaceAll("(?s).*\"id\":\"([0-9a-f]+)\".*", "$1");
    var request = """
        {"dataset": "%s", "formula": "dist ~ log(speed)", "models": ["normal", "gamma", "weibull"]}
        """.formatted(id);
    System.out.print(post("/v1/selections", BodyPublishers.ofString(request), "text/csv"));
  }
}
