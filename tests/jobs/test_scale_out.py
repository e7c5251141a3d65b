"""Two replicas on PostgreSQL and Dask give the embedded default's result, whatever is killed."""

import signal

import pytest

from jackfit.errors import InvalidInput
from jackfit.schemas.studies import STUDIES
from jackfit.settings import read_settings
from tests.servers import Server, until
from tests.services import Dask, certificate
from tests.support import select, simulate

STUDY = {**STUDIES["poster"].request, "trials": 25_000}


def test_a_study_survives_the_loss_of_each_part(tmp_path, postgres, gate):
    with Dask(tmp_path) as dask:
        shared = {
            "database_url": postgres.new_database(),
            "lease_seconds": 1.5,
            "workers": 1,
            **dask.settings,
        }
        with Server(tmp_path, data_dir=tmp_path / "a", **shared) as owner:
            location = owner.submit(STUDY)
            gate.advance(owner, location)
            with Server(tmp_path, data_dir=tmp_path / "b", **shared) as other:
                owner.stop(signal.SIGKILL)
                gate.advance(other, location)
                dask.workers[0].kill()
                gate.advance(other, location)
                dask.stop()
                until(lambda: other.http.get("/readyz").json()["dask"] == "down")
                dask.start()
                gate.advance(other, location)
                postgres.stop()
                assert (
                    other.http.get("/readyz").status_code
                    == other.http.get(location).status_code
                    == 503
                )
                assert other.http.post(
                    "/v1/selections", json={"data": [1, 2.5, 4], "models": "normal"}
                ).is_success
                postgres.start()
                gate.advance(other, location)
                gate.open.touch()
                assert other.result(location) == simulate(**STUDY)

                dataset = other.http.post("/v1/datasets", content=b"y\n1\n2.5\n4\n9\n").json()["id"]
                reply = owner.start().http.post(
                    "/v1/selections", json={"dataset": dataset}, headers={"Prefer": "respond-async"}
                )
                assert other.result(reply.headers["location"]) == select([1, 2.5, 4, 9])


def test_a_stranger_s_certificate_is_refused(tmp_path, gate):
    (stranger := tmp_path / "stranger").mkdir()
    with Dask(tmp_path) as dask:
        settings = (
            dask.settings | certificate(stranger) | {"dask_ca_file": dask.settings["dask_ca_file"]}
        )
        with Server(tmp_path, workers=1, **settings) as server:
            until(lambda: "scheduler is unavailable" in server.log.read_text())
            assert server.http.get("/readyz").json()["dask"] == "down"


def test_dask_without_tls_is_for_loopback_only():
    with pytest.raises(InvalidInput, match="tls://"):
        read_settings(dask_scheduler="tcp://scheduler:8786")
