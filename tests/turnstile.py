"""Preloaded by the tests' Dask workers, so that a test sets a job's pace and not the machine.

A chunk waits for a ticket, which it uses up, or for the gate to be opened for good.
"""

import time
from contextlib import suppress
from pathlib import Path

from jackfit.workers import cluster

TICKET, OPEN = "ticket", "open"  # files in the worker's folder


def dask_setup(worker):
    run = cluster._run

    def run_when_admitted(*arguments):
        while not Path(OPEN).exists():
            with suppress(FileNotFoundError):
                Path(TICKET).unlink()
                break
            time.sleep(0.01)
        return run(*arguments)

    cluster._run = run_when_admitted
