"""Poisson: log f = y log mean - mean - log y!, taken from its peak to keep its digits."""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import (
    COUNTS,
    MEAN,
    Family,
    Fixed,
    ScipyForm,
    Start,
    Statistics,
    Trend,
    log_mean_start,
)
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.special import log_gamma_tail, poisson_peak

_PEAKS = poisson_peak(np.arange(256.0))


class Counts(Family):
    """These families are counts without an upper end, whose first parameter is the mean."""

    support = COUNTS

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        positive = np.maximum(y, 1)
        small = y.max() < len(_PEAKS)
        peak = _PEAKS.take(y.astype(np.intp), mode="clip") if small else poisson_peak(y)
        return y, positive, np.log(positive), peak

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return np.log(y + 0.5)

    def starts(self, trend: Trend) -> list[Start]:
        return [(log_mean_start(trend),)]


class Poisson(Counts):
    name = "poisson"
    parameters = (MEAN,)

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        count, positive, log_positive, peak = y
        u = at[0].value - log_positive
        slope = (count - positive) - positive * np.expm1(u)
        return at[0].through(count * u + slope + peak, slope, -np.exp(at[0].value))

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return log_gamma_tail(y + 1, np.exp(at[0]), not upper)

    def scipy(self, *natural: Array) -> ScipyForm:
        return "poisson", {"mu": natural[0]}
