"""The first page, and the lists of what is stored."""

from fastapi import APIRouter, Request, Response

from jackfit.api.caller import Calling
from jackfit.api.jobs import After
from jackfit.schemas.studies import STUDIES
from jackfit.web.examples import EXAMPLES
from jackfit.web.rendering import page

router = APIRouter()
_RECENT, _ON_A_PAGE = 6, 50


@router.get("/")
def home(request: Request, caller: Calling) -> Response:
    most = caller.service.limits.max_waiting_jobs
    unfinished = [caller.jobs.page(most, None, status) for status in ("running", "queued")]
    return page(
        request,
        "home.html",
        examples=EXAMPLES.values(),
        studies=STUDIES.values(),
        unfinished=[job for own in unfinished for job in own.jobs],
        jobs=caller.jobs.page(_RECENT, None, None),
        datasets=caller.datasets.page(_RECENT, None),
    )


@router.get("/ui/jobs")
def results(request: Request, caller: Calling, after: After = None) -> Response:
    return page(request, "list.html", jobs=caller.jobs.page(_ON_A_PAGE, after, None))


@router.get("/ui/datasets")
def data(request: Request, caller: Calling, after: After = None) -> Response:
    """List the data. With `fit` in the query, this is where rows are chosen for a kept fit."""
    datasets, fit = caller.datasets.page(_ON_A_PAGE, after), request.query_params.get("fit")
    return page(request, "list.html", datasets=datasets, fit=fit and caller.jobs.get(fit))
