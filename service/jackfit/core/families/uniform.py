"""Uniform: log f = -log(upper - lower). Its maximum is at the least and the greatest value."""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import (
    Fixed,
    NonRegular,
    Parameter,
    ScipyForm,
    Start,
    Statistics,
    Trend,
)
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.summaries import Summaries

# These change answers.
_CORNER_SHARE = 0.1  # of the barrier's weight, over which a tail's corners are rounded


class Uniform(NonRegular):
    name = "uniform"
    parameters = (Parameter("lower"), Parameter("upper", reach=np.inf))

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        lower, upper = at
        inside = (y[0] >= lower.value) & (y[0] <= upper.value)
        return -jet.log(upper - lower) + np.where(inside, 0, -np.inf)

    def softened(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        gaps = [gap for gap in (y[0] - at[0], at[1] - y[0]) if gap.gradient]
        density = self.log_density(y, at)
        return sum((self.barrier.penalty(jet.log(gap) + density) for gap in gaps), density)

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self.tail(y, [Jet(value) for value in at], upper).value

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        z = (at[1] - y if upper else y - at[0]) / (at[1] - at[0])
        return jet.log(
            self.barrier.positive_part(z, _CORNER_SHARE)
            - self.barrier.positive_part(z - 1, _CORNER_SHARE)
        )

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        return np.where(at[0] < at[1], at[0] + share * (at[1] - at[0]), np.nan)

    def mean(self, at: Sequence[Array]) -> Array:
        return (at[0] + at[1]) / 2

    def closed_form(self, y: Summaries, fixed: Fixed) -> tuple[Start, Array]:
        least, greatest = y.least(), y.greatest()
        lower = least if fixed[0] is None else fixed[0]
        upper = greatest if fixed[1] is None else fixed[1]
        inside = (lower <= least) & (greatest <= upper)
        return (lower, upper), np.where(inside, -np.log(upper - lower), -np.inf)

    def starts(self, trend: Trend) -> list[Start]:
        margin = trend.residuals.moments[1] / trend.y.shape[-1]
        return [(trend.residuals.least() - margin, trend.residuals.of(trend.y).greatest() + margin)]

    def scipy(self, *natural: Array) -> ScipyForm:
        return "uniform", {"loc": natural[0], "scale": natural[1] - natural[0]}
