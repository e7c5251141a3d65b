"""Censoring, truncation, resolution, weights and groups."""

import numpy as np
import pytest
from scipy import stats

from jackfit.core.families import FAMILIES
from tests.core.families.references import REFERENCES
from tests.support import (
    assert_matches,
    assert_same_scores,
    codes,
    column,
    fit,
    refit_loop,
    refusal,
    select,
)


def sample(name, n):
    at = REFERENCES[name].ordinary[0]
    fixed = {p.name: v for p, v in zip(FAMILIES[name].parameters, at, strict=True) if p.default}
    y = REFERENCES[name].distribution(*at).ppf(np.random.default_rng(1).random(n))
    return y, {"family": name, "fixed": fixed}


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "multinomial"])
def test_every_family_under_every_scheme_at_once(name):
    """The likelihood is the reference's at the estimates, and no less than at the truth."""
    # With fewer rows these two can rise for ever as their bulk moves out of sight.
    y, model = sample(name, 300 if name in ("pearson3", "gev") else 150)
    family, reference = FAMILIES[name], REFERENCES[name]
    step = 1 if family.support.discrete else 0.2 * stats.iqr(y)
    start, low, high = np.quantile(y, [0.04, 0.2, 0.85], method="lower")
    y = y[y >= start]
    lower, upper = np.where(y >= high, high, y), np.where(y >= high, np.inf, y)
    upper[::4] += step
    lower[(y <= low) & (y > start) & (np.arange(len(y)) % 2 == 0)] = -np.inf
    if name == "uniform":  # with its lower end truncated away, that end is not determined
        model["fixed"] = {"lower": 1}
    data = {
        "a": [v if np.isfinite(v) else None for v in lower],
        "b": [v if np.isfinite(v) else None for v in upper],
    }
    data["a"] = [
        v if v is not None or b is not None else high
        for v, b in zip(data["a"], data["b"], strict=True)
    ]
    lower = np.array([-np.inf if v is None else v for v in data["a"]])
    fields = {"censoring": {"lower": "a", "upper": "b"}, "truncation": {"lower": start}}
    found = fit(data, model, **fields)

    def log_likelihood(at):
        own, gap = reference.distribution(*at), family.support.discrete
        if name == "generalized_pareto":  # it starts at the truncation
            own = stats.genpareto(at[1], start, at[0])
        if name == "pareto":  # and so does this
            own = stats.pareto(at[0], scale=start)
        density = own.logpmf(y) if gap else own.logpdf(y)
        gap = gap or 1e-200 * (family.support.atom and start == 0)
        spans = np.log(own.cdf(upper) - own.cdf(np.maximum(lower, start) - gap))
        return (np.where(lower == upper, density, spans) - np.log(own.sf(start - gap))).sum()

    assert found["log_likelihood"] >= log_likelihood(reference.ordinary[0])
    own_terms = name in ("ordinal", "royston_parmar")  # their thresholds and knots are the data's
    if (not found["warnings"] and not own_terms) or name in ("laplace", "uniform"):
        values = (
            {"lower": start}
            | {p["name"]: p["estimate"] for p in found["parameters"]}
            | model["fixed"]
        )
        assert found["log_likelihood"] == pytest.approx(
            log_likelihood([values[p.name] for p in family.parameters]), abs=1e-6
        )
    assert_same_scores(found, fit(data, model, tolerance=0, **fields))


def test_censored_gamma_matches_a_scipy_loop(rng):
    y, event = rng.gamma(2, 3, 20), rng.random(20) < 0.7

    def pointwise(t):
        at = {"a": np.exp(t[0]), "scale": np.exp(t[1])}
        return np.where(event, stats.gamma.logpdf(y, **at), stats.gamma.logcdf(y, **at))

    found = fit({"y": y, "seen": event}, "gamma", censoring={"event": "seen", "side": "left"})
    assert_matches(found, refit_loop(pointwise, [1, 1]))


def test_rounding_matches_a_scipy_loop(rng):
    y = (rng.lognormal(0, 0.8, 20) * 2).round() / 2
    y[0] = 0

    def pointwise(t):
        return np.log(
            np.diff(
                stats.lognorm.cdf([y - 0.25, y + 0.25], np.exp(t[1]), scale=np.exp(t[0])), axis=0
            )[0]
        )

    expected = refit_loop(pointwise, [0, 0])
    assert_matches(fit(y, "lognormal", resolution=0.5), expected)
    assert_matches(fit(y, {"family": "normal", "formula": "log(y) ~ 1"}, resolution=0.5), expected)


