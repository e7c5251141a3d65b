"""The pages that start a study, or any request that was edited as JSON."""

import json
from typing import Any

from fastapi import APIRouter, Request, Response

from jackfit.api.caller import Caller, Calling
from jackfit.errors import InvalidInput
from jackfit.schemas.base import validated
from jackfit.schemas.jobs import Kind
from jackfit.schemas.problems import Problem, problem
from jackfit.schemas.simulations import SimulationRequest
from jackfit.schemas.studies import study
from jackfit.web.fields import Fields, json_object, typed
from jackfit.web.rendering import page
from jackfit.web.starting import editor, start
from jackfit.web.study_form import as_list, changed, choices_of, described

router = APIRouter()


@router.get("/ui/studies/{name}")
async def ready_study(name: str, request: Request, caller: Calling) -> Response:
    own = study(name)
    return await study_page(request, caller, {"name": own.title, **own.request}, own.description)


@router.post("/ui/studies")
async def start_study(request: Request, caller: Calling) -> Response:
    form = await typed(request)
    validated(SimulationRequest, base := json_object(form.get("study", "")))
    try:
        return await start(request, caller, "simulation", changed(base, form), form)
    except InvalidInput as error:
        return await study_page(request, caller, base, "", form, problem(error))


async def study_page(
    request: Request,
    caller: Caller,
    base: dict[str, Any],
    description: str = "",
    form: Fields | None = None,
    error: Problem | None = None,
) -> Response:
    """Show the controls that change the request `base`."""
    families, criteria = [await caller.service.listing(name) for name in ("families", "criteria")]
    return page(
        request,
        "study.html",
        error,
        form or choices_of(base),
        study=base,
        written=json.dumps(base),
        description=description,
        candidates=list(map(described, as_list(base["models"]))),
        **dict(families),
        **dict(criteria),
    )


@router.post("/ui/requests/{kind}")
async def start_edited(kind: Kind, request: Request, caller: Calling) -> Response:
    form = await typed(request)
    try:
        return await start(request, caller, kind, json_object(form.get("request", "")), form)
    except InvalidInput as error:
        return editor(request, kind, form.get("request", ""), problem(error))
