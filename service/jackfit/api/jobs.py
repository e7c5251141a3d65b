"""/v1/jobs."""

from collections.abc import AsyncIterator
from typing import Annotated

import anyio
from anyio.to_thread import run_sync as in_thread
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from jackfit.api import bodies
from jackfit.api.problems import documented
from jackfit.api.service import OwnJobs, Running
from jackfit.errors import JackfitError
from jackfit.schemas.answers import Selection
from jackfit.schemas.jobs import UNFINISHED, Job, Jobs, Status
from jackfit.schemas.simulations import Simulation
from jackfit.workers.parcels import spool_in

router = APIRouter(prefix="/jobs", tags=["Jobs"], responses=documented(404, 422, 503))
Limit = Annotated[int, Query(ge=1, le=1000)]
After = Annotated[
    str | None, Query(pattern="^[0-9a-f]{32}$", description="`next` of the last page")
]
_QUIET_POLLS = 50  # between comments that keep a proxy from closing a quiet stream


@router.get("")
def list_jobs(
    jobs: OwnJobs, limit: Limit = 100, after: After = None, status: Status | None = None
) -> Jobs:
    """Jobs are kept until they are deleted."""
    return jobs.page(limit, after, status)


@router.get("/{job_id}")
def read_job(job_id: str, jobs: OwnJobs) -> Job:
    """Report a job's status and progress."""
    return jobs.get(job_id)


@router.get("/{job_id}/result", response_model=Selection | Simulation, responses=documented(409))
async def read_result(job_id: str, jobs: OwnJobs, service: Running) -> Response:
    """409 until the job has succeeded."""
    with spool_in(service.scratch) as spool:
        _, result = await in_thread(jobs.result, job_id, spool)
        return Response(await bodies.loaded(result), media_type="application/json")


@router.get(
    "/{job_id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def watch_job(job_id: str, jobs: OwnJobs, service: Running) -> Response:
    """Server-sent events, each the whole job, until it ends."""

    async def events(job: Job) -> AsyncIterator[str]:
        shown, polls = None, 0
        while not service.is_stopping():
            if job != shown:
                yield f"data: {job.model_dump_json()}\n\n"
            elif not polls % _QUIET_POLLS:
                yield ":\n\n"
            if job.status not in UNFINISHED:
                return
            shown, polls = job, polls + 1
            await anyio.sleep(min(0.005 * polls, 0.25))
            try:
                job = await in_thread(jobs.get, job_id)
            except JackfitError:  # a client that reconnects gets the reason
                return

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    first = await in_thread(jobs.get, job_id)
    return StreamingResponse(events(first), media_type="text/event-stream", headers=headers)


@router.post("/{job_id}/cancel", responses=documented(409))
def cancel_job(job_id: str, jobs: OwnJobs, service: Running) -> Job:
    """Stop a job and free its workers. 409 if it has already succeeded or failed."""
    job = jobs.cancel(job_id)
    service.wake_runner()
    return job


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, jobs: OwnJobs, service: Running) -> None:
    """Remove a job and its result, stopping it if it runs."""
    jobs.delete(job_id)
    service.wake_runner()
