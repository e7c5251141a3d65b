"""Goodness of fit, against scipy and by its calibration."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from tests.support import (
    codes,
    fit,
    select,
)

RNG = np.random.default_rng(8)
Y = RNG.gamma(5, 2, 30)


def gamma_fit(y):
    return stats.gamma(*stats.gamma.fit(y, floc=0))


def test_goodness_of_fit_statistics_are_scipy_s():
    found = fit(Y, "gamma", include="goodness_of_fit")["goodness_of_fit"]
    shares = np.sort(gamma_fit(Y).cdf(Y))
    assert found["kolmogorov_smirnov"] == pytest.approx(stats.kstest(shares, "uniform").statistic)
    assert found["cramer_von_mises"] == pytest.approx(
        stats.cramervonmises(shares, "uniform").statistic
    )
    assert found["qq"]["observed"] == pytest.approx(stats.norm.ppf(shares))
    theirs = stats.goodness_of_fit(
        stats.norm, Y, guessed_params={}, statistic="ad", n_mc_samples=4000, rng=0
    )
    ours = fit(Y, "normal", include="goodness_of_fit")["goodness_of_fit"]
    assert ours["p_value"] == pytest.approx(theirs.pvalue, abs=0.08)
    assert ours["anderson_darling"] == pytest.approx(
        sm.stats.diagnostic.anderson_statistic(Y, stats.norm, fit=False, params=(Y.mean(), Y.std()))
    )


def test_a_winner_that_fits_badly_is_flagged(rng):
    y = np.r_[rng.normal(0, 1, 60), rng.normal(9, 1, 60)]
    assert "poor_fit" in codes(select(y, ["normal", "logistic"], include="goodness_of_fit"))
    assert "no_p_value" in codes(
        select(
            {"y": y, "g": np.arange(120) % 9},
            "normal",
            response="y",
            groups="g",
            include="goodness_of_fit",
        )
    )


def continuous(rng):
    return rng.lognormal(size=30), "lognormal", {}


def counts(rng):
    return rng.poisson(3, 40), "poisson", {}


def censored(rng):
    life, watched = rng.exponential(size=40), rng.exponential(2, 40)
    return (
        {"y": np.minimum(life, watched), "seen": life < watched},
        "exponential",
        {"censoring": {"event": "seen"}},
    )


@pytest.mark.parametrize("case", [continuous, counts, censored])
def test_the_p_value_is_uniform_under_a_true_model(case):
    values = []
    for seed in range(150):
        data, family, fields = case(np.random.default_rng([1, seed]))
        values.append(
            fit(data, family, include="goodness_of_fit", seed=seed, **fields)["goodness_of_fit"][
                "p_value"
            ]
        )
    assert stats.kstest(values, "uniform").pvalue > 0.01


@pytest.mark.parametrize("seed", range(3))
def test_heavy_censoring_does_not_hide_a_bad_fit(seed):
    y = np.r_[np.linspace(9, 11, 6), np.linspace(890, 910, 6), np.full(68, 1000)]
    fields = {"censoring": {"above": 1000}, "include": "goodness_of_fit", "seed": seed}
    assert fit(y, "weibull", **fields)["goodness_of_fit"]["p_value"] < 0.05


def test_resampling_stops_once_the_p_value_is_settled():
    good = stats.norm.ppf((np.arange(60) + 0.5) / 60)
    found = [
        fit(y, "normal", include="goodness_of_fit")["goodness_of_fit"] for y in (good, np.exp(good))
    ]
    assert [(own["p_value"], own["resamples"]) for own in found] == [(1, 50), (1 / 500, 499)]
