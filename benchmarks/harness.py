"""Timing, with fresh data for every repeat."""

import statistics
import threading
import time
import warnings
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO

import numpy as np
import orjson
import psutil

from tests.support import encoded


@dataclass(frozen=True)
class Row:
    case: str
    n: int
    ours: float  # seconds
    peer: str = ""
    theirs: float | None = None
    goal: float | None = None  # the least ratio wanted
    remark: str = ""

    @property
    def ratio(self):
        return None if self.theirs is None else self.theirs / self.ours

    def __str__(self):
        text = f"{self.case:58} {self.n:>9,} {self.ours * 1e3:10.1f} ms"
        if self.theirs is not None:
            text += f" {self.theirs * 1e3:11.1f} ms {self.ratio:8.2f}x  {self.peer}"
        if self.goal is not None:
            text += f"  [goal {self.goal:.3g}x: {'met' if self.ratio >= self.goal else 'SHORT'}]"
        return f"{text}  {self.remark}".rstrip()


def clock(action, *arguments):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        began = time.perf_counter()
        result = action(*arguments)
        return time.perf_counter() - began, result


def posted(server, body, path="/v1/selections"):
    reply = server.http.post(path, content=BytesIO(body))  # streamed, as the client sends it
    assert reply.is_success, reply.text
    return orjson.loads(reply.content)


def race(server, draw, request, peer=None, seconds=1.0, most=41):
    """Median times of both sides on the same data sets, and our last answer."""

    def ours(data):
        return clock(posted, server, encoded({"data": data, **request}))

    first = draw(np.random.default_rng())
    once = ours(first)[0] + (clock(peer, first)[0] if peer else 0)  # which also warms both up
    sets = [draw(np.random.default_rng()) for _ in range(int(np.clip(seconds / once, 3, most)))]
    time.sleep(0.1 * bool(peer))  # a peer's BLAS threads spin on for a while
    times, answers = zip(*map(ours, sets), strict=True)
    theirs = statistics.median(clock(peer, data)[0] for data in sets) if peer else None
    return statistics.median(times), theirs, answers[-1]


@contextmanager
def peak_memory(server):
    """Yields a list whose one item ends as the most megabytes that any one process held."""
    peak, stop = [0.0], threading.Event()

    def watch():
        while not stop.wait(0.01):
            for process in [psutil.Process(server.process.pid), *server.workers()]:
                with suppress(psutil.NoSuchProcess):
                    peak[0] = max(peak[0], process.memory_info().rss / 1e6)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield peak
    finally:
        stop.set()
        thread.join()