@pytest.mark.parametrize("name", ["normal", "gamma", "student_t"])
def test_a_very_narrow_interval_is_the_density_times_its_width(name):
    y = (sample(name, 60)[0] * 2**20).round() / 2**20
    assert_same_scores(
        fit(y, name, resolution=2**-30), fit(y, name), 1e-6, shift=120 * 30 * np.log(2)
    )


def test_limits_censor_the_values_at_or_past_them(rng):
    y = rng.normal(size=50)
    by_limits = select(y, "logistic", censoring={"above": 1, "below": -1})
    data = {
        "a": [None if v <= -1 else min(v, 1) for v in y],
        "b": [None if v >= 1 else max(v, -1) for v in y],
    }
    assert_same_scores(
        by_limits["models"][0], fit(data, "logistic", censoring={"lower": "a", "upper": "b"})
    )
    counts = {
        "exact": (abs(y) < 1).sum(),
        "right": (y >= 1).sum(),
        "left": (y <= -1).sum(),
        "interval": 0,
    }
    assert by_limits["censoring"] == counts


def test_a_far_truncation_keeps_its_digits(rng):
    excess = rng.exponential(size=40)
    assert_same_scores(
        fit(excess + 2000, "exponential", truncation={"lower": 2000}), fit(excess, "exponential")
    )


def test_values_piled_on_a_truncation_bound_are_pointed_out(rng):
    y = rng.normal(size=80)
    assert "piled_on_bound" in codes(select(np.maximum(y, -1), "normal", truncation={"lower": -1}))
    assert "piled_on_bound" not in codes(select(y[y > -1], "normal", truncation={"lower": -1}))


@pytest.mark.parametrize("family", ["normal", "gamma", "laplace", "student_t"])
def test_weights_equal_repeated_rows(family):
    # Data on which deletions move the Laplace fit, so that its errors are more than rounding.
    rng = np.random.default_rng(2)
    x, w = rng.uniform(size=700), rng.integers(0, 9, 700)
    y = rng.gamma(4, np.exp(np.sin(4 * x)))
    model = {"family": family, "formula": "y ~ ns(x, 4)"}
    weighted = fit({"y": y, "x": x, "w": w}, model, weights="w")
    # A hair's difference keeps the repeats from being merged back into weights.
    repeated = fit({"y": y.repeat(w) * (1 + 1e-13 * rng.random(w.sum())), "x": x.repeat(w)}, model)
    assert_same_scores(weighted, repeated, 2e-4)
    for field in ("estimate", "jackknife_std_error"):
        assert column(weighted, field) == pytest.approx(column(repeated, field), rel=1e-4)


@pytest.mark.parametrize("tolerance", [1e-4, 0])
def test_huge_weights_do_not_multiply_rounding(tolerance):
    y, w = np.arange(5), np.array([109, 65, 22, 3, 1]) * 10**6
    scores = fit({"y": y, "w": w}, "poisson", weights="w", tolerance=tolerance)["scores"]
    mean = np.average(y, weights=w)
    penalty = np.average((y - mean) ** 2, weights=w) / mean  # the limit as n grows
    assert scores["jic"] - scores["aic"] + 2 == pytest.approx(penalty, abs=1e-5)


def test_groups_match_a_scipy_loop(rng):
    g, x = np.arange(30) % 6, rng.normal(size=30)
    y = rng.poisson(np.exp(1 + 0.3 * x + rng.normal(0, 0.3, 6)[g]))
    expected = refit_loop(lambda t: stats.poisson.logpmf(y, np.exp(t[0] + t[1] * x)), [1, 0], g)
    found = fit({"y": y, "x": x, "g": g}, {"family": "poisson", "formula": "y ~ ."}, groups="g")
    assert_matches(found, expected)
    assert found["scores"]["bjic"] - found["scores"]["jic"] == pytest.approx(2 * np.log(30))


