"""What the routes share while the server runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import Depends, Request

from jackfit.limits import Limits
from jackfit.settings import Settings
from jackfit.workers.pool import Pool


@dataclass(frozen=True)
class Service:
    limits: Limits
    pool: Pool
    scratch: Path


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Service]:
    pool = Pool(settings.workers)
    await pool.warm()
    with TemporaryDirectory(prefix="jackfit-") as scratch:
        yield Service(settings.limits(), pool, Path(scratch))


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Running = Annotated[Service, Depends(_service)]
