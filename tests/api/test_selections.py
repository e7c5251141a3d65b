import numpy as np
import pytest

from tests.servers import Server
from tests.support import encoded, select

Y = np.random.default_rng(0).gamma(3, size=30_000)


def post(http, **request):
    return http.post("/v1/selections", content=encoded(request))


@pytest.mark.parametrize("n", [40, 30_000])
def test_workers_give_the_answer_of_one_process(http, n):
    assert post(http, data=Y[:n]).json() == select(Y[:n])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"data": [1, 2', "not valid JSON"),
        (b'{"data": [1, NaN, 3]}', "Send null"),
        (b'{"data": [1, 1e999]}', "not valid JSON"),
        (b"\xff\xfe", "not valid JSON"),
        (b"", "not valid JSON"),
        (b"[]", "JSON object"),
        (b"[" * 5000, "not valid JSON"),
    ],
)
def test_a_bad_body_gets_a_problem_document(http, body, cause):
    reply = http.post("/v1/selections", content=body)
    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")
    assert cause in reply.json()["errors"][0]["detail"]


def test_an_error_does_not_echo_the_data(http):
    assert "12345" not in post(http, data=[12345.5, 2, 3], models=7, extra=[12345]).text


def test_other_errors_are_problem_documents(http):
    assert http.get("/v1/nothing").json()["status"] == 404
    assert http.get("/v1/selections").json()["status"] == 405


def test_limits_of_size_and_time(tmp_path):
    with Server(tmp_path, max_body_bytes=700_000, request_seconds=3, workers=1) as server:
        for body in (b" " * 700_001, iter([b" " * 100_000] * 8)):
            reply = server.http.post("/v1/selections", content=body)
            assert reply.status_code == 413
            assert "JACKFIT_MAX_BODY_BYTES" in reply.json()["detail"]
        assert post(server.http, data=Y, tolerance=0).status_code == 504
        assert post(server.http, data=Y[:20], models="gamma").json()["selected"] == "gamma"


def test_the_catalogue(http):
    families = {family["name"]: family for family in http.get("/v1/families").json()["families"]}
    assert [p["name"] for p in families["gamma"]["parameters"]] == ["mean", "shape"]
    assert sum(c["default"] for c in http.get("/v1/criteria").json()["criteria"]) == 10


def test_the_explorer_needs_no_network(http):
    page = http.get("/docs").text
    assert "swagger" in page
    assert "https://" not in page


def test_too_much_resampling_is_refused_at_once(http):
    reply = post(http, data=Y, models="gamma", criteria="jic2")
    assert reply.status_code == 422
    assert "Prefer: respond-async" in reply.json()["detail"]
