"""Beta with a = mean * precision and b = (1 - mean) * precision (Ferrari and Cribari-Neto 2004).

The gamma functions are in Stirling's form, so that a large precision keeps its digits.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from jackfit.core.families.base import (
    Family,
    Fixed,
    Parameter,
    ScipyForm,
    Start,
    Statistics,
    Support,
    Trend,
)
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import LOG, LOGIT
from jackfit.core.numerics.special import LOG_2PI, log_beta_tail, softplus, stirling


class Beta(Family):
    name = "beta"
    parameters = (
        Parameter("mean", LOGIT),
        Parameter("precision", LOG, limits=(-np.inf, 30), spread_power=-0.5),
    )
    support = Support("values between 0 and 1, both excluded", 0, 1)

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        log_y, log_rest = np.log(y), np.log1p(-y)
        return log_y, log_rest, -log_y - log_rest - LOG_2PI / 2

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        log_odds, log_precision = at
        total = y[2] - log_precision / 2 + stirling(jet.exp(-log_precision))
        for log_y, log_share in ((y[0], -softplus(-log_odds)), (y[1], -softplus(log_odds))):
            log_shape, u = log_precision + log_share, log_y - log_share
            # The two expm1 terms sum to zero; with them each side is small where u is.
            fit = jet.exp(log_shape) * (u - jet.expm1(u))
            total = total + fit + (log_shape / 2 - stirling(jet.exp(-log_shape)))
        return total

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        a, b = (np.exp(at[1]) * special.expit(sign * at[0]) for sign in (1, -1))
        return log_beta_tail(b, a, 1 - y, y) if upper else log_beta_tail(a, b, y, 1 - y)

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        a, b = (np.exp(at[1]) * special.expit(sign * at[0]) for sign in (1, -1))
        return np.asarray(special.betaincinv(a, b, share), dtype=np.float64)

    def starts(self, trend: Trend) -> list[Start]:
        mean = trend.residuals.mean
        shift = special.logit(mean(trend.y)) - special.logit(mean(special.expit(trend.fitted)))
        fitted = special.expit(trend.fitted + shift)
        precision = mean(fitted * (1 - fitted)) / mean(np.square(trend.y - fitted)) - 1
        return [(shift, np.log(np.maximum(precision, 0.1)))]

    def scipy(self, *natural: Array) -> ScipyForm:
        mean, precision = natural
        return "beta", {"a": mean * precision, "b": (1 - mean) * precision}
