import json
import subprocess
import sys
from pathlib import Path

SPEC = Path(__file__).parents[2] / "openapi" / "openapi.json"


def test_the_committed_spec_is_current(http):
    assert json.loads(SPEC.read_text()) == http.get("/openapi.json").json(), "run: make openapi"


def test_the_examples_work(http):
    spec = json.loads(SPEC.read_text())
    tried = 0
    for path, methods in spec["paths"].items():
        content = methods.get("post", {}).get("requestBody", {}).get("content", {})
        name = content.get("application/json", {}).get("schema", {}).get("$ref", "").split("/")[-1]
        for example in spec["components"]["schemas"].get(name, {}).get("examples", []):
            assert http.post(path, json=example).is_success
            tried += 1
    assert tried >= 2


def test_schemathesis_finds_no_server_error(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    checks += ",response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    options = [
        "--checks",
        checks,
        "--max-examples",
        "40",
        "--seed",
        "1",
        "--phases",
        "examples,coverage,fuzzing",
    ]
    options += ["--suppress-health-check", "all"]
    run = subprocess.run(command + options, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-5000:]
