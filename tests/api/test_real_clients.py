"""Clients as they come: generated from the spec, with stock headers, or behind a proxy."""

import http.server
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from jackfit import Client, JackfitError, RequestFailed
from jackfit.schemas.studies import STUDIES
from jackfit.server.app import create_app
from jackfit.settings import Settings
from tests.support import needed

SPEC = Path(__file__).parents[2] / "openapi" / "openapi.json"
REQUEST = {"data": [1.5, 2, 4, 9], "models": ["gamma"]}
STUDY = {**STUDIES["poster"].request, "trials": 5}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_an_offer_of_http2_keeps_its_body(server):
    url = f"{server.url}/v1/selections"
    printed = run(
        needed("curl"), "-sS", "--http2", "--noproxy", "*", url, "-d", json.dumps(REQUEST)
    )
    assert json.loads(printed)["selected"] == "gamma"


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        ("text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", "application/json"),
        ("text/html,application/xhtml+xml,image/webp,*/*;q=0.8", "text/html"),
    ],
)
def test_html_is_for_browsers_and_not_for_java_s_default(http, accept, expected):
    reply = http.post("/v1/selections", json=REQUEST, headers={"Accept": accept})
    assert reply.headers["content-type"].startswith(expected)


def test_a_generated_typescript_client(server, tmp_path):
    packages = ["openapi-typescript@7", "openapi-fetch", "typescript@5"]
    run(needed("npm"), "install", "--no-audit", "--no-fund", "--prefix", tmp_path, *packages)
    tools = tmp_path / "node_modules" / ".bin"
    run(tools / "openapi-typescript", SPEC, "-o", tmp_path / "api.d.ts")
    (tmp_path / "main.mts").write_text(f"""
        import createClient from "openapi-fetch";
        import type {{ paths }} from "./api.js";
        const client = createClient<paths>({{ baseUrl: "{server.url}" }});
        const body = {{ data: [1.5, 2, 4, 9], models: [{{ family: "gamma" }}] }};
        const {{ data }} = await client.POST("/v1/selections", {{ body }});
        if (data && "selected" in data) console.log(data.models[0].name.toUpperCase());
    """)
    options = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"]
    run(tools / "tsc", *options, "main.mts", cwd=tmp_path)
    assert run("node", "main.mjs", cwd=tmp_path) == "GAMMA\n"


def test_a_generated_python_client(server, tmp_path):
    generator = Path(sys.executable).with_name("openapi-python-client")
    options = ["--meta", "none", "--output-path", tmp_path / "made"]
    run(generator, "generate", "--path", SPEC, *options)
    script = f"""
from made import Client
from made.api.operations import select
from made.models import SelectionRequest
request = SelectionRequest(data=[1.5, 2, 4, 9], models=["gamma"])
print(select.sync(client=Client("{server.url}"), body=request).selected)
"""
    assert run(sys.executable, "-c", script, cwd=tmp_path) == "gamma\n"


@contextmanager
def stranger(status, **headers):
    """Yield the address of a server that is not jackfit, and the paths that it is asked for."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(status)
            for name, value in ({"Content-Type": "text/html"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"<p>Sign in</p>")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{other.server_port}", asked
        other.shutdown()


def test_our_client_keeps_local_traffic_and_its_key_to_itself(server, monkeypatch):
    with stranger(502) as (proxy, asked):
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HTTP_PROXY", proxy)
        assert Client(server.url, "secret\n").families()
        assert not asked
    with pytest.raises(JackfitError) as caught:
        Client(server.url, "sec\nret")
    assert "sec" not in str(caught.value)


def test_our_client_names_a_redirect_and_a_page_that_is_not_json():
    with (
        stranger(308, Location="/new") as (url, _),
        pytest.raises(RequestFailed, match="to .*/new"),
    ):
        Client(url).families()
    with stranger(200) as (url, _), pytest.raises(RequestFailed, match="not as jackfit does"):
        Client(url).families()


def test_a_key_belongs_to_its_route_and_every_prefer_line_counts(server, http):
    server.submit(STUDY, **{"Idempotency-Key": "one route"})
    headers = [("Prefer", "wait=1"), ("Prefer", "respond-async")]
    assert http.post("/v1/selections", json=REQUEST, headers=headers).status_code == 202
    headers.append(("Idempotency-Key", "one route"))
    assert "different request" in http.post("/v1/selections", json=STUDY, headers=headers).text


def test_an_event_source_stops_when_the_job_has_ended(server):
    location = server.submit(STUDY)
    script = f"""
        const source = new EventSource("{server.url}{location}/events");
        source.onmessage = (event) => console.log(JSON.parse(event.data).status);"""
    printed = run(needed("node"), "--experimental-eventsource", "-e", script, timeout=30)
    assert printed.split().count("succeeded") == 1


def test_an_internal_error_has_its_request_id(tmp_path):
    app = create_app(Settings(data_dir=tmp_path))
    app.add_api_route("/v1/bug", lambda: 1 / 0)
    client = TestClient(app, "http://127.0.0.1", raise_server_exceptions=False)
    reply = client.get("/v1/bug", headers={"X-Request-ID": "mine"})
    assert (reply.status_code, reply.headers["x-request-id"]) == (500, "mine")
