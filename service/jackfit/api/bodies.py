"""Bodies in and out. Workers parse and write them: doing so here would hold up every caller."""

import asyncio
import errno
import re
import zlib
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import Annotated, Any

import anyio
from fastapi import HTTPException, Query, Request, Response
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from jackfit.api.service import Service
from jackfit.errors import DISK_FULL, InvalidInput, StoreFull, TooLarge
from jackfit.report.documents import Form
from jackfit.schemas.tabular import TableName
from jackfit.workers.parcels import IN_MEMORY, Parcel, Spool, content, spool_in

_MEDIA_TYPES: dict[Form, str] = {"json": "application/json", "html": "text/html", "csv": "text/csv"}
# These stay out of the spec's content, where generated clients would lose the answer's type.
OTHER_FORMS: dict[int | str, dict[str, Any]] = {
    200: {"description": "The answer. With `Accept: text/html` a report, or `text/csv` a table."}
}
AskedTable = Annotated[TableName | None, Query(description="With `Accept: text/csv`, which table.")]
_LONGEST_PAUSE = 10  # seconds for which a body may fall behind
_SLOWEST = 10_000  # bytes a second


@asynccontextmanager
async def received(request: Request, service: Service) -> AsyncIterator[tuple[Parcel, Spool]]:
    """The block is cancelled, and its workers freed, if the caller hangs up."""
    with spool_in(service.scratch) as spool:
        try:
            body = await _spooled(request, service, spool)
        except TimeoutError:
            detail = "The body stopped coming, or came too slowly."
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        except ClientDisconnect:
            raise HTTPException(400, "The caller hung up.") from None
        except OSError as error:
            raise (StoreFull(DISK_FULL) if error.errno == errno.ENOSPC else error) from None
        with service.lanes.requests.joined(), anyio.CancelScope() as scope:
            watcher = asyncio.create_task(_cancel_on_disconnect(request, scope))
            try:
                yield body, spool
            finally:
                watcher.cancel()
        if scope.cancelled_caught:
            raise HTTPException(400, "The caller hung up.")


async def _cancel_on_disconnect(request: Request, scope: anyio.CancelScope) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    await anyio.sleep(0.3)  # cancelling costs a worker its life, so let a short step finish
    scope.cancel()


async def _spooled(request: Request, service: Service, spool: Spool) -> Parcel:
    """Receive a body. It takes no place in the queue of requests until it is whole."""
    limits = service.limits
    too_large = TooLarge(limits.refusal("max_body_bytes", "The body's size in bytes"))
    if int(request.headers.get("content-length", 0)) > limits.max_body_bytes:
        raise too_large
    held, size, path = [], 0, None
    pause = min(_LONGEST_PAUSE, limits.request_seconds)
    with ExitStack() as stack, anyio.fail_after(pause) as patience:
        async for piece in _unpacked(request):
            earned = patience.deadline + len(piece) / _SLOWEST
            patience.deadline = min(earned, anyio.current_time() + pause)
            held.append(piece)
            size += len(piece)
            if size > limits.max_body_bytes:
                raise too_large
            if size > IN_MEMORY:
                if path is None:  # only so many may fill the disk at once
                    stack.enter_context(service.lanes.uploads.joined())
                    path = spool.new_file()
                with path.open("ab") as file:
                    file.writelines(held)
                held.clear()
    return path or b"".join(held)


async def _unpacked(request: Request) -> AsyncIterator[bytes]:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise HTTPException(415, "The only Content-Encoding is gzip.")
    inflater = zlib.decompressobj(wbits=31)
    async for piece in request.stream():
        if encoding == "identity":
            yield piece
        while encoding == "gzip" and piece:
            if inflater.eof:  # a gzip file can be several, end to end
                inflater = zlib.decompressobj(wbits=31)
            try:
                yield inflater.decompress(piece, 2**20)
            except zlib.error:
                raise InvalidInput("The body is not valid gzip.") from None
            piece = inflater.unconsumed_tail or inflater.unused_data
            await anyio.lowlevel.checkpoint()
    if encoding == "gzip" and not inflater.eof:
        raise InvalidInput("The gzip body is cut short.")


async def loaded(parcel: Parcel) -> bytes:
    return parcel if isinstance(parcel, bytes) else await anyio.to_thread.run_sync(content, parcel)


def accepted_form(request: Request, table: TableName | None) -> Form:
    """Choose JSON, unless the caller ranks another above it and above */*."""
    ranks = {}
    for option in request.headers.get("accept", "").lower().split(","):
        quality = re.search(r";\s*q=(\d?\.?\d+)", option)
        ranks[option.partition(";")[0].strip()] = float(quality[1]) if quality else 1
    # Java's default header leads with HTML and pictures, though it is no browser, which adds XHTML.
    if "image/gif" in ranks and "application/xhtml+xml" not in ranks:
        ranks = {}
    ranks.setdefault("application/json", max(ranks.get("*/*", 0) - 1e-6, 0))
    form = max(_MEDIA_TYPES, key=lambda form: ranks.get(_MEDIA_TYPES[form], 0))
    if table and form != "csv":
        raise InvalidInput("A table comes as CSV: send the header `Accept: text/csv`.")
    return table or form


def response(body: bytes, form: Form) -> Response:
    return Response(body, headers={"Vary": "Accept"}, media_type=_MEDIA_TYPES.get(form, "text/csv"))


def described(model: type[BaseModel]) -> dict[str, Any]:
    """Puts back into the spec the schema of a body that its route does not parse."""
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
