"""What every operation becomes once its request is checked."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol


class Plan(Protocol):
    """Each chunk is a pure function of the plan and its index, whatever runs it."""

    @property
    def costs(self) -> Sequence[float]:
        """Return a rough number of seconds for each chunk."""

    @property
    def units(self) -> Sequence[int]:
        """Return how much progress each chunk makes."""

    @property
    def resampling_seconds(self) -> float:
        """How much of the work is resampling, which can be far too much for a request."""

    def run(self, chunk: int) -> Any: ...

    def merge(self, results: Iterable[Any], drawn: bool) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the answer and any plot data, from the result of every chunk, in any order."""
