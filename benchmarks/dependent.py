"""Random effects and ARMA errors, against one fit of each candidate by statsmodels or lme4."""

import shutil
from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import signal

from benchmarks.harness import Row, race
from tests.support import in_r

ORDERS = {"models": {"family": "normal", "arma": {"max": [2, 2]}}}


def clustered(groups, rng):
    g, x = np.arange(groups).repeat(10), rng.normal(size=10 * groups)
    a, b = rng.normal(size=(2, groups))[:, g]
    y, count = rng.normal(x + a + 0.5 * b * x), rng.poisson(np.exp(0.5 + 0.3 * x + 0.6 * a))
    return {"g": g, "x": x, "y": y, "count": count}


def series(n, rng):
    return {"y": signal.lfilter([1, 0.4], [1, -0.6], rng.normal(size=n + 100))[100:]}


def mixed_lm(data):
    x = sm.add_constant(data["x"])
    sm.MixedLM(data["y"], x, data["g"], x).fit(reml=False)


def glmer_seconds(data):
    script = "f <- function() lme4::glmer(count ~ x + (1 | g), d, poisson, nAGQ = 15); m <- f();"
    return in_r(script + "cat(median(replicate(3, system.time(f())[[3]])))", data).item()


def nine_orders(data):
    for p, q in np.ndindex(3, 3):
        sm.tsa.ARIMA(data["y"], order=(p, 0, q)).fit(cov_type="none")


def random_effects(server):
    for groups, goal in ((50, 2), (1000, 10), (10_000, None)):
        draw = partial(clustered, groups)
        request = {"models": "normal", "formula": "y ~ x + (x | g)"}
        ours, theirs, _ = race(server, draw, request, mixed_lm if goal else None, 5, 15)
        yield Row("a random intercept and slope", 10 * groups, ours, "statsmodels", theirs, goal)
    for groups, goal in ((50, None), (1000, 1), (10_000, None)):
        draw = partial(clustered, groups)
        ours = race(server, draw, {"models": "poisson", "formula": "count ~ x + (1 | g)"}, None, 3)[
            0
        ]
        timed = shutil.which("Rscript") and groups <= 1000
        theirs = glmer_seconds(draw(np.random.default_rng())) if timed else None
        yield Row(
            "a Poisson with a random intercept",
            10 * groups,
            ours,
            "lme4",
            theirs,
            (timed and goal) or None,
        )


def arma_orders(server):
    for n, goal in ((200, 1), (5000, 2), (20_000, None)):
        ours, theirs, _ = race(
            server, partial(series, n), ORDERS, nine_orders if goal else None, 9, 15
        )
        yield Row("nine ARMA orders", n, ours, "statsmodels", theirs, goal)


SUITES = (random_effects, arma_orders)
