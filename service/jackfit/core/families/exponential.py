"""Exponential: log f = -y / mean - log mean, for y >= 0."""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import (
    NON_NEGATIVE,
    Family,
    Fixed,
    Parameter,
    ScipyForm,
    Start,
    Statistics,
    Trend,
)
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import LOG
from jackfit.core.numerics.special import log1mexp


def log_above_zero(y: Array) -> Array:
    """Return log y for a start, with zeros at the least positive value."""
    return np.asarray(np.log(np.maximum(y, np.where(y > 0, y, np.inf).min(-1, keepdims=True))))


class Exponential(Family):
    name = "exponential"
    parameters = (Parameter("mean", LOG, limits=(-200, np.inf), in_units=True),)
    support = NON_NEGATIVE

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        bend = y[0] * -np.exp(-at[0].value)
        return at[0].through(bend - at[0].value, -1 - bend, bend)

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        survival = -y * np.exp(-at[0])
        return survival if upper else log1mexp(survival)

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        return -np.exp(at[0]) * np.log1p(-share)

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return log_above_zero(y)

    def starts(self, trend: Trend) -> list[Start]:
        return [(np.log(trend.residuals.mean(trend.y * np.exp(-trend.fitted))),)]

    def scipy(self, *natural: Array) -> ScipyForm:
        return "expon", {"scale": natural[0]}
