"""Gompertz: P(Y > y) = exp(-shape (exp(y / scale) - 1)), for y >= 0.

As the scale and the shape grow together it becomes an exponential of mean scale / shape.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from jackfit.core.families.base import (
    NON_NEGATIVE,
    Fixed,
    Parameter,
    ScipyForm,
    Start,
    Statistics,
    Trend,
)
from jackfit.core.families.exponential import log_above_zero
from jackfit.core.families.location_scale import LOG_SCALE
from jackfit.core.families.ridge import Ridge
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import LOG, LOG1P_INVERSE
from jackfit.core.numerics.special import exp_remainder, log1mexp, log1p_over


class Gompertz(Ridge):
    name = "gompertz"
    parameters = (
        LOG_SCALE,
        Parameter(
            "shape",
            LOG,
            LOG1P_INVERSE,
            (0, np.inf),
            (-np.inf, 300),
            at_bound="is infinite, an exponential",
        ),
    )
    support = NON_NEGATIVE

    def gap(self, at: Sequence[Jet]) -> Jet:
        return -jet.log(jet.expm1(at[1]))

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        inner = self.inner(at)
        linear = y[0] * jet.exp(-inner)
        x = linear * jet.expm1(at[1])
        return x - inner - linear * (1 + x * exp_remainder(x))

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        linear = y * np.exp(-self.inner_value(at))
        survival = -linear * special.exprel(linear * np.expm1(at[1]))
        return survival if upper else log1mexp(survival)

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        return np.exp(self.inner_value(at)) * log1p_over(np.expm1(at[1]), -np.log1p(-share))[0]

    def mean(self, at: Sequence[Array]) -> Array:
        shape = 1 / np.maximum(np.expm1(at[1]), 1e-30)
        near = np.minimum(shape, 500)
        factor = np.where(
            shape < 500,
            near * np.exp(near) * special.exp1(near),
            np.polyval([24, -6, 2, -1, 1], 1 / shape),
        )
        return np.asarray(np.exp(self.inner_value(at)) * factor)

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return log_above_zero(y)

    def inner_starts(self, trend: Trend) -> list[Start]:
        ages = trend.residuals.of(trend.y * np.exp(-trend.fitted))
        starts: list[Start] = []
        for stretch in (0.8, 4):
            scale = np.maximum(stretch * ages.moments[1], ages.greatest() / 250)
            inverse = ages.mean(np.expm1(ages.values / scale))  # the best 1 / shape for this scale
            starts.append((np.log(scale * inverse), np.log1p(inverse)))
        return starts

    def scipy(self, *natural: Array) -> ScipyForm:
        return "gompertz", {"c": natural[1], "scale": natural[0]}

    def limit(self, inner: Array, at: Sequence[Array]) -> ScipyForm:
        return "expon", {"scale": np.exp(inner)}
