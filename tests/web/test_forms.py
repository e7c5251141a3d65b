"""From each control to its part of the request, which the service must then accept."""

import html
import json

import numpy as np
import pytest

from jackfit.errors import InvalidInput
from jackfit.web.fields import Fields, numbers
from jackfit.web.formulas import completed
from tests.api.test_datasets import as_csv

RNG = np.random.default_rng(2)
DOSE = np.tile([1, 2, 4, 8, 16, 32], 8)
Y = (10 * DOSE / (4 + DOSE) * RNG.lognormal(0, 0.1, 48)).round(2)
TABLE = {
    "day": list(range(48)),
    "dose": DOSE.tolist(),
    "y": Y.tolist(),
    "top": (Y + 0.5).tolist(),
    "status": RNG.choice([1, 2], 48).tolist(),
    "site": np.repeat(["a", "b", "c", "d's"], 12).tolist(),
    "dead": RNG.binomial(20, DOSE / (5 + DOSE)).tolist(),
    "n": [20] * 48,
}
GAMMA = {"response": "y", "family": "gamma"}


@pytest.fixture(scope="module")
def place(server):
    return "/ui/datasets/" + server.http.post("/v1/datasets", content=as_csv(TABLE)).json()["id"]


@pytest.mark.parametrize(
    ("form", "part"),
    [
        (
            {"observed": "right", "status": "status", "event": "1.1", "cure": "on"},
            {"censoring": {"event": "status == 2", "side": "right"}},
        ),
        (
            {"observed": "left", "status": "site", "event": ["1.0", "2.0", "2.3"]},
            {"censoring": {"event": '(site == "a") + (site == "d\'s")', "side": "left"}},
        ),
        ({"observed": "limits", "below": "2.5"}, {"censoring": {"below": 2.5}}),
        (
            {"observed": "between", "from": "y", "to": "top", "formulas": "dose"},
            {"censoring": {"lower": "y", "upper": "top"}},
        ),
        ({"entry": "0", "exit": "n", "below": "3"}, {"truncation": {"lower": 0, "upper": "n"}}),
        ({"groups": "site", "resolution": "0.01"}, {"groups": "site", "resolution": 0.01}),
        ({"formulas": "site", "baseline": "2.1"}, {"levels": {"site": ["b"]}}),
        (
            {"family": [], "arma": "on", "order": "day", "horizon": "3"},
            {"models": [{"family": "normal"}, {"family": "normal", "arma": {"max": [2, 2]}}]},
        ),
        (
            {"curve": "michaelis_menten", "curve_of": "dose", "goodness": "on"},
            {"models": [{"family": "gamma", "curve": "michaelis_menten(dose)"}]},
        ),
        (
            {"family": [], "formulas": "dose + (1 | site)", "subsets": "on", "response": "dead"},
            {"models": [{"family": "default", "formula": "~ dose + (1 | site)", "subsets": True}]},
        ),
        (
            {"observed": "successes", "size": "n", "family": [], "formulas": "dead ~ log(dose)"}
            | {"solve_for": "dose", "solve_mean": "10", "rows": "dose, n\n3, 20"},
            {"predict": {"data": {"dose": [3], "n": [20]}, "solve": [{"for": "dose", "mean": 10}]}},
        ),
    ],
)
def test_a_control_fills_its_part_of_the_request(server, place, form, part):
    form = GAMMA | {"intervals": "0.95"} | form
    shown = server.http.post(place, data=form | {"edit": "on"}).text
    written = shown.partition('spellcheck="false">')[2].partition("</textarea>")[0]
    assert json.loads(html.unescape(written)).items() >= part.items()
    job = server.http.post(place, data=form).headers["location"]
    answer = server.result(job.replace("/ui/", "/v1/"))
    assert answer["selected"] and answer["fit"]
    assert "<svg" in server.http.get(job).text


@pytest.mark.parametrize(
    ("typed", "formula"),
    [
        ("Mass (kg) ~ log(Dose mg/l)", "`Mass (kg)` ~ log(`Dose mg/l`)"),
        ("`Mass (kg)` + Mass (kg) 2", "~ `Mass (kg)` + `Mass (kg) 2`"),
        ('I(a == "Mass (kg)") + I(b^2) + a-b', '~ I(a == "Mass (kg)") + I(b^2) + a-b'),
    ],
)
def test_names_get_their_backticks(typed, formula):
    columns = {"Mass (kg)", "Mass (kg) 2", "Dose mg/l", "a", "b", "a-b", "2"}
    assert completed(typed, columns) == formula


def test_numbers_as_people_type_them():
    assert numbers(Fields(x="10, 50;100 0.5,0.9 99%"), "x") == [10, 50, 100, 0.5, 0.9, 0.99]
    for unclear in ("0,99", "1,000", "10,100", "1,000,000", "ten", "nan"):
        with pytest.raises(InvalidInput):
            numbers(Fields(x=unclear), "x")
