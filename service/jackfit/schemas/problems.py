"""Errors, as RFC 9457 problem documents."""

from http import HTTPStatus

from jackfit import errors
from jackfit.schemas.base import Answer


class Fault(Answer):
    pointer: str
    """A JSON pointer into the request."""
    detail: str


class Problem(Answer):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[Fault] | None = None

    def explanation(self) -> str:
        faults = [
            f"{f.detail} (at {f.pointer})" if f.pointer else f.detail for f in self.errors or []
        ]
        return " ".join(faults) or self.detail


_STATUSES: dict[type[Exception], int] = {
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.TooMany: 429,
    errors.Unavailable: 503,
    errors.WorkerFailed: 503,
    errors.TimedOut: 504,
    errors.StoreFull: 507,
}


def phrase(status: int) -> str:
    """Return a status's name, the same in every version of Python."""
    renamed = {413: "Request Entity Too Large", 422: "Unprocessable Entity"}
    return renamed.get(status) or HTTPStatus(status).phrase


def problem(error: Exception) -> Problem:
    """The one place where an error gets its status."""
    status = _STATUSES.get(type(error), 500)
    faults = error.faults if isinstance(error, errors.InvalidInput) else []
    return Problem(
        title=phrase(status),
        status=status,
        detail="An internal error, which the server has logged."
        if status == 500
        else _detail(error),
        errors=[Fault(pointer=place, detail=detail) for place, detail in faults] or None,
    )


def _detail(error: BaseException) -> str:
    return error.faults[0][1] if isinstance(error, errors.InvalidInput) else str(error)
