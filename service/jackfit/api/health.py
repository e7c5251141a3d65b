"""Routes for whatever watches the server."""

from contextlib import suppress
from typing import get_args

import anyio
from anyio.to_thread import run_sync as in_thread
from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from jackfit.api import metrics
from jackfit.api.problems import documented
from jackfit.api.service import Running
from jackfit.errors import Unavailable
from jackfit.schemas.jobs import Status
from jackfit.store.jobs import counts

router = APIRouter(tags=["Health"])
_PATIENCE = 3  # seconds


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The server is alive."""
    return {"status": "ok"}


@router.get("/readyz", responses=documented(503))
async def ready(service: Running) -> dict[str, str]:
    """The workers, the job runner and the store all answer.

    A Dask scheduler that is down is reported but does not fail this, as its jobs only wait.
    """
    if service.is_stopping() or not service.runner.is_running or service.runner.is_stuck:
        raise Unavailable("The server is stopping, or its job runner has stopped or is stuck.")
    with anyio.move_on_after(_PATIENCE) as scope:
        await in_thread(service.database.check, abandon_on_cancel=True)
    if scope.cancelled_caught:
        raise Unavailable("The store does not answer.")
    if not service.lanes.quick.load[0]:  # workers that are busy are evidently there
        await service.lanes.quick.run(int)
    return {"status": "ready", **service.runner.report()}


@router.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
)
async def read_metrics(service: Running) -> Response:
    """For Prometheus."""
    for name, pool in (("quick", service.lanes.quick), ("heavy", service.lanes.heavy)):
        for state, count in zip(("running", "waiting"), pool.load, strict=True):
            metrics.TASKS.labels(name, state).set(count)
    with suppress(Unavailable), anyio.move_on_after(_PATIENCE):
        found = await in_thread(counts, service.database, abandon_on_cancel=True)
        for status in get_args(Status):
            metrics.JOBS.labels(status).set(found.get(status, 0))
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
