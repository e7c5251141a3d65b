"""Logistic: log f = -z - 2 log(1 + exp(-z)) - log scale, with z = (y - loc) / scale."""

import numpy as np
from scipy import special

from jackfit.core.families.base import ScipyForm, Start, Trend
from jackfit.core.families.location_scale import LocationScale, of_z
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet


class Logistic(LocationScale):
    name = "logistic"

    def standard(self, z: Array, *shape: Array) -> Jet:
        inward = -np.abs(z)
        small = np.exp(inward)
        large = 1 / (1 + small)
        square = large * large
        return of_z(inward + np.log(square), np.copysign(2 * large - 1, -z), -2 * small * square)

    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        return special.log_expit(-z if upper else z)

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        return special.logit(share)

    def starts(self, trend: Trend) -> list[Start]:
        centre = trend.residuals.median()
        return [(centre, np.log(trend.residuals.mean_distance(centre) / np.log(4)))]

    def scipy(self, *natural: Array) -> ScipyForm:
        return "logistic", {"loc": natural[0], "scale": natural[1]}
