"""Before any route: the path prefix, the host, the calling site and the key."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import unquote

from fastapi import HTTPException, Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from jackfit.api.keys import COOKIE, Keys
from jackfit.hosts import is_loopback
from jackfit.settings import Settings

_PUBLIC = ("/healthz", "/readyz", "/metrics", "/docs", "/openapi.json", "/ui/key")


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    settings: Settings
    keys: Keys
    explain: Callable[[Request, Exception], Awaitable[Response]]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        # A proxy may strip the prefix or leave it.
        root, path = self.settings.root_path.rstrip("/"), scope["path"]
        if f"{path}/".startswith(f"{root}/"):
            path = path.removeprefix(root) or "/"
        scope["root_path"], scope["path"] = root, root + path
        request = Request(scope)
        try:
            if path not in ("/healthz", "/readyz"):  # a probe knows the server only by its address
                self._check_host(request)
            self._check_site(request)
            if path not in _PUBLIC and not path.startswith(("/static/", "/static-offline-docs/")):
                request.state.owner = self._owner(request)
        except HTTPException as refusal:
            return await (await self.explain(request, refusal))(scope, receive, send)
        return await self.app(scope, receive, send)

    def _check_host(self, request: Request) -> None:
        """Another site can point its own name at 127.0.0.1, and so become the same origin."""
        allowed = self.settings.allowed_hosts
        if allowed or (not self.keys.owners and not self.settings.open):
            host = request.headers.get("host", "").lower()
            name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
            if not is_loopback(name) and name not in map(str.lower, allowed):
                raise HTTPException(
                    403, "This Host is not allowed. Add it to JACKFIT_ALLOWED_HOSTS."
                )

    def _check_site(self, request: Request) -> None:
        headers, trusted = request.headers, self.settings.cors_origins
        origin, site = headers.get("origin"), headers.get("sec-fetch-site")
        if origin and (origin in trusted or "*" in trusted):
            return
        if site is None:
            own = (headers.get("host"), headers.get("x-forwarded-host"))
            foreign = origin is not None and origin.partition("://")[2] not in own
        else:
            following_a_link = (
                request.method == "GET" and headers.get("sec-fetch-dest") == "document"
            )
            foreign = site not in ("same-origin", "none") and not following_a_link
        if foreign:
            raise HTTPException(
                403, "Requests from another site's page are refused. See JACKFIT_CORS_ORIGINS."
            )

    def _owner(self, request: Request) -> str:
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            key = unquote(request.cookies.get(COOKIE, ""))
        if (owner := self.keys.owner(key.strip())) is None:
            detail = (
                "That key is not valid." if key else "Send a key, as `Authorization: Bearer KEY`."
            )
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return owner
