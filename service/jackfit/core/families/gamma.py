"""Gamma with a mean and a shape k (McCullagh and Nelder 1989, chapter 8).

log f = -k (exp(u) - 1 - u) + log(k / 2 pi) / 2 - stirling_error(k) - log y, with u = log(y / mean).
Written so, nothing cancels at a shape in the millions.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from jackfit.core.families.base import (
    MEAN,
    POSITIVE,
    Family,
    Fixed,
    Parameter,
    ScipyForm,
    Start,
    Statistics,
    Trend,
)
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet, chain
from jackfit.core.numerics.links import LOG
from jackfit.core.numerics.special import LOG_2PI, log_gamma_tail, stirling_error


class Gamma(Family):
    name = "gamma"
    parameters = (MEAN, Parameter("shape", LOG, limits=(-np.inf, 55), spread_power=-0.5))
    support = POSITIVE

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        return (np.log(y),)

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        log_shape = at[1].value
        shape, inverse = np.exp(log_shape), np.exp(-log_shape)
        error, d_error, d2_error = stirling_error(inverse)
        u = y[0] - at[0].value
        d_mean = shape * np.expm1(u)
        fit = shape * u - d_mean
        return chain(
            fit + ((log_shape - LOG_2PI) / 2 - error) - y[0],
            at,
            (d_mean, fit + (0.5 + inverse * d_error)),
            {
                (0, 0): -shape - d_mean,
                (0, 1): d_mean,
                (1, 1): fit - inverse * (d_error + inverse * d2_error),
            },
        )

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return log_gamma_tail(np.exp(at[1]), y * np.exp(at[1] - at[0]), upper)

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        return np.asarray(np.exp(at[0] - at[1]) * special.gammaincinv(np.exp(at[1]), share))

    def starts(self, trend: Trend) -> list[Start]:
        residuals = trend.residuals
        centre = residuals.mean(residuals.values)
        u = residuals.values - centre
        gap = np.log1p(residuals.mean(np.expm1(u) - u))
        # A close approximation to the root of log k - digamma(k) = gap.
        shape = (3 - gap + np.sqrt(np.square(gap - 3) + 24 * gap)) / (12 * gap)
        return [(centre + gap, np.log(shape))]

    def scipy(self, *natural: Array) -> ScipyForm:
        mean, shape = natural
        return "gamma", {"a": shape, "scale": mean / shape}
