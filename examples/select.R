url <- Sys.getenv("JACKFIT_URL", "http://127.0.0.1:8000")
request <- list(data = cars, formula = "dist ~ log(speed)", models = c("normal", "gamma", "weibull"))

# Without digits = NA, jsonlite rounds your data to four decimals.
body <- jsonlite::toJSON(request, dataframe = "columns", auto_unbox = TRUE, digits = NA, na = "null")
reply <- httr::POST(paste0(url, "/v1/selections"), body = body, httr::content_type_json())
answer <- jsonlite::fromJSON(httr::content(reply, "text", encoding = "UTF-8"))
if (httr::http_error(reply)) stop(answer$detail)

cat("selected:", answer$selected, "\n")
print(data.frame(model = answer$models$name, answer$models$scores[c("bjic", "aic")]))
