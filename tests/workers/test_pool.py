import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from tests.servers import Server, until

SLOW = {
    "data": np.random.default_rng(0).gamma(3, size=20_000).tolist(),
    "models": "gev",
    "tolerance": 0,
}


def quick(server, mean):
    reply = server.http.post(
        "/v1/selections", json={"data": [mean - 1, mean, mean + 1], "models": "normal"}
    )
    return reply.json()["models"][0]["parameters"][0]["estimate"]


def busy_worker(server):
    before = {worker: worker.cpu_times().user for worker in server.workers()}
    return until(
        lambda: next(
            (
                w
                for w in server.workers()
                if w.cpu_times().user > before.get(w, 1) + 0.3 and w not in server.job_workers()
            ),
            None,
        )
    )


def test_a_killed_worker_fails_only_its_request_and_is_replaced(tmp_path):
    with Server(tmp_path) as server, ThreadPoolExecutor() as threads:
        server.settled()
        slow = threads.submit(server.http.post, "/v1/selections", json=SLOW)
        busy_worker(server).kill()
        assert slow.result().status_code == 503
        assert [quick(server, mean) for mean in (1, 2, 3)] == [1, 2, 3]


def test_an_interrupted_worker_does_not_answer_one_task_late(tmp_path):
    with Server(tmp_path) as server:
        for worker in server.settled().workers():
            worker.send_signal(signal.SIGINT)
        assert [quick(server, mean) for mean in (1, 2, 3)] == [1, 2, 3]


def test_busy_workers_end_with_a_killed_server(tmp_path):
    with Server(tmp_path) as server, ThreadPoolExecutor() as threads:
        server.settled()
        threads.submit(server.http.post, "/v1/selections", json=SLOW)
        worker = busy_worker(server)
        server.stop(signal.SIGKILL)
        assert until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE, 3)
