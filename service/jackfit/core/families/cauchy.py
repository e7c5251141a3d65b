"""Cauchy: log f = -log(pi (1 + z^2)) - log scale, with z = (y - loc) / scale."""

import numpy as np

from jackfit.core.families.base import ScipyForm, Start, Trend
from jackfit.core.families.location_scale import LocationScale, of_z
from jackfit.core.numerics.arrays import Array, scalar
from jackfit.core.numerics.jet import Jet


class Cauchy(LocationScale):
    name = "cauchy"
    heavy_tailed = True

    def standard(self, z: Array, *shape: Array) -> Jet:
        inverse = 1 / (1 + z * z)
        slope = -2 * z * inverse
        return of_z(np.log(inverse * (1 / np.pi)), slope, slope * slope - 2 * inverse)

    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        return np.log(np.arctan2(1, z if upper else -z) / np.pi)

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        return -1 / np.tan(np.pi * share)

    def standard_mean(self, *shape: Array) -> Array:
        return scalar(np.nan)

    def starts(self, trend: Trend) -> list[Start]:
        # With both parameters free and no predictors there is one maximum (Copas 1975).
        return [(trend.residuals.median(), np.log(trend.residuals.half_spread()))]

    def scipy(self, *natural: Array) -> ScipyForm:
        return "cauchy", {"loc": natural[0], "scale": natural[1]}
