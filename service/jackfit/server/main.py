"""Serve the application until a signal stops it."""

from contextlib import suppress

import uvicorn

from jackfit.server.app import create_app
from jackfit.settings import Settings


def serve(settings: Settings) -> bool:
    """Returns whether it started."""
    app = create_app(settings, is_stopping=lambda: server.should_exit)
    config = uvicorn.Config(
        app,
        host=settings.host,
        port=settings.port,
        access_log=False,
        timeout_graceful_shutdown=int(settings.request_seconds) + 1,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    with suppress(KeyboardInterrupt):  # uvicorn raises it again once it has drained
        server.run()
    return server.started
