"""Every error is answered with a problem document."""

from collections.abc import Mapping
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from jackfit import errors
from jackfit.errors import quoted
from jackfit.schemas.base import pointer
from jackfit.schemas.problems import Problem, phrase, problem

MEDIA_TYPE = "application/problem+json"


def document_of(error: Exception) -> Problem:
    if isinstance(error, HTTPException):
        status = error.status_code
        return Problem(title=phrase(status), status=status, detail=error.detail)
    if isinstance(error, RequestValidationError):
        faults = [
            (pointer(own["loc"]), f"{quoted(own['loc'][-1])}: {own['msg']}.")
            for own in error.errors()
        ]
        error = errors.InvalidInput(faults[0][1], faults[0][0], faults[1:])
    return problem(error)


def problem_response(error: Exception) -> Response:
    document = document_of(error)
    headers: Mapping[str, str] = getattr(error, "headers", None) or {}
    if document.status in (429, 503):
        headers = {"Retry-After": "1", **headers}
    body = document.model_dump_json(exclude_none=True)
    return Response(body, document.status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {s: {"description": phrase(s), "content": content} for s in statuses}
