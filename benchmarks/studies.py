"""The poster's studies, from post to result, against refit loops."""

import statistics

import numpy as np
import statsmodels.api as sm
from scipy import stats

from benchmarks.harness import Row, clock, peak_memory, race
from benchmarks.headline import skewed
from jackfit.schemas.studies import STUDIES

SAMPLED = 20  # of the 500 trials at each size, for the peer


def run(server, request):
    location = server.submit(request)
    server.http.get(f"{location}/events")
    return server.http.get(f"{location}/result").raise_for_status()


def scipy_trial(rng, n):
    y = rng.standard_cauchy(n)
    for distribution, fixed in (
        (stats.cauchy, {"fscale": 1.4826}),
        (stats.norm, {"fscale": 2.5}),
        (stats.norm, {}),
    ):
        for rows in (y, *(np.delete(y, i) for i in range(n))):
            distribution.logpdf(y, *distribution.fit(rows, **fixed))


def statsmodels_trial(rng, n):
    x = rng.normal(size=n)
    y = 2 * x + 5 + rng.normal(size=n)
    for order in range(5):
        design = np.vander(x, order + 1)
        for kept in (slice(None), *(np.arange(n) != i for i in range(n))):
            _ = sm.OLS(y[kept], design[kept]).fit().llf


def studies(server):
    rng = np.random.default_rng()
    for name, trial, peer, goal in (
        ("poster", scipy_trial, "scipy", 300),
        ("nested", statsmodels_trial, "statsmodels", None),
        ("misspecified", statsmodels_trial, "statsmodels", None),
    ):
        theirs = sum(clock(trial, rng, n)[0] for n in (15, 30, 50) for _ in range(SAMPLED))
        request = {**STUDIES[name].request, "seed": None}
        ours = statistics.median(clock(run, server, request)[0] for _ in range(11))
        remark = f"loop scaled from {SAMPLED} trials a size"
        yield Row(
            f"study {name}, 1,500 trials", 50, ours, peer, theirs * 500 / SAMPLED, goal, remark
        )


def long_jobs(server):
    request = {**STUDIES["poster"].request, "sample_sizes": [15], "seed": None}
    for trials in (10_000, 1_000_000):
        with peak_memory(server) as peak:
            elapsed, _ = clock(run, server, {**request, "trials": trials})
        yield Row(f"study poster, {trials:,} trials", 15, elapsed, remark=f"peak {peak[0]:.0f} MB")
    small = (lambda rng: skewed(100, rng), {"models": ["gamma", "weibull", "lognormal", "gev"]})
    idle = race(server, *small, most=200)[0]
    location = server.submit({**request, "trials": 10_000_000})
    server.progressed(location)
    yield Row(
        "a small selection beside a job",
        100,
        race(server, *small, most=200)[0],
        "idle",
        idle,
        1 / 1.5,
    )
    server.http.delete(location)


SUITES = (studies, long_jobs)
