"""Carry out a plan with no server: in this process, or if asked in a pool of its own."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from jackfit.operations import requests
from jackfit.operations.plan import Plan

_WORTH_A_POOL = 2  # seconds


def carry_out(plan: Plan, drawn: bool, workers: int, progress: bool) -> tuple[bytes, bytes]:
    """Return the answer and, if it is to be drawn, the data for its plots."""
    total, done = sum(plan.units), 0
    with ExitStack() as stack:
        show = None
        if progress:
            from jackfit.terminal import progress_bar

            show = stack.enter_context(progress_bar())

        def advance(units: int) -> None:
            nonlocal done
            done += units
            if show:
                show(done, total)

        def run(chunk: int) -> object:
            result = plan.run(chunk)
            advance(plan.units[chunk])
            return result

        if workers == 1 or sum(plan.costs) < _WORTH_A_POOL:
            return requests.merged(plan, map(run, range(len(plan.costs))), drawn)
        return _in_a_pool(plan, drawn, workers, advance)


def _in_a_pool(
    plan: Plan, drawn: bool, workers: int, advance: Callable[[int], None]
) -> tuple[bytes, bytes]:
    from concurrent.futures import ThreadPoolExecutor

    import anyio

    from jackfit.workers import dispatch, parcels, pool, tasks

    async def shared_out() -> tuple[bytes, bytes]:
        with TemporaryDirectory() as root, parcels.spool_in(Path(root)) as spool:
            planned = tasks.Planned.of(plan, spool)
            result = await dispatch.carry_out(pool.Pool(workers), planned, drawn, spool, advance)
            return parcels.content(result.answer), parcels.content(result.figures)

    # A notebook's own thread already has an event loop.
    with pool.environment_restored(), ThreadPoolExecutor(1) as thread:
        return thread.submit(anyio.run, shared_out).result()
