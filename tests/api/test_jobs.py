import json

from jackfit.schemas.selections import EXAMPLES
from jackfit.schemas.simulations import EXAMPLE
from tests.servers import Server
from tests.support import simulate

LONG = {**EXAMPLE, "trials": 10_000_000}


def test_a_job_from_post_to_delete(server, http):
    location = server.submit(EXAMPLE)
    assert server.result(location) == simulate(**EXAMPLE)
    assert http.post(f"{location}/cancel").status_code == 409
    assert http.delete(location).status_code == 204
    assert http.get(location).status_code == http.get(f"{location}/result").status_code == 404


def test_a_seed_that_was_left_out_is_reported(server):
    first, second = (server.result(server.submit({**EXAMPLE, "seed": None})) for _ in range(2))
    assert first["seed"] != second["seed"]
    assert first == simulate(**{**EXAMPLE, "seed": first["seed"]})


def test_a_selection_as_a_job(server, http):
    reply = http.post("/v1/selections", json=EXAMPLES[0], headers={"Prefer": "respond-async"})
    assert (reply.status_code, reply.json()["kind"]) == (202, "selection")
    assert (
        server.result(reply.headers["location"])
        == http.post("/v1/selections", json=EXAMPLES[0]).json()
    )
    assert (
        http.post(
            "/v1/selections", json={"data": []}, headers={"Prefer": "respond-async"}
        ).status_code
        == 422
    )


def test_idempotency(server, http):
    key = {"Idempotency-Key": "once"}
    assert server.submit(EXAMPLE, **key) == server.submit(EXAMPLE, **key) != server.submit(EXAMPLE)
    assert (
        "different request" in http.post("/v1/simulations", json=LONG, headers=key).json()["detail"]
    )


def test_events_run_to_the_end(tmp_path, gate):
    with Server(tmp_path, gate.command) as server:
        location, jobs = server.submit({**EXAMPLE, "trials": 20_000}), []
        with server.http.stream("GET", f"{location}/events") as reply:
            for line in reply.iter_lines():
                if line.startswith("data:"):
                    jobs.append(json.loads(line[5:]))
                    gate.open.touch()
    done = [job["progress"]["done"] for job in jobs]
    assert reply.headers["content-type"].startswith("text/event-stream")
    assert done == sorted(done)
    assert (done[0], done[-1], jobs[-1]["status"]) == (0, 40_000, "succeeded")


def test_short_jobs_pass_long_ones_and_lists_are_paged(tmp_path):
    with Server(tmp_path, max_waiting_jobs=4) as server:
        long = [server.submit(LONG) for _ in range(3)]
        server.result(server.submit(EXAMPLE))
        assert server.http.get(f"{long[0]}/result").status_code == 409
        long.append(server.submit(LONG))
        assert server.http.post("/v1/simulations", json=LONG).status_code == 429
        first = server.http.get("/v1/jobs", params={"limit": 3}).json()
        second = server.http.get("/v1/jobs", params={"limit": 3, "after": first["next"]}).json()
        assert [len(first["jobs"]), len(second["jobs"]), second["next"]] == [3, 2, None]
        assert long[0].endswith(second["jobs"][-1]["id"])
        assert len(server.http.get("/v1/jobs?status=succeeded").json()["jobs"]) == 1


def test_the_poster_s_table_comes_out(server, http):
    assert len(http.get("/v1/studies").json()["studies"]) == 6
    result = server.result(server.submit({**http.get("/v1/studies/poster").json(), "trials": 2000}))
    shares = [count / 2000 for count in result["results"][0]["counts"]["aic"].values()]
    assert (
        max(abs(ours - theirs / 500) for ours, theirs in zip(shares, (382, 47, 71), strict=True))
        < 0.06
    )
