"""The job runner outlives a store that is locked, read-only or full."""

import os
import subprocess

import psycopg
import pytest

from jackfit.errors import StoreFull, Unavailable
from jackfit.limits import Limits
from jackfit.schemas.datasets import Contents
from jackfit.schemas.studies import STUDIES
from jackfit.store.database import Database
from jackfit.store.datasets import Cache, DatasetStore
from jackfit.store.tables import jobs
from tests.servers import Server, until

STUDY = {**STUDIES["poster"].request, "trials": 20}


def test_a_frozen_replica_and_a_failover_stop_no_job(tmp_path, postgres):
    url = postgres.new_database()
    with Server(tmp_path, database_url=url, workers=1) as server:
        server.result(first := server.submit(STUDY))
        # Another replica freezes in the middle of a save, with its lease run out.
        frozen = Database(url)
        with frozen.writing() as connection:
            connection.execute(jobs.update().values(leased_until=frozen.now + 1, status="running"))
            connection.exec_driver_sql("DELETE FROM parts WHERE name <> 'request'")
        saving = frozen.writing()
        saving.__enter__().execute(jobs.update().values(done=0, build="other"))
        assert server.result(server.submit(STUDY))["trials"] == 20
        assert server.ended(first)["status"] == "succeeded"
        with pytest.raises(Unavailable):
            saving.__exit__(None, None, None)
        frozen.engine.dispose()

        with psycopg.connect(url, autocommit=True) as admin:

            def set_read_only(value):
                admin.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
                admin.execute("SELECT pg_reload_conf()")

            admin.execute(
                "UPDATE jobs SET status = 'queued', done = 0, build = NULL, size = 0,"
                " leased_until = extract(epoch from now()) + 1"
            )
            admin.execute("DELETE FROM parts WHERE name <> 'request'")
            try:
                set_read_only("on")
                until(lambda: "read-only transaction" in server.log.read_text())
                assert server.http.get("/readyz").status_code == 503
            finally:
                set_read_only("off")
        assert server.ended(first)["status"] == "succeeded"
        assert server.http.get("/readyz").status_code == 200


def test_a_full_disk_is_not_ready_and_can_be_cleared(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("only root can mount a small disk")
    try:
        database = Database(f"sqlite:///{disk}/jackfit.db")
        store = DatasetStore(database, Cache(database, tmp_path / "cache"), Limits(), "")
        (table := tmp_path / "table").write_bytes(os.urandom(20 * 2**20))
        contents = Contents(n_rows=1, columns=[], preview=[], warnings=[])
        store.create(contents, None, table)
        room = os.statvfs(disk)
        (disk / "other").write_bytes(bytes(room.f_bavail * room.f_frsize))
        with pytest.raises(Unavailable, match="disk is full"):
            database.check()
        with pytest.raises(StoreFull):
            store.create(contents, None, table)
        for dataset in store.page(5, None).datasets:
            store.delete(dataset.id)
        database.check()
        database.engine.dispose()
    finally:
        subprocess.run(["umount", "-l", disk], check=True)
