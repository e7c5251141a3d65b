"""Bases that turn one variable into several columns, as R's functions of the same names do.

A basis learns from the rows of the fit, and then serves any rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from jackfit.core.formula.syntax import Call, Name, Negative, Node, Number, show
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.summaries import Sample
from jackfit.errors import InvalidInput, quoted, unknown


@dataclass(frozen=True)
class Options:
    degree: int
    raw: bool = False
    df: int | None = None
    knots: tuple[float, ...] = ()


class Basis(Protocol):
    def __call__(self, x: Array) -> list[Array]: ...

    def numbers(self) -> list[float]:
        """Return what it learnt from a single sample."""

    def restore(self, numbers: list[Array]) -> None:
        """Take up what `numbers` returned, each as a (1, 1) array."""


class Standardised:
    """A variable less its mean, over its standard deviation with n - 1, as R's scale() gives it."""

    def __init__(self, x: Sample):
        count = x.values.shape[-1] if x.weights is None else x.weights.sum()
        self.centre, spread = x.moments
        self.spread = np.where(spread > 0, spread * np.sqrt(count / max(count - 1, 1)), 1)

    def __call__(self, x: Array) -> list[Array]:
        return [(x - self.centre) / self.spread]

    def numbers(self) -> list[float]:
        return [self.centre.item(), self.spread.item()]

    def restore(self, numbers: list[Array]) -> None:
        self.centre, self.spread = numbers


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

    def numbers(self) -> list[float]:
        # A size of 0 stands for the infinite one of an aliased column, which JSON cannot hold.
        steps = [0 if np.isinf(part) else part.item() for step in self.steps for part in step]
        return [self.centre.item(), self.spread.item(), float(self.count), *steps]

    def restore(self, numbers: list[Array]) -> None:
        self.centre, self.spread, self.count = numbers[0], numbers[1], numbers[2].item()
        sizes = [np.where(size == 0, np.inf, size) for size in numbers[4::2]]
        self.steps = list(zip(numbers[3::2], sizes, strict=True))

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


class Spline:
    """B-splines without the first, with knots at quantiles. The end pieces go on for ever."""

    def __init__(self, x: Sample, options: Options):
        self.degree = options.degree
        inner = [np.full_like(x.least(), knot) for knot in sorted(options.knots)]
        if not inner and options.df:
            pieces = self._inner_knots(options.df) + 1
            inner = [x.interpolated(k / pieces) for k in range(1, pieces)]
        self.low, self.high = x.least(), x.greatest()
        inner = [np.clip(knot, self.low, self.high) for knot in inner]
        self.knots = [self.low] * (self.degree + 1) + inner + [self.high] * (self.degree + 1)

    def numbers(self) -> list[float]:
        return [knot.item() for knot in self.knots[self.degree : -self.degree]]

    def restore(self, numbers: list[Array]) -> None:
        self.low, self.high = numbers[0], numbers[-1]
        self.knots = [self.low] * self.degree + numbers + [self.high] * self.degree
        if (np.diff(np.ravel(numbers)) < 0).any():
            raise InvalidInput("A spline's knots must be in order.")

    def _inner_knots(self, df: int) -> int:
        return df - self.degree

    def derivatives(self, x: Array, order: int) -> list[Array]:
        """Build it by the recurrence of Cox and de Boor."""
        t = self.knots
        columns = [
            1.0 * ((a < b) & ((x >= a) | (a == self.low)) & ((x < b) | (b == self.high)))
            for a, b in pairwise(t)
        ]
        for k in range(1, self.degree + 1):
            scaled = [
                np.where(t[j + k] > t[j], c / (t[j + k] - t[j]), 0) for j, c in enumerate(columns)
            ]
            if k > self.degree - order:
                columns = [k * (a - b) for a, b in pairwise(scaled)]
            else:
                columns = [
                    (x - t[j]) * a + (t[j + k + 1] - x) * b
                    for j, (a, b) in enumerate(pairwise(scaled))
                ]
        return columns[1:]

    def __call__(self, x: Array) -> list[Array]:
        return self.derivatives(x, 0)


