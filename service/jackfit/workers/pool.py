"""A warm pool of processes. A task that is cancelled, or whose worker dies, harms no other."""

import logging
import math
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, TypeVarTuple, cast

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


@contextmanager
def environment_restored() -> Iterator[None]:
    """Undo, afterwards, what a pool sets in the environment for its workers to inherit."""
    before = {name: os.environ.get(name) for name in _ENVIRONMENT}
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


class Overran(JackfitError):
    """A task held its worker for longer than the pool allows."""


class Pool:
    """anyio keeps one set of processes for each event loop, so a background pool needs its own."""

    def __init__(
        self,
        size: int,
        memory: int | None = None,
        patience: float = math.inf,
        background: bool = False,
    ):
        os.environ.update(_ENVIRONMENT)
        anyio.to_process.WORKER_MAX_IDLE_TIME = math.inf  # type: ignore[assignment]
        self.size, self._patience = size, patience
        self._turns, self._unlimited = anyio.CapacityLimiter(size), anyio.CapacityLimiter(math.inf)
        self._setup = Setup(os.getpid(), memory, background)

    @property
    def load(self) -> tuple[int, int]:
        """How many tasks are running, and how many waiting."""
        counts = self._turns.statistics()
        return counts.borrowed_tokens, counts.tasks_waiting

    async def warm(self, count: int) -> None:
        await each(range(count), lambda _: self._call(tasks.warm), count)

    async def run(self, task: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        async with self._turns:
            with anyio.move_on_after(self._patience):
                return await self._call(task, *arguments)
        raise Overran

    async def _call(self, task: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        try:
            result = await anyio.to_process.run_sync(
                call, self._setup, task, *arguments, cancellable=True, limiter=self._unlimited
            )
        except (
            anyio.BrokenWorkerProcess,
            anyio.BrokenResourceError,
            anyio.EndOfStream,
            OSError,
            KeyboardInterrupt,
        ):
            # Such an interrupt is a new worker's, from before it could ignore it.
            logger.warning("A worker died")
            raise WorkerFailed("The worker was killed, perhaps for want of memory.") from None
        return cast(Result, opened_result(result))


def opened_result(result: Any) -> Any:
    """Raises the error that a worker sent back as data."""
    if isinstance(result, Crash):
        logger.error("A task crashed", extra={"fields": {"trace": result.trace}})
        raise WorkerFailed("The worker hit an internal error, which the server has logged.")
    if isinstance(result, JackfitError):
        raise result
    return result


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
