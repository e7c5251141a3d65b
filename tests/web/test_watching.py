"""Starting, watching and stopping jobs on the page, and signing in and out."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
from playwright.sync_api import expect

from tests.servers import Server
from tests.web.browsing import compare, look, press


@contextmanager
def proxy_to(url):
    """Pass requests on, and answer 502 as nginx does while the server is away."""

    class Passing(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            try:
                sent = {"headers": dict(self.headers), "content": body, "trust_env": False}
                reply = httpx.request(self.command, url + self.path, timeout=60, **sent)
            except httpx.TransportError:
                reply = httpx.Response(502, html="<h1>Bad Gateway</h1>")
            self.send_response_only(reply.status_code)
            for header in reply.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply.content)

        def do_POST(self):
            self.do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), Passing) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


def start_study(page, trials):
    press(page, "scales fitted", "link")
    page.get_by_label("Trials at each").fill(str(trials))
    press(page, "Start the study")


def test_a_study_is_stopped_without_being_deleted(page, server):
    start_study(page, 10_000_000)
    bar, job = page.get_by_role("progressbar"), page.url.replace("/ui/", "/v1/")
    expect(bar).not_to_have_attribute("value", bar.get_attribute("value"))
    look(page, "progress")
    page.goto(server.url)
    with page.expect_navigation():
        page.locator("section", has_text="Running now").get_by_role("link", name="scales").click()
    press(page, "Stop")
    assert server.http.get(job).json()["status"] == "cancelled"
    press(page, "Delete this result", "link")
    press(page, "Yes, delete")
    assert server.http.get(job).status_code == 404


def test_watching_outlives_a_restart_behind_a_proxy(page, tmp_path):
    with Server(tmp_path, workers=1) as server, proxy_to(server.url) as url:
        page.goto(url)
        start_study(page, 60_000)
        server.stop()
        expect(page.get_by_text("The server does not answer")).to_be_visible()
        server.start()
        expect(page.locator(".verdict")).to_contain_text("60,000 trials")
        # A Stop that comes too late leaves the result.
        place = page.url.removeprefix(url)
        assert server.http.post(f"{place}/stop").status_code == 303
        assert server.job(place.replace("/ui/", "/v1/"))["status"] == "succeeded"
        page.goto("about:blank")


def test_a_form_that_is_sent_twice_starts_one_job(http):
    dataset = http.post("/v1/datasets?name=twice", content="y\n1\n2\n4\n7\n").json()["id"]
    places = [
        http.post(f"/ui/datasets/{dataset}", data={"response": "y", **form}).headers["location"]
        for form in ({"once": "a"}, {"once": "a"}, {"once": "a", "family": "gamma"}, {"once": "b"})
    ]
    assert places[0] == places[1] and len(set(places)) == 3
    assert http.get(places[0].replace("/ui/", "/v1/")).json()["name"] == "twice: y"


def test_signing_in_and_out_under_a_prefix(page, tmp_path):
    with Server(tmp_path, api_keys="s3cret;key", root_path="/fit", workers=1) as server:
        page.goto(f"{server.url}/fit/ui/studies/nested")
        look(page, "key")
        for key in ("wrong", "s3cret;key"):
            page.get_by_label("API key").fill(key)
            press(page, "Continue")
            if key == "wrong":
                expect(page.get_by_role("alert")).to_contain_text("not valid")
        expect(page.get_by_role("heading", name="A line among polynomials")).to_be_visible()
        press(page, "jackfit", "link")
        press(page, "rivers")
        compare(page)
        expect(page.locator("#curl")).to_contain_text("/fit/v1/selections")
        assert "s3cret" not in page.content()
        press(page, "Sign out")
        expect(page.get_by_label("API key")).to_be_visible()
        form = {"key": "s3cret;key", "wanted": "//example.org"}
        assert server.http.post("/fit/ui/key", data=form).headers["location"] == "/fit/"
        page.goto(f"{server.url}/fit/docs")
        page.get_by_role("button", name="Authorize").first.click()
        page.get_by_label("auth-bearer-value").fill("s3cret;key")
        page.get_by_role("button", name="Apply credentials").click()
        page.get_by_role("button", name="Close").last.click()
        page.get_by_text("/v1/criteria", exact=True).first.click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text("bjic")
