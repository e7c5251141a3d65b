"""/v1/jobs."""

from collections.abc import AsyncIterator
from typing import Annotated

import anyio
from anyio.to_thread import run_sync as in_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from jackfit.api import bodies
from jackfit.api.caller import Calling
from jackfit.api.problems import documented
from jackfit.errors import JackfitError
from jackfit.schemas.answers import Selection, Selections
from jackfit.schemas.jobs import UNFINISHED, Job, Jobs, Status
from jackfit.schemas.simulations import Simulation
from jackfit.workers.parcels import spool_in

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"], responses=documented(404, 422, 503))
Limit = Annotated[int, Query(ge=1, le=1000)]
After = Annotated[
    str | None, Query(pattern="^[0-9a-f]{32}$", description="`next` of the last page")
]
_EVENT = {"type": "object", "properties": {"data": {"type": "string"}, "id": {"type": "string"}}}
_LAST_EVENT = "end"
_QUIET_POLLS = 50  # between comments that keep a proxy from closing a quiet stream


@router.get("")
def list_jobs(
    caller: Calling, limit: Limit = 100, after: After = None, status: Status | None = None
) -> Jobs:
    """Jobs are kept until they are deleted."""
    return caller.jobs.page(limit, after, status)


@router.get("/{job_id}")
def read_job(job_id: str, caller: Calling) -> Job:
    """Report a job's status and progress."""
    return caller.jobs.get(job_id)


@router.get(
    "/{job_id}/result",
    response_model=Selection | Selections | Simulation,
    responses=documented(409, 504) | bodies.OTHER_FORMS,
)
async def read_result(
    job_id: str, request: Request, caller: Calling, table: bodies.AskedTable = None
) -> Response:
    """409 until the job has succeeded."""
    with spool_in(caller.service.scratch) as spool:
        form = bodies.accepted_form(request, table)
        return bodies.response(await caller.result(job_id, form, spool), form)


@router.get(
    "/{job_id}/events",
    response_class=StreamingResponse,
    responses={
        200: {"content": {"text/event-stream": {"schema": _EVENT}}},
        204: {"description": "The last event was seen"},
    },
)
async def watch_job(job_id: str, request: Request, caller: Calling) -> Response:
    """Server-sent events, each the whole job, until it ends."""
    if request.headers.get("last-event-id") == _LAST_EVENT:
        return Response(status_code=204)  # which tells an EventSource not to reconnect

    async def events(job: Job) -> AsyncIterator[str]:
        shown, polls = None, 0
        while not caller.service.is_stopping():
            if job != shown:
                label = "" if job.status in UNFINISHED else f"id: {_LAST_EVENT}\n"
                yield f"data: {job.model_dump_json()}\n{label}\n"
            elif not polls % _QUIET_POLLS:
                yield ":\n\n"
            if job.status not in UNFINISHED:
                return
            shown, polls = job, polls + 1
            await anyio.sleep(min(0.005 * polls, 0.25))
            try:
                job = await in_thread(caller.jobs.get, job_id)
            except JackfitError:  # a client that reconnects gets the reason
                return

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    first = await in_thread(caller.jobs.get, job_id)
    return StreamingResponse(events(first), media_type="text/event-stream", headers=headers)


@router.post("/{job_id}/cancel", responses=documented(409))
def cancel_job(job_id: str, caller: Calling) -> Job:
    """Stop a job and free its workers. 409 if it has already succeeded or failed."""
    job = caller.jobs.cancel(job_id)
    caller.service.runner.wake()
    return job


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, caller: Calling) -> None:
    """Remove a job and its result, stopping it if it runs."""
    caller.jobs.delete(job_id)
    caller.service.runner.wake()
