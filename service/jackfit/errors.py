"""What can go wrong, in the caller's terms. schemas.problems alone picks the statuses."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches

_OTHER_NAMES = {"gaussian": "normal", "t": "student_t", "bernoulli": "binomial", "ln": "log"}
DISK_FULL = "The disk is full. Delete jobs or datasets, or add space."


class JackfitError(Exception):
    """The base of every error that jackfit raises on purpose."""


class InvalidInput(JackfitError):
    """A request that cannot work. Each fault is a JSON pointer into it and an explanation."""

    def __init__(self, detail: str, pointer: str = "", more: Iterable[tuple[str, str]] = ()):
        super().__init__(detail)
        self.faults = [(pointer, detail), *more]

    def __str__(self) -> str:
        return " ".join(
            f"{detail} (at {place})" if place else detail for place, detail in self.faults
        )


class Unfittable(JackfitError):
    """One candidate cannot be fitted to these data. The request goes on without it."""


class NotFound(JackfitError):
    """There is no such job, dataset or study, as far as this caller may know."""


class Conflict(JackfitError):
    """The job is not in a state that allows this."""


class TooMany(JackfitError):
    """Too many jobs are waiting."""


class Unavailable(JackfitError):
    """The service cannot do this now, but soon may."""


class StoreFull(JackfitError):
    """The disk or the caller's quota is full."""


class DatasetNeeded(JackfitError):
    """The request names a dataset, which the worker was not given. The message is its id."""


class TooLarge(JackfitError):
    """A body or a file is past the size limit."""


class TimedOut(JackfitError):
    """A request ran past its time limit."""


class Overran(JackfitError):
    """A task that was taken for light has proved heavy."""


class WorkerFailed(JackfitError):
    """A worker died or ran out of memory."""


@dataclass(frozen=True)
class Note:
    """A warning: something that the caller should know, though the request went on."""

    code: str
    message: str


@contextmanager
def located(pointer: str) -> Iterator[None]:
    """Point the faults raised inside, unless they know their place, at this part of the request."""
    try:
        yield
    except InvalidInput as error:
        error.faults = [(own or pointer, detail) for own, detail in error.faults]
        raise


def quoted(text: object) -> str:
    """Return a caller's word, short and printable enough for a message."""
    shown = str(text)
    return repr(shown if len(shown) <= 60 else shown[:57] + "...")


def listed(names: list[str], most: int = 5) -> str:
    """Join the first few names, and count the rest."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is unknown, and offer the nearest one."""
    names = {option.lower(): option for option in known}
    word = name[:100].lower()
    other = _OTHER_NAMES.get(word, word.rpartition(".")[2])  # as in np.log
    nearest = [other] if other in names else get_close_matches(word, names, n=1)
    if nearest:
        return f"Unknown {kind} {quoted(name)}. Did you mean {quoted(names[nearest[0]])}?"
    options = ", ".join(map(quoted, list(names.values())[:40]))
    return f"Unknown {kind} {quoted(name)}." + (f" Choose from {options}." if options else "")
