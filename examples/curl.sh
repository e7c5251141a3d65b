#!/bin/sh
# Upload a file once, then compare models on it and get the table as CSV.
set -e
url=${JACKFIT_URL:-http://127.0.0.1:8000}

id=$(curl -sS --fail-with-body "$url/v1/datasets" -F file=@cars.csv | sed 's/.*"id":"\([0-9a-f]*\)".*/\1/')

curl -sS --fail-with-body "$url/v1/selections" -H 'Content-Type: application/json' -H 'Accept: text/csv' \
  -d '{"dataset": "'"$id"'", "formula": "dist ~ log(speed)", "models": ["normal", "gamma", "weibull"]}'
