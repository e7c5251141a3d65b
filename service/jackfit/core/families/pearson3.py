"""Pearson type III: a gamma of shape k = 4 / skew^2, shifted to a given mean and sd.

log f = z^2 (log(1 + x) - x) / x^2 - log(1 + x) - log(2 pi) / 2 - stirling_error(k) - log sd, with
x = skew z / 2. Past a skew of 2 either way the likelihood is unbounded.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from jackfit.core.families.base import Parameter, ScipyForm, SpecialCase, Start, Trend
from jackfit.core.families.limits import Exponential
from jackfit.core.families.location_scale import SCALE, LocationScale
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Curve, Jet
from jackfit.core.numerics.special import LOG_2PI, Series, log_gamma_tail, piecewise, stirling

# These change answers.
NEARLY_NORMAL = 1e-5  # below this skew, tails and quantiles are a corrected normal's
_SERIES_RADIUS = 0.04  # below this |x|, log(1 + x) - x comes from its series


_PARAMETERS = (
    Parameter("mean"),
    replace(SCALE, name="sd"),
    Parameter(
        "skew", bounds=(-2, 2), reach=0.7, at_bound="is at the end of its range, an exponential"
    ),
)
_NEAR_ZERO = Series([(-1) ** (k + 1) / (k + 2) for k in range(14)])


def _remainder(x: Array) -> Curve:
    """Return (log(1 + x) - x) / x^2 and its first two derivatives."""
    value, inverse = (np.log1p(x) - x) / (x * x), 1 / (1 + x)
    first = -(inverse + 2 * value) / x
    return value, first, (inverse * inverse - 3 * first) / x


def signed_gamma_tail(shape: Array, x: Array, rising: Array, upper: bool) -> Array:
    """Return the log tail of a variable that rises or falls with the gamma variable x."""
    shape, x, rising = np.broadcast_arrays(shape, x, rising)
    result = np.empty(x.shape)
    for cells, side in ((rising > 0, upper), (rising <= 0, not upper)):
        result[cells] = log_gamma_tail(shape[cells], x[cells], side)
    return result


def signed_gamma_quantile(shape: Array, share: Array, rising: Array) -> Array:
    """Return the gamma variable at a quantile of one that rises or falls with it."""
    return np.where(
        rising > 0, special.gammaincinv(shape, share), special.gammainccinv(shape, share)
    )


class Pearson3(LocationScale):
    name = "pearson3"
    parameters = _PARAMETERS
    special_cases = (SpecialCase("normal", "skew", 0.0),)
    trial_shapes = (-1.8, -1.2, -0.5, 0.5, 1.2, 1.8)
    edges = tuple(Exponential("pearson3", _PARAMETERS, 2.0 * side, side, 1) for side in (1, -1))

    def standard(self, z: Array, *shape: Array) -> Jet:
        variable = Jet.variable(z, 0)
        half_skew = Jet.variable(np.where(np.abs(shape[0]) <= 2, shape[0], np.nan), 1) * 0.5
        x = half_skew * variable
        remainder = x.through(
            *piecewise(x.value, np.abs(x.value) < _SERIES_RADIUS, _NEAR_ZERO, _remainder)
        )
        return (
            variable.through(z * z, 2 * z, 2.0) * remainder
            - jet.log1p(x)
            - (stirling(half_skew * half_skew) + LOG_2PI / 2)
        )

    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        (skew,) = shape
        k, near = 4 / np.maximum(skew * skew, NEARLY_NORMAL**2), z - skew * (z * z - 1) / 6
        exact = signed_gamma_tail(k, k * np.maximum(1 + skew * z / 2, 0), skew, upper)
        return np.where(
            np.abs(skew) < NEARLY_NORMAL, special.log_ndtr(-near if upper else near), exact
        )

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        (skew,), z = shape, special.ndtri(share)
        k = 4 / np.maximum(skew * skew, NEARLY_NORMAL**2)
        exact = (signed_gamma_quantile(k, share, skew) / k - 1) * 2 / skew
        return np.where(np.abs(skew) < NEARLY_NORMAL, z + skew * (z * z - 1) / 6, exact)

    def starts(self, trend: Trend) -> list[Start]:
        residuals = trend.residuals
        mean, sd = residuals.moments
        skew = np.clip(residuals.mean(((residuals.values - mean) / sd) ** 3), -1.6, 1.6)
        if trend.fixed[2] is not None:
            skew = residuals.mean(trend.fixed[2] + 0 * residuals.values)
        # The support must hold every value.
        far = np.maximum(skew * (mean - residuals.least()), skew * (mean - residuals.greatest()))
        return [(mean, np.log(sd), 0.0), (mean, np.log(np.maximum(sd, 0.53 * far)), skew)]

    def scipy(self, *natural: Array) -> ScipyForm:
        return "pearson3", {"skew": natural[2], "loc": natural[0], "scale": natural[1]}
