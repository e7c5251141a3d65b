"""Censoring, zero inflation, mixtures, curves and custom densities, against one fit by a peer."""

from functools import partial

import lifelines
import lmfit
import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.mixture import GaussianMixture
from statsmodels.miscmodels.ordinal_model import OrderedModel

from benchmarks.harness import Row, race
from benchmarks.headline import skewed


def lifetimes(n, rng):
    a, b = rng.normal(size=(2, n))
    life, watched = rng.weibull(1.5, n) * np.exp(1 + 0.4 * a - 0.2 * b), rng.exponential(8, n)
    return {"y": np.minimum(life, watched), "seen": life <= watched, "a": a, "b": b}


def inflated(n, rng):
    a, b = rng.normal(size=(2, n))
    return {"y": rng.poisson(np.exp(1 + 0.3 * a - 0.2 * b)) * (rng.random(n) > 0.3), "a": a, "b": b}


def two_humps(n, rng):
    return {"y": np.where(rng.random(n) < 0.35, rng.normal(0, 1, n), rng.normal(4, 1.5, n))}


def saturating(n, rng):
    x = rng.uniform(0.02, 1.2, n)
    return {"y": 210 * x / (0.07 + x) + rng.normal(0, 10, n), "x": x}


def survival(fitter, data):
    fitter().fit(pd.DataFrame(data), "y", "seen")


def zero_inflated(data):
    design = np.c_[np.ones(len(data["y"])), data["a"], data["b"]]
    sm.ZeroInflatedPoisson(data["y"], design).fit(disp=0, maxiter=200)


def mixture(data):
    # Its tolerance is on the mean log-likelihood: this asks for 1e-6 in the total.
    GaussianMixture(2, n_init=5, tol=1e-6 / len(data["y"]), max_iter=10_000).fit(data["y"][:, None])


def curve(data):
    lmfit.Model(lambda x, top, half: top * x / (half + x)).fit(
        data["y"], x=data["x"], top=150, half=0.2
    )


def censored(family):
    return {"models": family, "formula": "y ~ a + b", "censoring": {"event": "seen"}}


CURVE = {"family": "normal", "curve": "top * x / (half + x)", "start": {"top": 150, "half": 0.2}}
CUSTOM = {
    "family": "custom",
    "log_density": "k * log(k * y / m) - k * y / m - log(y) - lgamma(k)",
    "parameters": {"m": {"start": 3, "lower": 0}, "k": {"start": 1, "lower": 0}},
    "support": {"lower": 0},
}


def graded(n, rng):
    x = rng.normal(size=(5, n))
    y = np.digitize([0.5, -0.4, 0.3, 0.2, 0] @ x + rng.logistic(size=n), [-1.5, -0.5, 0.5, 1.5])
    return {"y": y, **dict(zip("abcde", x, strict=True))}


def ordered(data):
    x = np.column_stack([data[name] for name in "abcde"])
    OrderedModel(data["y"], x, distr="logit").fit(method="bfgs", disp=0)


def ordinal(server):
    for n in (300, 10_000):
        ours, theirs, _ = race(
            server, partial(graded, n), {"models": "ordinal", "formula": "y ~ ."}, ordered, 2
        )
        yield Row("ordinal logit, five predictors", n, ours, "statsmodels", theirs, 2)


CASES = (
    (
        "censored weibull regression",
        lifetimes,
        censored("weibull"),
        "lifelines",
        partial(survival, lifelines.WeibullAFTFitter),
        1,
    ),
    (
        "censored lognormal regression",
        lifetimes,
        censored("lognormal"),
        "lifelines",
        partial(survival, lifelines.LogNormalAFTFitter),
        1,
    ),
    (
        "zero-inflated poisson regression",
        inflated,
        {"models": "zero_inflated_poisson", "formula": "y ~ a + b"},
        "statsmodels",
        zero_inflated,
        1,
    ),
    (
        "mixture of two normals",
        two_humps,
        {"models": {"family": "normal", "components": 2}},
        "scikit-learn",
        mixture,
        1,
    ),
    ("curve", saturating, {"models": CURVE, "response": "y"}, "lmfit", curve, None),
)


def kinds(server, sizes=(200, 20_000)):
    for n in sizes:
        for case, draw, request, name, peer, goal in CASES:
            ours, theirs, _ = race(server, partial(draw, n), request, peer)
            yield Row(case, n, ours, name, theirs, goal)
        times = [
            race(server, partial(skewed, n), {"models": model})[0] for model in (CUSTOM, "gamma")
        ]
        yield Row("gamma written as custom", n, times[0], "the built-in gamma", times[1])


SUITES = (kinds, ordinal)
