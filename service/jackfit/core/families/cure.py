"""A lifetime of which the share `cure` never ends: S = cure + (1 - cure) S0 (Boag 1949)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jackfit.core.families.base import Family, Fixed, SpecialCase, Start, Statistics, Trend
from jackfit.core.families.zero_inflated import ZERO, inflated
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.summaries import Sample

_CURE = replace(ZERO, name="cure", at_bound="is 0: all would fail in the end")
# These change which maxima are found: each is a share, and the quantile at which the rest centre.
_STARTS = ((0.1, 0.5), (0.4, 0.25), (0.75, 0.08))


def is_lifetime(family: Family) -> bool:
    support = family.support
    return (support.lower, support.upper) == (0, np.inf) and not support.holds_lower


class Cured(Family):
    mixes = False

    def __init__(self, base: Family):
        self.base, self.name, self.support, self.learns = base, base.name, base.support, base.learns
        self.parameters, self.has_mean = (*base.parameters, _CURE), base.has_mean
        self.special_cases = (SpecialCase(base.name, "cure", 0.0), *base.special_cases)

    @property
    def details(self) -> list[str]:
        return [*self.base.details, "cure"]

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        return self.base.statistics(y, fixed[:-1])

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return self.base.log_density(y, at[:-1]) + jet.log1p(-at[-1])

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        base = self.base.tail(y, at[:-1], upper)
        return inflated(base, at[-1], np.ones_like(y)) if upper else base + jet.log1p(-at[-1])

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self.tail(y, [Jet(value) for value in at], upper).value

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        rest = share / (1 - at[-1])
        return np.where(rest < 1, self.base.quantile(np.minimum(rest, 1), at[:-1]), np.inf)

    def mean(self, at: Sequence[Array]) -> Array:
        return np.where(at[-1] > 0, np.nan, self.base.mean(at[:-1]))

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return self.base.pseudo_response(y, fixed[:-1])

    def starts(self, trend: Trend) -> list[Start]:
        """Start the base on the earlier times alone, since the later ones may be the cured."""
        times, starts = trend.residuals.of(trend.y + 0 * trend.residuals.values), []
        for cure, middle in _STARTS:
            early = np.where(times.values <= times.quantile(2 * middle - 1e-9), 1.0, 1e-3)
            weights = early if times.weights is None else early * times.weights
            some = Sample(trend.residuals.values + 0 * weights, weights)
            own = self.base.starts(replace(trend, residuals=some, fixed=trend.fixed[:-1]))
            starts.append((*own[0], cure))
        return starts
