"""Jobs as runners see them. Every write checks and renews the lease, by the database's clock."""

import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from jackfit.errors import JackfitError
from jackfit.schemas.jobs import UNFINISHED, Kind
from jackfit.schemas.problems import Problem
from jackfit.store import blobs, datasets
from jackfit.store.database import Database
from jackfit.store.jobs import CHUNKS
from jackfit.store.tables import jobs
from jackfit.workers.parcels import Parcel, Spool, size
from jackfit.workers.tasks import Result


class LeaseLost(JackfitError):
    """The job was cancelled, deleted, or taken over."""


@dataclass(frozen=True)
class Lease:
    token: str
    job_id: str
    kind: Kind
    dataset_id: str | None
    saved: frozenset[int]  # the chunks that were already done


@dataclass(frozen=True)
class Leases:
    database: Database
    seconds: float
    build: str

    def claim(self, excluding: Collection[str]) -> Lease | None:
        """Claim the oldest job that no live runner holds."""
        now = self.database.now
        free = jobs.c.status.in_(UNFINISHED) & (jobs.c.leased_until < now)
        oldest = jobs.select().where(free, jobs.c.id.not_in(excluding)).order_by(jobs.c.id).limit(1)
        with self.database.reading() as connection:
            if connection.execute(oldest).first() is None:
                return None
        token = secrets.token_hex(16)
        with self.database.writing() as connection:
            # A job whose row a frozen replica still holds must not keep the others waiting.
            if (
                job := connection.execute(oldest.with_for_update(skip_locked=True)).first()
            ) is None:
                return None
            take = jobs.update().where(jobs.c.id == job.id, free)
            take = take.values(status="running", lease=token, leased_until=now + self.seconds)
            if (taken := connection.execute(take.returning(jobs.c.build)).first()) is None:
                return None
            if taken.build != self.build:  # a result never mixes the chunks of two versions
                blobs.delete(connection, job.id, CHUNKS)
                connection.execute(
                    jobs.update().where(jobs.c.id == job.id).values(build=self.build, done=0)
                )
            saved = blobs.names(connection, job.id, CHUNKS)
        return Lease(
            token,
            job.id,
            job.kind,
            job.dataset_id,
            frozenset(int(name.removeprefix(CHUNKS)) for name in saved),
        )

    def renew(self, tokens: Collection[str]) -> set[str]:
        """Returns those that still hold."""
        update = jobs.update().where(jobs.c.status == "running", jobs.c.lease.in_(tokens))
        update = update.values(leased_until=self.database.now + self.seconds)
        with self.database.writing() as connection:
            return set(connection.scalars(update.returning(jobs.c.lease)))

    def release(self, tokens: Collection[str]) -> None:
        update = jobs.update().where(jobs.c.status == "running", jobs.c.lease.in_(tokens))
        with self.database.writing() as connection:
            connection.execute(update.values(status="queued", lease=None, leased_until=0))

    def read(self, lease: Lease, prefix: str, spool: Spool) -> Parcel:
        with self.database.reading() as connection:
            return blobs.read(connection, lease.job_id, prefix, spool)

    def save(self, lease: Lease, chunk: int, result: Parcel, units: int) -> None:
        with self._holding(lease, done=jobs.c.done + units) as connection:
            blobs.write(connection, lease.job_id, f"{CHUNKS}{chunk:09}", result)

    def succeed(self, lease: Lease, result: Result) -> None:
        self.database.check_room(sum(map(size, result)))
        with self._ending(
            lease, status="succeeded", size=jobs.c.size + sum(map(size, result))
        ) as connection:
            for name, part in result._asdict().items():
                blobs.write(connection, lease.job_id, name, part)

    def fail(self, lease: Lease, error: Problem) -> None:
        with self._ending(lease, status="failed", error=error.model_dump_json()):
            pass

    @contextmanager
    def _ending(self, lease: Lease, **values: object) -> Iterator[sa.Connection]:
        with self._holding(lease, finished_at=self.database.now, **values) as connection:
            blobs.delete(connection, lease.job_id, CHUNKS)
            if lease.dataset_id:
                datasets.sweep(connection)
            yield connection

    @contextmanager
    def _holding(self, lease: Lease, /, **values: object) -> Iterator[sa.Connection]:
        held = jobs.update().where(
            jobs.c.id == lease.job_id, jobs.c.lease == lease.token, jobs.c.status == "running"
        )
        with self.database.writing() as connection:
            if not connection.execute(
                held.values(leased_until=self.database.now + self.seconds, **values)
            ).rowcount:
                raise LeaseLost
            yield connection
