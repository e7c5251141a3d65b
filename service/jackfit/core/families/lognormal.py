"""Lognormal: log y is normal with mean `meanlog` and standard deviation `sdlog`."""

import numpy as np

from jackfit.core.arrays import Array
from jackfit.core.families.base import Parameter, ScipyForm
from jackfit.core.families.location_scale import LogLocationScale
from jackfit.core.families.normal import Normal
from jackfit.core.links import LOG


class Lognormal(LogLocationScale):
    name = "lognormal"
    parameters = (Parameter("meanlog"), Parameter("sdlog", LOG, limits=(-30, np.inf)))
    sets = ("continuous",)
    base = Normal()
    least_squares = True

    def scipy(self, *natural: Array) -> ScipyForm:
        return "lognorm", {"s": natural[1], "scale": np.exp(natural[0])}
