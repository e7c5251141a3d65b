"""Laplace: log f = -|z| - log(2 scale), with z = (y - loc) / scale.

Where the location is not unique it is the midpoint of the middle pair.
"""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import Fixed, NonRegular, ScipyForm, Start, Statistics, Trend
from jackfit.core.families.location_scale import LocationScale, of_z
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.barrier import Barrier
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.summaries import Summaries


class Laplace(LocationScale, NonRegular):
    name = "laplace"
    least_deviations = True

    def standard(self, z: Array, *shape: Array) -> Jet:
        return of_z(-np.abs(z) - np.log(2), -np.sign(z), 0.0)

    def softened(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        z = (y[0] - at[0]) * jet.exp(-at[1])
        return z - 2 * self.barrier.positive_part(z) - at[1] - float(np.log(2))

    def keeping_in_range(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        """Bend the likelihood a little, as it can be level between two intervals."""
        return self.barrier.penalty(self.under(Barrier(1)).softened(y, at))

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        z = (y - at[0]) * jet.exp(-at[1]) * (1.0 if upper else -1.0)
        other_side = np.exp(np.minimum(z.value, 0)) / 2
        hazard = other_side / (1 - other_side)
        value = np.log1p(-other_side) - np.maximum(z.value, 0)
        return z.through(value, -hazard, -hazard * (1 + hazard) * (z.value < 0))

    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        return self.tail(z, [jet.constant(0)] * 2, upper).value

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        return np.where(share < 0.5, np.log(2 * share), -np.log(2 - 2 * share))

    def closed_form(self, y: Summaries, fixed: Fixed) -> tuple[Start, Array]:
        loc = y.median() if fixed[0] is None else fixed[0]
        distance = y.mean_distance(loc)
        scale = distance if fixed[1] is None else np.exp(fixed[1])
        return (loc, np.log(scale)), -np.log(2 * scale) - distance / scale

    def starts(self, trend: Trend) -> list[Start]:
        centre = trend.residuals.median()
        return [(centre, np.log(trend.residuals.mean_distance(centre)))]

    def scipy(self, *natural: Array) -> ScipyForm:
        return "laplace", {"loc": natural[0], "scale": natural[1]}
