"""Hurdle models (Cragg 1971): 0 with probability `zero`, else the base's positive values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jackfit.core.families.base import (
    MEAN,
    ZERO_OR_POSITIVE,
    Family,
    Fixed,
    SpecialCase,
    Start,
    Statistics,
    Trend,
)
from jackfit.core.families.negative_binomial import DISPERSION, NegativeBinomial
from jackfit.core.families.zero_inflated import ZERO, inflated, level_of_the_rest
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import LOG1P_INVERSE
from jackfit.core.numerics.special import scaled_log1p
from jackfit.core.numerics.summaries import Sample

_ZERO = replace(ZERO, at_bound="is 0: no value is zero")
# Below this size the density's derivatives are lost in rounding.
_SIZE = replace(
    DISPERSION,
    estimated_as=LOG1P_INVERSE,
    bounds=(0, float(np.log1p(1e6))),
    at_upper_bound="is 1e-6, where the positive counts follow the log-series",
)


class LongTailedBinomial(NegativeBinomial):
    """This negative binomial is estimated in log(1 + 1 / size).

    Without its zeros it tends to the log-series as size and mean fall to 0, along a path that is
    straight on that scale.
    """

    parameters = (MEAN, _SIZE)
    special_cases = (SpecialCase("poisson", "size", 0.0),)

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return super().log_density(y, [at[0], jet.expm1(at[1])])

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return super().log_tail(y, [at[0], np.expm1(at[1])], upper)

    def starts(self, trend: Trend) -> list[Start]:
        return [(shift, np.log1p(inverse)) for shift, inverse in super().starts(trend)]


class Hurdle(Family):
    mixes = False

    def __init__(self, base: Family):
        self.base, self.name, self.parameters = (
            base,
            f"hurdle_{base.name}",
            (*base.parameters, _ZERO),
        )
        self.special_cases = base.special_cases
        self.support = base.support if base.support.discrete else ZERO_OR_POSITIVE

    def _positive(self, at: Sequence[Jet]) -> Jet:
        """Return the log of the base's chance of a positive value."""
        if not self.support.discrete:
            return jet.constant(0)
        mean = jet.exp(at[0])
        rate = mean if len(at) == 2 else scaled_log1p(jet.expm1(at[1]), mean)
        return jet.log(-jet.expm1(-rate))

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        return 1.0 * (y == 0), *self.base.statistics(np.where(y == 0, 1, y), fixed[:-1])

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        above = self.base.log_density(y[1:], at[:-1]) + (jet.log1p(-at[-1]) - self._positive(at))
        return jet.where(y[0] > 0, jet.log(at[-1]), above)

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        inner = np.where(y > 0, y, 1)
        if upper or self.support.discrete:
            above = self.base.tail(inner, at[:-1], True) - self._positive(at)
            above = jet.where(y > 0, above, jet.constant(0)) + jet.log1p(-at[-1])
            return above if upper else jet.log(-jet.expm1(above))
        below = inflated(self.base.tail(inner, at[:-1], False), at[-1], np.ones_like(y))
        return jet.where(y > 0, below, jet.log(at[-1]))

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self.tail(y, [Jet(value) for value in at], upper).value

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        if self.support.discrete:
            return super().quantile(share, at)
        rest = (share - at[-1]) / (1 - at[-1])
        return np.where(rest <= 0, 0, self.base.quantile(np.maximum(rest, 0), at[:-1]))

    def mean(self, at: Sequence[Array]) -> Array:
        positive = self._positive([Jet(value) for value in at]).value
        return np.asarray((1 - at[-1]) * self.base.mean(at[:-1]) / np.exp(positive))

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return level_of_the_rest(self.base.pseudo_response(np.where(y > 0, y, 1), fixed[:-1]), y)

    def starts(self, trend: Trend) -> list[Start]:
        every, positive = trend.residuals, np.where(trend.y > 0, 1.0, 1e-12)
        some = Sample(every.values, positive if every.weights is None else positive * every.weights)
        starts = self.base.starts(replace(trend, residuals=some, fixed=trend.fixed[:-1]))
        return [
            (*start, np.clip(every.mean(1.0 * (trend.y == 0)), 1e-3, 0.999)) for start in starts
        ]
