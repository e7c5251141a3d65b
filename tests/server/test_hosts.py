"""Hosts as they come, and limits that hold."""

import io
import json
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jackfit.errors import Unavailable
from jackfit.hosts import usable_cores
from jackfit.settings import read_settings
from jackfit.store.database import Database
from tests.servers import Server, until

SMALL = {"data": [1.5, 2, 4, 9], "models": "normal"}
JACKFIT = Path(sys.executable).with_name("jackfit")


def parquet_of_zeros(rows, columns):
    zeros = pa.array(np.zeros(rows))
    pq.write_table(pa.table({f"x{k}": zeros for k in range(columns)}), file := io.BytesIO())
    return file.getvalue()


def swelling_files():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["L1000000"] = "y", 1, 2
    book.save(workbook := io.BytesIO())
    sparse = json.dumps([{f"x{k % 2000}": 1} for k in range(24_000)]).encode()
    return [workbook.getvalue(), sparse, parquet_of_zeros(1_000_000, 125)]


def underestimated(seed):
    """Return a request that takes a second or so, though its size suggests a few milliseconds."""
    y = np.random.default_rng(seed).laplace(size=700)
    return {"data": y.tolist(), "censoring": {"above": 1}, "models": "laplace", "tolerance": 0}


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """One worker of 1 GB, in a folder with odd files and an odd name."""
    folder = tmp_path_factory.mktemp("cramped")
    for name in ("select", "signal"):
        (folder / f"{name}.py").write_text("raise SystemExit(1)")
    settings = {"workers": 1, "worker_memory_bytes": 2**30, "max_queued_requests": 20}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        server = Server(folder, [JACKFIT], data_dir=folder / "q?x", **settings).start()
    yield server.settled()
    server.stop()


def test_the_database_stays_in_its_folder_and_workers_ignore_the_current_one(cramped):
    assert (cramped.folder / "q?x" / "jackfit.db").exists()
    assert cramped.http.post("/v1/selections", json=SMALL).is_success


def test_small_files_that_would_swell_are_refused(cramped):
    for content in swelling_files():
        reply = cramped.http.post("/v1/datasets", content=content)
        assert (reply.status_code, "cells" in reply.text) == (422, True), reply.text


def test_a_deleted_dataset_gives_its_disk_back(cramped):
    def used():
        return sum(path.stat().st_size for path in (cramped.folder / "q?x").rglob("*"))

    before = used()
    reply = cramped.http.post("/v1/datasets", content=parquet_of_zeros(500_000, 10))
    assert used() > before + 40e6
    cramped.http.delete(reply.headers["location"])
    assert used() < before + 2e6


def test_a_small_request_overtakes_heavy_ones_that_looked_light(cramped):
    with ThreadPoolExecutor(5) as threads:
        heavy = [
            threads.submit(cramped.http.post, "/v1/selections", json=underestimated(seed))
            for seed in range(5)
        ]
        until(lambda: "in_flight 6" in cramped.http.get("/metrics").text)
        assert cramped.http.post("/v1/selections", json=SMALL).is_success
        assert sum(each.done() for each in heavy) < 3
        assert all(each.result().is_success for each in heavy)


def test_half_sent_bodies_hold_no_place_and_get_a_deadline(tmp_path):
    start = b"POST /v1/selections HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"
    settings = {"workers": 1, "max_queued_requests": 2, "request_seconds": 5}
    with Server(tmp_path, **settings) as server, ExitStack() as stack:
        server.settled()  # so that no worker's start counts towards the short deadline
        address = "127.0.0.1", server.settings["port"]
        stalled = [stack.enter_context(socket.create_connection(address, 20)) for _ in range(3)]
        for connection in stalled:
            connection.sendall(start)
        assert server.http.post("/v1/selections", json=SMALL).is_success
        assert all(connection.recv(20).startswith(b"HTTP/1.1 408") for connection in stalled)


def test_an_old_sqlite_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Unavailable, match="3.35"):
        Database(f"sqlite:///{tmp_path}/jackfit.db")


def test_a_kubernetes_service_named_jackfit(monkeypatch):
    monkeypatch.setenv("JACKFIT_PORT", "tcp://10.0.0.7:80")
    assert read_settings().port == 8000


@pytest.mark.parametrize(
    ("group", "files"),
    [
        ("0::/pod/box", {"pod/cpu.max": "50000 100000", "pod/box/cpu.max": "max 100000"}),
        ("3:cpu,cpuacct:/box", {"cpu/cpu.cfs_quota_us": "90", "cpu/cpu.cfs_period_us": "100"}),
    ],
)
def test_a_quota_on_any_control_group_limits_the_cores(tmp_path, group, files):
    texts = {"proc/self/cgroup": group} | {f"sys/fs/cgroup/{k}": v for k, v in files.items()}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == 1


def test_the_library_client_and_command_need_no_module_of_unix():
    script = """
import sys
sys.modules.update(dict.fromkeys(["resource", "fcntl", "uvloop"]))
import jackfit, jackfit.workers.pool, jackfit.cli
jackfit.Client()
sys.argv[1:] = ["simulate", "poster", "--trials", "5"]
sys.exit(jackfit.select([1, 2, 4.5], "normal").n != 3 or jackfit.cli.main())
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
