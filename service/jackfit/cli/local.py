"""Run an operation with no server."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from jackfit.operations import requests
from jackfit.operations.plan import Plan
from jackfit.settings import Settings
from jackfit.terminal import progress_bar

_WORTH_A_POOL = 2  # seconds


def carry_out(plan: Plan, drawn: bool, settings: Settings) -> tuple[bytes, bytes]:
    total, done = sum(plan.units), 0
    with progress_bar() as show, np.errstate(all="ignore"):

        def advance(units: int) -> None:
            nonlocal done
            show(done := done + units, total)

        def run(chunk: int) -> object:
            result = plan.run(chunk)
            advance(plan.units[chunk])
            return result

        if sum(plan.costs) < _WORTH_A_POOL or settings.workers == 1:
            return requests.merged(plan, map(run, range(len(plan.costs))), drawn)

        import anyio

        from jackfit.workers import dispatch, parcels, pool, tasks

        async def in_a_pool() -> tuple[bytes, bytes]:
            with TemporaryDirectory() as root, parcels.spool_in(Path(root)) as spool:
                planned = tasks.Planned.of(plan, spool)
                result = await dispatch.carry_out(
                    pool.Pool(settings.workers), planned, drawn, spool, advance
                )
                return parcels.content(result.answer), parcels.content(result.figures)

        return anyio.run(in_a_pool)
