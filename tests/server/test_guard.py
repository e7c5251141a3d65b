import json
import stat

import pytest

from jackfit import Client, RequestFailed
from jackfit.api.keys import keys_for
from jackfit.schemas.simulations import EXAMPLE
from jackfit.settings import Settings
from tests.cli.test_commands import jackfit
from tests.servers import Server, until


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_loopback_refuses_foreign_hosts_and_sites(http, headers, status):
    reply = http.get("/v1/jobs", headers=headers)
    assert reply.status_code == status
    assert "access-control-allow-origin" not in reply.headers


def test_beyond_loopback_a_key_is_made_and_kept(tmp_path, capsys):
    settings = Settings(host="0.0.0.0", data_dir=tmp_path)
    keys, key = keys_for(settings), (tmp_path / "api-key").read_text().strip()
    assert key in capsys.readouterr().out
    assert stat.S_IMODE((tmp_path / "api-key").stat().st_mode) == 0o600
    assert (keys.owner(None), keys.owner("guess"), keys.owner(key)) == (None, None, "")
    assert keys_for(settings) == keys
    assert keys_for(Settings(host="0.0.0.0", open=True)).owner(None) == ""


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    settings = {
        "api_keys": "first-key, second-key",
        "root_path": "/fit",
        "cors_origins": "https://app.example",
    }
    with Server(tmp_path_factory.mktemp("keyed"), workers=1, **settings) as server:
        yield server


def test_a_key_sees_only_its_own(keyed, tmp_path):
    (path := tmp_path / "data.csv").write_text("y\n31337.5\n2\n4\n")
    first, second = (Client(f"{keyed.url}/fit", key) for key in ("first-key", "second-key"))
    job, dataset = first.start_simulation(EXAMPLE), first.upload(path)
    assert list(second.jobs()) == list(second.datasets()) == []
    for attempt in (second.job, second.cancel, second.delete_job, second.download):
        with pytest.raises(RequestFailed, match="no such job"):
            attempt(job)
    for attempt in (second.select, second.delete_dataset):
        with pytest.raises(RequestFailed, match="no such dataset"):
            attempt(dataset)
    assert first.result(job).trials == 500
    assert job.id in jackfit("jobs", "--url", keyed.url, "--key", "first-key").stdout
    for path in ("/v1/families", "/fit/v1/jobs", "/", f"/ui/jobs/{job.id}", "/static/../v1/jobs"):
        assert keyed.http.get(path, headers={"Authorization": "Bearer wrong"}).status_code == 401

    keyed.http.get("/v1/families?key=first-key", headers={"X-Request-ID": "mine"})
    until(lambda: '"mine"' in keyed.log.read_text())  # the line is written after the answer
    lines = [json.loads(line) for line in keyed.log.read_text().splitlines()]
    assert [line["status"] for line in lines if line.get("request_id") == "mine"] == [401]
    metrics = keyed.http.get("/metrics").text
    assert (
        'jackfit_requests_total{method="POST",route="/v1/simulations",status="202"} 1.0' in metrics
    )
    assert 'jackfit_jobs{status="succeeded"} 1.0' in metrics
    assert not any(secret in keyed.log.read_text() + metrics for secret in ("first-key", "31337"))


def test_a_path_prefix_and_cors(keyed):
    headers = {"Authorization": "Bearer second-key", "Origin": "https://app.example"}
    reply = keyed.http.post("/v1/simulations", json=EXAMPLE, headers=headers)
    assert reply.headers["location"].startswith("/fit/v1/jobs/")
    assert reply.headers["access-control-allow-origin"] == "https://app.example"
    assert keyed.http.options(
        "/v1/jobs",
        headers={"Origin": "https://app.example", "Access-Control-Request-Method": "GET"},
    ).is_success
    assert "/fit/openapi.json" in keyed.http.get("/docs").text
    assert keyed.http.get("/fit/openapi.json").json()["servers"] == [{"url": "/fit"}]