@pytest.mark.parametrize("seed", range(3))
def test_a_grouped_truncated_weighted_regression_agrees_with_refits(seed):
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=1200), rng.integers(0, 300, 1200)
    y = rng.weibull(2, 1200) * np.exp(0.3 * x + rng.normal(0, 0.2, 300)[g])
    data = {
        "y": y,
        "x": x,
        "g": g,
        "w": rng.integers(1, 4, 1200),
        "entry": y * rng.random(1200) / 2,
    }
    model = {"family": "weibull", "formula": "y ~ x", "vary": {"shape": "~ x"}}
    fields = {"groups": "g", "weights": "w", "truncation": {"lower": "entry"}}
    fast = fit(data, model, **fields)
    assert fast["accuracy"]["refitted"] < 250
    assert_same_scores(fast, fit(data, model, tolerance=0, **fields))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"censoring": {"event": "k"}}, "row 2 is neither 1"),
        ({"censoring": {"event": "k", "above": 3}}, "Give one of"),
        ({"censoring": {"lower": "y", "upper": "k"}}, "in place of the response"),
        ({"censoring": {"lower": "y", "upper": "k"}, "response": None}, "above its 'k'"),
        ({"truncation": {"lower": 2}}, "Row 1 is outside"),
        ({"truncation": {}}, "lower, upper or both"),
        ({"weights": "y"}, "whole numbers from 0"),
        ({"groups": "one"}, "two groups"),
        ({"resolution": 0}, "greater than 0"),
    ],
)
def test_refusals(fields, cause):
    data = {"y": [1.5, 2.5, 4], "k": [1, 2, 1], "one": ["a"] * 3}
    assert cause in refusal(data, "normal", **{"response": "y", **fields})[1]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", ["gev", "pearson3", "generalized_gamma", "skew_normal"])
def test_a_mild_truncation_changes_little_also_where_there_is_an_edge(name, seed):
    y = np.random.default_rng(seed).lognormal(1.7, 0.45, 30).round(2)
    whole = fit(y, name)
    for window in ({"upper": y.max() + 1}, {"lower": y.min() / 2}):
        found = fit(y, name, truncation=window)
        assert 0 <= found["log_likelihood"] - whole["log_likelihood"] + 1e-6 < 8
        if (jic := found["scores"]["jic"]) is not None:
            assert 0 <= jic + 2 * found["log_likelihood"] < 30


def test_a_uniform_under_each_scheme():
    y = [1.2, 2.5, 3.1, 4.7, 5.3, 6.8, 7.4, 8.9]
    upper = 1.2 + 5.8 * 8 / 6  # a quarter of its range is above the limit, as of the values
    for fields, expected in (
        ({"truncation": {"lower": 0}}, -8 * np.log(7.7)),
        ({"censoring": {"above": 7}}, -6 * np.log(upper - 1.2) + 2 * np.log(0.25)),
        ({"resolution": 0.01}, 8 * np.log(0.01 / 7.71)),
    ):
        assert fit(y, "uniform", **fields)["log_likelihood"] == pytest.approx(expected, abs=1e-5)


def test_an_interval_may_run_past_a_binomial_s_size():
    data, model = (
        {"a": [1, 2, 3, 5], "b": [1, 2, 3, 9]},
        {"family": "binomial", "fixed": {"size": 6}},
    )
    fields = {"censoring": {"lower": "a", "upper": "b"}}
    assert_same_scores(
        fit(data, model, **fields), fit({**data, "b": [1, 2, 3, None]}, model, **fields)
    )


def test_a_censored_t_that_collapses_onto_a_few_rows_is_no_maximum():
    for rng in map(np.random.default_rng, range(25)):
        a, b, noise = rng.normal(size=(3, 12))
        data = {"y": 10 + a + noise, "a": a, "b": b, "seen": np.arange(12) < 10}
        found = fit(data, "student_t", formula="y ~ a + b", censoring={"event": "seen"})
        if found["status"] == "ok":
            assert column(found)[3] > 1e-4
            assert (found["scores"]["jic"] or -np.inf) <= (found["scores"]["cv1"] or np.inf)


@pytest.mark.parametrize("name", ["normal", "gamma", "burr"])
def test_the_coding_of_a_wholly_censored_level_does_not_matter(name, rng):
    g = np.arange(40) % 4
    y = rng.weibull(3, 40) * (4 - g)
    data, fields = {"y": y, "g": g, "seen": g > 0}, {"censoring": {"event": "seen"}}
    contrasts, means = (
        fit(data, name, formula=own, predict={"data": {"g": [0, 1]}}, **fields)
        for own in ("y ~ factor(g)", "y ~ 0 + factor(g)")
    )
    assert_same_scores(means, contrasts)
    endless, finite = (row["mean"]["estimate"] for row in means["predictions"]["rows"])
    assert (endless, finite) == (None, pytest.approx(y[g == 1].mean(), rel=0.1))
