"""The key, which a browser keeps in a cookie."""

from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from jackfit.api.keys import COOKIE
from jackfit.api.service import Running
from jackfit.schemas.problems import Problem
from jackfit.web.fields import text, typed
from jackfit.web.rendering import go, page

router = APIRouter()


@router.post("/ui/key")
async def sign_in(request: Request, service: Running) -> Response:
    form = await typed(request)
    key, wanted = text(form, "key"), text(form, "wanted")
    if service.keys.owner(key) is None:
        refusal = Problem(title="Unauthorized", status=401, detail="That key is not valid.")
        return page(request, "key.html", refusal, wanted=wanted)
    response = go(request, wanted if wanted.startswith("/ui/") else "/")  # never to another site
    response.set_cookie(
        COOKIE,
        quote(key),
        path=request.scope["root_path"] + "/",
        secure=request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="strict",
    )
    return response


@router.post("/ui/sign-out")
async def sign_out(request: Request) -> Response:
    response = go(request, "/")
    response.delete_cookie(COOKIE, path=request.scope["root_path"] + "/")
    return response
