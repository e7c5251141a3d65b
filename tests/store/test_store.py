"""The store's promises, on both databases."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from jackfit.errors import Conflict, NotFound, StoreFull, Unavailable
from jackfit.limits import Limits
from jackfit.schemas.datasets import Contents
from jackfit.store.database import Database, new_id
from jackfit.store.datasets import Cache, DatasetStore
from jackfit.store.jobs import CHUNKS, JobStore, Submission
from jackfit.store.leases import LeaseLost, Leases
from jackfit.store.tables import metadata, parts
from jackfit.workers.parcels import Spool, content
from jackfit.workers.tasks import Result

CONTENTS = Contents(n_rows=1, columns=[], preview=[], warnings=[])
LARGE = bytes(range(256)) * 10_000


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    return request.getfixturevalue("postgres").new_database()


class Store:
    def __init__(self, url, folder, owner="a", **limits):
        self.database, self.spool = Database(url), Spool(folder / "spool")
        self.jobs = JobStore(self.database, Limits(**limits), owner)
        self.datasets = DatasetStore(
            self.database, Cache(self.database, folder / new_id()), Limits(**limits), owner
        )
        self.leases = Leases(self.database, 60, "build")

    def job(self, request=b"{}", key=None, dataset=None):
        return self.jobs.create(
            Submission(new_id(), "simulation", request, "digest", 10, key, dataset)
        )

    def dataset(self, table=LARGE):
        (path := self.spool.new_file()).write_bytes(table)
        return self.datasets.create(CONTENTS, "name", path)

    def parts(self):
        with self.database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(parts))


@pytest.fixture
def store(url, tmp_path):
    own = Store(url, tmp_path)
    yield own
    own.database.engine.dispose()


def test_replicas_can_start_together_and_migrations_make_the_tables(url):
    with ThreadPoolExecutor(4) as threads:
        database, *_ = threads.map(Database, [url] * 4)
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_newer_format_is_not_touched(store, url):
    with store.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(Unavailable, match="newer version"):
        Database(url)


def test_one_key_makes_one_job_and_one_runner_gets_it(store):
    with ThreadPoolExecutor(6) as threads:
        assert len({job.id for job in threads.map(lambda _: store.job(key="k"), range(6))}) == 1
        assert sum(map(bool, threads.map(store.leases.claim, [[]] * 6))) == 1


def test_a_lapsed_lease_passes_on_with_its_chunks(store):
    job, brief = store.job(), replace(store.leases, seconds=0.05)
    first = brief.claim([])
    brief.save(first, 3, LARGE, 4)
    time.sleep(0.1)
    second = store.leases.claim([])
    with pytest.raises(LeaseLost):
        brief.save(first, 5, b"late", 4)
    assert (second.saved, store.jobs.get(job.id).progress.done) == ({3}, 4)
    assert content(store.leases.read(second, CHUNKS, store.spool)) == LARGE
    store.leases.succeed(second, Result(LARGE, b"{}"))
    assert tuple(map(content, store.jobs.result(job.id, store.spool))) == (LARGE, b"{}")


def test_another_version_starts_a_job_over(store):
    job, lease = store.job(), store.leases.claim([])
    store.leases.save(lease, 0, b"chunk", 4)
    store.leases.release([lease.token])
    assert replace(store.leases, build="newer").claim([]).saved == set()
    assert store.jobs.get(job.id).progress.done == 0


def test_a_cancelled_job_takes_no_more_chunks(store):
    job, lease = store.job(), store.leases.claim([])
    store.jobs.cancel(job.id)
    assert store.leases.renew([lease.token]) == set()
    with pytest.raises(LeaseLost):
        store.leases.succeed(lease, Result(b"{}", b"{}"))
    with pytest.raises(Conflict):
        store.jobs.result(job.id, store.spool)


def test_a_deleted_dataset_stays_until_its_job_ends(store):
    dataset = store.dataset()
    job = store.job(dataset=dataset.id)
    store.datasets.delete(dataset.id)
    with pytest.raises(NotFound):
        store.job(dataset=dataset.id)
    assert store.datasets.cache.lend(dataset.id, store.spool).read_bytes() == LARGE
    store.jobs.delete(job.id)
    assert store.parts() == 0


def test_owners_are_apart_and_each_has_a_quota(store, url, tmp_path):
    job, dataset = store.job(key="k"), store.dataset()
    other = Store(url, tmp_path, "b", max_stored_bytes=len(LARGE) + 10)
    for attempt in (
        lambda: other.jobs.delete(job.id),
        lambda: other.datasets.lend(dataset.id, other.spool),
    ):
        with pytest.raises(NotFound):
            attempt()
    assert other.job(key="k").id != job.id
    own = other.dataset()
    with pytest.raises(StoreFull, match="JACKFIT_MAX_STORED_BYTES"):
        other.dataset()
    other.datasets.delete(own.id)
    assert other.dataset()


def test_a_full_disk_leaves_the_store_whole(tmp_path):
    store = Store(f"sqlite:///{tmp_path}/store.db", tmp_path)
    store.database.engine.dispose()
    sa.event.listen(
        store.database.engine, "connect", lambda own, _: own.execute("PRAGMA max_page_count = 1000")
    )
    kept = store.dataset()
    for attempt in (store.dataset, lambda: store.job(LARGE)):
        with pytest.raises(StoreFull, match="disk is full"):
            attempt()
    with store.database.reading() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
    assert (
        store.datasets.page(9, None).datasets,
        store.jobs.page(9, None, None).jobs,
        store.parts(),
    ) == ([kept], [], 3)
    store.datasets.delete(kept.id)
    assert store.job(LARGE)
