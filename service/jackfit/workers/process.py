"""What runs inside a worker process, around every task."""

import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from jackfit.errors import JackfitError, WorkerFailed


@dataclass(frozen=True)
class Setup:
    parent: int
    background: bool


@dataclass(frozen=True)
class Crash:
    """A bug. Only the frames travel, as an exception's message may quote the caller's data."""

    trace: str


def call(setup: Setup, task: Callable[..., Any], *arguments: object) -> Any:
    """Errors come back as data, since a worker's stderr and tracebacks are lost."""
    try:
        _prepare(setup)
        return task(*arguments)
    except JackfitError as error:
        return error
    except MemoryError:
        return WorkerFailed("The worker ran out of memory. Send fewer rows or smaller models.")
    except Exception as error:
        return Crash("".join(traceback.format_tb(error.__traceback__)) + type(error).__name__)


@cache
def _prepare(setup: Setup) -> None:
    # Ctrl-C reaches the whole process group. A worker that takes it answers one task late for ever.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(setup.parent,), daemon=True).start()
    if setup.background:
        os.nice(19)
        with suppress(AttributeError, OSError):  # on Linux, yield the core to a request at once
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    import numpy as np

    # Overflow and NaN are how a trial step says that it went too far.
    np.seterr(all="ignore")


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
