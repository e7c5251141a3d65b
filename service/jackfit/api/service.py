"""What the routes share while the server runs."""

import asyncio
import fcntl
import os
import shutil
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated

from anyio.from_thread import start_blocking_portal
from anyio.to_thread import run_sync as in_thread
from fastapi import Depends, Request
from pydantic import BaseModel

from jackfit.api.keys import Keys
from jackfit.jobs.runner import Runner
from jackfit.limits import Limits
from jackfit.settings import Settings
from jackfit.store.database import Database
from jackfit.store.datasets import Cache
from jackfit.workers import tasks
from jackfit.workers.lanes import Lanes


@dataclass(frozen=True)
class Service:
    limits: Limits
    keys: Keys
    lanes: Lanes
    database: Database
    cache: Cache
    runner: Runner
    scratch: Path
    is_stopping: Callable[[], bool]
    _listings: dict[str, BaseModel] = field(default_factory=dict)

    async def listing(self, name: str) -> BaseModel:
        """Of the families or the criteria, which only a worker has imported."""
        if name not in self._listings:
            self._listings[name] = await self.lanes.run(
                lambda pool: pool.run(tasks.catalogue, name)
            )
        return self._listings[name]


@asynccontextmanager
async def running(
    settings: Settings, keys: Keys, is_stopping: Callable[[], bool]
) -> AsyncIterator[Service]:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    lanes = Lanes(settings.workers, settings.worker_memory_bytes, settings.max_queued_requests)
    warming = asyncio.create_task(lanes.quick.warm(settings.workers))
    database = await in_thread(Database, settings.store_url())
    await warming
    # And two to spare, for small requests beside heavy ones.
    warming = asyncio.create_task(lanes.quick.warm(settings.workers + 2))
    with _scratch(settings.data_dir / "scratch") as scratch, start_blocking_portal() as portal:
        cache = Cache(database, scratch / "datasets")
        runner = portal.call(Runner, settings, cache, scratch)
        serving = portal.start_task_soon(runner.serve)
        try:
            yield Service(
                settings.limits(), keys, lanes, database, cache, runner, scratch, is_stopping
            )
        finally:
            serving.cancel()
            warming.cancel()
    database.engine.dispose()


@contextmanager
def _scratch(root: Path) -> Iterator[Path]:
    """Give a folder that stays locked while this server lives, and clear killed servers' own."""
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
