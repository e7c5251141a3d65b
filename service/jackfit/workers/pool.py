"""A warm pool of processes. A task that is cancelled, or whose worker dies, harms no other."""

import asyncio
import logging
import math
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, TypeVarTuple, cast

import anyio
import anyio.to_process

from jackfit.errors import JackfitError, Overran, WorkerFailed
from jackfit.workers import tasks
from jackfit.workers.process import Crash, Setup, call

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")
logger = logging.getLogger("jackfit")

_QUICK_SECONDS = 0.04  # of arithmetic
_PATIENCE = 3  # seconds, for work such as parsing, which only killing its process can stop
_ENVIRONMENT = {
    # One thread each: the workers are the parallelism, and thread counts change the last bits.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "ARROW_IO_THREADS": "1",
    # Arrow's own allocator reserves far more than it uses, which counts against a cap on memory.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    # Or a select.py in the current folder would be imported in place of Python's.
    "PYTHONSAFEPATH": "1",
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


class Pool:
    """anyio keeps one set of processes for each event loop, so a background pool needs its own."""

    def __init__(
        self,
        size: int,
        memory: int | None = None,
        background: bool = False,
    ):
        os.environ.update(_ENVIRONMENT)
        anyio.to_process.WORKER_MAX_IDLE_TIME = math.inf  # type: ignore[assignment]
        self.size = size
        self._turns, self._unlimited = anyio.CapacityLimiter(size), anyio.CapacityLimiter(math.inf)
        self._setup = Setup(os.getpid(), memory, background)

    @property
    def load(self) -> tuple[int, int]:
        """How many tasks are running, and how many waiting."""
        counts = self._turns.statistics()
        return counts.borrowed_tokens, counts.tasks_waiting

    async def warm(self, count: int) -> None:
        await each(range(count), lambda _: self._call(math.inf, tasks.warm), count)

    async def run(self, task: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        async with self._turns:
            return await self._call(math.inf, task, *arguments)

    async def _call(
        self, allowance: float, task: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        try:
            result = await anyio.to_process.run_sync(
                call,
                self._setup,
                allowance,
                task,
                *arguments,
                cancellable=True,
                limiter=self._unlimited,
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


class QuickPool(Pool):
    """A pool in which no task keeps a turn for long, whatever it was estimated to cost."""

    def __init__(self, size: int, memory: int | None, is_alone: Callable[[], bool]):
        super().__init__(size, memory)
        self._is_alone = is_alone

    async def run(self, task: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """Run a task, or raise Overran if it takes too long while other requests are about."""
        await self._turns.acquire_on_behalf_of(turn := object())

        def release() -> None:
            with suppress(RuntimeError):  # it has been released already
                self._turns.release_on_behalf_of(turn)

        try:
            if self._is_alone():  # it may go on, but a spare process takes its place
                timer = asyncio.get_running_loop().call_later(_QUICK_SECONDS, release)
                try:
                    return await self._call(math.inf, task, *arguments)
                finally:
                    timer.cancel()
            with anyio.move_on_after(_PATIENCE):
                return await self._call(_QUICK_SECONDS, task, *arguments)
            raise Overran
        finally:
            release()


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
