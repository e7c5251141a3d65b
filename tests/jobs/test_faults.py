"""Kill the server or a worker at random moments. FAULTS sets how many."""

import contextlib
import os
import random
import signal
import threading
import time

import httpx
import psutil
import pytest

from jackfit.schemas.studies import STUDIES
from tests.servers import Server, until
from tests.support import simulate

STUDY = {**STUDIES["nested"].request, "trials": 4000}
FILE = b"y\n" + b"".join(b"%d.5\n" % k for k in range(200_000))


def test_nothing_acknowledged_is_lost_or_counted_twice(tmp_path):
    rng, stop, jobs, datasets, statuses = random.Random(0), threading.Event(), {}, [], set()

    def keep_busy():
        while not stop.wait(0.3):
            with contextlib.suppress(httpx.TransportError):
                statuses.add((reply := server.http.post("/v1/datasets", content=FILE)).status_code)
                datasets.extend([reply.json()["id"]] if reply.is_success else [])
                if len(server.http.get("/v1/jobs?status=running").json()["jobs"]) < 2:
                    # An answer that was lost is asked for again under the same key.
                    reply = server.http.post(
                        "/v1/simulations", json=STUDY, headers={"Idempotency-Key": str(len(jobs))}
                    )
                    statuses.add(reply.status_code)
                    jobs.update({reply.headers["location"]: None} if reply.is_success else {})

    with Server(tmp_path, lease_seconds=1) as server:
        (caller := threading.Thread(target=keep_busy)).start()
        try:
            until(lambda: jobs)
            for _ in range(int(os.environ.get("FAULTS", 6))):
                time.sleep(rng.uniform(0.3, 3))
                if rng.random() < 0.4:
                    server.stop(signal.SIGKILL)
                    server.start()
                else:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        rng.choice(server.workers()).kill()
        finally:
            stop.set()
            caller.join()
        expected = simulate(**STUDY)
        assert all(server.result(location) == expected for location in jobs)
        assert len(server.http.get("/v1/jobs?limit=1000").json()["jobs"]) <= len(jobs) + 1
        listed = {
            dataset["id"]
            for dataset in server.http.get("/v1/datasets?limit=1000").json()["datasets"]
        }
        assert set(datasets) <= listed != set()
        for dataset in listed:  # whole, acknowledged or not
            (model,) = server.http.post(
                "/v1/selections", json={"dataset": dataset, "models": "normal"}
            ).json()["models"]
            assert model["parameters"][0]["estimate"] == pytest.approx(100_000, abs=1e-6)
        assert statuses <= {201, 202, 503}
        print(f"{len(jobs)} jobs and {len(datasets)} uploads were acknowledged")
