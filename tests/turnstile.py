"""Lets a test set a study's pace, so that nothing depends on the speed of the machine.

Run as a script this is the jackfit command, and Dask can preload it. In either's workers a chunk
then waits for a ticket, which it uses up, until the gate is opened for good.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

FOLDER = "TURNSTILE"  # the variable that tells workers where the signals are


class Turnstile:
    command = (sys.executable, __file__)

    def __init__(self, folder):
        self.ticket, self.open, self.crash = (folder / own for own in ("ticket", "open", "crash"))

    def advance(self, server, location):
        """Let chunks through, one by one, until the job has progressed."""
        from tests.servers import until

        before = server.job(location)["progress"]["done"]
        until(lambda: server.job(location)["progress"]["done"] > before or self.ticket.touch())
        progress = server.job(location)["progress"]
        assert progress["done"] < progress["total"], "the study ended too early to test anything"
        return progress["done"]

    def wait(self):
        while not self.open.exists():
            if self.crash.exists():
                os._exit(1)
            with suppress(FileNotFoundError):
                return self.ticket.unlink()
            time.sleep(0.01)
        return None


def dask_setup(_=None):
    from jackfit.operations.simulate import SimulationPlan

    gate, run = Turnstile(Path(os.environ[FOLDER])), SimulationPlan.run
    SimulationPlan.run = lambda plan, chunk: gate.wait() or run(plan, chunk)


if __name__ == "__mp_main__":  # in one of the server's workers
    dask_setup()
elif __name__ == "__main__":
    from jackfit.cli import main

    sys.exit(main())
