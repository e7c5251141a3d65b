"""Cure, splines, Paretos, known errors, shared components, sets and their defaults."""

import numpy as np
import pytest
from scipy import special, stats

from tests.support import (
    assert_matches,
    assert_same_scores,
    climb,
    codes,
    column,
    fit,
    numbers,
    refit_loop,
    refusal,
    select,
    simulate,
)


def followed_up(n, seed=0):
    rng = np.random.default_rng(seed)
    life = np.where(rng.random(n) < 0.35, np.inf, 300 * rng.weibull(1.5, n))
    watched = rng.uniform(200, 1500, n)
    return {"y": np.minimum(life, watched), "seen": life < watched}


@pytest.mark.parametrize(
    ("family", "base"),
    [
        ("weibull", lambda t: stats.weibull_min(np.exp(t[1]), scale=np.exp(t[0]))),
        ("gamma", lambda t: stats.gamma(np.exp(t[1]), scale=np.exp(t[0] - t[1]))),
    ],
)
def test_a_cure_model_is_a_share_that_never_fails(family, base):
    data = followed_up(60)

    def total(t):
        cure, life = special.expit(t[2]), base(t)
        chance = np.where(data["seen"], life.pdf(data["y"]), life.sf(data["y"]) + cure / (1 - cure))
        return np.log((1 - cure) * chance).sum()

    theta, top = climb(total, [5.5, 0.4, -0.6])
    asked = {"quantiles": [0.3, 0.9], "exceedances": 1e9}
    model = fit(data, {"family": family, "cure": True}, censoring={"event": "seen"}, predict=asked)
    cure = special.expit(theta[2])
    assert model["log_likelihood"] == pytest.approx(top, abs=1e-6)
    expected = [np.nan, base(theta).ppf(0.3 / (1 - cure)), np.nan, cure]
    assert numbers(model["predictions"])[0] == pytest.approx(expected, 1e-5, nan_ok=True)


def test_a_spline_with_no_knots_is_the_weibull_in_any_units():
    data, fields = followed_up(80), {"censoring": {"event": "seen"}}
    weibull, spline = (
        fit(data, m, **fields) for m in ("weibull", {"family": "royston_parmar", "knots": 0})
    )
    assert_same_scores(spline, weibull)
    scale, shape = column(weibull)
    assert column(spline) == pytest.approx([-shape * np.log(scale), shape])
    knotted = {"family": "royston_parmar", "knots": 3}
    small, large = (fit(data | {"y": data["y"] * unit}, knotted, **fields) for unit in (1, 1e12))
    assert_same_scores(large, small, shift=2 * data["seen"].sum() * np.log(1e12))


def test_a_pareto_s_lower_end_is_fixed_or_the_truncation_s_or_estimated(rng):
    y = stats.pareto(2, scale=5).rvs(25, random_state=rng)
    known = refit_loop(lambda t: stats.pareto.logpdf(y, t[0], scale=5), [2])
    assert_matches(fit(y, {"family": "pareto", "fixed": {"lower": 5}}), known)
    assert_matches(fit(y, "pareto", truncation={"lower": 5}), known)

    def top(y):
        return stats.pareto.logpdf(y, *stats.pareto.fit(y, floc=0)).sum()

    jackknife = 25 * top(y) - sum(top(np.delete(y, k)) for k in range(25))
    assert_matches(
        fit(y, "pareto"), {"log_likelihood": top(y), "jic": -2 * jackknife, "cv1": np.inf}
    )
    assert "lower end" in fit(y, {"family": "pareto", "fixed": {"lower": 6}})["reason"]


