"""The application: routes, middleware, errors and the OpenAPI spec."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.openapi.utils import get_openapi
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException

from jackfit import __version__
from jackfit.api import catalogue, datasets, health, jobs, operations, problems
from jackfit.api.keys import keys_for
from jackfit.api.service import running
from jackfit.errors import JackfitError
from jackfit.schemas.problems import Problem
from jackfit.schemas.selections import PredictionRequest, SelectionRequest
from jackfit.schemas.simulations import SimulationRequest
from jackfit.server.guard import Guard
from jackfit.server.telemetry import Telemetry
from jackfit.settings import Settings
from jackfit.web import pages
from jackfit.web.rendering import error_page

_EXPECTED = (JackfitError, HTTPException, RequestValidationError)
_UNPARSED = (
    Problem,
    SelectionRequest,
    PredictionRequest,
    SimulationRequest,
)  # which no route shows


def create_app(settings: Settings, is_stopping: Callable[[], bool] = lambda: False) -> FastAPI:
    keys = keys_for(settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with running(settings, keys, is_stopping) as app.state.service:
            yield

    app = FastAPIOffline(
        title="jackfit",
        version=__version__,
        summary="Which of several statistical models do the data support?",
        lifespan=lifespan,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    for kind in (*_EXPECTED, Exception):
        app.add_exception_handler(kind, _explain)
    for module in (operations, jobs, datasets, catalogue, health, pages):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(packages=[("jackfit.web", "static")]))
    app.add_middleware(Guard, settings=settings, keys=keys, explain=_explain)
    if settings.cors_origins:
        shown = ["Location", "Retry-After", "X-Request-ID"]
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=shown,
        )
    app.add_middleware(Telemetry)
    app.openapi = cache(lambda: _spec(app))  # type: ignore[method-assign]
    return app


async def _explain(request: Request, error: Exception) -> Response:
    path = request.scope["path"].removeprefix(request.scope["root_path"])
    if path == "/" or path.startswith("/ui/"):
        response = error_page(request, problems.document_of(error))
    else:
        response = problems.problem_response(error)
    if not isinstance(error, _EXPECTED):  # its answer passes outside the middleware
        response.headers["X-Request-ID"] = request.scope["request_id"]
    return response


def _without_defaults(schemas: dict[str, Any]) -> None:
    """Put each default into words, as generators take a field that has one for required."""
    for schema in schemas.values():
        for field in schema.get("properties", {}).values():
            if (default := field.pop("default", None)) not in (None, [], {}):
                words = f"{field.get('description', '')} Default: {json.dumps(default)}."
                field["description"] = words.strip()


def _spec(app: FastAPI) -> dict[str, Any]:
    spec = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    _, schemas = models_json_schema(
        [(model, "validation") for model in _UNPARSED], ref_template="#/components/schemas/{model}"
    )
    spec["components"]["schemas"] |= schemas["$defs"]
    _without_defaults(spec["components"]["schemas"])
    spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    refusals = {str(status): own for status, own in problems.documented(401, 403).items()}
    for path, methods in spec["paths"].items():
        for operation in methods.values() if path.startswith("/v1/") else ():
            operation["security"] = [{"key": []}, {}]  # a server on loopback needs none
            operation["responses"] |= refusals
    return spec
