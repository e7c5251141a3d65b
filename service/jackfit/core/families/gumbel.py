"""Gumbel, for maxima: log f = -z - exp(-z) - log scale, with z = (y - loc) / scale."""

import numpy as np

from jackfit.core.families.base import ScipyForm, Start, Trend
from jackfit.core.families.location_scale import LocationScale, of_z
from jackfit.core.numerics.arrays import Array, scalar
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.special import log_cloglog


class Gumbel(LocationScale):
    name = "gumbel"

    def standard(self, z: Array, *shape: Array) -> Jet:
        bend = -np.exp(-z)
        return of_z(bend - z, -1 - bend, bend)

    def standard_tail(self, z: Array, upper: bool, *shape: Array) -> Array:
        return log_cloglog(-z) if upper else -np.exp(-z)

    def standard_quantile(self, share: Array, *shape: Array) -> Array:
        return -np.log(-np.log(share))

    def standard_mean(self, *shape: Array) -> Array:
        return scalar(np.euler_gamma)

    def starts(self, trend: Trend) -> list[Start]:
        residuals = trend.residuals
        (mean, sd), least = residuals.moments, residuals.least()
        if trend.fixed[1] is None:
            # The maximum's scale is below mean - least, and a low outlier keeps it near there.
            count = residuals.values.shape[-1]
            scale = np.clip(0.78 * sd, (mean - least) / (np.log(count) + 2), mean - least)
        else:
            scale = residuals.mean(np.exp(trend.fixed[1]) + 0 * residuals.values)
        # Given the scale, the best location is known.
        loc = least - scale * np.log(residuals.mean(np.exp((least - residuals.values) / scale)))
        return [(loc, np.log(scale))]

    def scipy(self, *natural: Array) -> ScipyForm:
        return "gumbel_r", {"loc": natural[0], "scale": natural[1]}
