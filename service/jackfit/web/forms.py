"""From what was typed into a form to a request of the API, and that request as curl."""

import json
import shlex
from typing import Any

from starlette.datastructures import ImmutableMultiDict

from jackfit.errors import InvalidInput

Fields = ImmutableMultiDict[str, str]


def json_object(text: str, what: str) -> dict[str, Any]:
    try:
        value = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{what} is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise InvalidInput(f"{what} must be a JSON object.")
    return value


def selection_request(dataset_id: str, form: Fields) -> dict[str, Any]:
    request: dict[str, Any] = {"dataset": dataset_id}
    request |= {
        name: form[name]
        for name in ("response", "formula", "select_by")
        if form.get(name, "").strip()
    }
    families = form.getlist("family")
    options: dict[str, Any] = {"subsets": True} if form.get("subsets") else {}
    most = {"2": 2, "3": 3}.get(form.get("components", ""), 1)
    if not families and (options or most > 1):
        raise InvalidInput("Tick the families to try with these options.")
    if families:
        kinds: list[dict[str, Any]] = [
            options,
            *({**options, "components": count} for count in range(2, most + 1)),
        ]
        request["models"] = [
            {"family": family, **own} if own else family for family in families for own in kinds
        ]
    return request | json_object(form.get("more", ""), "The box of other fields")


def as_curl(url: str, request: str, keyed: bool) -> str:
    lines = [f"curl {shlex.quote(url)}", "-H 'Content-Type: application/json'"]
    lines += ['-H "Authorization: Bearer $JACKFIT_API_KEY"'] * keyed
    return " \\\n  ".join([*lines, f"--data-raw {shlex.quote(request)}"])
