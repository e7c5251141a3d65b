"""From a request to its job, directly or by way of the page where the request is edited."""

import hashlib
import json
from typing import Any
from urllib.parse import urlencode

import anyio
from anyio.to_thread import run_sync as in_thread
from fastapi import Request, Response

from jackfit.api.caller import Caller
from jackfit.schemas.jobs import UNFINISHED, Kind
from jackfit.schemas.problems import Problem
from jackfit.web.fields import Fields
from jackfit.web.rendering import go, page
from jackfit.workers.parcels import spool_in

_PATIENCE = 0.5  # seconds: a job that ends so soon needs no progress bar
_WIDEST_LINE = 90


async def start(
    request: Request, caller: Caller, kind: Kind, asked: dict[str, Any], form: Fields
) -> Response:
    """Start the job and go to it, or show its request if the form's button asks for that."""
    if "edit" in form:
        return editor(request, kind, laid_out(asked))
    body = json.dumps(asked).encode()
    # A form is sent with a token of its own, so that a double click gives one job.
    key = hashlib.sha256(form["once"].encode() + body).hexdigest() if "once" in form else None
    choices = b"" if "request" in form else urlencode(form.multi_items()).encode()
    with spool_in(caller.service.scratch) as spool:
        job = await caller.submit(kind, body, spool, key, choices)
    with anyio.move_on_after(_PATIENCE):
        while (await in_thread(caller.jobs.get, job.id)).status in UNFINISHED:
            await anyio.sleep(0.01)
    return go(request, f"/ui/jobs/{job.id}")


def editor(request: Request, kind: Kind, written: str, error: Problem | None = None) -> Response:
    return page(request, "request.html", error, kind=kind, written=written)


def laid_out(value: Any, indent: str = "") -> str:
    """Return JSON for a person to edit, with each short value on one line."""
    flat, inner = json.dumps(value, ensure_ascii=False), indent + "  "
    if isinstance(value, dict) and (len(flat) > _WIDEST_LINE or not indent):
        items = [f"{laid_out(key)}: {laid_out(own, inner)}" for key, own in value.items()]
    elif isinstance(value, list) and len(flat) > _WIDEST_LINE and isinstance(value[0], dict):
        items = [laid_out(own, inner) for own in value]
    else:
        return flat
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{flat[-1]}"