def test_known_errors_add_to_the_scatter(rng):
    err = rng.uniform(0.2, 2, 30) * 1e-6
    data = {"err": err, "y": rng.normal(1e-5, np.hypot(err, 1e-6))}
    expected = refit_loop(
        lambda t: stats.norm.logpdf(data["y"], t[0] / 1e6, np.hypot(err, t[1] / 1e6)), [10, 1]
    )
    candidate = {"family": "normal", "errors": "err"}
    model = fit(data, candidate, response="y", predict={"data": {"id": [1]}, "quantiles": 0.9})
    assert_matches(model, expected)
    assert numbers(model["predictions"])[0, 1] == pytest.approx(stats.norm.ppf(0.9, *column(model)))
    tight = fit(data | {"err": 9 * err}, candidate, response="y")
    assert (column(tight)[1], codes(tight)) == (0, ["boundary"])


@pytest.mark.parametrize("shared", ["scale", "loc"])
def test_components_share_a_parameter(rng, shared):
    second = rng.random(150) < 0.4
    y = rng.normal(4 * second) if shared == "scale" else rng.normal(0, 1 + 4 * second)

    def total(t):
        one, other = (
            ((t[0], t[2]), (t[1], t[2])) if shared == "scale" else ((t[2], t[0]), (t[2], t[1]))
        )
        return np.log(t[3] * stats.norm.pdf(y, *one) + (1 - t[3]) * stats.norm.pdf(y, *other)).sum()

    theta, top = climb(total, [0, 4, 1, 0.6] if shared == "scale" else [1, 5, 0, 0.6])
    models = select(
        y, {"family": "normal", "components": [1, 2, 3], "shared": shared}, intervals=0.9
    )
    one, two, three = sorted(models["models"], key=lambda model: model["n_parameters"])
    assert [model["n_parameters"] for model in (one, two, three)] == [2, 4, 6]
    assert three["log_likelihood"] >= two["log_likelihood"] == pytest.approx(top, abs=1e-6)
    assert column(two) == pytest.approx(
        [theta[0], theta[3], theta[1], 1 - theta[3], theta[2]], 1e-4
    )
    assert [p["component"] for p in two["parameters"]] == [1, 1, 2, 2, None]
    assert (column(two, "lower") < column(two)).all()


def test_a_set_skips_what_cannot_be_mixed(rng):
    answer = select(rng.gumbel(10, 1, 40), {"family": "extremes", "components": [1, 2]})
    assert {each["family"] for each in answer["skipped"]} == {
        "gev",
        "generalized_logistic",
        "pearson3",
    }
    assert len(answer["models"]) == 8
    assert "pearson3: log(y) ~ 1" in [model["name"] for model in answer["models"]]


def test_the_defaults_suit_lifetimes_and_zeros(rng):
    def families(data, **fields):
        return {model["family"] for model in select(data, **fields)["models"]}

    assert {"gompertz", "weibull"} < families(followed_up(50), censoring={"event": "seen"})
    assert {"gompertz", "gev"} < families(np.arange(1.5, 40), censoring={"above": 30})
    visits = {"well": [0, 1, 1, 2, 2, 3, 4, 5], "ill": [1, 2, 2, 3, 3, 4, 5, 6]}
    assert select(visits, censoring={"lower": "well", "upper": "ill"})["resolution"] is None
    claims = rng.gamma(2, 50, 60) * (rng.random(60) < 0.6)
    assert families(claims) == {"tweedie", "hurdle_gamma", "hurdle_lognormal"}
    assert "do not compare" in refusal(claims, ["tweedie", "normal"])[1]
    model = fit(rounded := claims.round(-1), "hurdle_gamma", resolution=10)
    mean, shape, zero = column(model)
    chance = np.diff(stats.gamma.cdf([rounded - 5, rounded + 5], shape, scale=mean / shape), axis=0)
    assert model["log_likelihood"] == pytest.approx(
        np.log((1 - zero) * chance + zero * (rounded == 0)).sum()
    )


def test_a_cured_truth_is_found():
    study = simulate(
        truth={"family": "weibull", "parameters": {"scale": 1, "shape": 2, "cure": 0.4}},
        censoring={"above": 3},
        models=["weibull", {"family": "weibull", "cure": True}, "royston_parmar"],
        sample_sizes=80,
        trials=20,
        seed=0,
    )
    assert study["results"][0]["counts"]["bjic"]["weibull (cure)"] >= 18
