"""Deletions that are solved on a few rows, against refits of every deletion."""

import os

import numpy as np
import pytest
from scipy import stats

from jackfit.core.fit import compressed
from tests.support import assert_same_scores, fit

SEEDS = range(int(os.environ.get("ROUTE_SEEDS", "1")))
N = 500
SEEN = {"censoring": {"event": "seen"}}
LINE = {"formula": "y ~ x"}
HINGE = {"family": "normal", "curve": "a + b * pmax(x - c, 0)", "start": {"a": 1, "b": 2, "c": 0.4}}


def stopped(y, limit):
    return {"y": np.minimum(y, limit), "seen": y < limit}


def bounded(rng):
    return 1 + 9 * rng.beta(2, 0.5, N)


CASES = {
    "censored laplace": (
        lambda rng, x: stopped(rng.laplace(size=N), rng.laplace(1, size=N)),
        "laplace",
        SEEN,
    ),
    "weighted, with a skewed predictor": (
        lambda rng, x: stopped(x**-0.3 + rng.standard_t(3, N), 3) | {"x": x**-0.3},
        "laplace",
        SEEN | LINE | {"weights": "w"},
    ),
    "laplace with a varying scale": (
        lambda rng, x: {"y": rng.laplace(x, np.exp(x))},
        {"family": "laplace", "vary": {"scale": "~ x"}},
        LINE,
    ),
    "truncated gev": (lambda rng, x: {"y": bounded(rng)}, "gev", {"truncation": {"lower": 1}}),
    "grouped gev": (lambda rng, x: {"y": bounded(rng)}, "gev", {"groups": "g"}),
    "censored pareto": (lambda rng, x: stopped(1 + rng.pareto(2, N), 3), "pareto", SEEN),
    "uniform regression": (lambda rng, x: {"y": x + rng.random(N)}, "uniform", LINE),
    "identity link": (
        lambda rng, x: {"y": rng.poisson(np.maximum(6 * x - 1, 0))},
        {"family": "poisson", "link": "identity"},
        LINE,
    ),
    "hinge": (lambda rng, x: {"y": rng.normal(1 + 3 * np.maximum(x - 0.5, 0), 0.2)}, HINGE, {}),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("case", CASES)
def test_few_are_refitted_and_the_scores_are_those_of_refits(case, seed):
    (draw, model, fields), rng = CASES[case], np.random.default_rng(seed)
    x = rng.random(N)
    data = {"x": x, "w": rng.integers(1, 4, N), "g": np.arange(N) // 2} | draw(rng, x)
    quick, exact = (
        fit(data, model, response="y", **fields, **own) for own in ({}, {"tolerance": 0})
    )
    assert_same_scores(quick, exact)
    assert quick["accuracy"]["refitted"] < N / 2
    assert 0 < quick["accuracy"]["error_estimate"] <= 1e-4


def test_groups_left_out_of_a_laplace_match_medians(rng):
    y, g, w = rng.laplace(size=N), np.arange(N) // 4, rng.integers(1, 3, N)
    held_out = 0
    for group in np.unique(g):
        rest = y[g != group].repeat(w[g != group])
        loc = np.median(rest)
        terms = stats.laplace.logpdf(y, loc, np.abs(rest - loc).mean())
        held_out += (terms * w)[g == group].sum()
    model = fit({"y": y, "g": g, "w": w}, "laplace", response="y", groups="g", weights="w")
    assert model["scores"]["cv1"] == pytest.approx(-2 * held_out, abs=1e-6)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_mixture_on_a_ridge_is_refitted_on_a_few_weighted_rows(seed, monkeypatch):
    solved, deletions = [], compressed.deletions

    def noted(*arguments):
        maxima = deletions(*arguments)
        solved.append(maxima.found.sum())
        return maxima

    monkeypatch.setattr(compressed, "deletions", noted)
    y = np.random.default_rng(seed).normal(size=2100)
    model = {"family": "normal", "components": 2, "shared": "scale"}
    assert_same_scores(fit(y, model), fit(y, model, tolerance=0))
    assert sum(solved) > 30
