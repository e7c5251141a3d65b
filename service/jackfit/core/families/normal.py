"""Normal: log f = -z^2 / 2 - log(2 pi) / 2 - log scale, with z = (y - loc) / scale."""

import numpy as np
from scipy import special

from jackfit.core.families.base import ScipyForm, Start, Trend
from jackfit.core.families.location_scale import LocationScale, of_z
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.special import LOG_2PI


class Normal(LocationScale):
    name = "normal"
    least_squares = True

    def standard(self, z: Array, *shape: Array) -> Jet:
        return of_z(-0.5 * z * z - LOG_2PI / 2, -z, -1.0)

    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        return special.log_ndtr(-z if upper else z)

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        return special.ndtri(share)

    def starts(self, trend: Trend) -> list[Start]:
        mean, sd = trend.residuals.moments
        return [(mean, np.log(sd))]

    def scipy(self, *natural: Array) -> ScipyForm:
        return "norm", {"loc": natural[0], "scale": natural[1]}
