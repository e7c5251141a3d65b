"""Geometric from 0: log f = y log(mean / (1 + mean)) - log(1 + mean)."""

from collections.abc import Sequence

from scipy import special

from jackfit.core.families.base import MEAN, ScipyForm, Statistics
from jackfit.core.families.poisson import Counts
from jackfit.core.numerics.arrays import Array, scalar
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.special import log1mexp, softplus


class Geometric(Counts):
    name = "geometric"
    parameters = (MEAN,)

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return -y[0] * softplus(-at[0]) - softplus(at[0])

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        survival = (y + 1) * special.log_expit(at[0])
        return survival if upper else log1mexp(survival)

    def scipy(self, *natural: Array) -> ScipyForm:
        return "geom", {"p": 1 / (1 + natural[0]), "loc": scalar(-1)}