class NaturalSpline(Spline):
    """Cubic splines that are straight at and beyond the ends of the data."""

    def _inner_knots(self, df: int) -> int:
        return df - 1

    def __call__(self, x: Array) -> list[Array]:
        inside = np.clip(x, self.low, self.high)
        columns = np.array(self.derivatives(inside, 0))
        if (inside != x).any():
            columns += (x - inside) * np.array(self.derivatives(inside, 1))
        bends = np.array(self.derivatives(np.hstack([self.low, self.high]), 2))
        straight = np.linalg.qr(bends.transpose(1, 0, 2), mode="complete")[0][..., 2:]
        return list((straight.swapaxes(1, 2) @ columns.transpose(1, 0, 2)).transpose(1, 0, 2))


BASES: dict[str, Callable[[Sample, Options], Basis]] = {
    "poly": Polynomial,
    "bs": Spline,
    "ns": NaturalSpline,
}
_ARGUMENTS = {"poly": ("degree", "raw"), "bs": ("df", "degree", "knots"), "ns": ("df", "knots")}


def options(call: Call, most: int = 10**6) -> Options:
    allowed = _ARGUMENTS[call.function]
    if not 1 <= len(call.arguments) <= 2:
        raise InvalidInput(f"Write {call.function}(x, {allowed[0]}), and name other arguments.")
    given: dict[str, Node] = dict(zip(allowed, call.arguments[1:], strict=False))
    for keyword, value in call.keywords:
        if keyword not in allowed:
            raise InvalidInput(unknown(f"argument of {call.function}():", keyword, allowed))
        if keyword in given:
            raise InvalidInput(
                f"{call.function}() takes one variable, and has its {keyword} twice. For a surface,"
                f" write {call.function}(a, 2) * {call.function}(b, 2)."
            )
        given[keyword] = value

    def whole(name: str, default: int) -> int:
        match given.get(name, Number(float(default))):
            case Number(value) if 1 <= value <= most and value.is_integer():
                return int(value)
        raise InvalidInput(f"The {name} of {call.function}() must be a whole number, 1 to {most}.")

    raw = given.get("raw", Name("FALSE"))
    if raw not in [Name(word) for word in ("TRUE", "True", "T", "FALSE", "False", "F")]:
        raise InvalidInput("raw must be TRUE or FALSE.")
    if call.function == "poly":
        return Options(whole("degree", 1), isinstance(raw, Name) and raw.name[0] == "T")
    degree = whole("degree", 3)
    df = whole("df", 1) if "df" in given else None
    if df and "knots" in given:
        raise InvalidInput(f"Give {call.function}() either df or knots.")
    if degree > 10 or (call.function == "bs" and df and df < degree):
        raise InvalidInput("The degree of bs() is at most 10, and at most its df.")
    return Options(degree, df=df, knots=_knots(given["knots"]) if "knots" in given else ())


def restored(call: Call, numbers: list[float]) -> Basis:
    """Return a basis as it was when it gave these numbers."""
    anything = Sample(np.arange(3.0)[None], None)
    basis = (
        Standardised(anything)
        if call.function == "scale"
        else BASES[call.function](anything, options(call))
    )
    if len(numbers) != (count := len(basis.numbers())):
        raise InvalidInput(f"The fit needs {count} numbers for {quoted(show(call))}.")
    basis.restore([np.full((1, 1), number) for number in numbers])
    return basis


def _knots(node: Node) -> tuple[float, ...]:
    match node:
        case Number(value):
            return (value,)
        case Negative(Number(value)):
            return (-value,)
        case Call("c", items, ()):
            return tuple(knot for item in items for knot in _knots(item))
    raise InvalidInput("Write knots as numbers, as in knots = c(10, 20).")


def width(variable: Node) -> int:
    if not isinstance(variable, Call) or variable.function not in BASES:
        return 1
    given = options(variable)
    return given.df or len(given.knots) + (1 if variable.function == "ns" else given.degree)
