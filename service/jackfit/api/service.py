"""What the routes share while the server runs."""

import fcntl
import os
import shutil
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated

import anyio
from anyio.from_thread import start_blocking_portal
from anyio.to_thread import run_sync as in_thread
from fastapi import Depends, Request

from jackfit.jobs.runner import Runner, build
from jackfit.limits import Limits
from jackfit.settings import Settings
from jackfit.store.database import Database
from jackfit.store.datasets import Cache
from jackfit.store.leases import Leases
from jackfit.workers.pool import Pool


@dataclass(frozen=True)
class Service:
    limits: Limits
    pool: Pool
    database: Database
    cache: Cache
    scratch: Path
    wake_runner: Callable[[], object]
    is_stopping: Callable[[], bool]


@asynccontextmanager
async def running(settings: Settings, is_stopping: Callable[[], bool]) -> AsyncIterator[Service]:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    pool, limits = Pool(settings.workers), settings.limits()
    async with anyio.create_task_group() as group:
        group.start_soon(pool.warm, settings.workers)
        database = await in_thread(Database, settings.store_url())
    leases = Leases(database, settings.lease_seconds, build())
    with _scratch(settings.data_dir / "scratch") as scratch, start_blocking_portal() as portal:
        cache = Cache(database, scratch / "datasets")
        runner = portal.call(Runner, leases, cache, limits, settings.workers, scratch)
        serving = portal.start_task_soon(runner.serve)
        try:
            yield Service(
                limits,
                pool,
                database,
                cache,
                scratch,
                partial(portal.call, runner.wake),
                is_stopping,
            )
        finally:
            serving.cancel()
    database.engine.dispose()


@contextmanager
def _scratch(root: Path) -> Iterator[Path]:
    """A folder that stays locked while this server lives. Those of killed servers are cleared."""
    root.mkdir(exist_ok=True)
    with _locked(root, fcntl.LOCK_EX):
        for folder in root.iterdir():
            with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                shutil.rmtree(folder)
        own = Path(mkdtemp(dir=root))
        fcntl.flock(handle := os.open(own, os.O_RDONLY), fcntl.LOCK_EX)
    try:
        yield own
    finally:
        shutil.rmtree(own, ignore_errors=True)
        os.close(handle)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, how)
        yield
    finally:
        os.close(handle)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Running = Annotated[Service, Depends(_service)]
