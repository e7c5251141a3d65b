"""Two queues for requests, so that heavy ones never take the workers that small ones need."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from jackfit.errors import Overran, Unavailable
from jackfit.workers import tasks
from jackfit.workers.dispatch import carry_out
from jackfit.workers.parcels import Parcel, Spool, size
from jackfit.workers.pool import Pool, QuickPool

Outcome = TypeVar("Outcome")
_HEAVY_BYTES = 4_000_000


@dataclass
class Queue:
    """A count of requests that sheds whatever is past its bound."""

    bound: int
    length: int = 0

    @contextmanager
    def joined(self) -> Iterator[None]:
        if self.length >= self.bound:
            raise Unavailable(
                "Too many requests are waiting (JACKFIT_MAX_QUEUED_REQUESTS). Try again shortly."
            )
        self.length += 1
        try:
            yield
        finally:
            self.length -= 1


class Lanes:
    """Both draw on one set of processes, and the kernel shares the cores between them."""

    def __init__(self, workers: int, memory: int | None, bound: int):
        self.quick = QuickPool(workers, memory, lambda: self.requests.length <= 1)
        self.heavy = Pool(workers, memory)
        self.requests, self._heavy_requests = Queue(bound), Queue(-(-bound // 4))
        self.uploads = Queue(bound)

    async def run(
        self, step: Callable[[Pool], Awaitable[Outcome]], *inputs: Parcel | None, seconds: float = 0
    ) -> Outcome:
        """In the quick lane if the step looks light, and does not then prove otherwise."""
        if sum(size(own) for own in inputs if own) < _HEAVY_BYTES and seconds < tasks.HEAVY_SECONDS:
            with suppress(Overran):
                return await step(self.quick)
        with self._heavy_requests.joined():
            return await step(self.heavy)

    async def answer(self, order: tasks.Order, drawn: bool, spool: Spool) -> tasks.Result:
        planned = await self.run(
            lambda pool: pool.run(tasks.plan_or_answer, order, drawn, spool),
            order.body,
            order.dataset,
        )
        if isinstance(planned, tasks.Result):
            return planned
        return await self.run(
            lambda pool: carry_out(pool, planned, drawn, spool), seconds=planned.seconds
        )
