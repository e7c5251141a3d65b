"""Real server processes on loopback, for tests and benchmarks."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time

import httpx
import psutil


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=60, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return result


class Server:
    """Keyword arguments are settings."""

    def __init__(self, folder, command=(sys.executable, "-m", "jackfit"), **settings):
        self.folder, self.command = folder, command
        self.settings = {"workers": 2, "port": free_port(), "data_dir": folder / "data", **settings}
        self.url = f"http://127.0.0.1:{self.settings['port']}"
        self.http = httpx.Client(base_url=self.url, timeout=300, trust_env=False)
        self.log = folder / f"server-{self.settings['port']}.log"

    def start(self):
        own = {f"JACKFIT_{name.upper()}": str(value) for name, value in self.settings.items()}
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve"],
                env=os.environ | own,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        until(self._ready)
        return self

    def _ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with contextlib.suppress(httpx.TransportError):
            return self.http.get("/readyz").status_code == 200
        return False

    def workers(self):
        return psutil.Process(self.process.pid).children()

    def settled(self):
        """Wait until the spare workers, which start after it is ready, are warm too."""

        def idle():
            before = [own.cpu_times() for own in self.workers()]
            time.sleep(0.3)
            workers = self.workers()
            asleep = all(own.status() == psutil.STATUS_SLEEPING for own in workers)
            return asleep and self.job_workers() and before == [own.cpu_times() for own in workers]

        until(idle)
        return self

    def stop(self, how=signal.SIGTERM):
        """SIGINT goes to the whole group, as Ctrl-C does."""
        if self.process.poll() is None:
            (os.killpg if how == signal.SIGINT else os.kill)(self.process.pid, how)
        return self.process.wait(60)

    __enter__ = start

    def __exit__(self, *_):
        self.stop()
        self.http.close()

    def submit(self, request, **headers):
        reply = self.http.post("/v1/simulations", json=request, headers=headers)
        assert reply.status_code == 202, reply.text
        return reply.headers["location"]

    def job(self, location):
        return self.http.get(location).json()

    def progressed(self, location):
        until(lambda: self.job(location)["progress"]["done"])

    def ended(self, location, pause=0.02):
        return until(
            lambda: (job := self.job(location))["status"] not in ("queued", "running") and job,
            300,
            pause,
        )

    def result(self, location):
        assert (job := self.ended(location))["status"] == "succeeded", job
        assert job["progress"]["done"] == job["progress"]["total"]
        return self.http.get(f"{location}/result").json()

    def job_workers(self):
        found = []
        for worker in self.workers():
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [worker] * (worker.nice() == 19)
        return found
