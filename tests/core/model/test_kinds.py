"""Varying parameters, curves, splines, mixtures, custom densities and Laplace regression."""

import numpy as np
import pandas as pd
import patsy
import pytest
from scipy import optimize, stats
from scipy.interpolate import CubicSpline

from tests.support import (
    assert_matches,
    assert_same_scores,
    climb,
    codes,
    column,
    fit,
    refit_loop,
    refusal,
    select,
)

RNG = np.random.default_rng(4)
X = RNG.uniform(0, 4, 400)
DOSE = {"y": 12 * X / (0.7 + X) + RNG.normal(0, 0.4, 400) + 2, "x": X}
CURVE = {
    "family": "normal",
    "curve": "base + top * x / (half + x)",
    "start": {"base": 1, "top": 5, "half": 3},
}


def custom(log_density, support=None, **parameters):
    own = {
        name: dict(zip(("start", "lower", "upper"), v, strict=False))
        for name, v in parameters.items()
    }
    return {"family": "custom", "log_density": log_density, "parameters": own, "support": support}


def test_a_varying_scale_matches_a_scipy_loop():
    x, y = X[:18], DOSE["y"][:18]
    expected = refit_loop(
        lambda t: stats.logistic.logpdf(y, t[0] + t[1] * x, np.exp(t[2] + t[3] * x)), [7, 1, 0, 0]
    )
    assert_matches(
        fit({"y": y, "x": x}, {"family": "logistic", "formula": "y ~ x", "vary": {"scale": "~ x"}}),
        expected,
    )


@pytest.mark.parametrize("unit", [1, 1e-7, 1e7])
def test_a_curve_matches_least_squares_in_any_units(unit):
    theirs, covariance = optimize.curve_fit(
        lambda x, a, b, c: a + b * x / (c + x), X, DOSE["y"], [1, 5, 3], xtol=1e-14, ftol=1e-14
    )
    start = {name: value * unit for name, value in CURVE["start"].items()}
    found = fit({"y": DOSE["y"] * unit, "x": X * unit}, {**CURVE, "start": start}, response="y")
    assert [p["name"] for p in found["parameters"]] == ["base", "top", "half", "scale"]
    assert column(found)[:3] == pytest.approx(theirs * unit, rel=1e-6)
    assert column(found, "std_error")[:3] == pytest.approx(
        np.sqrt(np.diag(covariance)) * unit, rel=0.05
    )


def test_a_dose_of_zero_under_a_free_power(rng):
    x = np.repeat([0, 0.3, 1, 3, 10, 30], 5)
    y = 10 * x**1.5 / (2**1.5 + x**1.5) + rng.normal(0, 0.1, 30)
    hill = {
        "family": "normal",
        "curve": "top * x^h / (k^h + x^h)",
        "start": {"top": 1, "k": 1, "h": 1},
    }
    assert column(fit({"y": y, "x": x}, hill, response="y"))[:3] == pytest.approx(
        [10, 2, 1.5], rel=0.05
    )


def test_a_weighted_curve_agrees_with_refits(rng):
    data, model = {**DOSE, "w": rng.integers(1, 4, 400)}, {**CURVE, "family": "gamma"}
    fields = {"response": "y", "weights": "w"}
    assert_same_scores(fit(data, model, **fields), fit(data, model, tolerance=0, **fields))


@pytest.mark.parametrize("term", ["bs(x, df=6)", "bs(x, df=4, degree=2)"])
def test_b_splines_are_patsy_s(term):
    theirs = np.linalg.lstsq(patsy.dmatrix(term, pd.DataFrame(DOSE)), DOSE["y"])[0]
    assert column(fit(DOSE, {"family": "normal", "formula": f"y ~ {term}"}))[:-1] == pytest.approx(
        theirs
    )


@pytest.mark.parametrize(
    ("term", "knots"),
    [("ns(x, 3)", np.quantile(X, [1 / 3, 2 / 3])), ("ns(x, knots = c(1, 2.5))", [1, 2.5])],
)
def test_natural_splines_span_scipy_s(term, knots):
    design = CubicSpline([X.min(), *knots, X.max()], np.eye(4), bc_type="natural")(X)
    residuals = DOSE["y"] - design @ np.linalg.lstsq(design, DOSE["y"])[0]
    assert column(fit(DOSE, {"family": "normal", "formula": f"y ~ {term}"}))[-1] == pytest.approx(
        residuals.std()
    )


def test_a_mixture_matches_a_scipy_loop(rng):
    y = np.r_[rng.poisson(2, 15), rng.poisson(14, 25)]

    def pointwise(t):
        return np.log(t[2] * stats.poisson.pmf(y, t[0]) + (1 - t[2]) * stats.poisson.pmf(y, t[1]))

    found = fit(y, {"family": "poisson", "components": 2})
    assert_matches(found, refit_loop(pointwise, [2, 14, 0.4]))
    low, high, weight = climb(lambda t: pointwise(t).sum(), [2, 14, 0.4])[0]
    assert column(found) == pytest.approx([low, weight, high, 1 - weight], rel=1e-5)
    assert [p["component"] for p in found["parameters"]] == [1, 1, 2, 2]


