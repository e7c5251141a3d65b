"""The page's routes: from a file to its report, and from a study to its progress."""

import json
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

import anyio
from anyio.to_thread import run_sync as in_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, PackageLoader

from jackfit.api import bodies
from jackfit.api.caller import Caller, Calling
from jackfit.api.keys import COOKIE
from jackfit.api.service import Running
from jackfit.errors import InvalidInput, NotFound, TooLarge
from jackfit.report.documents import TEMPLATES, Form
from jackfit.schemas.datasets import ReadOptions
from jackfit.schemas.jobs import UNFINISHED, Job
from jackfit.schemas.problems import Problem, problem
from jackfit.schemas.studies import STUDIES, study
from jackfit.web.examples import EXAMPLES
from jackfit.web.forms import Fields, as_curl, json_object, selection_request
from jackfit.workers.parcels import spool_in

router = APIRouter(include_in_schema=False)
_TEMPLATES = TEMPLATES.overlay(
    loader=ChoiceLoader([PackageLoader("jackfit.web"), PackageLoader("jackfit.report")])
)
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; form-action 'self';"
    " frame-ancestors 'none'"
)


def page(request: Request, template: str, error: Problem | None = None, **values: Any) -> Response:
    text = _TEMPLATES.get_template(template).render(
        root=request.scope["root_path"], error=error, **values
    )
    return HTMLResponse(
        text,
        error.status if error else 200,
        {"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"},
    )


def error_page(request: Request, error: Problem) -> Response:
    if error.status != 401:
        return page(request, "base.html", error)
    response = page(request, "key.html")
    response.status_code = 401
    return response


def go(request: Request, path: str) -> Response:
    return RedirectResponse(request.scope["root_path"] + path, 303)


async def typed(request: Request) -> Fields:
    body = b""
    async for piece in request.stream():
        if len(body := body + piece) > 1_000_000:
            raise TooLarge("The form is over a megabyte.")
    return Fields(parse_qsl(body.decode(errors="replace")))


@router.post("/ui/key")
async def sign_in(request: Request, service: Running) -> Response:
    key = (await typed(request)).get("key", "").strip()
    if service.keys.owner(key) is None:
        return page(
            request,
            "key.html",
            Problem(title="Unauthorized", status=401, detail="That key is not valid."),
        )
    response, secure = go(request, "/"), request.headers.get("origin", "").startswith("https:")
    path = request.scope["root_path"] + "/"
    response.set_cookie(
        COOKIE, quote(key), path=path, secure=secure, httponly=True, samesite="strict"
    )
    return response


@router.get("/")
async def home(request: Request, caller: Calling) -> Response:
    return await _home(request, caller)


async def _home(request: Request, caller: Caller, error: Problem | None = None) -> Response:
    jobs, datasets = await in_thread(
        lambda: (caller.jobs.page(8, None, None), caller.datasets.page(8, None))
    )
    return page(
        request,
        "home.html",
        error,
        examples=EXAMPLES.values(),
        studies=STUDIES.values(),
        jobs=jobs.jobs,
        datasets=datasets.datasets,
    )


@router.post("/ui/datasets")
async def upload(request: Request, caller: Calling) -> Response:
    try:
        async with bodies.received(request, caller.service) as (body, spool):
            dataset = await caller.upload(
                body, request.headers.get("content-type", ""), ReadOptions(), None, spool
            )
    except (InvalidInput, TooLarge) as error:
        return await _home(request, caller, problem(error))
    return go(request, f"/ui/datasets/{dataset.id}")


@router.post("/ui/examples/{name}")
async def try_example(name: str, request: Request, caller: Calling) -> Response:
    if (example := EXAMPLES.get(name)) is None:
        raise NotFound("There is no such example.")
    with spool_in(caller.service.scratch) as spool:
        dataset = await caller.upload(example.content(), "", ReadOptions(), example.title, spool)
    return go(request, f"/ui/datasets/{dataset.id}?{urlencode(example.form, doseq=True)}")


@router.get("/ui/datasets/{dataset_id}")
async def choose(dataset_id: str, request: Request, caller: Calling) -> Response:
    return await _choices(request, caller, dataset_id, request.query_params)


