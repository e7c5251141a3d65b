"""Logs and metrics. Neither ever holds the caller's data, a key, or a path as it was typed."""

import json
import logging
import re
import secrets
import time
import traceback
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jackfit.api.metrics import IN_FLIGHT, REQUESTS, SECONDS

logger = logging.getLogger("jackfit")
_request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_PROBES = ("/healthz", "/readyz", "/metrics")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": _request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:  # its own message might quote the data
            line["trace"] = (
                "".join(traceback.format_tb(record.exc_info[2])) + record.exc_info[0].__name__
            )
        return json.dumps({name: value for name, value in line.items() if value is not None})


def log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("jackfit", "uvicorn"):
        logging.getLogger(name).setLevel(level.upper())


@dataclass(frozen=True)
class Telemetry:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", given) else secrets.token_hex(8)
        _request_id.set(request_id)
        scope["request_id"] = request_id
        began, status = time.perf_counter(), 500

        async def labelled(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                own = [
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
                message["headers"] = [*message["headers"], *own]
            await send(message)

        try:
            with IN_FLIGHT.track_inprogress():
                return await self.app(scope, receive, labelled)
        finally:
            elapsed, route = (
                time.perf_counter() - began,
                getattr(scope.get("route"), "path", "other"),
            )
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
            REQUESTS.labels(method, route, status).inc()
            SECONDS.labels(route).observe(elapsed)
            fields = {
                "method": method,
                "route": route,
                "status": status,
                "seconds": round(elapsed, 4),
            }
            logger.log(
                logging.DEBUG if route in _PROBES else logging.INFO,
                "request",
                extra={"fields": fields},
            )
