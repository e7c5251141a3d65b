"""The one place where an error gets its status and becomes a problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from jackfit import errors
from jackfit.schemas.base import pointer
from jackfit.schemas.problems import Fault, Problem

MEDIA_TYPE = "application/problem+json"
_STATUSES: dict[type[Exception], int] = {
    errors.InvalidInput: 422,
    errors.TooLarge: 413,
    errors.WorkerFailed: 503,
    errors.TimedOut: 504,
}


def problem(error: Exception) -> Problem:
    faults: list[tuple[str, str]] = []
    if isinstance(error, RequestValidationError):
        status, faults = 422, [(pointer(e["loc"]), e["msg"] + ".") for e in error.errors()]
    elif isinstance(error, HTTPException):
        status = error.status_code
    else:
        status = _STATUSES[type(error)]
    if isinstance(error, errors.InvalidInput):
        faults = error.faults
    return Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=faults[0][1] if faults else getattr(error, "detail", str(error)),
        errors=[Fault(pointer=place, detail=detail) for place, detail in faults] or None,
    )


def problem_response(error: Exception) -> Response:
    document = problem(error)
    headers: Mapping[str, str] = getattr(error, "headers", None) or {}
    if document.status in (429, 503):
        headers = {"Retry-After": "1", **headers}
    body = document.model_dump_json(exclude_none=True)
    return Response(body, document.status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        return problem_response(error)

    for kind in (errors.JackfitError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, handle)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {s: {"description": HTTPStatus(s).phrase, "content": content} for s in statuses}
