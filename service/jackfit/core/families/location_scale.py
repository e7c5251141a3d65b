"""Families that are one standard density, shifted and stretched, in y or in log y."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import POSITIVE, Family, Fixed, Parameter, Start, Statistics, Trend
from jackfit.core.numerics.arrays import Array, scalar
from jackfit.core.numerics.calculus import differentiated, least_reaching
from jackfit.core.numerics.jet import Jet, Slope, chain
from jackfit.core.numerics.links import LOG

# These change answers.
_LARGEST_Z = 1e12  # bisection for a standard quantile looks no further, either way


LOC = Parameter("loc")
SCALE = Parameter("scale", LOG, limits=(-33, np.inf), in_units=True, spread_power=1)


def of_z(value: Array, first: Slope, second: Slope) -> Jet:
    """Return the jet of a standard log-density with no shape, from its derivatives in z."""
    return Jet(value, {0: first}, {(0, 0): second})


def stretched(standard: Jet, z: Array, rate: Array, at: Sequence[Jet], density: bool) -> Jet:
    """Carry a function of z = (y - loc) * rate and a shape to loc, log scale and that shape."""
    value = standard.value - at[1].value if density else standard.value
    if not any(parameter.gradient for parameter in at):
        return Jet(value)
    slope, bend = standard.gradient.get(0, 0.0), standard.hessian.get((0, 0), 0.0)
    first: dict[int, Slope] = {0: slope * -rate}
    second: dict[tuple[int, int], Slope] = {(0, 0): bend * (rate * rate)}
    if at[1].gradient:
        mixed = slope + z * bend
        first[1] = -float(density) - z * slope
        second[0, 1], second[1, 1] = mixed * rate, mixed * z
    if len(at) > 2 and at[2].gradient:
        cross = -standard.hessian.get((0, 1), 0.0)
        first[2], second[2, 2] = standard.gradient.get(1, 0.0), standard.hessian.get((1, 1), 0.0)
        second[0, 2], second[1, 2] = cross * rate, cross * z
    return chain(value, at, first, second)


class LocationScale(Family):
    """In these families z = (y - loc) / scale has a standard density, perhaps with a shape."""

    parameters: tuple[Parameter, ...] = (LOC, SCALE)
    shifts = True

    @abstractmethod
    def standard(self, z: Array, *shape: Array) -> Jet:
        """Return the standard log-density, as a jet in z (variable 0) and any shape (1)."""

    @abstractmethod
    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        """Return log P(Z > z) if `upper`, or else log P(Z <= z)."""

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        rate = np.exp(-at[1].value)
        z = (y[0] - at[0].value) * rate
        return stretched(self.standard(z, *(s.value for s in at[2:])), z, rate, at, density=True)

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self.standard_tail((y - at[0]) * np.exp(-at[1]), upper, *at[2:])

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        rate = np.exp(-at[1].value)
        z, shape = (y - at[0].value) * rate, [parameter.value for parameter in at[2:]]
        if not any(parameter.gradient for parameter in at):
            return Jet(self.standard_tail(z, upper, *shape))
        density = self.standard(z, *shape)
        if shape and at[2].gradient:  # only the shape's derivatives lack a closed form
            log_tail = differentiated(
                lambda p: self.standard_tail(z, upper, p[1]),
                [Jet(z), Jet.variable(shape[0], 1)],
                density,
                (-np.inf, self.parameters[2].bounds[0]),
            )
        else:
            log_tail = Jet(self.standard_tail(z, upper, *shape))
        slope = np.exp(density.value - log_tail.value) * (-1 if upper else 1)
        inside = np.abs(slope) > 0
        first = {0: np.where(inside, slope, 0)} | log_tail.gradient
        second = {
            (0, k): np.where(inside, slope * (density.gradient[k] - first[k]), 0) for k in first
        }
        tail = Jet(log_tail.value, first, second | log_tail.hessian)
        return stretched(tail, z, rate, at, density=False)

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        """Return the quantile at loc 0 and scale 1."""
        level = np.log(share)
        return least_reaching(
            lambda z: self.standard_tail(z, False, *shape) >= level, -_LARGEST_Z, _LARGEST_Z, False
        )

    def standard_mean(self, *shape: Array) -> Array:
        """Return the mean at loc 0 and scale 1, or NaN where there is none."""
        return scalar(0)

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        return at[0] + np.exp(at[1]) * self.standard_quantile(share, *at[2:])

    def mean(self, at: Sequence[Array]) -> Array:
        return at[0] + np.exp(at[1]) * self.standard_mean(*at[2:])


class LogLocationScale(Family):
    """Here `sign * log y` follows `base`, with the second parameter to `power` as scale."""

    support = POSITIVE
    base: LocationScale
    sign = 1
    power = 1

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        log_y = np.log(y)
        return self.sign * log_y, log_y

    def of_base(self, at: Sequence[Jet]) -> list[Jet]:
        """Return the working parameters of `base`, given this family's."""
        return [at[0] if self.sign > 0 else -at[0], at[1] if self.power > 0 else -at[1], *at[2:]]

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return self.base.log_density(y, self.of_base(at)) - y[1]

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self.tail(y, [Jet(value) for value in at], upper).value

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        return self.base.tail(self.sign * np.log(y), self.of_base(at), upper == (self.sign > 0))

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        base = [parameter.value for parameter in self.of_base([Jet(value) for value in at])]
        return np.exp(self.sign * self.base.quantile(share if self.sign > 0 else 1 - share, base))

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return np.log(y)

    def starts(self, trend: Trend) -> list[Start]:
        residuals = trend.residuals.of(self.sign * trend.residuals.values)
        scale = None if trend.fixed[1] is None else self.power * trend.fixed[1]
        turned = Trend(trend.y, trend.fitted, residuals, (None, scale, *trend.fixed[2:]))
        return [
            (self.sign * loc, self.power * log_scale, *shape)
            for loc, log_scale, *shape in self.base.starts(turned)
        ]


LOG_SCALE = Parameter("scale", LOG)
POWER = Parameter("shape", LOG, limits=(-np.inf, 30), spread_power=-1)
