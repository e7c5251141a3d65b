"""Limits, fairness and stopping, under a cap on each worker's memory."""

import gzip
import json
import select
import signal
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import numpy as np
import psutil
import pytest

from jackfit.schemas.simulations import EXAMPLE
from tests.servers import Server, until
from tests.workers.test_pool import SLOW, busy_worker, quick

Y = np.random.default_rng(0).gamma(3, size=20).tolist()


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("capped"), worker_memory_bytes=1_200_000_000) as server:
        yield server


def long_data(rows):
    return {"y": np.arange(rows).tolist(), "x": np.arange(rows).tolist()}


PAST = {
    "ROWS": lambda: {"data": [0] * 5_000_001},
    "COLUMNS": lambda: {"data": {f"x{k}": Y for k in range(2001)}},
    "CANDIDATES": lambda: {"data": Y, "models": ["normal"] * 5001},
    "PARAMETERS": lambda: {
        "data": long_data(400),
        "models": "normal",
        "formula": "y ~ poly(x, 299)",
    },
    "DESIGN_CELLS": lambda: {
        "data": long_data(700_000),
        "models": "normal",
        "formula": "y ~ poly(x, 290)",
    },
    "EXPRESSION_LENGTH": lambda: {"data": Y, "formula": "y ~ 1".ljust(2001)},
    "PREDICTIONS": lambda: {
        "data": long_data(500_001),
        "models": "normal",
        "formula": "y ~ x",
        "predict": {},
    },
    "TRIALS": lambda: {**EXAMPLE, "trials": 10_000_001},
}


@pytest.mark.parametrize("limit", PAST)
def test_input_just_past_a_limit_is_refused_by_name(capped, limit):
    reply = capped.http.post(
        "/v1/simulations" if limit == "TRIALS" else "/v1/selections", json=PAST[limit]()
    )
    print(limit, reply.elapsed)
    assert reply.status_code == 422
    assert f"JACKFIT_MAX_{limit}" in reply.json()["detail"]


def test_files_and_bodies_just_past_a_limit(capped):
    for body, headers, status, limit in (
        (
            gzip.compress(b" " * (256 * 2**20 + 1), 1),
            {"Content-Encoding": "gzip"},
            413,
            "BODY_BYTES",
        ),
        (b"1\n" * 5_000_001, {}, 422, "ROWS"),
        (b"1," * 2000 + b"1\n", {}, 422, "COLUMNS"),
    ):
        reply = capped.http.post("/v1/datasets", content=body, headers=headers)
        print(limit, reply.elapsed)
        assert reply.status_code == status
        assert f"JACKFIT_MAX_{limit}" in reply.json()["detail"]


def test_a_worker_out_of_memory_fails_only_its_own_request(capped):
    request = {"data": long_data(650_000), "models": "normal", "formula": "y ~ poly(x, 290)"}
    with ThreadPoolExecutor() as threads:
        greedy = threads.submit(capped.http.post, "/v1/selections", json=request)
        while not greedy.done():
            assert quick(capped, 5) == 5
    assert greedy.result().status_code == 503
    assert "memory" in greedy.result().json()["detail"]
    assert quick(capped, 7) == 7


def test_heavy_requests_are_shed_and_do_not_hold_up_small_ones(tmp_path):
    def answered():
        ready = select.select([caller.sock for caller in callers], [], [], 0)[0]
        return [caller for caller in callers if caller.sock in ready]

    def running():
        return 'jackfit_tasks{lane="heavy",state="running"} 1.0' in server.http.get("/metrics").text

    with Server(tmp_path, workers=1, max_queued_requests=8) as server:
        server.settled()
        callers = [HTTPConnection("127.0.0.1", server.settings["port"]) for _ in range(4)]
        for caller in callers:
            caller.request("POST", "/v1/selections", json.dumps(SLOW))
        until(lambda: len(answered()) == 2)
        worker = busy_worker(server)
        assert [quick(server, mean) for mean in (1, 2, 3)] == [1, 2, 3]
        shed = [caller.getresponse() for caller in answered()]
        assert [(reply.status, reply.headers["retry-after"]) for reply in shed] == [(503, "1")] * 2
        assert running()
        for caller in callers:  # hanging up frees the worker
            caller.close()
        until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE, 3)
        until(lambda: not running(), 3)


def test_sigterm_drains_requests(tmp_path):
    with Server(tmp_path) as server, ThreadPoolExecutor() as threads:
        location = server.settled().submit({**EXAMPLE, "trials": 10**7})
        with server.http.stream("GET", f"{location}/events") as events:
            request = threads.submit(
                server.http.post, "/v1/selections", json={**SLOW, "data": SLOW["data"][:5000]}
            )
            busy_worker(server)
            assert not request.done()
            server.stop(signal.SIGTERM)
            assert b"data:" in events.read()
        assert request.result().json()["selected"] == "gev"
    assert all(json.loads(line)["level"] == "info" for line in server.log.read_text().splitlines())
