"""Real processes, stopped and killed in mid-job."""

import contextlib
import signal

import psutil
import pytest

from jackfit.schemas.studies import STUDIES
from tests.servers import Server, until
from tests.support import simulate

STUDY = {**STUDIES["poster"].request, "trials": 10_000}
ONE_LONG_CHUNK = {**STUDY, "sample_sizes": [50_000], "trials": 2, "tolerance": 0}


@pytest.fixture(scope="module")
def expected():
    return simulate(**STUDY)


@pytest.mark.parametrize("workers", [1, 3])
def test_the_number_of_workers_does_not_matter(tmp_path, expected, workers):
    with Server(tmp_path, workers=workers) as server:
        assert server.result(server.submit(STUDY)) == expected


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_job_resumes_after_its_server_stops(tmp_path, gate, expected, how):
    # Only a killed server may leave its job to wait for the lease.
    lease = 1 if how == signal.SIGKILL else 600
    with Server(tmp_path, gate.command, lease_seconds=lease) as server:
        done = gate.advance(server, location := server.submit(STUDY))
        server.stop(how)
        assert server.start().job(location)["progress"]["done"] >= done
        gate.open.touch()
        assert server.result(location) == expected
        assert len(list((tmp_path / "data" / "scratch").iterdir())) == 1
    assert "Traceback" not in server.log.read_text()


def test_a_job_survives_its_workers(tmp_path, gate, expected):
    with Server(tmp_path, gate.command) as server:
        gate.advance(server, location := server.submit(STUDY))
        for worker in server.job_workers():
            worker.kill()
        gate.open.touch()
        assert server.result(location) == expected


def test_cancel_frees_the_workers(tmp_path):
    def working():
        with contextlib.suppress(psutil.NoSuchProcess):
            return any(worker.status() == psutil.STATUS_RUNNING for worker in server.job_workers())
        return True

    with Server(tmp_path) as server:
        server.result(server.submit({**STUDY, "trials": 2000}))
        until(lambda: not working())
        spent = max(worker.cpu_times().user for worker in server.job_workers())
        location = server.submit(ONE_LONG_CHUNK)
        until(lambda: any(worker.cpu_times().user > spent + 0.5 for worker in server.job_workers()))
        assert server.http.post(f"{location}/cancel").json()["status"] == "cancelled"
        until(lambda: not working(), 2)
        assert server.job(location)["status"] == "cancelled"


def test_a_chunk_that_always_crashes_fails_its_job(tmp_path, gate):
    gate.crash.touch()
    with Server(tmp_path, gate.command, workers=1) as server:
        assert "failed 5 times" in server.ended(server.submit(STUDY))["error"]["detail"]
        gate.open.touch()
        assert server.result(server.submit({**STUDY, "trials": 10}))["trials"] == 10
