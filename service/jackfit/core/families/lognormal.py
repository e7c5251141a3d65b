"""Lognormal: log y is normal with mean `meanlog` and standard deviation `sdlog`."""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import Parameter, ScipyForm
from jackfit.core.families.location_scale import LogLocationScale
from jackfit.core.families.normal import Normal
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.links import LOG


class Lognormal(LogLocationScale):
    name = "lognormal"
    parameters = (
        Parameter("meanlog"),
        Parameter("sdlog", LOG, limits=(-30, np.inf), spread_power=1),
    )
    base = Normal()
    least_squares = True

    def mean(self, at: Sequence[Array]) -> Array:
        return np.exp(at[0] + np.exp(2 * at[1]) / 2)

    def scipy(self, *natural: Array) -> ScipyForm:
        return "lognorm", {"s": natural[1], "scale": np.exp(natural[0])}
