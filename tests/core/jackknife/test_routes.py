"""The routes for one predictor and for many levels, against refits of every deletion."""

import os

import numpy as np
import pytest
import statsmodels.api as sm

from jackfit.core.jackknife import error_control
from jackfit.core.jackknife.routes import Route
from tests.support import select

SEEDS = range(int(os.environ.get("ROUTE_SEEDS", "1")))
DRAWS = {
    "binomial": lambda rng, trend: rng.binomial(1, 1 / (1 + np.exp(-trend))),
    "poisson": lambda rng, trend: rng.poisson(np.exp(trend + 1)),
    "exponential": lambda rng, trend: rng.exponential(np.exp(trend)),
    "negative_binomial": lambda rng, trend: rng.poisson(rng.gamma(2, np.exp(trend))),
    "gamma": lambda rng, trend: rng.gamma(3, np.exp(trend)),
    "weibull": lambda rng, trend: rng.weibull(1.5, len(trend)) * np.exp(trend),
}


def sample(family, n, levels, seed):
    """Levels of unequal sizes, and predictors of which one is far from 0 and one is skewed."""
    rng = np.random.default_rng(seed)
    g = rng.choice(levels, n, p=rng.dirichlet(np.full(levels, 4)))
    x, z, h = rng.normal(size=n), rng.exponential(size=n), rng.integers(0, levels, n)
    y = DRAWS[family](rng, 0.4 * x - 0.2 * z + rng.normal(0, 0.4, levels)[g])
    return {"y": y, "x": 1e6 + x, "z": z, "g": g, "h": h, "w": rng.integers(1, 4, n)}


@pytest.fixture
def routes(monkeypatch):
    taken, approximate = [], error_control.approximate

    def noted(model, local, route, *rest):
        taken.append(route)
        return approximate(model, local, route, *rest)

    monkeypatch.setattr(error_control, "approximate", noted)
    return taken


def assert_within_tolerance(data, model, **fields):
    quick, exact = (
        select(data, model, response="y", **fields, **own)["models"][0]
        for own in ({}, {"tolerance": 0})
    )
    scores = [list(own["scores"].values()) for own in (quick, exact)]
    np.testing.assert_allclose(*np.array(scores, float), atol=1e-4, rtol=0)
    errors = [[p["jackknife_std_error"] for p in own["parameters"]] for own in (quick, exact)]
    np.testing.assert_allclose(*np.array(errors, float), rtol=2e-3)
    return quick


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("family", "formula", "fields"),
    [
        ("binomial", "~ factor(g) + x + z", {}),
        ("poisson", "~ 0 + factor(g)", {}),
        ("poisson", "~ x + factor(g) + offset(log1p(z))", {"weights": "w"}),
        ("negative_binomial", "~ factor(g) + x", {}),
        ("gamma", "~ factor(g) + x + z", {}),
        ("weibull", "~ factor(g) + x", {"censoring": {"above": 1.5}}),
    ],
)
def test_many_levels(family, formula, fields, seed, routes):
    model = {"family": family, "formula": formula}
    found = assert_within_tolerance(sample(family, 1200, 20, seed), model, **fields)
    assert routes[0] is Route.BY_LEVEL and found["accuracy"]["refitted"] < 300


@pytest.mark.parametrize("seed", SEEDS)
def test_many_levels_with_one_at_infinity_and_a_shape_at_its_limit(seed, routes):
    data = sample("poisson", 1200, 20, seed)
    data["y"] = np.where(data["g"] == 3, 0, np.minimum(data["y"], 4))
    model = {"family": "negative_binomial", "formula": "~ factor(g) + z"}
    assert "boundary" in str(assert_within_tolerance(data, model)["warnings"])
    assert routes[0] is Route.BY_LEVEL


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", ["binomial", "poisson", "exponential"])
def test_crossed_factors_take_the_hat_matrix(family, seed, routes):
    model = {"family": family, "formula": "~ factor(g) + factor(h) + x"}
    assert_within_tolerance(sample(family, 1500, 22, seed), model)
    assert Route.HAT_MATRIX in routes


def test_a_fit_by_levels_is_that_of_statsmodels():
    data = sample("binomial", 3000, 40, 0)
    model = select(data, "binomial", formula="y ~ z + factor(g)")["models"][0]
    design = np.c_[np.ones(3000), data["z"], np.eye(40)[data["g"]][:, 1:]]
    peer = sm.GLM(data["y"], design, sm.families.Binomial()).fit(tol=1e-12)
    for field, expected in (("estimate", peer.params), ("std_error", peer.bse)):
        assert [p[field] for p in model["parameters"]] == pytest.approx(expected, abs=1e-5)
