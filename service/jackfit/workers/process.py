"""What runs inside a worker process, around every task."""

import errno
import gc
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jackfit.allowance import allowing
from jackfit.errors import DISK_FULL, JackfitError, StoreFull, WorkerFailed


@dataclass(frozen=True)
class Setup:
    parent: int
    memory: int | None
    background: bool


@dataclass(frozen=True)
class Crash:
    """A bug. Only the frames travel, as an exception's message may quote the caller's data."""

    trace: str


def call(setup: Setup, allowance: float, task: Callable[..., Any], *arguments: object) -> Any:
    _prepare(setup)
    with allowing(allowance):
        return guarded(task, *arguments)


def guarded(task: Callable[..., Any], *arguments: object) -> Any:
    """Errors come back as data, since a worker's stderr and tracebacks are lost."""
    try:
        return task(*arguments)
    except JackfitError as error:
        return error.with_traceback(None)
    except MemoryError:
        return WorkerFailed("The worker ran out of memory. Send fewer rows or smaller models.")
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in a Rust library is no Exception
        if getattr(error, "errno", None) == errno.ENOSPC:
            return StoreFull(DISK_FULL)
        return Crash("".join(traceback.format_tb(error.__traceback__)) + type(error).__name__)


@cache
def _prepare(setup: Setup) -> None:
    # A stop reaches the whole process group, but the server drains its requests first. And a worker
    # that takes a Ctrl-C answers one task late for ever.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(setup.parent,), daemon=True).start()
    with suppress(OSError):  # short of memory, Linux should kill a worker and not the server
        Path("/proc/self/oom_score_adj").write_text("500")
    if setup.memory:
        import resource  # which Windows lacks

        resource.setrlimit(resource.RLIMIT_DATA, (setup.memory, setup.memory))
    if setup.background:
        os.nice(19)
        with suppress(AttributeError, OSError):  # on Linux, yield the core to a request at once
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    gc.set_threshold(100_000)  # parsing makes many lists and no cycles


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
