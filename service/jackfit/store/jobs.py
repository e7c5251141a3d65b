"""Jobs as their owners see them."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from jackfit.errors import Conflict, InvalidInput, NotFound, TooMany
from jackfit.limits import Limits
from jackfit.schemas.jobs import UNFINISHED, Job, Jobs, Kind, Progress, Status
from jackfit.schemas.problems import Problem
from jackfit.store import blobs, datasets, quota
from jackfit.store.database import Database
from jackfit.store.tables import jobs, parts
from jackfit.workers.parcels import Parcel, Spool, size
from jackfit.workers.tasks import Result

REQUEST, CHUNKS, NAME, CHOICES = "request", "chunk:", "name", "choices"
_NAME = sa.select(parts.c.content).where(parts.c.holder == jobs.c.id, parts.c.name == NAME)
_JOBS = sa.select(jobs, _NAME.scalar_subquery().label("name"))


def _job(row: sa.Row[Any]) -> Job:
    return Job(
        id=row.id,
        kind=row.kind,
        name=row.name and row.name.decode(),
        status=row.status,
        progress=Progress(done=row.done, total=row.total),
        created_at=row.created_at,
        finished_at=row.finished_at,
        error=row.error and Problem.model_validate_json(row.error),
    )


def counts(database: Database) -> dict[str, int]:
    """Count every owner's jobs, by status."""
    with database.reading() as connection:
        rows = connection.execute(sa.select(jobs.c.status, sa.func.count()).group_by(jobs.c.status))
        return {row[0]: row[1] for row in rows}


@dataclass(frozen=True)
class Submission:
    id: str
    kind: Kind
    request: Parcel
    digest: str
    total: int
    idempotency_key: str | None
    dataset_id: str | None
    name: str | None = None
    choices: bytes = b""  # what was chosen in the form of the page, to fill it in again


@dataclass(frozen=True)
class JobStore:
    database: Database
    limits: Limits
    owner: str

    def _row(self, connection: sa.Connection, job_id: str) -> sa.Row[Any]:
        query = _JOBS.where(jobs.c.id == job_id, jobs.c.owner == self.owner)
        if not job_id.isalnum() or (row := connection.execute(query).first()) is None:
            raise NotFound("There is no such job.")
        return row

    def _keyed(
        self, connection: sa.Connection, key: str | None, kind: Kind, digest: str
    ) -> Job | None:
        query = _JOBS.where(jobs.c.owner == self.owner, jobs.c.idempotency_key == key)
        if not key or (row := connection.execute(query).first()) is None:
            return None
        if (row.kind, row.digest) != (kind, digest):
            raise InvalidInput("This Idempotency-Key was used for a different request.")
        return _job(row)

    def repeated(self, key: str, kind: Kind, digest: str) -> Job | None:
        """The job that this key has already made, if any."""
        with self.database.reading() as connection:
            return self._keyed(connection, key, kind, digest)

    def create(self, new: Submission) -> Job:
        with self.database.writing(alone=True) as connection:
            if earlier := self._keyed(connection, new.idempotency_key, new.kind, new.digest):
                return earlier
            name = new.name
            if new.dataset_id:
                dataset = datasets.visible(connection, self.owner, new.dataset_id)
                name = name or dataset.name
            self.database.check_room(size(new.request))
            quota.check(connection, self.owner, size(new.request), self.limits)
            waiting = sa.select(sa.func.count()).where(jobs.c.status.in_(UNFINISHED))
            if connection.execute(waiting).scalar_one() >= self.limits.max_waiting_jobs:
                raise TooMany(self.limits.refusal("max_waiting_jobs", "One more waiting job"))
            connection.execute(
                jobs.insert().values(
                    id=new.id,
                    owner=self.owner,
                    kind=new.kind,
                    status="queued",
                    done=0,
                    total=new.total,
                    created_at=self.database.now,
                    idempotency_key=new.idempotency_key,
                    digest=new.digest,
                    leased_until=0,
                    size=size(new.request),
                    dataset_id=new.dataset_id,
                )
            )
            blobs.write(connection, new.id, REQUEST, new.request)
            blobs.write(connection, new.id, NAME, (datasets.printable(name) or "").encode())
            blobs.write(connection, new.id, CHOICES, new.choices)
            return _job(self._row(connection, new.id))

    def get(self, job_id: str) -> Job:
        with self.database.reading() as connection:
            return _job(self._row(connection, job_id))

    def page(self, limit: int, after: str | None, status: Status | None) -> Jobs:
        query = _JOBS.where(jobs.c.owner == self.owner)
        query = query.where(jobs.c.status == status) if status else query
        rows, following = self.database.page(query, jobs.c.id, limit, after)
        return Jobs(jobs=list(map(_job, rows)), next=following)

    def request(self, job_id: str, spool: Spool) -> Parcel:
        with self.database.reading() as connection:
            self._row(connection, job_id)
            return blobs.read(connection, job_id, REQUEST, spool)

    def choices(self, job_id: str) -> bytes:
        """Return what was chosen on the page, or nothing for a job that was not made there."""
        with self.database.reading() as connection:
            self._row(connection, job_id)
            return b"".join(blobs.pieces(connection, job_id, CHOICES))

    def result(self, job_id: str, spool: Spool) -> Result:
        with self.database.reading() as connection:
            job = _job(self._row(connection, job_id))
            if job.status != "succeeded":
                cause = f" {job.error.detail}" if job.error else ""
                raise Conflict(f"The job has no result: its status is {job.status}.{cause}")
            return Result(*(blobs.read(connection, job_id, name, spool) for name in Result._fields))

    def cancel(self, job_id: str) -> Job:
        with self.database.writing() as connection:
            self._row(connection, job_id)
            unfinished = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(UNFINISHED))
            connection.execute(
                unfinished.values(status="cancelled", lease=None, finished_at=self.database.now)
            )
            job = _job(self._row(connection, job_id))
            if job.status != "cancelled":
                raise Conflict(f"The job has already {job.status}.")
            blobs.delete(connection, job_id, CHUNKS)
            datasets.sweep(connection)
            return job

    def delete(self, job_id: str) -> None:
        with self.database.deleting() as connection:
            self._row(connection, job_id)
            connection.execute(jobs.delete().where(jobs.c.id == job_id))
            blobs.delete(connection, job_id)
            datasets.sweep(connection)
