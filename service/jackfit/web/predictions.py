"""The fit that a result keeps: as a file, and put to work on other rows."""

import json

from anyio.to_thread import run_sync as in_thread
from fastapi import APIRouter, Request, Response

from jackfit.api import bodies
from jackfit.api.caller import Caller, Calling
from jackfit.errors import InvalidInput
from jackfit.report.documents import Form
from jackfit.schemas.problems import problem
from jackfit.web.fields import Fields, given, number
from jackfit.web.rendering import page, saved_as
from jackfit.web.selection_form import questions
from jackfit.workers import page_tasks
from jackfit.workers.parcels import spool_in

router = APIRouter(prefix="/ui/jobs/{job_id}")


@router.get("/fit")
async def download_fit(job_id: str, caller: Calling) -> Response:
    job = await in_thread(caller.jobs.get, job_id)
    return saved_as(bodies.response(await _fit(caller, job_id), "json"), job.name, "-fit.json")


@router.get("/predict/{dataset_id}")
async def predict(job_id: str, dataset_id: str, request: Request, caller: Calling) -> Response:
    """Predict a dataset's rows. Nothing is stored, so the questions are in the address."""
    job = await in_thread(caller.jobs.get, job_id)
    dataset = await in_thread(caller.datasets.get, dataset_id)
    form, report, error = request.query_params or Fields(intervals="0.95"), b"", None
    wanted: Form = "csv" if "csv" in form else "fragment"
    try:
        fields = questions(form) | given(dataset=dataset_id, intervals=number(form, "intervals"))
        # The fit is joined as text, since the server parses nothing that may be large.
        body = json.dumps(fields)[:-1].encode() + b', "fit": ' + await _fit(caller, job_id) + b"}"
        with spool_in(caller.service.scratch) as spool:
            report = await caller.answer("prediction", spool.parcel(body), wanted, spool)
        if wanted == "csv":
            return saved_as(bodies.response(report, "csv"), dataset.name, "-predictions.csv")
    except InvalidInput as fault:
        error = problem(fault)
    return page(
        request,
        "predict.html",
        error,
        form,
        job=job,
        fit_id=job_id,
        dataset=dataset,
        source=await in_thread(caller.datasets.source, dataset_id),
        report=report.decode(),
    )


async def _fit(caller: Caller, job_id: str) -> bytes:
    with spool_in(caller.service.scratch) as spool:
        result = await in_thread(caller.jobs.result, job_id, spool)
        return await caller.in_worker(page_tasks.kept_fit, result.answer)
