"""The operations: a selection, answered at once or as a job, a prediction, and a simulation."""

from typing import Annotated

from fastapi import APIRouter, Header, Request, Response

from jackfit.api import bodies
from jackfit.api.caller import Calling
from jackfit.api.problems import documented
from jackfit.schemas.answers import Prediction, Selection, Selections
from jackfit.schemas.jobs import Job
from jackfit.schemas.selections import PredictionRequest, SelectionRequest
from jackfit.schemas.simulations import SimulationRequest

router = APIRouter(
    prefix="/v1", tags=["Operations"], responses=documented(408, 413, 415, 422, 429, 503, 504, 507)
)
IdempotencyKey = Annotated[
    str | None, Header(min_length=1, max_length=255, description="The same key gives the same job.")
]


@router.post(
    "/selections",
    response_model=Selection | Selections,
    responses={**bodies.OTHER_FORMS, 202: {"model": Job, "description": "Accepted as a job"}},
    openapi_extra=bodies.described(SelectionRequest),
)
async def select(
    request: Request,
    caller: Calling,
    prefer: Annotated[str, Header(description="`respond-async` makes it a job.")] = "",
    idempotency_key: IdempotencyKey = None,
    table: bodies.AskedTable = None,
) -> Response:
    """Fit each candidate, score it by every criterion, and select one."""
    async with bodies.received(request, caller.service) as (body, spool):
        if "respond-async" in ",".join(request.headers.getlist("prefer")).lower():
            job = await caller.submit("selection", body, spool, idempotency_key)
            return _accepted(request, job, {"Preference-Applied": "respond-async"})
        form = bodies.accepted_form(request, table)
        return bodies.response(await caller.answer("selection", body, form, spool), form)


@router.post(
    "/predictions",
    response_model=Prediction,
    responses=bodies.OTHER_FORMS,
    openapi_extra=bodies.described(PredictionRequest),
)
async def predict(request: Request, caller: Calling) -> Response:
    """Predict for new rows from a fit that a selection gave. Nothing is fitted."""
    async with bodies.received(request, caller.service) as (body, spool):
        form = bodies.accepted_form(request, None)
        return bodies.response(await caller.answer("prediction", body, form, spool), form)


@router.post(
    "/simulations",
    status_code=202,
    response_model=Job,
    openapi_extra=bodies.described(SimulationRequest),
)
async def simulate(
    request: Request, caller: Calling, idempotency_key: IdempotencyKey = None
) -> Response:
    """Start a study of how often each criterion picks each candidate."""
    async with bodies.received(request, caller.service) as (body, spool):
        return _accepted(
            request, await caller.submit("simulation", body, spool, idempotency_key), {}
        )


def _accepted(request: Request, job: Job, headers: dict[str, str]) -> Response:
    location = {"Location": f"{request.scope['root_path']}/v1/jobs/{job.id}"}
    return Response(job.model_dump_json(), 202, location | headers, "application/json")
