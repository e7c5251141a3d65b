"""Uploads, reports, the client, the command and the page."""

import statistics
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import Row, clock, posted
from benchmarks.headline import TEN, scipy_aic, skewed
from jackfit import Client
from tests.support import encoded

FITTER = """
import sys, numpy, fitter
found = fitter.Fitter(numpy.loadtxt(sys.argv[1], skiprows=1), distributions=sys.argv[2:])
found.fit()
print(found.get_best("aic"))
"""


def median(action, repeats=3):
    return statistics.median(clock(action)[0] for _ in range(repeats))


def uploads(server):
    rng, path = np.random.default_rng(), server.folder / "large.csv"
    for case, rows, digits in (("full-precision", 520_000, None), ("two-decimal", 1_800_000, 2)):
        frame = pl.DataFrame({f"x{k}": rng.normal(size=rows) for k in range(10)})
        frame.with_columns(g=rng.choice(["north", "south"], rows)).write_csv(
            path, float_precision=digits
        )
        ours = median(lambda: posted(server, path.read_bytes(), "/v1/datasets"))
        theirs, size = median(partial(pd.read_csv, path)), f"{path.stat().st_size / 1e6:.0f} MB"
        yield Row(f"upload a {case} CSV", rows, ours, "pandas.read_csv", theirs, 1 / 6, size)


def reports(server):
    for n, goal in ((100, 1), (1_000_000, 3)):
        times = []
        for _ in range(4):
            body = encoded({"data": skewed(n, np.random.default_rng()), "models": list(TEN)})
            elapsed, reply = clock(
                partial(
                    server.http.post,
                    "/v1/selections",
                    content=body,
                    headers={"Accept": "text/html"},
                )
            )
            times.append(reply.raise_for_status() and elapsed)
        remark = f"[goal under {goal} s]; the first took {times[0]:.2f} s"
        yield Row("ten distributions, as a report", n, statistics.median(times[1:]), remark=remark)


def other_ways(server):
    def run(*command):
        subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)

    client, path = Client(server.url), server.folder / "small.csv"
    yield Row(
        "jackfit --help",
        0,
        median(partial(run, "-m", "jackfit", "--help"), 9),
        remark="[goal under 0.3 s]",
    )
    for n in (100, 100_000):
        data = skewed(n, np.random.default_rng())
        pl.DataFrame(data).write_csv(path)
        theirs, form = median(partial(scipy_aic, data)), {"response": "y", "family": list(TEN)}
        dataset = client.upload(path)

        def through_the_page(dataset=dataset, form=form):
            location = server.http.post(f"/ui/datasets/{dataset.id}", data=form).headers["location"]
            server.http.get(location.replace("/ui/", "/v1/") + "/events")
            assert "<svg" in server.http.get(location).text

        for case, action in (
            ("by the client", partial(client.select, data, list(TEN))),
            ("on a dataset", partial(client.select, dataset, list(TEN))),
            ("as a job", lambda data=data: client.result(client.start_selection(data, list(TEN)))),
            ("on the page, with plots", through_the_page),
        ):
            yield Row(f"ten distributions, {case}", n, median(action, 7), "scipy", theirs)
        ours = median(partial(run, "-m", "jackfit", "select", path, "-m", ",".join(TEN)))
        theirs = median(partial(run, "-c", FITTER, path, *(own.name for own, _ in TEN.values())))
        yield Row("ten distributions, by jackfit select", n, ours, "a fitter script", theirs, 1)


SUITES = (uploads, reports, other_ways)
