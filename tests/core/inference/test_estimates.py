"""Coefficients and standard errors against statsmodels and real refits."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.othermod.betareg import BetaModel

from tests.support import column, fit

RNG = np.random.default_rng(5)
X, LEVEL = RNG.normal(50, 4, 200), RNG.choice(["a", "b", "c"], 200)
DESIGN = np.c_[np.ones(200), X, LEVEL == "b", LEVEL == "c"]
TREND = DESIGN @ [-4, 0.08, 0.4, -0.3]
BINARY = RNG.binomial(1, 1 / (1 + np.exp(-TREND)))
COUNTS = RNG.poisson(RNG.gamma(2, np.exp(TREND + 1) / 2))
SHARES = RNG.beta(4 * np.exp(TREND), 4)
LINKS = sm.families.links


def regression(y, family, **fields):
    return fit(
        {"y": y, "x": X, "level": LEVEL}, {"family": family, "formula": "y ~ x + level", **fields}
    )


@pytest.mark.parametrize(
    ("family", "link", "y", "peer"),
    [
        ("binomial", "logit", BINARY, sm.families.Binomial()),
        ("binomial", "probit", BINARY, sm.families.Binomial(LINKS.Probit())),
        ("binomial", "cloglog", BINARY, sm.families.Binomial(LINKS.CLogLog())),
        ("poisson", "log", COUNTS, sm.families.Poisson()),
        ("geometric", "log", COUNTS, sm.families.NegativeBinomial(alpha=1)),
    ],
)
def test_glm(family, link, y, peer):
    model = sm.GLM(y, DESIGN, peer)
    theirs, ours = model.fit(tol=1e-13), regression(y, family, link=link)
    assert [p["term"] for p in ours["parameters"]] == ["(Intercept)", "x", "level[b]", "level[c]"]
    assert column(ours) == pytest.approx(theirs.params, rel=1e-6)
    observed = np.linalg.inv(-model.hessian(theirs.params, observed=True))
    assert column(ours, "std_error") == pytest.approx(np.sqrt(np.diag(observed)), rel=1e-6)
    assert ours["log_likelihood"] == pytest.approx(theirs.llf)
    scores = model.score_obs(theirs.params)
    assert ours["scores"]["tic"] == pytest.approx(
        -2 * theirs.llf + 2 * np.trace(observed @ scores.T @ scores)
    )


def test_least_squares():
    y = TREND + np.random.default_rng(0).normal(size=200)
    theirs, ours = sm.OLS(y, DESIGN).fit(), regression(y, "normal")
    assert column(ours) == pytest.approx([*theirs.params, np.sqrt(theirs.ssr / 200)])
    assert column(ours, "std_error")[:4] == pytest.approx(theirs.bse * np.sqrt(196 / 200))
    deleted = [sm.OLS(np.delete(y, i), np.delete(DESIGN, i, 0)).fit() for i in range(200)]
    values = np.array([[*d.params, np.sqrt(d.ssr / 199)] for d in deleted])
    assert column(ours, "jackknife_std_error") == pytest.approx(values.std(axis=0) * np.sqrt(199))


def test_jackknife_errors_on_the_fast_path():
    deleted = [
        sm.Logit(np.delete(BINARY, i), np.delete(DESIGN, i, 0)).fit(disp=0).params
        for i in range(200)
    ]
    ours = column(regression(BINARY, "binomial"), "jackknife_std_error")
    assert ours == pytest.approx(np.std(deleted, axis=0) * np.sqrt(199), rel=1e-5)


def test_negative_binomial():
    ours = regression(COUNTS, "negative_binomial")
    theirs = sm.NegativeBinomial(COUNTS, DESIGN).fit(
        method="newton", disp=0, start_params=[-3, 0.08, 0.4, -0.3, 0.5]
    )
    alpha = theirs.params[-1]
    assert column(ours) == pytest.approx([*theirs.params[:4], 1 / alpha], rel=1e-6)
    assert column(ours, "std_error") == pytest.approx(
        [*theirs.bse[:4], theirs.bse[4] / alpha**2], rel=1e-5
    )


def test_beta():
    theirs, ours = (
        BetaModel(SHARES, DESIGN).fit(method="newton", disp=0),
        regression(SHARES, "beta"),
    )
    assert column(ours)[:4] == pytest.approx(theirs.params[:4], rel=1e-6)
    assert column(ours, "std_error")[:4] == pytest.approx(theirs.bse[:4], rel=1e-5)


@pytest.mark.filterwarnings("ignore:The InversePower link")
def test_an_inverse_link():
    y = np.random.default_rng(0).gamma(5, np.exp(TREND / 3) / 5)
    theirs = sm.GLM(y, DESIGN, sm.families.Gamma()).fit(tol=1e-13)
    assert column(regression(y, "gamma", link="inverse"))[:4] == pytest.approx(
        theirs.params, rel=1e-6
    )


def test_known_error_bars_are_weighted_least_squares():
    rng = np.random.default_rng(0)
    bars = rng.uniform(0.2, 3, 200)
    y = rng.normal(TREND, bars)
    data = {"y": y, "x": X, "level": LEVEL, "bars": bars}
    model = {"family": "normal", "formula": "y ~ .", "fixed": {"scale": "bars"}}
    theirs, ours = sm.WLS(y, DESIGN, 1 / bars**2).fit(), fit(data, model)
    assert column(ours) == pytest.approx(theirs.params)
    assert ours["scores"] == pytest.approx(fit(data, model, tolerance=0)["scores"])
