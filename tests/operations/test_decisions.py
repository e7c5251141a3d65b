"""Each number beyond the ranking, against a direct calculation."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from jackfit.core.families import FAMILIES
from jackfit.core.families.base import Family
from tests.core.model.test_censoring import sample
from tests.support import (
    assert_same_scores,
    codes,
    column,
    fit,
    messages,
    refusal,
    select,
    simulate,
)

RNG = np.random.default_rng(8)
Y = RNG.gamma(5, 2, 30)


def named(answer):
    return {model["name"]: model for model in answer["models"]}


def gamma_fit(y):
    return stats.gamma(*stats.gamma.fit(y, floc=0))


def jackknife_error(statistic, y):
    return np.std([statistic(np.delete(y, i)) for i in range(len(y))], axis=0) * np.sqrt(len(y) - 1)


def test_delta_standard_errors_and_close_calls():
    answer = select(Y, ["gamma", "normal", "exponential"], select_by="aic")
    apart = 2 * (gamma_fit(Y).logpdf(Y) - stats.norm.logpdf(Y, Y.mean(), Y.std()))
    other = answer["models"][1]
    assert other["delta_std_errors"]["aic"] == pytest.approx(apart.std(ddof=1) * np.sqrt(30))
    assert answer["models"][0]["delta_std_errors"]["aic"] == 0
    assert abs(apart.sum()) < 2 * other["delta_std_errors"]["aic"]
    assert answer["close_calls"] == [other["name"]]
    assert "not probabilities" in messages(answer)


@pytest.mark.parametrize(
    "name", [name for name, family in FAMILIES.items() if type(family).scipy is not Family.scipy]
)
def test_the_scipy_arguments_give_the_fit_and_its_predictions(name):
    y, model = sample(name, 60)
    level = float(np.median(y))
    found = fit(y, model, predict={"quantiles": [0.1, 0.99], "exceedances": level})
    own = getattr(stats, found["scipy"]["name"])(**found["scipy"]["arguments"])
    density = own.logpmf if FAMILIES[name].support.discrete else own.logpdf
    assert density(y).sum() == pytest.approx(found["log_likelihood"])
    (row,) = found["predictions"]["rows"]
    assert [q["estimate"] for q in row["quantiles"]] == pytest.approx(own.ppf([0.1, 0.99]))
    assert row["exceedances"][0]["estimate"] == pytest.approx(own.sf(level))
    assert row["mean"]["estimate"] == (
        pytest.approx(own.mean()) if np.isfinite(own.mean()) else None
    )


@pytest.mark.parametrize("n", [30, 2500])
def test_standard_errors_of_predictions_match_real_refits(n):
    def asked(y):
        own = stats.lognorm(np.log(y).std(), scale=np.exp(np.log(y).mean()))
        return own.mean(), own.ppf(0.99), own.sf(15)

    y = np.random.default_rng(0).gamma(5, 2, n)
    expected = jackknife_error(asked, y)
    for model in ("lognormal", {"family": "normal", "formula": "log(y) ~ 1"}):
        (row,) = fit(y, model, predict={"quantiles": 0.99, "exceedances": 15})["predictions"][
            "rows"
        ]
        parts = [row["mean"], *row["quantiles"], *row["exceedances"]]
        assert [part["estimate"] for part in parts] == pytest.approx(asked(y))
        assert [part["std_error"] for part in parts] == pytest.approx(expected, rel=1e-4)


def test_a_mean_that_does_not_exist_is_null():
    for model in ("cauchy", {"family": "student_t", "formula": "log(y) ~ 1", "fixed": {"df": 8}}):
        assert fit(Y, model, predict={})["predictions"]["rows"][0]["mean"]["estimate"] is None


def test_predictions_under_truncation_say_which_they_are():
    fields = {"truncation": {"lower": Y.min(), "upper": 40}}
    found = fit(Y, "normal", predict={"quantiles": 0.9, "exceedances": 12}, **fields)
    loc, scale = column(found)
    own = stats.truncnorm((Y.min() - loc) / scale, (40 - loc) / scale, loc, scale)
    (row,) = found["predictions"]["rows"]
    assert found["predictions"]["conditional"] is True
    assert [
        part["estimate"] for part in (row["mean"], *row["quantiles"], *row["exceedances"])
    ] == pytest.approx([own.mean(), own.ppf(0.9), own.sf(12)])
    whole = fit(Y, "normal", predict={"conditional": False}, **fields)["predictions"]
    assert (whole["conditional"], whole["rows"][0]["mean"]["estimate"]) == (
        False,
        pytest.approx(loc),
    )
    counts = [1, 1, 2, 1, 3, 2, 1, 5]  # a zero-truncated Poisson's mean is the sample's
    assert fit(counts, "poisson", truncation={"lower": 1}, predict={})["predictions"]["rows"][0][
        "mean"
    ]["estimate"] == pytest.approx(2)


@pytest.mark.parametrize(
    "formula",
    ["y ~ poly(x, 2) + g", "y ~ ns(x, 3) * g", "y ~ bs(x, 5) + factor(k) + offset(log(x))"],
)
def test_new_rows_use_the_basis_and_levels_of_the_fit(formula):
    rng = np.random.default_rng(0)
    data = {
        "x": rng.uniform(1, 5, 80),
        "g": rng.choice(["a", "b", "c"], 80),
        "k": rng.integers(1, 4, 80),
    }
    data["y"] = rng.poisson(data["x"] ** 2)
    model = {"family": "poisson", "formula": formula}
    own = [row["mean"]["estimate"] for row in fit(data, model, predict={})["predictions"]["rows"]]
    assert stats.poisson.logpmf(data["y"], own).sum() == pytest.approx(
        fit(data, model)["log_likelihood"]
    )
    new = fit(data, model, predict={"data": {name: values[5:7] for name, values in data.items()}})
    assert [row["mean"]["estimate"] for row in new["predictions"]["rows"]] == pytest.approx(
        own[5:7]
    )


def test_new_rows_that_cannot_be_predicted_are_refused():
    data, model = (
        {"y": Y, "g": ["a", "b"] * 15, "k": [1, 2, 3] * 10},
        {"family": "gamma", "formula": "y ~ g + factor(k)"},
    )
    for new, cause in (
        ({"g": "a"}, "need the column 'k'"),
        ({"g": "z", "k": 1}, "Unknown level"),
        ({"g": "a", "k": 4}, "Unknown level"),
        ({"g": None, "k": 1}, "has no 'g'"),
    ):
        assert cause in refusal(data, model, predict={"data": new})[1]


def test_the_average_and_the_warning_about_tails():
    answer = select(Y, ["normal", "lognormal", "gamma"], predict={"quantiles": 0.999})
    each = [
        model["predictions"]["rows"][0]["quantiles"][0]["estimate"] for model in answer["models"]
    ]
    weights = [model["weights"]["bjic"] for model in answer["models"]]
    assert answer["predictions"]["rows"][0]["quantiles"][0]["estimate"] == pytest.approx(
        np.dot(each, weights)
    )
    assert "quantiles_disagree" in codes(answer)


@pytest.mark.parametrize("seed", range(4))
def test_flipping_rows_are_those_whose_removal_changes_the_winner(seed):
    rng = np.random.default_rng(seed)
    data = {"x": rng.normal(size=24).round(1), "g": np.array(["a", "b"] * 11 + ["a", "z"])}
    data["y"] = rng.poisson(np.exp(1 + 0.2 * data["x"])).astype(float)
    data["y"][2], models = (
        np.nan,
        [{"family": "poisson", "formula": f"y ~ {right}"} for right in ("1", "x", "x + g")],
    )
    answer = select(data, models, include="influence")
    without = {
        row + 1: select({k: np.delete(v, row) for k, v in data.items()}, models)["winners"]
        for row in range(24)
    }
    for criterion in ("aic", "bic"):
        expected = {
            row: own[criterion]
            for row, own in without.items()
            if own[criterion] != answer["winners"][criterion]
        }
        assert {flip["row"]: flip["winner"] for flip in answer["influence"][criterion]} == expected


def test_pointwise_values_and_influential_rows_are_numbered_as_sent():
    y = np.r_[np.nan, Y, Y[3]]
    answer = select(y, "gamma", include=["pointwise", "influence"], criteria="aic", select_by="aic")
    own, used = answer["models"][0], y[1:]
    refits = [gamma_fit(np.delete(used, i)) for i in range(31)]
    gains = [
        np.delete(r.logpdf(used) - gamma_fit(used).logpdf(used), i).sum()
        for i, r in enumerate(refits)
    ]
    assert answer["pointwise"]["rows"] == list(range(2, 33))
    assert own["pointwise"]["d"] == pytest.approx(gains, abs=1e-8)
    assert own["pointwise"]["held_out"] == pytest.approx(
        [r.logpdf(v) for r, v in zip(refits, used, strict=True)]
    )
    assert own["influence"][0]["row"] == np.argmax(gains) + 2


@pytest.mark.parametrize("y", [Y[:16], Y[:16].round()])
def test_jic2_matches_all_pairs_left_out(y):
    def mean_maximum(k):
        rests = [np.delete(y, out) for out in map(list, combinations(range(16), k))]
        return np.mean([gamma_fit(rest).logpdf(rest).mean() for rest in rests])

    expected = -16 * (
        16**2 * mean_maximum(0) - 2 * 15**2 * mean_maximum(1) + 14**2 * mean_maximum(2)
    )
    assert fit(y, "gamma", criteria="jic2")["scores"]["jic2"] == pytest.approx(expected, abs=1e-6)


def test_jic2_with_groups():
    g = np.arange(30) % 5

    def mean_maximum(k):
        rests = [Y[~np.isin(g, out)] for out in combinations(range(5), k)]
        return np.mean([gamma_fit(rest).logpdf(rest).sum() for rest in rests])

    expected = -5 * (5 * mean_maximum(0) - 8 * mean_maximum(1) + 3 * mean_maximum(2))
    assert fit({"y": Y, "g": g}, "gamma", groups="g", criteria="jic2")["scores"][
        "jic2"
    ] == pytest.approx(expected)


def test_the_bootstrap_penalty_for_a_normal_mean():
    """With a known scale b is var(y) / scale^2, and within a resample that times (n - 1) / n."""
    found = fit(
        Y, {"family": "normal", "fixed": {"scale": 4}}, criteria=["eic", "eic2"], resamples=20_000
    )
    for name, bias in (("eic", Y.var() / 16), ("eic2", Y.var() / 16 * (2 - 29 / 30))):
        error = found["bootstrap"][name]["monte_carlo_error"]
        assert found["scores"][name] + 2 * found["log_likelihood"] == pytest.approx(
            2 * bias, abs=3 * error
        )
    assert found["bootstrap"]["eic"] == {
        "failed_resamples": 0,
        "monte_carlo_error": pytest.approx(2 * Y.var() / 16 * np.sqrt(2 / 20_000), rel=0.1),
    }


def test_a_bootstrap_with_too_many_failures_has_no_score():
    found = fit([1, 1, 1, 1, 2.5, 3], "normal", criteria="eic")
    assert found["scores"]["eic"] is None
    assert found["bootstrap"]["eic"]["failed_resamples"] == pytest.approx(
        1000 * (4 / 6) ** 6, rel=0.3
    )
    assert {"few_rows", "no_score"} <= set(codes(found))


def test_the_criteria_on_request_work_in_simulations():
    truth = {"family": "lognormal", "parameters": {"meanlog": 0, "sdlog": 1}}
    request = {
        "truth": truth,
        "models": ["lognormal", "normal"],
        "sample_sizes": 25,
        "trials": 20,
        "resamples": 50,
    }
    (result,) = simulate(**request, criteria=["eic", "eic2", "jic2"], seed=1)["results"]
    assert all(counts["lognormal"] >= 18 for counts in result["counts"].values())


@pytest.mark.parametrize("family", ["normal", "poisson", "negative_binomial"])
def test_subsets_score_as_their_formulas_do_alone(family):
    rng = np.random.default_rng(0)
    data = {name: rng.normal(size=150) for name in "abc"} | {"g": ["u", "v"] * 74 + ["u", "w"]}
    data["y"] = rng.poisson(np.exp(1 + 0.5 * data["a"]))
    answer = select(data, {"family": family, "formula": "y ~ a * b + c + g", "subsets": True})
    assert len(answer["models"]) == 5 * 2 * 2
    for model in answer["models"]:
        alone = fit(
            data, {"family": family, "formula": model["name"].partition(": ")[2] or "y ~ 1"}
        )
        assert_same_scores(model, alone, 2e-4)
        assert [p["term"] for p in model["parameters"]] == [p["term"] for p in alone["parameters"]]
        assert column(model, "std_error") == pytest.approx(
            column(alone, "std_error"), nan_ok=True, rel=1e-4
        )
        assert codes(model) == codes(alone)
    with_c = sum(
        m["weights"]["bjic"]
        for m in answer["models"]
        if any(p["term"] == "c" for p in m["parameters"])
    )
    assert answer["term_weights"]["c"] == pytest.approx(with_c)
    assert answer["term_weights"]["a"] > 0.99


def test_too_many_subsets_are_refused_at_once():
    data = {f"x{k}": Y + k for k in range(40)} | {"y": Y}
    assert (
        "JACKFIT_MAX_CANDIDATES"
        in refusal(data, {"family": "normal", "formula": "y ~ .", "subsets": True})[1]
    )


def test_jic2_needs_three_groups():
    data = {"y": Y, "x": np.sin(np.arange(30)), "g": np.arange(30) % 2}
    assert (
        fit(data, {"family": "gev", "formula": "y ~ x"}, groups="g", criteria="jic2")["scores"][
            "jic2"
        ]
        is None
    )


def test_a_cell_that_the_data_lack_has_no_prediction():
    data = {"y": Y, "a": ["p", "p", "q"] * 10, "b": ["u", "v", "u"] * 10}
    new = {"data": {"a": ["q", "q"], "b": ["u", "v"]}}
    found = fit(data, "normal", formula="y ~ a * b", predict=new)
    means = [row["mean"]["estimate"] for row in found["predictions"]["rows"]]
    assert means == [pytest.approx(Y[2::3].mean()), None]
    assert "new row 2:" in messages(found)


@pytest.mark.parametrize("mean", [760, 5000])
def test_quantiles_of_a_negative_binomial_at_a_large_poisson(mean):
    found = fit(mean + np.arange(-2, 3), "negative_binomial", predict={"quantiles": [0.5, 0.95]})
    quantiles = [own["estimate"] for own in found["predictions"]["rows"][0]["quantiles"]]
    assert quantiles == stats.poisson.ppf([0.5, 0.95], mean).tolist()


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        ("generalized_pareto", -1),
        ("gev", -1),
        ("generalized_gamma", -1),
        ("pearson3", 1),
        ("skew_normal", 1),
    ],
)
def test_the_scipy_arguments_keep_every_value_inside_a_wall(name, sign):
    for rng in map(np.random.default_rng, range(8)):
        found = fit(y := (30 + sign * 3 * rng.gamma(0.4, size=40)).round(3), name)
        own = getattr(stats, found["scipy"]["name"])(**found["scipy"]["arguments"])
        assert "boundary" in codes(found)
        assert own.logpdf(y).sum() == pytest.approx(found["log_likelihood"], abs=1e-6)
