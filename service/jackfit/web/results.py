"""A job's page: its progress or its report, and what can then be done with it."""

import json
import shlex
from contextlib import suppress
from typing import Any

from anyio.to_thread import run_sync as in_thread
from fastapi import APIRouter, Request, Response

from jackfit.api import bodies
from jackfit.api.caller import Caller, Calling
from jackfit.errors import Conflict, NotFound
from jackfit.report.documents import Form
from jackfit.web.fields import fields_in
from jackfit.web.rendering import go, page, saved_as
from jackfit.web.selections import selection_page
from jackfit.web.starting import editor, laid_out
from jackfit.web.studies import study_page
from jackfit.web.study_form import as_list
from jackfit.workers.parcels import spool_in

router = APIRouter(prefix="/ui/jobs/{job_id}")
_DOWNLOADS: dict[str, tuple[Form, str]] = {
    "report": ("html", ".html"),
    "scores": ("csv", ".csv"),
    "estimates": ("estimates", "-estimates.csv"),
    "predictions": ("predictions", "-predictions.csv"),
    "answer": ("json", ".json"),
}


@router.get("")
async def show(job_id: str, request: Request, caller: Calling) -> Response:
    job, report = await in_thread(caller.jobs.get, job_id), b""
    if job.status == "succeeded":
        with spool_in(caller.service.scratch) as spool:
            report = await caller.result(job_id, "fragment", spool)
    asked = await _request_of(caller, job_id)
    url = request.url.replace(path=f"{request.scope['root_path']}/v1/{job.kind}s", query="")
    return page(
        request,
        "job.html",
        job=job,
        report=report.decode(),
        asked=asked,
        has_fit="fit" in as_list(asked.get("include")) and not asked.get("by"),
        curl=asked and _as_curl(str(url), asked, keyed=bool(caller.service.keys.owners)),
    )


async def _request_of(caller: Caller, job_id: str) -> dict[str, Any]:
    """Return a job's request, or nothing if it is too long for a form or a clipboard."""
    with spool_in(caller.service.scratch) as spool:
        body = await in_thread(caller.jobs.request, job_id, spool)
    return dict(json.loads(body)) if isinstance(body, bytes) else {}


def _as_curl(url: str, asked: dict[str, Any], keyed: bool) -> str:
    lines = [f"curl {shlex.quote(url)}", "-H 'Content-Type: application/json'"]
    lines += ['-H "Authorization: Bearer $JACKFIT_API_KEY"'] * keyed
    return " \\\n  ".join([*lines, f"--data-raw {shlex.quote(json.dumps(asked))}"])


@router.get("/change")
async def change(job_id: str, request: Request, caller: Calling) -> Response:
    """Show the form that made a job, as it was filled in, or else the job's request."""
    job, asked = await in_thread(caller.jobs.get, job_id), await _request_of(caller, job_id)
    if not asked:
        raise Conflict("This request is too long to be changed here.")
    if job.kind == "simulation":
        return await study_page(request, caller, asked)
    if choices := await in_thread(caller.jobs.choices, job_id):
        try:
            return await selection_page(request, caller, asked["dataset"], fields_in(choices))
        except NotFound:
            raise NotFound("The data of this result were deleted. Upload them again.") from None
    return editor(request, job.kind, laid_out(asked))


@router.get("/files/{part}")
async def download(job_id: str, part: str, caller: Calling) -> Response:
    if part not in _DOWNLOADS:
        raise NotFound("There is no such file.")
    job, (form, ending) = await in_thread(caller.jobs.get, job_id), _DOWNLOADS[part]
    with spool_in(caller.service.scratch) as spool:
        response = bodies.response(await caller.result(job_id, form, spool), form)
    return saved_as(response, job.name, ending)


@router.post("/stop")
def stop(job_id: str, request: Request, caller: Calling) -> Response:
    with suppress(Conflict):  # it has ended meanwhile, and its page will say how
        caller.jobs.cancel(job_id)
    caller.service.runner.wake()
    return go(request, f"/ui/jobs/{job_id}")


@router.get("/delete")
def confirm_deletion(job_id: str, request: Request, caller: Calling) -> Response:
    job, place = caller.jobs.get(job_id), f"/ui/jobs/{job_id}"
    return page(request, "delete.html", what="this result", name=job.name, place=place)


@router.post("/delete")
def delete(job_id: str, request: Request, caller: Calling) -> Response:
    caller.jobs.delete(job_id)
    caller.service.runner.wake()
    return go(request, "/")
