"""Share a plan's chunks among the workers, and merge their results."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil

import anyio

from jackfit.errors import TimedOut
from jackfit.limits import AS_A_JOB, Limits
from jackfit.workers import tasks
from jackfit.workers.parcels import Spool
from jackfit.workers.pool import Pool, each

_TURN = 0.1  # seconds that a task should hold a worker, so that other requests get theirs


def shares(costs: Sequence[float], workers: int) -> list[list[int]]:
    """Return the chunks in groups of about equal cost, the dearest first."""
    count = min(len(costs), workers * ceil(sum(costs) / _TURN / workers))
    groups: list[tuple[float, list[int]]] = [(0.0, []) for _ in range(count)]
    for chunk in sorted(range(len(costs)), key=lambda chunk: -costs[chunk]):
        load, chunks = groups[0]
        chunks.append(chunk)
        heapq.heapreplace(groups, (load + costs[chunk], chunks))
    return [chunks for _, chunks in sorted(groups, reverse=True)]


@contextmanager
def time_limit(limits: Limits) -> Iterator[None]:
    with anyio.move_on_after(limits.request_seconds) as scope:
        yield
    if scope.cancelled_caught:
        raise TimedOut(
            f"The request ran past the limit of {limits.request_seconds:g} seconds"
            f" (JACKFIT_REQUEST_SECONDS). {AS_A_JOB}"
        )


async def carry_out(
    pool: Pool,
    planned: tasks.Planned,
    drawn: bool,
    spool: Spool,
    advance: Callable[[int], object] = int,
) -> tasks.Result:
    """`advance` is told of each step of progress."""
    results = []

    async def run(chunks: list[int]) -> None:
        results.append(await pool.run(tasks.run, planned.plan, chunks, spool))
        advance(sum(planned.units[chunk] for chunk in chunks))

    await each(shares(planned.costs, pool.size), run, pool.size)
    return await pool.run(tasks.merge, planned.plan, results, drawn, spool)