def test_crossing_lines_and_three_components_are_found(rng):
    y = np.where(rng.random(400) < 0.5, 3 * X - 6, 6 - 3 * X) + rng.normal(0, 0.5, 400)
    found = fit({"y": y, "x": X}, {"family": "normal", "formula": "y ~ x", "components": 2})
    assert sorted(p["estimate"] for p in found["parameters"] if p["term"] == "x") == pytest.approx(
        [-3, 3], abs=0.2
    )
    y = rng.normal(rng.choice([0, 6, 20], 400, p=[0.6, 0.3, 0.1]))
    answer = select(y, [{"family": "normal", "components": k} for k in (1, 2, 3, 4)])
    assert column(answer["models"][0])[::3] == pytest.approx([0, 6, 20], abs=0.4)


def test_a_collapsed_component_never_wins(rng):
    y = np.r_[rng.normal(size=60), [0.5] * 12]
    found = fit(y, {"family": "normal", "components": 2})
    scales = [p["estimate"] for p in found["parameters"] if p["name"] == "scale"]
    assert min(scales) / max(scales) == pytest.approx(0.1)
    assert "boundary" in codes(found)
    models = [{"family": "normal", "components": k} for k in (1, 2)]
    assert (
        sum(select(rng.normal(size=100), models)["selected"] == "normal" for _ in range(20)) >= 18
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_censored_mixture_agrees_with_refits(seed):
    rng = np.random.default_rng(seed)
    y = rng.weibull(3, 400) * rng.choice([1, 4], 400)
    model, fields = {"family": "weibull", "components": 2}, {"censoring": {"above": 4.5}}
    assert_same_scores(fit(y, model, **fields), fit(y, model, tolerance=0, **fields))


GAMMA = custom(
    "k * log(k * y / m) - k * y / m - log(y) - lgamma(k)", {"lower": 0}, m=(1, 0), k=(1, 0)
)


def least_deviations(design, y):
    rows, size = design.shape
    found = optimize.linprog(
        np.r_[np.zeros(size), np.ones(2 * rows)],
        A_eq=np.c_[design, np.eye(rows), -np.eye(rows)],
        b_eq=y,
        bounds=[(None, None)] * size + [(0, None)] * (2 * rows),
    )
    return found.x[:size], found.fun / rows


@pytest.mark.parametrize("n", [25, 160])
def test_laplace_regression_matches_linear_programmes(n):
    design, y = np.c_[np.ones(n), X[:n]], DOSE["y"][:n]
    fits = [least_deviations(np.delete(design, i, 0), np.delete(y, i)) for i in range(n)]
    total = -n * (np.log(2 * least_deviations(design, y)[1]) + 1)
    expected = {
        "log_likelihood": total,
        "jic": -2 * (n * total + sum((n - 1) * (np.log(2 * scale) + 1) for _, scale in fits)),
        "cv1": -2
        * sum(
            stats.laplace.logpdf(y[i], design[i] @ line, scale)
            for i, (line, scale) in enumerate(fits)
        ),
    }
    found = fit({"y": y, "x": X[:n]}, {"family": "laplace", "formula": "y ~ x"})
    assert_matches(found, expected)
    assert found["scores"]["tic"] is None


@pytest.mark.parametrize("n", [12, 13, 400])
def test_the_laplace_location_is_the_midpoint_also_within_levels(n):
    y, g = DOSE["y"][:n], np.arange(n) % 2
    rests = [np.delete(y, i) for i in range(n)]
    cv1 = -2 * sum(
        stats.laplace.logpdf(y[i], *stats.laplace.fit(rest)) for i, rest in enumerate(rests)
    )
    assert fit(y, "laplace")["scores"]["cv1"] == pytest.approx(cv1)
    found = fit({"y": y, "g": g}, {"family": "laplace", "formula": "y ~ 0 + factor(g)"})
    assert column(found)[:2] == pytest.approx([np.median(y[g == 0]), np.median(y[g == 1])])


@pytest.mark.parametrize(
    ("name", "y", "limit"),
    [
        (
            "skew_normal",
            RNG.gamma(0.5, size=30),
            lambda y: stats.halfnorm.logpdf(y, *stats.halfnorm.fit(y)),
        ),
        (
            "pearson3",
            -RNG.gamma(0.5, size=30),
            lambda y: stats.expon.logpdf(-y, *stats.expon.fit(-y)),
        ),
        (
            "burr",
            1 + RNG.gamma(0.5, size=30),
            lambda y: stats.pareto.logpdf(y, *stats.pareto.fit(y, floc=0)),
        ),
        (
            "generalized_gamma",
            RNG.beta(2, 0.5, 30),
            lambda y: stats.powerlaw.logpdf(y, *stats.powerlaw.fit(y, floc=0)),
        ),
        (
            "zero_inflated_poisson",
            np.tile([0, 1, 1, 2, 2], 6),
            lambda y: stats.poisson.logpmf(y, y.mean()),
        ),
    ],
)
def test_the_new_families_reach_their_limits(name, y, limit):
    found = fit(y, name)
    jic = -2 * (30 * limit(y).sum() - sum(limit(np.delete(y, i)).sum() for i in range(30)))
    assert found["log_likelihood"] == pytest.approx(limit(y).sum(), abs=1e-8)
    assert found["scores"]["jic"] == pytest.approx(jic, abs=1e-5)
    assert "boundary" in codes(found)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"family": "gev", "components": 2}, "mixture of gev is not supported"),
        ({"family": "normal", "components": 2, "vary": {"scale": "~ x"}}, "cannot vary"),
        ({"family": "normal", "vary": {"loc": "~ x"}}, "go in the formula"),
        ({"family": "normal", "vary": {"scale": "~ x"}, "fixed": {"scale": 1}}, "is fixed"),
        ({"family": "normal", "log_density": "y"}, "only for the family custom"),
        ({"family": "normal", "start": {"a": 1}}, "only for a curve"),
        ({**CURVE, "start": {}}, "needs start"),
        ({**CURVE, "link": "log"}, "has no link"),
        ({**CURVE, "formula": "y ~ x"}, "is a curve"),
        ({**CURVE, "curve": "base + top * half * open(x)"}, "Unknown function 'open'"),
        ({**CURVE, "curve": "base + top * x"}, "does not use 'half'"),
        ({**CURVE, "curve": "x", "start": {"x": 1}}, "is a column"),
        (
            {**GAMMA, "parameters": {"m": {"start": -1, "lower": 0}, "k": {"start": 1}}},
            "between lower and upper",
        ),
        ({**GAMMA, "formula": "log(y) ~ 1"}, "not its log"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(model, cause):
    assert cause in refusal(DOSE, model, response="y")[1]


def test_a_huge_power_fails_its_candidate():
    assert (
        fit(DOSE, {**CURVE, "curve": "base + top * half * 9^9^9"}, response="y")["status"]
        == "failed"
    )


@pytest.mark.parametrize("name", ["skew_normal", "pearson3", "burr"])
def test_deletions_that_leave_a_wall_in_place_match_refits(name):
    x, y = X[:50], 3 + X[:50] + np.random.default_rng(0).gamma(0.5, size=50)
    data, model = (
        {"y": np.exp(y) if name == "burr" else y, "x": x},
        {"family": name, "formula": "y ~ x"},
    )
    found = fit(data, model)
    rests = [{k: np.delete(v, i) for k, v in data.items()} for i in range(50)]
    jic = -2 * (
        50 * found["log_likelihood"] - sum(fit(rest, model)["log_likelihood"] for rest in rests)
    )
    assert "boundary" in codes(found)
    assert found["scores"]["jic"] == pytest.approx(jic, abs=1e-5)


def test_a_varying_size_can_reach_the_poisson_in_one_level(rng):
    y = np.r_[rng.binomial(6, 0.5, 170), rng.negative_binomial(1, 0.25, 30)]
    g = np.repeat(["even", "spread"], [170, 30])
    found = fit(
        {"y": y, "g": g}, {"family": "negative_binomial", "vary": {"size": "~ g"}}, response="y"
    )

    def log_likelihood(t):
        spread = stats.nbinom.logpmf(y[170:], t[1], t[1] / (t[1] + t[0])).sum()
        return stats.poisson.logpmf(y[:170], t[0]).sum() + spread

    assert found["log_likelihood"] == pytest.approx(climb(log_likelihood, [3, 1])[1], abs=1e-6)


def test_curves_that_differ_only_in_their_starts_need_names():
    other = {**CURVE, "start": {**CURVE["start"], "half": 0.1}}
    assert "its own name" in refusal(DOSE, [CURVE, other], response="y")[1]
    assert len(select(DOSE, [CURVE, CURVE], response="y")["models"]) == 1


@pytest.mark.parametrize(
    "curve",
    [
        "top / (1 + (e / dose)^h)",
        "top / (1 + exp(-h * (log(dose) - log(e))))",
        "top * plogis(h * log(dose / e))",
        "top / (1 + (dose / e)^-h)",
    ],
)
def test_a_control_at_a_dose_of_zero_in_any_spelling(curve):
    dose = np.repeat([0, 1, 3, 10, 30, 100], 2)
    y = np.array([2, -1, 8, 11, 24, 21, 52, 48, 73, 77, 90, 93])
    model = {"family": "normal", "curve": curve, "start": {"top": 100, "e": 10, "h": 1}}
    theirs, _ = optimize.curve_fit(
        lambda d, top, e, h: top * d**h / (e**h + d**h), dose, y, [100, 10, 1]
    )
    assert column(fit({"y": y, "dose": dose}, model, response="y"))[:3] == pytest.approx(
        theirs, 1e-5
    )
