import numpy as np
import pytest
from scipy import stats

from jackfit.limits import Limits
from tests.support import assert_same_scores, codes, fit, messages, refusal, select

RNG = np.random.default_rng(2)
X = RNG.normal(size=100)
DATA = {"y": np.exp(0.5 * X + RNG.normal(0, 0.4, 100)), "x": X}
LINE = {"name": "line", "family": "normal", "formula": "y ~ x"}


def test_penalties_follow_their_formulas():
    y = DATA["y"]
    scores, deviance = (
        fit(y, "normal")["scores"],
        -2 * stats.norm.logpdf(y, y.mean(), y.std()).sum(),
    )
    penalties = {
        "aic": 4,
        "aicc": 400 / 97,
        "bic": 2 * np.log(100),
        "mdl": 2 * np.log(100),
        "hqic": 4 * np.log(np.log(100)),
        "tic": stats.kurtosis(y) + 4,
    }
    assert {name: scores[name] - deviance for name in penalties} == pytest.approx(penalties)
    assert scores["ajic"] - scores["jic"] == pytest.approx(4)
    assert scores["bjic"] - scores["jic"] == pytest.approx(2 * np.log(100))


def test_the_answer_is_ranked_with_failures_last():
    answer = select(
        DATA, ["beta", "normal", "gamma", LINE], response="y", select_by="AIC", criteria="Jic"
    )
    scores = np.array([m["scores"]["aic"] for m in answer["models"][:3]])
    assert list(answer["winners"]) == ["jic", "aic"]
    assert answer["selected"] == answer["models"][0]["name"] == answer["winners"]["aic"]
    assert [m["deltas"]["aic"] for m in answer["models"][:3]] == pytest.approx(
        np.sort(scores) - scores.min()
    )
    assert [m["weights"]["aic"] for m in answer["models"][:3]] == pytest.approx(
        np.exp(-scores / 2) / np.exp(-scores / 2).sum()
    )
    assert "between 0 and 1" in answer["models"][-1]["reason"]


def test_the_order_of_candidates_does_not_matter():
    models = ["weibull", LINE, "gev", {**LINE, "name": "a twin"}]
    assert select(DATA, models) == select(DATA, models[::-1])


def test_ties_go_to_fewer_parameters_then_to_the_name():
    y = np.tile([3, 4, 4, 5], 10)
    models = [
        {"name": "a", "family": "negative_binomial"},
        *({"name": name, "family": "poisson"} for name in "cb"),
    ]
    assert select(y, models, select_by="jic")["selected"] == "b"


def test_a_set_skips_the_members_whose_support_excludes_the_data():
    answer = select(X)
    assert {m["name"] for m in answer["models"]} == {
        "normal",
        "logistic",
        "cauchy",
        "student_t",
        "gumbel",
        "gev",
    }
    assert (
        "values above 0 (row 2 is -0.5"
        in {s["name"]: s["reason"] for s in answer["skipped"]}["gamma"]
    )


def test_a_log_response_is_scored_on_the_raw_scale():
    logged = fit(DATA, {"family": "normal", "formula": "log(y) ~ x"})
    assert_same_scores(logged, fit(DATA, {"family": "lognormal", "formula": "y ~ x"}))
    root = np.sqrt(DATA["y"])
    expected = (stats.norm.logpdf(root, root.mean(), root.std()) - np.log(2 * root)).sum()
    assert fit(DATA, {"family": "normal", "formula": "sqrt(y) ~ 1"})[
        "log_likelihood"
    ] == pytest.approx(expected)


def test_a_missing_value_drops_its_row_for_every_candidate():
    data = {"y": DATA["y"].tolist(), "x": X.tolist(), "unused": [None, "word"] + [1] * 98}
    data["x"][3], data["x"][8], data["y"][9] = None, "NA", ""
    answer = select(data, ["normal", LINE])
    assert (answer["n"], answer["dropped_rows"]) == (97, 3)
    assert "rows 4, 9, 10" in messages(answer)
    constant = next(m for m in answer["models"] if m["name"] == "normal")
    assert_same_scores(constant, fit(np.delete(DATA["y"], [3, 8, 9]), "normal"))


def test_every_form_of_data_gives_the_same_answer():
    rows = [{"y": repr(y), "x": x} for y, x in zip(DATA["y"].tolist(), X.tolist(), strict=True)]
    assert select(rows, LINE) == select(DATA, [LINE])


def test_whole_numbers_get_both_sets_on_one_scale():
    y = np.random.default_rng(0).poisson(2, 60)
    answer = select(y)
    scores = {m["name"]: m for m in answer["models"]}
    assert {"poisson", "zero_inflated_poisson", "normal", "gamma"} <= set(scores)
    assert (answer["resolution"], codes(answer)[0]) == (1, "implied_resolution")
    assert_same_scores(scores["gamma"], fit(y, "gamma", resolution=1))
    assert_same_scores(scores["poisson"], fit(y, "poisson"))


