"""Errors, as RFC 9457 problem documents."""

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
