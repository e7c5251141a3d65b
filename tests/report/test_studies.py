"""What the report of a study says."""

import csv
import io

import orjson
import pytest

from jackfit.report.documents import rendered
from jackfit.report.drawing import swatch
from jackfit.schemas.studies import STUDIES
from tests.report.cases import case, reported


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        ("nested", {"order 0": "lacks", "order 1": "smallest", "order 2": "contains"}),
        ("misspecified", {"order 1": "same_terms", "order 2": "other_family"}),
        ("poster", {"C(., 1.4826)": "lacks", "N(., .)": "other_family"}),
        ("unit-scales", {"C(., 1)": "smallest"}),
        ("clustered", {"x alone": "lacks", "x, intercepts": "smallest", "x, slopes": "contains"}),
        ("series", {"normal: ARMA(1, 1)": "smallest", "normal: ARMA(2, 0)": "lacks"}),
    ],
)
def test_it_knows_which_candidate_is_right(study, expected):
    report = reported("simulation", **STUDIES[study].request | {"trials": 1, "sample_sizes": 30})
    assert report.figures["standings"].items() >= expected.items()


def test_it_states_the_truth_and_the_criteria():
    html = case("study").html
    assert "normal(loc = 2 * x + 5, scale = 1)" in html
    assert "the true model “order 1”" in html
    assert "-2J + p log n" in html


def test_a_candidate_that_never_fitted_is_not_merely_unchosen():
    report = case("failures")
    table = report.table("Selection rates")
    beta = [cell.text for cell in table.header].index("beta")
    assert {row[beta].text for row in table.rows} == {"never fitted"}
    text = rendered(orjson.dumps(report.answer), b"{}", "csv").decode()
    assert text.startswith("n,criterion,model,count,share,low,high,failed,unscored,undecided")
    rows = csv.DictReader(io.StringIO(text))
    assert {row["failed"] for row in rows if row["model"] == "beta"} == {"20"}


def test_undecided_trials_have_a_column():
    truth = {"family": "normal", "parameters": {"loc": 1.5, "scale": 1}}
    fields = {"models": "gamma", "sample_sizes": 10, "trials": 50, "criteria": "aic"}
    report = reported("simulation", truth=truth, **fields)
    table, failed = report.table("Selection rates"), report.answer["results"][0]["failed"]["gamma"]
    assert (table.header[-1].text, table.rows[0][-1].text) == ("undecided", f"{failed / 50:.1%}")


def test_no_two_criteria_look_alike():
    lines = [mark for mark in case("failures").plot("normal").marks if mark.label]
    assert len({swatch(line) for line in lines}) == len(lines) == 10
