"""With `by`, each series gets the selection that it would get alone."""

import csv
import io

import numpy as np
import pytest

from jackfit.errors import InvalidInput
from jackfit.limits import Limits
from tests.operations.kinds import KINDS, NEW, table
from tests.support import answered, assert_same_scores, codes, column, numbers, select

LENGTHS = [25, 31, 31, 48, 60, 140]


def series():
    keys = np.random.default_rng(1).permutation(np.arange(len(LENGTHS)).repeat(LENGTHS))
    return table(len(keys)) | {"sku": keys}


@pytest.mark.parametrize("kind", KINDS)
def test_each_series_matches_its_own_selection(kind):
    data, request = (
        series(),
        KINDS[kind] | {"predict": {"data": NEW, "quantiles": [0.9] * (kind != "words")}},
    )
    results = answered(data=data, by="sku", **request)["results"]
    assert [each["key"]["sku"] for each in results] == list(dict.fromkeys(data["sku"].tolist()))
    for ours in results:
        rows = data["sku"] == ours["key"]["sku"]
        alone = select({name: values[rows] for name, values in data.items()}, **request)
        assert (ours["n"], ours["winners"]) == (alone["n"], alone["winners"])
        for model, theirs in zip(ours["models"], alone["models"], strict=True):
            assert (model["status"], codes(model)) == (theirs["status"], codes(theirs))
            if model["status"] == "ok":
                known = {name: s for name, s in theirs["scores"].items() if s is not None}
                assert_same_scores(model, theirs | {"scores": known}, 2e-4)
                assert column(model) == pytest.approx(column(theirs), 1e-4, 1e-6, nan_ok=True)
                assert numbers(model["predictions"]) == pytest.approx(
                    numbers(theirs["predictions"]), 1e-4, nan_ok=True
                )


def test_one_bad_series_fails_alone(http):
    data = {"sku": [*"aaaabcccc", None], "y": [1, 2, 4, 3, 9, 2, -1, 5, 3, 8]}
    request = {"data": data, "by": "sku", "models": ["gamma", "normal"], "top": 1}
    answer = http.post("/v1/selections", json=request).json()
    good, short, negative = answer["results"]
    assert codes(answer) == ["dropped_rows"]
    assert len(good["models"]) == 1
    assert "Too few rows" in short["error"]["detail"]
    assert (negative["selected"], "failed_candidates" in codes(negative)) == ("normal", True)
    text = http.post("/v1/selections", json=request, headers={"Accept": "text/csv"}).text
    lines = list(csv.DictReader(io.StringIO(text)))
    assert [(line["sku"], bool(line["error"])) for line in lines] == [
        ("a", False),
        ("b", True),
        ("c", False),
    ]


def test_new_rows_with_the_key_go_to_their_own_series():
    data = {
        "a": [1] * 4 + [2] * 4,
        "b": ["k"] * 8,
        "x": [1, 2, 3, 4] * 2,
        "y": [1, 3, 2, 4, 9, 7, 8, 6],
    }
    new = {"a": [2, 2], "b": ["k", "k"], "x": [0, 5]}
    request = {"models": "normal", "formula": "y ~ x", "predict": {"data": new}}
    first, second = answered(data=data, by=["a", "b"], **request)["results"]
    assert "predictions" not in first
    expected = np.polyval(np.polyfit(data["x"][4:], data["y"][4:], 1), new["x"])
    assert numbers(second["predictions"])[:, 0] == pytest.approx(expected)


def test_a_fault_of_the_request_or_too_many_series_is_refused():
    with pytest.raises(InvalidInput, match="Unknown family"):
        answered(data=series(), by="sku", response="y", models="gama")
    with pytest.raises(InvalidInput, match="JACKFIT_MAX_SERIES"):
        answered(data=series(), by="sku", response="y", limits=Limits(max_series=3))
