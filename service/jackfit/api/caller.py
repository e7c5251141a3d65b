"""What one caller can do. The API's routes and the page's are both thin layers over this."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Annotated, TypeVar, TypeVarTuple

from anyio.to_thread import run_sync as in_thread
from fastapi import Depends, Request

from jackfit.api import bodies
from jackfit.api.service import Service
from jackfit.errors import DatasetNeeded, InvalidInput, NotFound
from jackfit.jobs.runner import spare_seed
from jackfit.report.documents import Form
from jackfit.schemas.datasets import Dataset, ReadOptions
from jackfit.schemas.jobs import Job, Kind, Operation
from jackfit.store.database import new_id
from jackfit.store.datasets import DatasetStore, Original
from jackfit.store.jobs import JobStore, Submission
from jackfit.workers import tasks
from jackfit.workers.dispatch import time_limit
from jackfit.workers.parcels import Parcel, Spool, digest_of

Outcome = TypeVar("Outcome")
Arguments = TypeVarTuple("Arguments")


@dataclass(frozen=True)
class Caller:
    service: Service
    owner: str

    @property
    def jobs(self) -> JobStore:
        return JobStore(self.service.database, self.service.limits, self.owner)

    @property
    def datasets(self) -> DatasetStore:
        return DatasetStore(
            self.service.database, self.service.cache, self.service.limits, self.owner
        )

    async def answer(self, kind: Operation, body: Parcel, form: Form, spool: Spool) -> bytes:
        lanes, limits = self.service.lanes, self.service.limits
        with time_limit(limits):
            result, _ = await self._with_dataset(
                tasks.Order(kind, body, limits),
                spool,
                lambda order: lanes.answer(order, form == "html", spool),
            )
            return await self._rendered(result, form, spool)

    async def submit(
        self, kind: Kind, body: Parcel, spool: Spool, key: str | None = None, choices: bytes = b""
    ) -> Job:
        service, job_id = self.service, new_id()
        digest = await in_thread(digest_of, body) if key else ""  # only a key compares it
        if key and (earlier := await in_thread(self.jobs.repeated, key, kind, digest)):
            return earlier  # even if its dataset has since been deleted
        with time_limit(service.limits):
            (total, name), dataset_id = await self._with_dataset(
                tasks.Order(kind, body, service.limits, spare_seed(job_id)),
                spool,
                lambda order: service.lanes.run(
                    lambda pool: pool.run(tasks.check, order), body, order.dataset
                ),
            )
        new = Submission(job_id, kind, body, digest, total, key, dataset_id, name, choices)
        job = await in_thread(self.jobs.create, new)
        service.runner.wake()
        return job

    async def result(self, job_id: str, form: Form, spool: Spool) -> bytes:
        result = await in_thread(self.jobs.result, job_id, spool)
        with time_limit(self.service.limits):
            return await self._rendered(result, form, spool)

    async def upload(
        self,
        body: Parcel,
        media_type: str,
        options: ReadOptions,
        name: str | None,
        spool: Spool,
        original: Original | None = None,
    ) -> Dataset:
        limits, table = self.service.limits, spool.new_file()
        contents, own_name = await self.in_worker(
            tasks.convert, body, media_type, options, limits, table
        )
        return await in_thread(self.datasets.create, contents, name or own_name, table, original)

    async def in_worker(
        self, task: Callable[[Parcel, *Arguments], Outcome], parcel: Parcel, *arguments: *Arguments
    ) -> Outcome:
        """Run one task on a parcel, whose size decides its lane."""
        with time_limit(self.service.limits):
            return await self.service.lanes.run(
                lambda pool: pool.run(task, parcel, *arguments), parcel
            )

    async def _rendered(self, result: tasks.Result, form: Form, spool: Spool) -> bytes:
        if form == "json":
            return await bodies.loaded(result.answer)
        return await bodies.loaded(
            await self.service.lanes.run(
                lambda pool: pool.run(tasks.render, result, form, spool), *result
            )
        )

    async def _with_dataset(
        self, order: tasks.Order, spool: Spool, step: Callable[[tasks.Order], Awaitable[Outcome]]
    ) -> tuple[Outcome, str | None]:
        """Only a worker reads the request, so only it can say that a dataset is named."""
        try:
            return await step(order), None
        except DatasetNeeded as needed:
            dataset_id = str(needed)
        try:
            table = await in_thread(self.datasets.lend, dataset_id, spool)
        except NotFound as error:
            raise InvalidInput(str(error), "/dataset") from None
        return await step(replace(order, dataset=table)), dataset_id


async def _caller(request: Request) -> Caller:
    return Caller(request.app.state.service, request.state.owner)


Calling = Annotated[Caller, Depends(_caller)]
