"""A warm pool of processes. A task that is cancelled, or whose worker dies, harms no other."""

import logging
import math
import os
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar, TypeVarTuple, cast

import anyio
import anyio.to_process

from jackfit.errors import JackfitError, WorkerFailed
from jackfit.workers import tasks
from jackfit.workers.process import Crash, Setup, call

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")
logger = logging.getLogger("jackfit")

_ENVIRONMENT = {
    # One thread each: the workers are the parallelism, and thread counts change the last bits.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # glibc would hand every large temporary back to the kernel, and fault it in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
}


class Pool:
    """anyio keeps one set of processes for each event loop, so each pool needs its own loop."""

    def __init__(self, size: int, background: bool = False):
        os.environ.update(_ENVIRONMENT)
        anyio.to_process.WORKER_MAX_IDLE_TIME = math.inf  # type: ignore[assignment]
        self.size = size
        self._limiter = anyio.CapacityLimiter(size)
        self._setup = Setup(os.getpid(), background)

    async def warm(self, count: int) -> None:
        await each(range(count), lambda _: self.run(tasks.warm), count)

    async def run(self, task: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        try:
            result = await anyio.to_process.run_sync(
                call, self._setup, task, *arguments, cancellable=True, limiter=self._limiter
            )
        except anyio.BrokenWorkerProcess:
            raise WorkerFailed("The worker was killed, perhaps for want of memory.") from None
        if isinstance(result, Crash):
            logger.error("A task crashed:\n%s", result.trace)
            raise WorkerFailed("The worker hit an internal error, which the server has logged.")
        if isinstance(result, JackfitError):
            raise result
        return cast(Result, result)


async def each(items: Iterable[Item], work: Callable[[Item], Awaitable[None]], width: int) -> None:
    """Work through the items, `width` at a time. The first error stops the rest and is raised."""
    queue = iter(items)

    async def drain() -> None:
        for item in queue:
            await work(item)

    try:
        async with anyio.create_task_group() as group:
            for _ in range(width):
                group.start_soon(drain)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
