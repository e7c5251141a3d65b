"""Answer a request: plan it, share its chunks among the workers, and merge."""

import heapq
from collections.abc import Awaitable, Callable, Iterable, Sequence
from math import ceil
from typing import TypeVar

import anyio

from jackfit.errors import TimedOut
from jackfit.limits import Limits
from jackfit.workers import tasks
from jackfit.workers.parcels import Parcel, Spool
from jackfit.workers.pool import Pool

Item = TypeVar("Item")
_TURN = 0.1  # seconds that a task should hold a worker, so that other requests get theirs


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


def shares(costs: Sequence[float], workers: int) -> list[list[int]]:
    """The chunks in groups of about equal cost, the dearest first."""
    count = min(len(costs), workers * ceil(sum(costs) / _TURN / workers))
    groups: list[tuple[float, list[int]]] = [(0.0, []) for _ in range(count)]
    for chunk in sorted(range(len(costs)), key=lambda chunk: -costs[chunk]):
        load, chunks = groups[0]
        chunks.append(chunk)
        heapq.heapreplace(groups, (load + costs[chunk], chunks))
    return [chunks for _, chunks in sorted(groups, reverse=True)]


async def answer(pool: Pool, body: Parcel, limits: Limits, spool: Spool) -> Parcel:
    with anyio.move_on_after(limits.request_seconds):
        planned = await pool.run(tasks.plan_or_answer, body, limits, spool)
        if not isinstance(planned, tasks.Planned):
            return planned
        results = []

        async def run(chunks: list[int]) -> None:
            results.append(await pool.run(tasks.run, planned.plan, chunks, spool))

        await each(shares(planned.costs, pool.size), run, pool.size)
        return await pool.run(tasks.merge, planned.plan, results, spool)
    raise TimedOut(limits.refusal("request_seconds", "The time taken, in seconds,"))
