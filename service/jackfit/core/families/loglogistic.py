"""Log-logistic: P(Y > y) = 1 / (1 + (y / scale)^shape), so that log y is logistic."""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import ScipyForm
from jackfit.core.families.location_scale import LOG_SCALE, POWER, LogLocationScale
from jackfit.core.families.logistic import Logistic
from jackfit.core.numerics.arrays import Array


class Loglogistic(LogLocationScale):
    name = "loglogistic"
    parameters = (LOG_SCALE, POWER)
    base = Logistic()
    power = -1

    def mean(self, at: Sequence[Array]) -> Array:
        return np.where(at[1] > 0, np.exp(at[0]) / np.sinc(np.exp(-at[1])), np.nan)

    def scipy(self, *natural: Array) -> ScipyForm:
        return "fisk", {"c": natural[1], "scale": natural[0]}
