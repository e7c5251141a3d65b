"""A template as a response, and the page that explains an error."""

import operator
import secrets
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, PackageLoader

from jackfit.api.keys import COOKIE
from jackfit.report.documents import TEMPLATES
from jackfit.schemas.problems import Problem
from jackfit.web.fields import LABELS, Fields, complaints
from jackfit.web.formulas import in_formula

_TEMPLATES = TEMPLATES.overlay(
    loader=ChoiceLoader([PackageLoader("jackfit.web"), PackageLoader("jackfit.report")])
)
_TEMPLATES.tests["contains"] = operator.contains
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; form-action 'self';"
    " frame-ancestors 'none'"
)


def page(
    request: Request,
    template: str,
    error: Problem | None = None,
    form: Fields | None = None,
    **values: Any,
) -> Response:
    """Render a page. `form` holds what its controls begin with."""
    text = _TEMPLATES.get_template(template).render(
        root=request.scope["root_path"],
        signed_in=COOKIE in request.cookies,
        complaints=complaints(error, by_field=form is not None) if error else [],
        form=form or Fields(),
        labels=LABELS,
        in_formula=in_formula,
        once=secrets.token_hex(8),
        **values,
    )
    return HTMLResponse(
        text,
        error.status if error else 200,
        {"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"},
    )


def error_page(request: Request, error: Problem) -> Response:
    """Explain an error, or ask for a key and remember the page that was wanted."""
    if error.status != 401:
        return page(request, "base.html", error)
    path = quote(request.scope["path"].removeprefix(request.scope["root_path"]))
    query = request.scope["query_string"].decode("latin-1")
    wanted = path + (f"?{query}" if query else "") if request.method == "GET" else "/"
    response = page(request, "key.html", wanted=wanted)
    response.status_code = 401
    return response


def go(request: Request, path: str) -> Response:
    return RedirectResponse(request.scope["root_path"] + path, 303)


def saved_as(response: Response, name: str | None, ending: str) -> Response:
    """Make a response a download, named after what it is about."""
    words = "".join(letter if letter.isalnum() else " " for letter in name or "").split()
    stem = "-".join(words)[:80] or "jackfit"
    response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(stem + ending)}"
    return response
