"""Jobs as their owners see them."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from jackfit.errors import Conflict, InvalidInput, NotFound, TooMany
from jackfit.limits import Limits
from jackfit.schemas.jobs import UNFINISHED, Job, Jobs, Kind, Progress, Status
from jackfit.schemas.problems import Problem
from jackfit.store import blobs
from jackfit.store.database import Database
from jackfit.store.tables import jobs
from jackfit.workers.parcels import Parcel, Spool

REQUEST, CHUNKS, RESULT = "request", "chunk:", "result"


def _job(row: sa.Row[Any]) -> Job:
    return Job(
        id=row.id,
        kind=row.kind,
        status=row.status,
        progress=Progress(done=row.done, total=row.total),
        created_at=row.created_at,
        finished_at=row.finished_at,
        error=row.error and Problem.model_validate_json(row.error),
    )


@dataclass(frozen=True)
class Submission:
    id: str
    kind: Kind
    request: Parcel
    digest: str
    total: int
    idempotency_key: str | None


@dataclass(frozen=True)
class JobStore:
    database: Database
    limits: Limits
    owner: str

    def _row(self, connection: sa.Connection, job_id: str) -> sa.Row[Any]:
        query = jobs.select().where(jobs.c.id == job_id, jobs.c.owner == self.owner)
        if not job_id.isalnum() or (row := connection.execute(query).first()) is None:
            raise NotFound("There is no such job.")
        return row

    def create(self, new: Submission) -> Job:
        with self.database.writing(alone=True) as connection:
            keyed = (jobs.c.owner == self.owner) & (jobs.c.idempotency_key == new.idempotency_key)
            if new.idempotency_key and (
                row := connection.execute(jobs.select().where(keyed)).first()
            ):
                if row.digest != new.digest:
                    raise InvalidInput("This Idempotency-Key was used for a different request.")
                return _job(row)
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
                )
            )
            blobs.write(connection, new.id, REQUEST, new.request)
            return _job(self._row(connection, new.id))

    def get(self, job_id: str) -> Job:
        with self.database.reading() as connection:
            return _job(self._row(connection, job_id))

    def page(self, limit: int, after: str | None, status: Status | None) -> Jobs:
        query = jobs.select().where(jobs.c.owner == self.owner).order_by(jobs.c.id.desc())
        if after:
            query = query.where(jobs.c.id < after)
        if status:
            query = query.where(jobs.c.status == status)
        with self.database.reading() as connection:
            found = [_job(row) for row in connection.execute(query.limit(limit + 1))]
        return Jobs(jobs=found[:limit], next=found[limit - 1].id if len(found) > limit else None)

    def result(self, job_id: str, spool: Spool) -> tuple[Job, Parcel]:
        with self.database.reading() as connection:
            job = _job(self._row(connection, job_id))
            if job.status != "succeeded":
                cause = f" {job.error.detail}" if job.error else ""
                raise Conflict(f"The job has no result: its status is {job.status}.{cause}")
            return job, blobs.gathered(blobs.pieces(connection, job_id, RESULT), spool)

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
            return job

    def delete(self, job_id: str) -> None:
        with self.database.writing() as connection:
            self._row(connection, job_id)
            connection.execute(jobs.delete().where(jobs.c.id == job_id))
            blobs.delete(connection, job_id)
