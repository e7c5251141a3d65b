"""The page where candidates and questions are chosen for a dataset."""

from anyio.to_thread import run_sync as in_thread
from fastapi import APIRouter, Request, Response

from jackfit.api.caller import Caller, Calling
from jackfit.errors import InvalidInput
from jackfit.schemas.datasets import Offer
from jackfit.schemas.problems import Problem, problem
from jackfit.web.fields import Fields, blamed_on, text, typed
from jackfit.web.rendering import page
from jackfit.web.selection_form import SelectionForm
from jackfit.web.starting import start
from jackfit.workers import page_tasks
from jackfit.workers.parcels import spool_in

router = APIRouter()


@router.get("/ui/datasets/{dataset_id}")
async def choose(dataset_id: str, request: Request, caller: Calling) -> Response:
    return await selection_page(request, caller, dataset_id, request.query_params)


@router.post("/ui/datasets/{dataset_id}")
async def compare(dataset_id: str, request: Request, caller: Calling) -> Response:
    form, new_rows = await typed(request), None
    dataset = await in_thread(caller.datasets.get, dataset_id)
    offer = await _offer(caller, dataset_id)
    try:
        if rows := text(form, "rows").encode():
            with blamed_on("rows"):
                limits = caller.service.limits
                new_rows = await caller.in_worker(page_tasks.typed_rows, rows, limits)
        asked = SelectionForm(form, dataset, offer, new_rows).request()
        return await start(request, caller, "selection", asked, form)
    except InvalidInput as error:
        return await selection_page(request, caller, dataset_id, form, problem(error))


async def selection_page(
    request: Request, caller: Caller, dataset_id: str, form: Fields, error: Problem | None = None
) -> Response:
    families, criteria = [await caller.service.listing(name) for name in ("families", "criteria")]
    return page(
        request,
        "dataset.html",
        error,
        form,
        dataset=await in_thread(caller.datasets.get, dataset_id),
        source=await in_thread(caller.datasets.source, dataset_id),
        offer=await _offer(caller, dataset_id),
        **dict(families),
        **dict(criteria),
    )


async def _offer(caller: Caller, dataset_id: str) -> Offer:
    with spool_in(caller.service.scratch) as spool:
        table = await in_thread(caller.datasets.lend, dataset_id, spool)
        return await caller.in_worker(page_tasks.offer, table)
