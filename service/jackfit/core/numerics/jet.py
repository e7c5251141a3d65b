"""Values that carry their first and second derivatives (forward differentiation).

Links, families, curves and observation schemes all take and return jets, so they combine through
the one chain rule here. A derivative that is absent from a jet is zero.

For f(u_1, u_2, ...), with subscripts k and l for derivatives in the variables:
f_k = sum_a f_a u_ak, and f_kl = sum_a f_a u_akl + sum_ab f_ab u_ak u_bl.
Each derivative is a float or an array that broadcasts against the value.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from jackfit.core.numerics.arrays import Array, Mask, scalar

Slope: TypeAlias = Array | float
Curve: TypeAlias = tuple[Array, Array, Array]  # a function of one variable and two derivatives
ONE = 1.0


class Jet:
    """A jet is a value with its first and second derivatives in numbered variables.

    `gradient[k]` and `hessian[k, l]`, with k <= l, are the derivatives in variables k and l.
    """

    __slots__ = ("gradient", "hessian", "value")
    __array_ufunc__ = None  # makes `array * jet` call __rmul__

    def __init__(
        self,
        value: Array,
        gradient: dict[int, Slope] | None = None,
        hessian: dict[tuple[int, int], Slope] | None = None,
    ):
        self.value = value
        self.gradient = gradient or {}
        self.hessian = hessian or {}

    @staticmethod
    def variable(value: Array, index: int) -> "Jet":
        """Return the jet of the independent variable with this index."""
        return Jet(value, {index: ONE})

    def through(self, value: Array, first: Slope, second: Slope) -> "Jet":
        """Return a function of this jet, given its value and derivatives there."""
        return chain(value, (self,), (first,), {(0, 0): second})

    def map(self, cut: Callable[[Array], Array]) -> "Jet":
        """Return the jet with `cut` applied to the value and to every array of derivatives."""
        return Jet(
            cut(self.value),
            {
                k: cut(slope) if isinstance(slope, np.ndarray) else slope
                for k, slope in self.gradient.items()
            },
            {
                k: cut(slope) if isinstance(slope, np.ndarray) else slope
                for k, slope in self.hessian.items()
            },
        )

    def __add__(self, other: "Jet | Slope") -> "Jet":
        if isinstance(other, Jet):
            return chain(self.value + other.value, (self, other), (ONE, ONE), {})
        return Jet(self.value + other, self.gradient, self.hessian)

    def __sub__(self, other: "Jet | Slope") -> "Jet":
        if isinstance(other, Jet):
            return chain(self.value - other.value, (self, other), (ONE, -1.0), {})
        return Jet(self.value - other, self.gradient, self.hessian)

    def __mul__(self, other: "Jet | Slope") -> "Jet":
        if isinstance(other, Jet):
            slopes = (other.value, self.value)
            return chain(self.value * other.value, (self, other), slopes, {(0, 1): ONE})
        return chain(self.value * other, (self,), (other,), {})

    def __truediv__(self, other: "Jet | Slope") -> "Jet":
        return self * (other**-1.0 if isinstance(other, Jet) else 1 / other)

    def __pow__(self, power: Slope) -> "Jet":
        x = self.value
        if not self.gradient:
            return Jet(x**power)
        if np.size(power) == 1 and (exponent := float(np.ravel(power)[0])) in (1, 2):
            return self if exponent == 1 else self.through(x * x, 2 * x, 2.0)
        first = power * x ** (power - 1)
        return self.through(x**power, first, power * (power - 1) * x ** (power - 2))

    def __neg__(self) -> "Jet":
        return self * -1.0

    def __radd__(self, other: Slope) -> "Jet":
        return self + other

    def __rmul__(self, other: Slope) -> "Jet":
        return self * other

    def __rsub__(self, other: Slope) -> "Jet":
        return chain(other - self.value, (self,), (-1.0,), {})


def _times(a: Slope, b: Slope) -> Slope:
    """Return the product, without any arithmetic where a factor is `ONE`."""
    return b if a is ONE else a if b is ONE else a * b


def chain(
    value: Array,
    inputs: Sequence[Jet],
    first: Sequence[Slope] | Mapping[int, Slope],
    second: Mapping[tuple[int, int], Slope],
) -> Jet:
    """Return a function of several jets, given its value and its derivatives in each of them."""
    gradient: dict[int, Slope] = {}
    hessian: dict[tuple[int, int], Slope] = {}
    for a, jet in enumerate(inputs):
        for k, slope in jet.gradient.items():
            term = _times(first[a], slope)
            gradient[k] = gradient[k] + term if k in gradient else term
        for pair, bend in jet.hessian.items():
            term = _times(first[a], bend)
            hessian[pair] = hessian[pair] + term if pair in hessian else term
    for (a, b), bend in second.items():
        for k, left in inputs[a].gradient.items():
            for m, right in inputs[b].gradient.items():
                if a == b and k > m:
                    continue
                term = _times(bend, _times(left, right))
                if a != b and k == m:
                    term = 2 * term
                pair = (k, m) if k <= m else (m, k)
                hessian[pair] = hessian[pair] + term if pair in hessian else term
    return Jet(value, gradient, hessian)


def constant(value: float) -> Jet:
    """Return a number as a jet with no derivatives."""
    return Jet(scalar(value))


def where(mask: Mask, a: Jet, b: Jet) -> Jet:
    """Return the jet that is `a` where the mask holds and `b` elsewhere."""
    return Jet(
        np.where(mask, a.value, b.value),
        {
            k: np.where(mask, a.gradient.get(k, 0.0), b.gradient.get(k, 0.0))
            for k in a.gradient | b.gradient
        },
        {
            k: np.where(mask, a.hessian.get(k, 0.0), b.hessian.get(k, 0.0))
            for k in a.hessian | b.hessian
        },
    )


def assigned(whole: Jet, shape: tuple[int, ...], index: Any, part: Jet) -> Jet:
    """Return a copy of `whole`, in this shape, with `part` at the index."""

    def filled(background: Slope, values: Slope) -> Array:
        array = np.empty(shape)
        array[...], array[index] = background, values
        return array

    return Jet(
        filled(whole.value, part.value),
        {
            k: filled(whole.gradient.get(k, 0.0), part.gradient.get(k, 0.0))
            for k in whole.gradient | part.gradient
        },
        {
            k: filled(whole.hessian.get(k, 0.0), part.hessian.get(k, 0.0))
            for k in whole.hessian | part.hessian
        },
    )


def exp(x: Jet) -> Jet:
    value = np.exp(x.value)
    return x.through(value, value, value)


def expm1(x: Jet) -> Jet:
    slope = np.exp(x.value)
    return x.through(np.expm1(x.value), slope, slope)


def log(x: Jet) -> Jet:
    slope = 1 / x.value
    return x.through(np.log(x.value), slope, -slope * slope)


def log1p(x: Jet) -> Jet:
    slope = 1 / (1 + x.value)
    return x.through(np.log1p(x.value), slope, -slope * slope)
