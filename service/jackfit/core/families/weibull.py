"""Weibull: P(Y > y) = exp(-(y / scale)^shape), so that -log y is Gumbel."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from jackfit.core.families.base import ScipyForm
from jackfit.core.families.gumbel import Gumbel
from jackfit.core.families.location_scale import LOG_SCALE, POWER, LogLocationScale
from jackfit.core.numerics.arrays import Array


class Weibull(LogLocationScale):
    name = "weibull"
    parameters = (LOG_SCALE, POWER)
    base = Gumbel()
    sign = power = -1

    def mean(self, at: Sequence[Array]) -> Array:
        return np.asarray(np.exp(at[0]) * special.gamma(1 + np.exp(-at[1])))

    def scipy(self, *natural: Array) -> ScipyForm:
        return "weibull_min", {"c": natural[1], "scale": natural[0]}