async def _choices(
    request: Request, caller: Caller, dataset_id: str, form: Fields, error: Problem | None = None
) -> Response:
    dataset = await in_thread(caller.datasets.get, dataset_id)
    families, criteria = [await caller.service.listing(name) for name in ("families", "criteria")]
    return page(
        request,
        "dataset.html",
        error,
        dataset=dataset,
        form=form,
        **dict(families),
        **dict(criteria),
    )


@router.post("/ui/datasets/{dataset_id}")
async def compare(dataset_id: str, request: Request, caller: Calling) -> Response:
    form = await typed(request)
    try:
        with spool_in(caller.service.scratch) as spool:
            job = await caller.submit(
                "selection", json.dumps(selection_request(dataset_id, form)).encode(), spool
            )
    except InvalidInput as error:
        return await _choices(request, caller, dataset_id, form, problem(error))
    return await _go_to_job(request, caller, job, urlencode(form.multi_items()))


@router.get("/ui/studies/{name}")
async def edit_study(name: str, request: Request, caller: Calling) -> Response:
    own = study(name)
    fields = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in own.request.items())
    text = "{\n" + ",\n".join(fields).replace("}, {", "},\n   {") + "\n}"
    return page(request, "study.html", study=own, text=text)


@router.post("/ui/studies/{name}")
async def start_study(name: str, request: Request, caller: Calling) -> Response:
    own, text = study(name), (await typed(request)).get("request", "")
    try:
        with spool_in(caller.service.scratch) as spool:
            job = await caller.submit(
                "simulation", json.dumps(json_object(text, "The request")).encode(), spool
            )
    except InvalidInput as error:
        return page(request, "study.html", problem(error), study=own, text=text)
    return await _go_to_job(request, caller, job, "")


async def _go_to_job(request: Request, caller: Caller, job: Job, choices: str) -> Response:
    with anyio.move_on_after(0.5):  # a quick job needs no progress bar
        while (await in_thread(caller.jobs.get, job.id)).status in UNFINISHED:
            await anyio.sleep(0.02)
    return go(request, f"/ui/jobs/{job.id}" + (f"?{choices}" if 0 < len(choices) < 4000 else ""))


@router.get("/ui/jobs/{job_id}")
async def show_job(job_id: str, request: Request, caller: Calling) -> Response:
    job = await in_thread(caller.jobs.get, job_id)
    with spool_in(caller.service.scratch) as spool:
        report = (
            await caller.result(job_id, "fragment", spool) if job.status == "succeeded" else b""
        )
        body = await in_thread(caller.jobs.request, job_id, spool)
    curl = dataset = None
    if isinstance(body, bytes):  # a longer request is no use on a clipboard
        url = request.url.replace(path=f"{request.scope['root_path']}/v1/{job.kind}s", query="")
        curl, dataset = (
            as_curl(str(url), body.decode("utf-8-sig"), bool(caller.service.keys.owners)),
            json.loads(body).get("dataset"),
        )
    return page(
        request,
        "job.html",
        job=job,
        report=report.decode(),
        curl=curl,
        dataset=dataset,
        choices=request.url.query,
    )


@router.get("/ui/jobs/{job_id}/jackfit.{form}")
async def download(job_id: str, form: str, caller: Calling) -> Response:
    forms: dict[str, Form] = {"json": "json", "csv": "csv", "html": "html"}
    if form not in forms:
        raise NotFound("There is no such file.")
    with spool_in(caller.service.scratch) as spool:
        return bodies.response(await caller.result(job_id, forms[form], spool), forms[form])


@router.post("/ui/jobs/{job_id}/delete")
def delete_job(job_id: str, request: Request, caller: Calling) -> Response:
    caller.jobs.delete(job_id)
    caller.service.runner.wake()
    return go(request, "/")


@router.post("/ui/datasets/{dataset_id}/delete")
def delete_dataset(dataset_id: str, request: Request, caller: Calling) -> Response:
    caller.datasets.delete(dataset_id)
    return go(request, "/")
