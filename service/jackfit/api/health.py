"""Routes for whatever watches the server."""

from fastapi import APIRouter

from jackfit.api.service import Running

router = APIRouter(tags=["Health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The server is alive."""
    return {"status": "ok"}


@router.get("/readyz")
async def ready(service: Running) -> dict[str, str]:
    """The workers are warm: the server takes no connection before they are."""
    return {"status": "ready"}
