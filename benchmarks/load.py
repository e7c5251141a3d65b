"""python -m benchmarks.load [SECONDS]: a mixed load from 64 connections, on loopback."""

import asyncio
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import polars as pl
import psutil

from benchmarks.headline import TEN, nested, regression_data, skewed
from jackfit.schemas.studies import STUDIES
from tests.servers import Server
from tests.support import encoded

CONNECTIONS = 64
# In a process of its own, so that the load's client does not delay it.
PROBE = """
import http.client, sys, time
connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
end = time.time() + float(sys.argv[2])
while time.time() < end:
    began = time.time()
    connection.request("GET", "/healthz")
    assert connection.getresponse().read()
    print(began, time.time() - began)
    time.sleep(0.02)
"""


async def caller(url, bodies, end, statuses, seed):
    rng = np.random.default_rng(seed)
    async with httpx.AsyncClient(base_url=url, timeout=120, trust_env=False) as http:

        async def call(method, path, **options):
            reply = await http.request(method, path, **options)
            statuses[reply.status_code] += 1
            return reply

        while time.time() < end:
            kind = rng.choice(list(bodies), p=[0.6, 0.2, 0.08, 0.02, 0.04, 0.03, 0.01, 0.02])
            body = bodies[kind][rng.integers(len(bodies[kind]))]
            path = {"upload": "/v1/datasets", "study": "/v1/simulations"}.get(
                kind, "/v1/selections"
            )
            reply = await call(
                "POST",
                path,
                content=body,
                headers={"Accept": "text/html"} if kind == "report" else {},
            )
            if location := reply.headers.get("location"):
                await call("GET", location)
                await asyncio.sleep(1)
                await call("DELETE", location)


async def run(server, seconds, folder):
    rng, statuses, memory, uploads = np.random.default_rng(), Counter(), [], []
    pl.DataFrame(rng.normal(size=(1_020_000, 10))).write_csv(large := folder / "large.csv")
    bodies = {
        "small": [
            encoded({"data": skewed(100, rng), "models": ["gamma", "weibull", "lognormal"]})
            for _ in range(200)
        ],
        "ten": [encoded({"data": skewed(1000, rng), "models": list(TEN)}) for _ in range(50)],
        "nested": [
            encoded({"data": regression_data("binomial", 300, rng), "models": nested("binomial")})
            for _ in range(20)
        ],
        "large": [encoded({"data": skewed(100_000, rng), "models": list(TEN)}) for _ in range(3)],
        "bad": [b'{"data": [1, NaN]}', b'{"data": [1, 2, 3], "models": "nromal"}'],
        "upload": [pl.DataFrame(skewed(5000, rng)).write_csv().encode()],
        "report": [encoded({"data": skewed(100, rng)})],
        "study": [encoded(STUDIES["poster"].request)],
    }
    end = time.time() + seconds

    async def watch_memory():
        while time.time() < end:
            await asyncio.sleep(seconds / 10)
            sizes = [
                own.memory_info().rss / 1e6
                for own in (psutil.Process(server.process.pid), *server.workers())
            ]
            memory.append(f"{sizes[0]:.0f}+{sum(sizes[1:]):.0f}")

    async def upload():
        await asyncio.sleep(0.43 * seconds)
        command = [
            "curl",
            "-sS",
            "-o",
            "/dev/null",
            "-w",
            "%{http_code}",
            "-X",
            "POST",
            "-T",
            large,
            f"{server.url}/v1/datasets",
        ]
        uploads.append(time.time())
        statuses[int(await asyncio.to_thread(subprocess.check_output, command))] += 1
        uploads.append(time.time())

    with (folder / "probe").open("w") as log:
        probe = subprocess.Popen(
            [sys.executable, "-c", PROBE, str(server.settings["port"]), str(seconds)], stdout=log
        )
        await asyncio.gather(
            watch_memory(),
            upload(),
            *(caller(server.url, bodies, end, statuses, k) for k in range(CONNECTIONS)),
        )
        assert probe.wait() == 0
    when, took = np.loadtxt(folder / "probe").T
    during = took[(when > uploads[0]) & (when < uploads[1])]
    print(
        f"{statuses.total() / seconds:.0f} requests a second; statuses"
        f" {dict(sorted(statuses.items()))}"
    )
    print(f"/healthz at the 99th percentile: {np.quantile(took, 0.99) * 1e3:.1f} ms")
    print(
        f"  in the {np.ptp(uploads):.0f} s of a {large.stat().st_size / 1e6:.0f} MB upload:"
        f" {np.quantile(during, 0.99) * 1e3:.1f} ms"
    )
    print("MB of server + workers, at each tenth of the run:", *memory)


if __name__ == "__main__":
    with TemporaryDirectory() as name, Server(Path(name)) as running:
        asyncio.run(run(running, float(sys.argv[1]) if sys.argv[1:] else 600, Path(name)))
