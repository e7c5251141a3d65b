"""Negative binomial with variance mean (1 + dispersion). Its size is mean / dispersion."""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import (
    MEAN,
    Parameter,
    ScipyForm,
    SpecialCase,
    Start,
    Statistics,
    Trend,
)
from jackfit.core.families.negative_binomial import NegativeBinomial
from jackfit.core.families.poisson import Counts
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import IDENTITY, LOG

_DISPERSION = Parameter(
    "dispersion", LOG, IDENTITY, (0, np.inf), at_bound="is 0, where the counts are Poisson"
)
_QUADRATIC = NegativeBinomial()


class NegativeBinomial1(Counts):
    name = "negative_binomial_1"
    parameters = (MEAN, _DISPERSION)
    special_cases = (SpecialCase("poisson", "dispersion", 0.0),)

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return _QUADRATIC.log_density(y, [at[0], at[1] * jet.exp(-at[0])])

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return _QUADRATIC.log_tail(y, [at[0], at[1] * np.exp(-at[0])], upper)

    def starts(self, trend: Trend) -> list[Start]:
        shift, inverse_size = _QUADRATIC.starts(trend)[0]
        return [(shift, inverse_size * trend.residuals.mean(trend.y))]

    def scipy(self, *natural: Array) -> ScipyForm:
        return _QUADRATIC.scipy(natural[0], natural[0] / natural[1])
