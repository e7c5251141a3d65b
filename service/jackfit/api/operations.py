"""The two operations: a selection, answered at once or as a job, and a simulation."""

from typing import Annotated

from anyio.to_thread import run_sync as in_thread
from fastapi import APIRouter, Header, Request, Response

from jackfit.api import bodies
from jackfit.api.problems import documented
from jackfit.api.service import OwnJobs, Running, Service
from jackfit.jobs.runner import spare_seed
from jackfit.schemas.answers import Selection
from jackfit.schemas.jobs import Job, Kind
from jackfit.schemas.selections import SelectionRequest
from jackfit.schemas.simulations import SimulationRequest
from jackfit.store.database import new_id
from jackfit.store.jobs import JobStore, Submission
from jackfit.workers import tasks
from jackfit.workers.dispatch import answer, time_limit
from jackfit.workers.parcels import spool_in

router = APIRouter(tags=["Operations"])
IdempotencyKey = Annotated[
    str | None, Header(min_length=1, max_length=255, description="The same key gives the same job.")
]


@router.post(
    "/selections",
    response_model=Selection,
    responses={
        202: {"model": Job, "description": "Accepted as a job"},
        **documented(413, 422, 429, 503, 504, 507),
    },
    openapi_extra=bodies.described(SelectionRequest),
)
async def select(
    request: Request,
    service: Running,
    jobs: OwnJobs,
    prefer: Annotated[str, Header(description="`respond-async` makes it a job.")] = "",
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Fit each candidate, score it by every criterion, and select one."""
    if "respond-async" in prefer.lower():
        accepted = await _submit("selection", request, service, jobs, idempotency_key)
        accepted.headers["Preference-Applied"] = "respond-async"
        return accepted
    with spool_in(service.scratch) as spool:
        body = await bodies.receive(request, service.limits, spool)
        result = await answer(service.pool, tasks.Order("selection", body, service.limits), spool)
        return Response(await bodies.loaded(result), media_type="application/json")


@router.post(
    "/simulations",
    status_code=202,
    response_model=Job,
    responses=documented(413, 422, 429, 503, 504, 507),
    openapi_extra=bodies.described(SimulationRequest),
)
async def simulate(
    request: Request, service: Running, jobs: OwnJobs, idempotency_key: IdempotencyKey = None
) -> Response:
    """Start a study of how often each criterion picks each candidate."""
    return await _submit("simulation", request, service, jobs, idempotency_key)


async def _submit(
    kind: Kind, request: Request, service: Service, jobs: JobStore, key: str | None
) -> Response:
    job_id = new_id()
    with spool_in(service.scratch) as spool:
        body = await bodies.receive(request, service.limits, spool)
        with time_limit(service.limits):
            order = tasks.Order(kind, body, service.limits, spare_seed(job_id))
            total, digest = await service.pool.run(tasks.check, order)
        job = await in_thread(jobs.create, Submission(job_id, kind, body, digest, total, key))
    await in_thread(service.wake_runner)
    location = {"Location": f"{request.scope['root_path']}/v1/jobs/{job.id}"}
    return Response(job.model_dump_json(), 202, location, "application/json")