def test_two_words_are_a_binomial_response():
    answer = select(["no", "yes", "yes", "no", "yes"])
    assert answer["models"][0]["parameters"][0]["estimate"] == pytest.approx(0.6)
    assert "'yes' counts as 1" in messages(answer)


def test_words_among_numbers_can_be_a_factor():
    data = {"y": DATA["y"], "kids": ["1", "2", "3+", "1"] * 25}
    assert fit(data, {"family": "normal", "formula": "y ~ factor(kids)"})["n_parameters"] == 4
    pointer, detail = refusal(data, {"family": "normal", "formula": "y ~ kids"})
    assert pointer == "/data/kids/2"
    assert "'kids', row 3 is not a number" in detail


def test_one_row_that_decides_is_named():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 1.5, 100)
    y = 2 * x + rng.normal(size=100) * 0.7
    models = [LINE, {"name": "constant", "family": "normal"}]
    assert "one_row_decides" not in codes(select({"y": y, "x": x}, models))
    y[41] += 30
    answer = select({"y": y, "x": x}, models)
    assert answer["selected"] == "constant"
    assert all(part in messages(answer) for part in ("row 42", "prefers 'line'", "student_t"))


def test_a_candidate_without_a_score_is_left_out_of_the_choice():
    answer = select([2, 2, 2, 2, 2, 9], ["normal", "exponential"])
    assert answer["selected"] == "exponential"
    assert "failed_candidates" in codes(answer)
    assert select([2, 2, 2, 2, 2, 9], "normal")["selected"] is None
    assert select([2, 2, 2], "normal")["selected"] is None


def test_a_separated_winner_is_flagged_at_the_top():
    assert "weak_penalty" in codes(select({"y": X > 0, "x": X}, formula="y ~ x"))


def test_too_few_rows():
    assert (
        "Too few rows: 3 for 3 parameters"
        in fit({"y": [1, 3, 2.5], "x": [1, 2, 4]}, LINE)["reason"]
    )
    assert "Too few rows" in refusal([1.5, None])[1]
    assert "more than 3 rows" in messages(fit([1, 2, 4.5], "normal"))


@pytest.mark.parametrize(
    ("data", "fields", "pointer", "cause"),
    [
        (
            DATA,
            {"models": ["normal", "wiebull"], "response": "y"},
            "/models/1",
            "Did you mean 'weibull'",
        ),
        (DATA, {"models": [{**LINE, "family": "gausian"}]}, "/models/0/family", "Unknown family"),
        (DATA, {"models": [{**LINE, "formula": "y ~ X"}]}, "/models/0/formula", "Did you mean 'x'"),
        (
            DATA,
            {"models": [{**LINE, "fromula": "y ~ 1"}]},
            "/models/0/fromula",
            "Did you mean 'formula'",
        ),
        (DATA, {"models": [LINE, LINE]}, "/models/1", "Two candidates"),
        (DATA, {"models": [LINE], "response": "x"}, "/models/0/formula", "one response"),
        (DATA, {"models": [LINE], "criteria": ["aic", "bjik"]}, "/criteria/1", "'bjic'"),
        (DATA, {"models": [{**LINE, "link": "logit"}]}, "/models/0/link", "probability"),
        (
            DATA,
            {"models": [{**LINE, "fixed": {"scale": -1}}]},
            "/models/0/fixed/scale",
            "cannot be -1",
        ),
        (DATA, {"models": [{**LINE, "fixed": {"sd": 1}}]}, "/models/0/fixed/sd", "'scale'"),
        (DATA, {"models": [{**LINE, "fixed": {"loc": 1}}]}, "/models/0/formula", "is fixed"),
        (DATA, {"models": "normal"}, "/response", "Name the column"),
        (DATA, {"models": LINE, "tolerance": -1}, "/tolerance", "greater than or equal to 0"),
        (DATA, {"models": LINE, "limits": Limits(max_rows=99)}, "/data", "JACKFIT_MAX_ROWS"),
        ({"y": [1, 2, 3], "x": [1, 2]}, {}, "/data/x", "differ in length"),
        ({"y": [1, [2], 3]}, {}, "/data/y/1", "not a single value"),
        ([1.5, "Inf", 3], {}, "/data/1", "is infinite"),
        ([], {}, "/data", "no rows"),
        (["a", "a", "a"], {}, "/response", "holds words"),
    ],
)
def test_refusals_point_at_their_cause(data, fields, pointer, cause):
    found = refusal(data, **fields)
    assert found[0] == pointer
    assert cause in found[1]


def test_one_column_is_not_the_scale_of_y_and_of_log_y():
    models = [
        {"family": "normal", "formula": f"{y} ~ 1", "fixed": {"scale": "x"}}
        for y in ("y", "log(y)")
    ]
    assert "scale of both" in refusal(DATA, models)[1]
