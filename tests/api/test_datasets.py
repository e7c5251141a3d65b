import csv
import gzip
import io

import numpy as np
import pytest

from tests.support import select

RNG = np.random.default_rng(0)
NASTY = ["<script>alert(1)</script>", "=1+1", "$x$ \x1b[31m[bold]"]
DATA = {
    "y": RNG.gamma(3, size=30).round(4).tolist(),
    "g": ["a", "b", "NA"] * 10,
    "k": ["1", "2", "3+"] * 10,
}


def as_csv(data):
    csv.writer(text := io.StringIO()).writerows([list(data), *zip(*data.values(), strict=True)])
    return text.getvalue().encode()


def test_a_dataset_from_upload_to_delete(http):
    reply = http.post("/v1/datasets", files={"file": ("mine.csv", as_csv(DATA))})
    dataset, location = reply.json(), reply.headers["location"]
    assert (reply.status_code, dataset["name"], dataset["n_rows"]) == (201, "mine.csv", 30)
    assert [(c["type"], c["missing"]) for c in dataset["columns"]] == [
        ("number", 0),
        ("category", 10),
        ("mixed", 0),
    ]
    assert http.get(location).json() == dataset
    assert dataset in http.get("/v1/datasets").json()["datasets"]
    request = {"dataset": dataset["id"], "models": "gamma", "formula": "y ~ g + factor(k)"}
    assert http.post("/v1/selections", json=request).json() == select(
        DATA, "gamma", formula=request["formula"]
    )
    assert (
        "'k', row 3 (line 4) is not a number"
        in http.post("/v1/selections", json=request | {"formula": "y ~ k"}).json()["detail"]
    )
    assert http.delete(location).status_code == 204
    assert http.get(location).status_code == 404
    assert http.post("/v1/selections", json=request).json()["errors"][0]["pointer"] == "/dataset"


def test_an_answer_says_which_rows_the_reader_left_out(http):
    dataset = http.post("/v1/datasets", content=b"k,y\na,1.5\nb,2\nc,4\n\nTotal,7.5\n").json()["id"]
    answer = http.post(
        "/v1/selections", json={"dataset": dataset, "response": "y", "models": "normal"}
    ).json()
    assert (answer["n"], answer["warnings"][0]["code"]) == (3, "skipped_footer")


def test_options_and_gzip(http):
    assert http.post("/v1/datasets", content=b"1,5\n2,5\n").status_code == 422
    packed = {"content": gzip.compress(b"1,5\n2,5\n"), "headers": {"Content-Encoding": "gzip"}}
    assert http.post("/v1/datasets?decimal=,", **packed).json()["preview"] == [
        {"y": 1.5},
        {"y": 2.5},
    ]
    assert http.post("/v1/datasets?sheeet=1", content=b"1\n2\n").status_code == 422


def test_deleting_a_dataset_does_not_break_its_job(server, http, rng):
    dataset = http.post("/v1/datasets", content=as_csv({"y": rng.gamma(3, size=2000)})).json()["id"]
    request = {"dataset": dataset, "models": ["gev", "gamma"], "tolerance": 0}
    headers = {"Prefer": "respond-async", "Idempotency-Key": dataset}
    location = http.post("/v1/selections", json=request, headers=headers).headers["location"]
    assert http.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert (
        http.post("/v1/selections", json=request, headers=headers).headers["location"] == location
    )
    assert server.result(location)["n"] == 2000


def nasty_request():
    data = {NASTY[0]: DATA["y"], NASTY[1]: RNG.normal(size=30).tolist(), "g": NASTY * 10}
    models = [
        {"name": name, "family": family, "formula": f"~ `{NASTY[1]}`"}
        for name, family in zip(NASTY, ("gamma", "normal", "weibull"), strict=True)
    ]
    return {"data": data, "response": NASTY[0], "models": models, "groups": "g"}


def test_callers_text_stays_text_in_reports_and_csv(http):
    page = http.post("/v1/selections", json=nasty_request(), headers={"Accept": "text/html"}).text
    assert "<script" not in page
    assert all(
        f">{text}" in page.partition("<svg")[2] for text in ("&lt;script&gt;", "=1+1", "$x$")
    )
    assert "src=" not in page
    table = http.post("/v1/selections", json=nasty_request(), headers={"Accept": "text/csv"}).text
    assert {row["name"] for row in csv.DictReader(io.StringIO(table))} == {
        NASTY[0],
        "'=1+1",
        NASTY[2],
    }


X = RNG.uniform(1, 5, 80)
LIFE = {
    "y": RNG.gamma(3, X),
    "x": X,
    "z": RNG.normal(size=80),
    "seen": RNG.random(80) < 0.7,
    "count": RNG.poisson(X),
}


@pytest.mark.parametrize(
    ("fields", "plot"),
    [
        ({}, "Fitted densities"),
        ({"response": "count"}, "Fitted densities"),
        (
            {"truncation": {"lower": 0.1}, "models": {"family": "lognormal", "components": 2}},
            "Fitted densities",
        ),
        ({"censoring": {"event": "seen"}, "models": ["weibull", "gamma"]}, "Fitted survival"),
        ({"censoring": {"event": "seen", "side": "left"}, "models": "weibull"}, "Turnbull"),
        ({"formula": "log(y) ~ ns(x, 2)", "predict": {"quantiles": 0.9}}, "Fitted curves"),
        (
            {"models": {"family": "gamma", "formula": "y ~ x * z", "subsets": True}},
            "Fitted curves",
        ),
        ({"models": "gamma", "formula": "y ~ x * z"}, "Observed against fitted"),
        ({"models": "beta"}, "No candidate could be scored"),
    ],
)
def test_every_kind_of_selection_has_a_report(http, fields, plot):
    request = {
        "data": {name: values.tolist() for name, values in LIFE.items()},
        "response": "y",
        **fields,
    }
    reply = http.post("/v1/selections", json=request, headers={"Accept": "text/html"})
    assert plot in reply.text
    assert reply.headers["content-type"].startswith("text/html")
