"""POST /v1/selections."""

from fastapi import APIRouter, Request, Response

from jackfit.api import bodies
from jackfit.api.problems import documented
from jackfit.api.service import Running
from jackfit.schemas.selections import Selection, SelectionRequest
from jackfit.workers.dispatch import answer
from jackfit.workers.parcels import spool_in

router = APIRouter(tags=["Selections"])


@router.post(
    "/selections",
    response_model=Selection,
    responses=documented(413, 422, 503, 504),
    openapi_extra=bodies.described(SelectionRequest),
)
async def select(request: Request, service: Running) -> Response:
    """Fit each candidate, score it by every criterion, and select one."""
    with spool_in(service.scratch) as spool:
        body = await bodies.receive(request, service.limits, spool)
        result = await answer(service.pool, body, service.limits, spool)
        return Response(await bodies.loaded(result), media_type="application/json")
