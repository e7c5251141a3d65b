"""Runs jobs chunk by chunk, in a thread and a pool of their own, below requests in priority."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import anyio
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync as in_thread

from jackfit.errors import JackfitError, Unavailable, WorkerFailed
from jackfit.schemas.problems import problem
from jackfit.settings import Settings
from jackfit.store.datasets import Cache
from jackfit.store.jobs import CHUNKS, REQUEST
from jackfit.store.leases import Lease, LeaseLost, Leases
from jackfit.workers import tasks
from jackfit.workers.build import build
from jackfit.workers.cluster import Cluster
from jackfit.workers.parcels import Parcel, Spool, spool_in
from jackfit.workers.pool import Pool, each

Result = TypeVar("Result")
logger = logging.getLogger("jackfit")
_ATTEMPTS = 5
_AT_ONCE = 32  # jobs, whose chunks take turns, so that a short one does not wait for a long one
_TICK = 0.5
_STUCK = 15  # seconds


def spare_seed(job_id: str) -> int:
    """From the id's random end, and small enough for an integer in R."""
    return int(job_id[-7:], 16)


class Runner:
    def __init__(self, settings: Settings, cache: Cache, scratch: Path):
        self._leases = Leases(cache.database, settings.lease_seconds, build())
        self._cache, self._limits, self._scratch = cache, settings.limits(), scratch
        self._workers = settings.workers
        # A spare for each worker, so that a job whose chunks are long cannot hold them all.
        self._pool = Pool(2 * settings.workers, settings.worker_memory_bytes, background=True)
        self._cluster = Cluster(settings) if settings.dask_scheduler else None
        self._active: dict[Lease, anyio.CancelScope] = {}
        self._woken, self._loop = anyio.Event(), asyncio.get_running_loop()
        self.is_running, self._ticked = True, time.monotonic()

    @property
    def is_stuck(self) -> bool:
        """Say whether it has for long been unable to look at the store."""
        return time.monotonic() - self._ticked > _STUCK

    def report(self) -> dict[str, str]:
        return (
            {"dask": "connected" if self._cluster.is_connected else "down"} if self._cluster else {}
        )

    def wake(self) -> None:
        """From any thread: look at the store now, as a job was added, cancelled or deleted."""
        with suppress(RuntimeError):  # the runner has already stopped
            self._loop.call_soon_threadsafe(lambda: self._woken.set())

    async def serve(self) -> None:
        try:
            with suppress(WorkerFailed):
                await self._pool.warm(1 if self._cluster else min(self._workers, 2))
            async with anyio.create_task_group() as group:
                if self._cluster:
                    group.start_soon(_stay_connected, self._cluster)
                while True:
                    self._woken = anyio.Event()
                    try:
                        await self._tick(group)
                        self._ticked = time.monotonic()
                    except JackfitError:
                        pass  # the store is down or full: try at the next tick
                    except Exception:
                        logger.exception("The job runner met an error, and will try again")
                    with anyio.move_on_after(min(_TICK, self._leases.seconds / 4)):
                        await self._woken.wait()
        except Exception:
            logger.exception("The job runner crashed")
        finally:
            self.is_running = False
            if self._active:
                with suppress(JackfitError):
                    self._leases.release([lease.token for lease in self._active])

    async def _tick(self, group: TaskGroup) -> None:
        if active := dict(self._active):
            held = await in_thread(self._leases.renew, [lease.token for lease in active])
            for lease, scope in active.items():
                if lease.token not in held:
                    scope.cancel()
        while len(self._active) < _AT_ONCE:
            own = [lease.job_id for lease in self._active]
            if (claimed := await in_thread(self._leases.claim, own)) is None:
                return
            self._active[claimed] = anyio.CancelScope()
            group.start_soon(self._see_through, claimed)

    async def _see_through(self, lease: Lease) -> None:
        # If the store goes away the lease runs out, and the job resumes when it is back.
        with self._active[lease], suppress(Exception), spool_in(self._scratch) as spool:
            try:
                await self._run(lease, spool)
                logger.info("job succeeded", extra={"fields": {"job": lease.job_id}})
            except (LeaseLost, Unavailable):
                raise
            except Exception as error:
                if not isinstance(error, JackfitError):
                    logger.exception("Job %s crashed", lease.job_id)
                await in_thread(self._leases.fail, lease, problem(error))
                logger.warning("job failed", extra={"fields": {"job": lease.job_id}})
        del self._active[lease]  # not reached at shutdown, which hands the job back instead
        self.wake()

    async def _run(self, lease: Lease, spool: Spool) -> None:
        leases, run = self._leases, self._pool.run
        body = await in_thread(leases.read, lease, REQUEST, spool)
        table = (
            await in_thread(self._cache.lend, lease.dataset_id, spool) if lease.dataset_id else None
        )
        order = tasks.Order(lease.kind, body, self._limits, spare_seed(lease.job_id), table)
        planned = await _persistently(partial(run, tasks.plan, order, spool))

        async def do(chunk: int) -> None:
            with spool_in(self._scratch) as own:
                step: Callable[[], Awaitable[Parcel]] = partial(
                    run, tasks.run, planned.plan, [chunk], own
                )
                if self._cluster:
                    step = partial(self._cluster.run, planned.plan, chunk, planned.costs[chunk])
                result = await _persistently(step)
                await in_thread(leases.save, lease, chunk, result, planned.units[chunk])

        width = await self._cluster.threads() + 1 if self._cluster else self._workers
        pending = set(range(len(planned.costs))) - lease.saved
        await each(sorted(pending, key=lambda chunk: -planned.costs[chunk]), do, width)
        results = await in_thread(leases.read, lease, CHUNKS, spool)
        result = await _persistently(
            partial(run, tasks.merge, planned.plan, [results], True, spool)
        )
        await in_thread(leases.succeed, lease, result)


async def _stay_connected(cluster: Cluster) -> None:
    try:
        while True:
            with suppress(Unavailable):
                await cluster.connected()
            await anyio.sleep(1)
    finally:
        await cluster.close()


async def _persistently(step: Callable[[], Awaitable[Result]]) -> Result:
    """A worker may die for reasons of its own, but a step that always kills one must not loop."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(WorkerFailed):
            return await step()
    try:
        return await step()
    except WorkerFailed as error:
        raise WorkerFailed(f"A step of this job failed {_ATTEMPTS} times. {error}") from None
