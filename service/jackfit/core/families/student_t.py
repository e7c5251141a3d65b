"""Student's t, estimated in v = 1 / df so that its normal limit is the finite point v = 0.

log f = c(v) - (1 + v) log(1 + v z^2) / (2 v) - log scale, with z = (y - loc) / scale.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from jackfit.core.families.base import Parameter, ScipyForm, SpecialCase, Start, Trend
from jackfit.core.families.location_scale import LOC, SCALE, LocationScale
from jackfit.core.numerics.arrays import Array, scalar
from jackfit.core.numerics.jet import Curve, Jet
from jackfit.core.numerics.links import INVERSE, LOG
from jackfit.core.numerics.special import (
    LOG_2PI,
    Series,
    log1p_over,
    log_beta_tail,
    piecewise,
    trigamma,
)

# These change answers.
_CLOSE_BY_CHANCE = 2  # rows that may lie near a trend, besides those on it
_HEAVIEST = 100  # 1 / df, past which a climb is diverging
_SERIES_RADIUS = 0.03  # 1 / df, below which the constant comes from its series
_LEAST_INVERSE_DF = 1e-20  # stands for the normal limit in tails and quantiles
_GREATEST_SCIPY_DF = 1e20  # stands for it in scipy's t
_LIGHT_KURTOSIS = 3.5  # below this, the normal is tried as a start


_NEAR_NORMAL = Series([-LOG_2PI / 2, -1 / 4, 0, 1 / 24, 0, -1 / 20, 0, 17 / 112, 0, -31 / 36])


def _log_constant(v: Array) -> Curve:
    """Return c(v), the log of the normalising constant, and its first two derivatives."""
    half = 0.5 / v
    value = special.gammaln(half + 0.5) - special.gammaln(half) - 0.5 * np.log(2 * np.pi * half)
    first = special.digamma(half + 0.5) - special.digamma(half) - v
    second = trigamma(half + 0.5) - trigamma(half) + 2 * v * v
    slope = 2 * half * half
    return value, -slope * first, slope * (slope * second + 4 * half * first)


class StudentT(LocationScale):
    name = "student_t"
    parameters = (
        LOC,
        SCALE,
        Parameter(
            "df",
            LOG,
            INVERSE,
            bounds=(0, np.inf),
            limits=(-np.inf, _HEAVIEST),
            reach=0.5,
            at_bound="is infinite, where the t is a normal",
            at_upper_bound="is as low as so few rows allow; below it the t can close in on a few",
        ),
    )
    special_cases = (SpecialCase("normal", "df", 0.0),)
    trial_shapes = (0.1, 0.4, 0.95)
    heavy_tailed = True

    def narrowed(self, parameter: Parameter, n: int, size: int) -> Parameter:
        """Bound df from below, since a t with df < m / (n - m) can collapse onto m rows.

        A trend passes through some rows exactly, and in any sample a few more are close by chance.
        """
        if parameter.name != "df":
            return parameter
        cluster = size + _CLOSE_BY_CHANCE
        most = max(1, (n - cluster) / cluster)
        return replace(parameter, bounds=(0, most)) if most < _HEAVIEST else parameter

    def standard(self, z: Array, *shape: Array) -> Jet:
        (v,) = shape
        constant, d_constant, d2_constant = piecewise(
            v, v < _SERIES_RADIUS, _NEAR_NORMAL, _log_constant
        )
        square, power = z * z, (1 + v) / 2
        spread, d_spread, d2_spread, inverse = log1p_over(v, square)
        pull, shrunk = z * inverse, square * inverse
        return Jet(
            constant - power * spread,
            {0: -2 * power * pull, 1: d_constant - 0.5 * spread - power * d_spread},
            {
                (0, 0): inverse * (4 * power * v * shrunk - 2 * power),
                (0, 1): pull * (2 * power * shrunk - 1),
                (1, 1): d2_constant - d_spread - power * d2_spread,
            },
        )

    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        v = np.maximum(shape[0], _LEAST_INVERSE_DF)
        ratio = v * z * z
        both = log_beta_tail(0.5 / v, scalar(0.5), 1 / (1 + ratio), 1 / (1 + 1 / ratio))
        return np.where((z > 0) == upper, both - np.log(2), np.log1p(-np.exp(both) / 2))

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        return special.stdtrit(1 / np.maximum(shape[0], _LEAST_INVERSE_DF), share)

    def standard_mean(self, *shape: Array) -> Array:
        return np.where(shape[0] < 1, 0, np.nan)

    def starts(self, trend: Trend) -> list[Start]:
        residuals = trend.residuals
        (mean, sd), centre = residuals.moments, residuals.median()
        spread = np.log(residuals.half_spread())
        starts: list[Start] = [(centre, spread + 0.3, 0.25)]
        # Few rows, or two clusters, can give a second maximum: at the normal, or on a cluster.
        quartiles = [residuals.quantile(share) for share in (0.05, 0.25, 0.5, 0.75, 0.95)]
        widths = np.array([quartiles[k + 2] - quartiles[k] for k in range(3)])
        densest = np.choose(widths.argmin(0), quartiles[1:4])
        starts.append((densest, np.log(widths.min(0) / 2), 1.0))
        # The normal is a maximum only where the kurtosis is below its own.
        kurtosis = residuals.mean(np.square(np.square((residuals.values - mean) / sd)))
        starts.append((np.where(kurtosis < _LIGHT_KURTOSIS, mean, np.nan), np.log(sd), 0.0))
        return starts

    def scipy(self, *natural: Array) -> ScipyForm:
        loc, scale, df = natural
        if np.isinf(df).all():
            return "norm", {"loc": loc, "scale": scale}
        return "t", {"df": np.minimum(df, _GREATEST_SCIPY_DF), "loc": loc, "scale": scale}
