"""A limit on the processor time of some arithmetic, which stops it without harm to its process."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from jackfit.errors import Overran

_deadline = ContextVar("deadline", default=math.inf)


@contextmanager
def allowing(seconds: float) -> Iterator[None]:
    token = _deadline.set(time.process_time() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def check_allowance() -> None:
    if (deadline := _deadline.get()) < math.inf and time.process_time() > deadline:
        raise Overran
