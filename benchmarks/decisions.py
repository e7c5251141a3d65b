"""All subsets and the bootstrap, against loops; and the cost of the fields in every answer."""

import cProfile
import pstats
from functools import partial
from itertools import product

import numpy as np
import statsmodels.api as sm

from benchmarks.harness import Row, clock, race
from benchmarks.headline import GLM, TEN, design, regression_data, skewed
from jackfit.limits import Limits
from jackfit.operations import requests
from tests.support import encoded


def every_subset(family, data):
    x = design(data)
    for chosen in product((False, True), repeat=10):
        own = x[:, [True, *chosen]]
        model = (
            sm.OLS(data["y"], own) if family == "normal" else sm.GLM(data["y"], own, GLM[family]())
        )
        _ = model.fit().aic


def subsets(server):
    for family in ("normal", "binomial"):
        request = {"models": {"family": family, "formula": "y ~ .", "subsets": True}}
        ours, theirs, _ = race(
            server,
            partial(regression_data, family, 1000),
            request,
            partial(every_subset, family),
            3,
        )
        yield Row(f"1,024 {family} subsets", 1000, ours, "statsmodels", theirs, 1.5)


def bootstrap(server):
    def loop(distribution, fixed, y):
        for resample in np.random.default_rng().choice(y, (50, len(y))):
            at = distribution.fit(resample, **fixed)
            distribution.logpdf(resample, *at), distribution.logpdf(y, *at)

    for family in ("weibull", "gev"):
        ours, _, _ = race(server, partial(skewed, 200), {"models": family, "criteria": "eic"})
        theirs = 20 * clock(loop, *TEN[family], skewed(200, np.random.default_rng())["y"])[0]
        yield Row(
            f"eic of a {family}, 1,000 resamples",
            200,
            ours,
            "scipy",
            theirs,
            20,
            "loop scaled from 50",
        )


def goodness_of_fit(server):
    def draw(rng):
        life, watched = np.exp(1.2 + 0.9 * rng.gumbel(size=686)), rng.uniform(0.5, 7, 686)
        return {"y": np.minimum(life, watched), "seen": life < watched}

    request = {"models": "lifetimes", "censoring": {"event": "seen"}, "include": "goodness_of_fit"}
    ours, _, last = race(server, draw, request, seconds=8)
    yield Row("seven lifetimes with a p-value", 686, ours, remark=f"{last['selected']} won")


def default_fields(server):
    for n in (100, 10_000):
        body, profile = (
            encoded({"data": skewed(n, np.random.default_rng()), "models": list(TEN)}),
            cProfile.Profile(),
        )
        for _ in range(20):
            profile.runcall(lambda body=body: requests.complete(requests.plan(body, Limits())))
        found = pstats.Stats(profile)
        own = sum(
            v[3]
            for k, v in found.stats.items()
            if k[2] in ("delta_errors", "close_calls", "_in_scipy")
        )
        remark = f"delta errors, close calls and scipy: {own / found.total_tt:.1%} [goal under 10%]"
        yield Row(
            "ten distributions, profiled in one process", n, found.total_tt / 20, remark=remark
        )


SUITES = (subsets, bootstrap, goodness_of_fit, default_fields)
