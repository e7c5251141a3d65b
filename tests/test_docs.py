"""The manual lists everything, and its requests work."""

import json
import re
from pathlib import Path

import pytest

from jackfit.core.families import FAMILIES
from jackfit.core.selection.criteria import CRITERIA
from jackfit.schemas.candidates import Candidate
from jackfit.schemas.selections import SelectionRequest
from jackfit.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"
PAGES = {path.stem: path.read_text() for path in DOCS.glob("*.md")}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("families", FAMILIES),
        ("criteria", CRITERIA),
        ("api", SelectionRequest.model_fields),
        ("models", Candidate.model_fields),
        ("deployment", [name.upper() for name in Settings.model_fields]),
    ],
)
def test_nothing_is_left_out(page, names):
    assert [name for name in names if f"`{name}`" not in PAGES[page]] == []


@pytest.mark.parametrize(
    "text",
    re.findall(r"```json\n(.*?)```", "".join(map(PAGES.get, sorted(PAGES))), re.DOTALL),
    ids=lambda text: text[:30],
)
def test_the_requests_work(http, text):
    request = json.loads(text)
    reply = http.post("/v1/simulations" if "truth" in request else "/v1/selections", json=request)
    assert reply.is_success, reply.text
    assert all(model["status"] == "ok" for model in reply.json().get("models", []))
