"""Many series, predictions from a kept fit, and intervals."""

import statistics
import time
from functools import partial

import numpy as np
import statsmodels.api as sm

import jackfit
from benchmarks.harness import Row, clock, peak_memory, posted, race
from benchmarks.headline import TEN, design, nested, regression_data, scipy_aic, skewed
from tests.support import encoded

MANY = {"models": list(TEN), "response": "y", "by": "sku", "top": 1}


def catalogue(count, rng, longest=70):
    sku = np.arange(count).repeat(rng.integers(30, longest + 1, count))
    return {
        "sku": sku,
        "y": rng.gamma(rng.uniform(2, 6, count)[sku], rng.uniform(1, 9, count)[sku]),
    }


def many_series(server):
    def every_tenth(data):
        for sku in range(0, 1000, 10):
            scipy_aic({"y": data["y"][data["sku"] == sku]})

    ours, theirs, _ = race(server, partial(catalogue, 1000), MANY, every_tenth)
    yield Row("1,000 series, ten families", 50_000, ours, "scipy", 10 * theirs, 20, "from a tenth")


def series_as_a_job(server):
    for count in (10_000, 100_000):
        data, began = catalogue(count, np.random.default_rng(), 60), time.perf_counter()
        with peak_memory(server) as peak:
            body, prefer = encoded({"data": data, **MANY}), {"Prefer": "respond-async"}
            place = server.http.post("/v1/selections", content=body, headers=prefer)
            while (job := server.http.get(place.headers["location"]).json())["finished_at"] is None:
                time.sleep(0.2)
        assert job["status"] == "succeeded", job
        seconds = time.perf_counter() - began
        yield Row(f"{count:,} series as a job", len(data["y"]), seconds, remark=f"{peak[0]:.0f} MB")


def kept_fit(server):
    rng = np.random.default_rng()
    data, new = (regression_data("poisson", n, rng) for n in (1000, 100_000))
    answer = jackfit.select(data, nested("poisson")[-1])
    peer = sm.GLM(data["y"], design(data), sm.families.Poisson()).fit()
    ours, theirs = (
        statistics.median(clock(action)[0] for _ in range(9))
        for action in (
            lambda: answer.predict(new, intervals=0.95).to_frame(),
            lambda: peer.get_prediction(design(new)).summary_frame(),
        )
    )
    yield Row("means from a kept fit, in the library", 100_000, ours, "statsmodels", theirs, 0.5)
    body = encoded({"fit": answer.fit.model_dump(), "data": new, "intervals": 0.95})
    ours = statistics.median(clock(posted, server, body, "/v1/predictions")[0] for _ in range(3))
    yield Row("the same through HTTP", 100_000, ours, "statsmodels", theirs)


def intervals(server):
    plain = {"models": list(TEN)}
    asked = plain | {"intervals": 0.95, "predict": {"quantiles": [0.5, 0.9, 0.99]}}
    for n in (100, 10_000):
        ours, alone = (race(server, partial(skewed, n), each)[0] for each in (asked, plain))
        yield Row("ten distributions with intervals", n, ours, "the selection alone", alone, 0.2)


SUITES = (many_series, series_as_a_job, kept_fit, intervals)
