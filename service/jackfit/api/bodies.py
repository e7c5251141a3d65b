"""Request bodies. They are parsed in a worker, since parsing here would hold up every caller."""

from typing import Any

import anyio
from fastapi import Request
from pydantic import BaseModel

from jackfit.errors import TooLarge
from jackfit.limits import Limits
from jackfit.workers.parcels import IN_MEMORY, Parcel, Spool, content


async def receive(request: Request, limits: Limits, spool: Spool) -> Parcel:
    too_large = TooLarge(limits.refusal("max_body_bytes", "The body's size in bytes"))
    if int(request.headers.get("content-length", 0)) > limits.max_body_bytes:
        raise too_large
    held, size, path = [], 0, None
    async for piece in request.stream():
        held.append(piece)
        size += len(piece)
        if size > limits.max_body_bytes:
            raise too_large
        if size > IN_MEMORY:
            path = path or spool.new_file()
            with path.open("ab") as file:
                file.writelines(held)
            held.clear()
    return path or b"".join(held)


async def loaded(parcel: Parcel) -> bytes:
    return parcel if isinstance(parcel, bytes) else await anyio.to_thread.run_sync(content, parcel)


def described(model: type[BaseModel]) -> dict[str, Any]:
    """Puts back into the spec the schema of a body that its route does not parse."""
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
