"""The limits in which a shape has run to its end, and the density starts abruptly at a wall."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import special

from jackfit.core.families.base import (
    Fixed,
    NonRegular,
    Parameter,
    ScipyForm,
    Start,
    Statistics,
    Trend,
)
from jackfit.core.families.location_scale import LocationScale, LogLocationScale, of_z
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array, scalar
from jackfit.core.numerics.barrier import Barrier
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.special import log_ndtr
from jackfit.core.numerics.summaries import Summaries

# These change answers.
ON_THE_WALL = 1e-12  # rounding can put the last value this far past the wall
_NEARLY_INFINITE = 1e20  # stands for an infinite shape in scipy's skew-normal


class Exponential(LocationScale, NonRegular):
    """In this limit, t = side * z + depth is a standard exponential."""

    shape: float

    def __init__(
        self, name: str, parameters: tuple[Parameter, ...], shape: float, side: int, depth: int
    ):
        self.name, self.parameters, self.shape = name, parameters, shape
        self.side, self.depth = side, depth

    def decay(self, t: Jet) -> Jet:
        """Return the log-density of t, carried on past the wall."""
        return -t

    def survival(self, t: Jet) -> Jet:
        """Return the log of the probability beyond t."""
        return -t

    def standard(self, z: Array, *shape: Array) -> Jet:
        t = self.side * z + self.depth
        density = self.decay(of_z(t, float(self.side), 0.0))
        return density + np.where(t >= -ON_THE_WALL, 0, -np.inf)

    def _reduced(self, y: Array, at: Sequence[Jet]) -> Jet:
        """Return t, the distance of y from the wall in units of the scale."""
        return (y - at[0]) * (self.side * jet.exp(-at[1])) + float(self.depth)

    def softened(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        t = self._reduced(y[0], at)
        return self.decay(t) + self.barrier.penalty(jet.log(t) - jet.log1p(t)) - at[1]

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        beyond = self.survival(self.barrier.positive_part(self._reduced(y, at)))
        return beyond if upper == (self.side > 0) else jet.log(-jet.expm1(beyond))

    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        return self.tail(z, [jet.constant(0)] * 2, upper).value

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        return np.asarray(self.side * (-np.log(1 - share if self.side > 0 else share) - self.depth))

    def standard_mean(self, *shape: Array) -> Array:
        return scalar(self.side * (1 - self.depth))

    def closed_form(self, y: Summaries, fixed: Fixed) -> tuple[Start, Array] | None:
        if fixed[0] is not None:
            return None
        wall = y.least() if self.side > 0 else y.greatest()
        scale, value = self._given_wall(y, wall, None if fixed[1] is None else np.exp(fixed[1]))
        return (wall + self.side * self.depth * scale, np.log(scale), self.shape), value

    def _given_wall(self, y: Summaries, wall: Array, scale: Array | None) -> tuple[Array, Array]:
        """Return the scale, estimated unless it is given, and the mean log-likelihood."""
        distance = self.side * (y.mean(y.values) - wall)
        scale = distance if scale is None else scale
        return scale, -np.log(scale) - distance / scale

    def starts(self, trend: Trend) -> list[Start]:
        residuals, (mean, sd) = trend.residuals, trend.residuals.moments
        last = residuals.least() if self.side > 0 else residuals.greatest()
        wall = last - self.side * sd / residuals.values.shape[-1]
        scale = np.abs(mean - wall)
        if trend.fixed[1] is not None:
            scale = residuals.of(np.exp(trend.fixed[1]) + 0 * residuals.values).least()
        return [(wall + self.side * self.depth * scale, np.log(scale), self.shape)]

    def distance(self, shape: Array) -> Array:
        gap = np.abs(shape - self.shape)
        return np.asarray(np.minimum(gap * gap / 8, 0.15 * gap))

    def scipy(self, *natural: Array) -> ScipyForm:
        loc, scale = natural[:2]
        mean = loc + scale * self.standard_mean()
        return "pearson3", {"skew": scalar(2 * self.side), "loc": mean, "scale": scale}


class HalfNormal(Exponential):
    """In this limit, t = side * z + depth is a standard half-normal."""

    def decay(self, t: Jet) -> Jet:
        return -0.5 * t * t + float(np.log(2 / np.pi) / 2)

    def survival(self, t: Jet) -> Jet:
        return log_ndtr(-t) + float(np.log(2))

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        return -self.side * special.ndtri((1 - share if self.side > 0 else share) / 2)

    def standard_mean(self, *shape: Array) -> Array:
        return scalar(self.side * np.sqrt(2 / np.pi))

    def _given_wall(self, y: Summaries, wall: Array, scale: Array | None) -> tuple[Array, Array]:
        square = y.mean(y.values * y.values) - 2 * wall * y.mean(y.values) + wall * wall
        scale = np.sqrt(square) if scale is None else scale
        return scale, (np.log(2 / np.pi) - square / scale**2) / 2 - np.log(scale)

    def scipy(self, *natural: Array) -> ScipyForm:
        return "skewnorm", {
            "a": scalar(self.side * _NEARLY_INFINITE),
            "loc": natural[0],
            "scale": natural[1],
        }


class PowerLaw(LogLocationScale, NonRegular):
    """In this limit log y is exponential, and the second parameter has run to `spread`."""

    base: Exponential

    def __init__(self, base: Exponential, spread: float):
        self.base, self.name, self.parameters = base, base.name, base.parameters
        self.shape, self.side, self.spread = base.shape, base.side, spread

    def under(self, barrier: Barrier) -> Self:
        twin = super().under(barrier)
        twin.base = self.base.under(barrier)
        return twin

    def softened(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return self.base.softened(y, at) - y[1]

    def closed_form(self, y: Summaries, fixed: Fixed) -> tuple[Start, Array] | None:
        form = self.base.closed_form(y, fixed)
        return form and (form[0], form[1] - y.mean(y.values))

    def reported(self, at: Sequence[Jet]) -> list[Jet]:
        return [at[0], at[1] + self.spread, at[2] + np.copysign(np.inf, at[2].value)]

    def distance(self, shape: Array) -> Array:
        return self.base.distance(shape)

    def mean(self, at: Sequence[Array]) -> Array:
        rest = 1 - self.base.side * np.exp(at[1])
        return np.where(rest > 0, np.exp(at[0]) / rest, np.nan)

    def in_scipy(self, at: Sequence[Array]) -> ScipyForm:
        name, index = ("pareto", "b") if self.base.side > 0 else ("powerlaw", "a")
        return name, {index: np.exp(-at[1]), "scale": np.exp(at[0])}
