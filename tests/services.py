"""A real PostgreSQL and a real Dask cluster, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg

from tests import turnstile
from tests.servers import free_port, until
from tests.support import needed


class Postgres:
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        self.bin = Path(needed("pg_ctl", debian and debian[-1])).parent
        self.folder, self.port, self.count = Path(tempfile.mkdtemp()), free_port(), 0
        self.user = "postgres" if os.geteuid() == 0 else None  # it will not run as root
        if self.user:
            shutil.chown(self.folder, self.user)

    def _run(self, program, *arguments):
        command = [self.bin / program, "-D", self.folder / "data", *arguments]
        subprocess.run(
            command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "-o", options, "-l", self.folder / "log", "-w", "start")

    def stop(self):
        self._run("pg_ctl", "-m", "immediate", "-w", "stop")

    def new_database(self):
        self.count += 1
        base = f"postgresql://jackfit@127.0.0.1:{self.port}"
        with psycopg.connect(f"{base}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE test{self.count}")
        return f"{base}/test{self.count}"

    def __enter__(self):
        self._run("initdb", "-U", "jackfit", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


def certificate(folder):
    cert, key = folder / "cert.pem", folder / "key.pem"
    command = [
        needed("openssl"),
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=jackfit",
    ]
    subprocess.run([*command, "-keyout", key, "-out", cert], check=True, capture_output=True)
    return {"dask_ca_file": cert, "dask_cert_file": cert, "dask_key_file": key}


class Dask:
    """Its workers hold every chunk at a turnstile."""

    def __init__(self, folder):
        self.folder, self.port, self.workers = folder, free_port(), []
        self.settings = {"dask_scheduler": f"tls://127.0.0.1:{self.port}", **certificate(folder)}

    def _spawn(self, *arguments):
        cert, key = self.settings["dask_cert_file"], self.settings["dask_key_file"]
        shared = [
            "--host",
            "127.0.0.1",
            "--protocol",
            "tls",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        tls = ["--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key]
        with (self.folder / "dask.log").open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *shared, *tls],
                stdout=log,
                stderr=log,
                cwd=self.folder,
            )

    def start(self):
        self.scheduler = self._spawn("scheduler", "--port", str(self.port))
        options = ["--nthreads", "1", "--no-nanny", "--preload", turnstile.__file__]
        self.workers = [
            self._spawn("worker", self.settings["dask_scheduler"], *options) for _ in range(2)
        ]
        until(self._listening)
        return self

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        for process in (self.scheduler, *self.workers):
            process.kill()
            process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()
