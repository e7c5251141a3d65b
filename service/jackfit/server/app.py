"""The application: routes, errors and the OpenAPI spec."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException

from jackfit import __version__
from jackfit.api import catalogue, datasets, health, jobs, operations, problems
from jackfit.api.service import running
from jackfit.errors import JackfitError
from jackfit.schemas.problems import Problem
from jackfit.schemas.selections import SelectionRequest
from jackfit.schemas.simulations import SimulationRequest
from jackfit.settings import Settings
from jackfit.web import pages

_UNPARSED = (
    Problem,
    SelectionRequest,
    SimulationRequest,
)  # schemas that FastAPI does not see in any route


def create_app(settings: Settings, is_stopping: Callable[[], bool] = lambda: False) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with running(settings, is_stopping) as app.state.service:
            yield

    app = FastAPIOffline(
        title="jackfit",
        version=__version__,
        summary="Which of several statistical models do the data support?",
        lifespan=lifespan,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    for kind in (JackfitError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    for router in (operations.router, jobs.router, datasets.router, catalogue.router):
        app.include_router(router, prefix="/v1")
    app.include_router(health.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(packages=[("jackfit.web", "static")]))
    app.openapi = cache(lambda: _spec(app))  # type: ignore[method-assign]
    return app


async def _explain(request: Request, error: Exception) -> Response:
    path = request.url.path.removeprefix(request.scope["root_path"])
    if path == "/" or path.startswith("/ui/"):
        return pages.page(request, "base.html", problems.document_of(error))
    return problems.problem_response(error)


def _spec(app: FastAPI) -> dict[str, Any]:
    spec = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    _, schemas = models_json_schema(
        [(model, "validation") for model in _UNPARSED], ref_template="#/components/schemas/{model}"
    )
    spec["components"]["schemas"] |= schemas["$defs"]
    return spec
