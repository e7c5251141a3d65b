"""Royston and Parmar (2002): log(-log S) is gamma0 plus a natural cubic spline in log y.

With u = log y it is gamma0 + gamma1 u + sum_j gamma_(j+1) v_j(u), as in R's flexsurv. With no
interior knot it is the Weibull.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np

from jackfit.core.families.base import POSITIVE, Family, Fixed, Parameter, Start, Statistics, Trend
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import ONE, Jet, chain
from jackfit.core.numerics.special import log1mexp


class RoystonParmar(Family):
    name = "royston_parmar"
    support = POSITIVE
    learns = True
    mixes = has_mean = False
    absorbed = False  # u then counts from the middle of the knots, which keeps its digits

    def __init__(self, knots: Sequence[float] = (-1.0, 0.0, 1.0)):
        """Take the knots on the log scale, with the two outer ones."""
        self.knots = tuple(knots)
        slopes = (Parameter(f"gamma{k}", reach=np.inf) for k in range(1, len(knots)))
        self.parameters = (Parameter("gamma0"), *slopes)

    @property
    def details(self) -> list[str]:
        return [f"{len(self.knots) - 2} knot{'s' * (len(self.knots) != 3)}"]

    @property
    def _centre(self) -> float:
        return self.absorbed * (self.knots[0] + self.knots[-1]) / 2

    def absorbing(self) -> Family:
        twin = copy(self)
        twin.absorbed = True
        return twin

    def reported(self, at: Sequence[Jet]) -> list[Jet]:
        return [at[0] - at[1] * self._centre, *at[1:]]

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        """Return log y, then each column of the spline, then each one's slope."""
        u, (first, *inner, last) = np.log(y), self.knots
        columns, slopes = [u - self._centre], [np.ones_like(u)]
        within = np.clip(u, first, last)  # beyond the last knot the spline is a line
        for knot in inner:
            share = (last - knot) / (last - first)
            past, whole = np.maximum(within - knot, 0), within - first
            slopes.append(3 * (past**2 - share * whole**2))
            columns.append(past**3 - share * whole**3 + slopes[-1] * np.maximum(u - last, 0))
        return u, *columns, *slopes

    def _combined(self, columns: Sequence[Array], at: Sequence[Jet]) -> Jet:
        value = sum(each.value * column for each, column in zip(at, columns, strict=True))
        return chain(np.asarray(value), at, columns, {})

    def _log_hazard(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        spline = self._combined(y[1 : len(at)], at[1:])
        return chain(at[0].value + spline.value, (at[0], spline), (ONE, ONE), {})

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        linear, slope = self._log_hazard(y, at), self._combined(y[len(at) :], at[1:])
        hazard, inverse = np.exp(linear.value), 1 / slope.value
        value = linear.value - hazard + np.log(slope.value) - y[0]
        second = {(0, 0): -hazard, (1, 1): -inverse * inverse}
        return chain(value, (linear, slope), (1 - hazard, inverse), second)

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        linear = self._log_hazard(self.statistics(y, ()), at)
        survival = linear.through(value := -np.exp(linear.value), value, value)
        if upper:
            return survival
        odds = 1 / np.expm1(-value)
        return survival.through(log1mexp(value), -odds, -odds * (1 + odds))

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self.tail(y, [Jet(value) for value in at], upper).value

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return np.zeros_like(y)

    def starts(self, trend: Trend) -> list[Start]:
        u = trend.residuals.of(np.log(trend.y) - self._centre)
        mean, sd = u.moments
        slope = 1 / sd if trend.fixed[1] is None else trend.fixed[1]
        level = -slope * mean - np.log(u.mean(np.exp(trend.fitted + slope * (u.values - mean))))
        return [(level, slope, *[0.0] * (len(self.knots) - 2))]
