"""Uploading a file, reading it again with other options, and deleting it."""

from urllib.parse import urlencode

from anyio.to_thread import run_sync as in_thread
from fastapi import APIRouter, Request, Response

from jackfit.api import bodies
from jackfit.api.caller import Caller, Calling
from jackfit.errors import InvalidInput, NotFound
from jackfit.schemas.base import validated
from jackfit.schemas.datasets import Dataset, ReadOptions, Source
from jackfit.schemas.problems import problem
from jackfit.store.datasets import Original
from jackfit.web.examples import EXAMPLES, Example
from jackfit.web.fields import Fields, typed
from jackfit.web.rendering import go, page
from jackfit.workers import page_tasks
from jackfit.workers.parcels import Spool, spool_in

router = APIRouter()


@router.post("/ui/datasets")
async def upload(request: Request, caller: Calling) -> Response:
    media_type, limits = request.headers.get("content-type", ""), caller.service.limits
    async with bodies.received(request, caller.service) as (body, spool):
        parts = await caller.in_worker(page_tasks.unwrap, body, media_type, limits, spool)
        original = Original(*parts)
        try:
            dataset = await _read(caller, original, spool)
        except InvalidInput as error:
            held = await in_thread(caller.datasets.hold, original)
            return _ask_how(request, held, original.source, Fields(), error)
    return _go_on(request, dataset.id)


@router.post("/ui/datasets/{dataset_id}/read")
async def read_again(dataset_id: str, request: Request, caller: Calling) -> Response:
    form = await typed(request)
    with spool_in(caller.service.scratch) as spool:
        source, file = await in_thread(caller.datasets.original, dataset_id, spool)
        try:
            source.options = validated(ReadOptions, dict(form))
            dataset = await _read(caller, Original(source, file), spool)
        except InvalidInput as error:
            return _ask_how(request, dataset_id, source, form, error)
    await in_thread(caller.datasets.discard, dataset_id)
    return _go_on(request, dataset.id)


async def _read(caller: Caller, original: Original, spool: Spool) -> Dataset:
    source = original.source
    return await caller.upload(original.file, "", source.options, source.name, spool, original)


def _ask_how(
    request: Request, dataset_id: str, source: Source, options: Fields, error: InvalidInput
) -> Response:
    return page(
        request,
        "unread.html",
        problem(error),
        dataset_id=dataset_id,
        source=source,
        options=options,
        fit_id=request.query_params.get("fit"),
    )


def _go_on(request: Request, dataset_id: str) -> Response:
    """Go to the choice of candidates, or to the predictions of the fit that these rows are for."""
    if (fit := request.query_params.get("fit", "")).isalnum():
        return go(request, f"/ui/jobs/{fit}/predict/{dataset_id}")
    return go(request, f"/ui/datasets/{dataset_id}")


@router.post("/ui/examples/{name}")
async def try_example(name: str, request: Request, caller: Calling) -> Response:
    if (example := EXAMPLES.get(name)) is None:
        raise NotFound("There is no such example.")
    original = Original(Source(name=example.title), example.content())
    with spool_in(caller.service.scratch) as spool:
        dataset_id = await in_thread(_stored_copy, caller, example, original, spool)
        dataset_id = dataset_id or (await _read(caller, original, spool)).id
    return go(request, f"/ui/datasets/{dataset_id}?{urlencode(example.form, doseq=True)}")


def _stored_copy(caller: Caller, example: Example, original: Original, spool: Spool) -> str | None:
    store = caller.datasets
    for own in store.named(example.title):
        if store.source(own) and store.original(own, spool) == original:
            return own
    return None


@router.get("/ui/datasets/{dataset_id}/delete")
def confirm_deletion(dataset_id: str, request: Request, caller: Calling) -> Response:
    dataset, place = caller.datasets.get(dataset_id), f"/ui/datasets/{dataset_id}"
    return page(request, "delete.html", what="these data", name=dataset.name, place=place)


@router.post("/ui/datasets/{dataset_id}/delete")
def delete(dataset_id: str, request: Request, caller: Calling) -> Response:
    caller.datasets.delete(dataset_id)
    return go(request, "/")
