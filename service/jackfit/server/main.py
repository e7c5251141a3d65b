"""Serve the application until a signal stops it."""

import gc
from contextlib import suppress

import uvicorn

from jackfit.server.app import create_app
from jackfit.server.telemetry import log_as_json
from jackfit.settings import Settings


def serve(settings: Settings) -> bool:
    """Returns whether it started."""
    log_as_json(settings.log_level)
    app = create_app(settings, is_stopping=lambda: server.should_exit)
    config = uvicorn.Config(
        app,
        host=settings.host,
        port=settings.port,
        http="h11",  # httptools drops the body of a request that offers an upgrade to HTTP/2
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than clients and proxies keep theirs, so they close first
        timeout_graceful_shutdown=int(settings.request_seconds) + 1,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    gc.freeze()  # or a full collection, of all that was imported, now and then stalls every caller
    # uvicorn raises the first again once it has drained, and the second if it cannot start.
    with suppress(KeyboardInterrupt, SystemExit):
        server.run()
    return server.started
