"""Bases that turn one variable into several columns, as R's functions of the same names do.

A basis learns from the rows of the fit, and then serves any rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from jackfit.core.arrays import Array
from jackfit.core.language.syntax import Call, Name, Node, Number
from jackfit.core.samples import Sample
from jackfit.errors import InvalidInput, unknown


@dataclass(frozen=True)
class Options:
    degree: int
    raw: bool = False


class Basis(Protocol):
    def __call__(self, x: Array) -> list[Array]: ...


class Polynomial:
    """Orthonormal polynomials by their three-term recurrence, or plain powers."""

    def __init__(self, x: Sample, options: Options):
        self.options = options
        self.centre, self.spread = x.moments
        self.count = x.values.shape[-1] if x.weights is None else x.weights.sum()
        self.steps: list[tuple[Array, Array]] = []
        u = self._standard(x.values)
        before, current, size = np.zeros_like(u), np.ones_like(u), np.zeros_like(self.centre)
        for _ in range(0 if options.raw else options.degree):
            shift = x.mean(u * current * current)
            following = (u - shift) * current - size * before
            size = np.sqrt(x.mean(following * following))
            # Past the number of distinct values only rounding is left: make it an aliased zero.
            size = np.where(size > 1e-9, size, np.inf)
            self.steps.append((shift, size))
            before, current = current, following / size
            size = np.where(np.isinf(size), 0, size)

    def _standard(self, x: Array) -> Array:
        return (x - self.centre) / np.where(self.spread > 0, self.spread, 1)

    def __call__(self, x: Array) -> list[Array]:
        if self.options.raw:
            return [x**power for power in range(1, self.options.degree + 1)]
        u = self._standard(x)
        columns, last = [np.zeros_like(u), np.ones_like(u)], np.zeros_like(self.centre)
        for shift, size in self.steps:
            columns.append(((u - shift) * columns[-1] - last * columns[-2]) / size)
            last = np.where(np.isinf(size), 0, size)
        return [column / np.sqrt(self.count) for column in columns[2:]]


BASES: dict[str, Callable[[Sample, Options], Basis]] = {"poly": Polynomial}
_ARGUMENTS = {"poly": ("degree", "raw")}


def options(call: Call, most: int = 10**6) -> Options:
    allowed = _ARGUMENTS[call.function]
    if not 1 <= len(call.arguments) <= 2:
        raise InvalidInput(f"Write {call.function}(x, {allowed[0]}), and name other arguments.")
    given: dict[str, Node] = dict(zip(allowed, call.arguments[1:], strict=False))
    for keyword, value in call.keywords:
        if keyword not in allowed:
            raise InvalidInput(unknown(f"argument of {call.function}():", keyword, allowed))
        given[keyword] = value

    def whole(name: str, default: int) -> int:
        match given.get(name, Number(float(default))):
            case Number(value) if 1 <= value <= most and value.is_integer():
                return int(value)
        raise InvalidInput(f"The {name} of {call.function}() must be a whole number, 1 to {most}.")

    raw = given.get("raw", Name("FALSE"))
    if raw not in [Name(word) for word in ("TRUE", "True", "T", "FALSE", "False", "F")]:
        raise InvalidInput("raw must be TRUE or FALSE.")
    return Options(whole("degree", 1), isinstance(raw, Name) and raw.name[0] == "T")
