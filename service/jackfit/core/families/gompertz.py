"""Gompertz: the hazard at y >= 0 is rate exp(shape y), as in R's flexsurv.

The cumulative hazard is H = rate (exp(shape y) - 1) / shape, and log f = log rate + shape y - H.
With a negative shape H is bounded, so the share exp(rate / shape) never fails.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from jackfit.core.families.base import (
    NON_NEGATIVE,
    Family,
    Fixed,
    Parameter,
    ScipyForm,
    SpecialCase,
    Start,
    Statistics,
    Trend,
)
from jackfit.core.families.exponential import log_above_zero
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import LOG
from jackfit.core.numerics.special import exp_remainder, log1mexp, log1p_over

# These change answers.
_NEARLY_EXPONENTIAL = 500  # rate / shape, past which the mean comes from its series
_UNDERFLOW = -600  # a log below which the number itself loses digits


def _cumulative_hazard(y: Array, at: Sequence[Jet]) -> Jet:
    # The growth joins the log of the rate, since apart they can overflow and underflow.
    x = at[1] * y
    growth = jet.where(x.value > 0, x, jet.constant(0))
    falling = x - 2 * growth
    return jet.exp(at[0] + growth) * (1 + falling * exp_remainder(falling)) * y


class Gompertz(Family):
    name = "gompertz"
    parameters = (Parameter("rate", LOG), Parameter("shape", reach=np.inf))
    support = NON_NEGATIVE
    special_cases = (SpecialCase("exponential", "shape", 0.0),)

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return at[0] + at[1] * y[0] - _cumulative_hazard(y[0], at)

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        survival = -_cumulative_hazard(y, at)
        if upper:
            return survival
        odds = 1 / np.expm1(-survival.value)
        return survival.through(log1mexp(survival.value), -odds, -odds * (1 + odds))

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self.tail(y, [Jet(value) for value in at], upper).value

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        log_time, shape = np.log(-np.log1p(-share)) - at[0], at[1]
        time = np.exp(log_time)  # were the hazard constant
        value = np.where(shape * time > -1, log1p_over(shape, time)[0], np.inf)
        return np.where(-log_time < _UNDERFLOW, (log_time + np.log(shape)) / shape, value)

    def mean(self, at: Sequence[Array]) -> Array:
        log_ratio, shape = at[0] - np.log(at[1]), at[1]
        ratio = np.exp(log_ratio)
        integral = np.where(
            log_ratio < _UNDERFLOW, -log_ratio - np.euler_gamma, np.exp(ratio) * special.exp1(ratio)
        )
        series = np.polyval([24, -6, 2, -1, 1], 1 / ratio) * np.exp(-at[0])
        return np.where(ratio < _NEARLY_EXPONENTIAL, integral / shape, series)

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return -log_above_zero(y)

    def starts(self, trend: Trend) -> list[Start]:
        # The standard deviation falls from the mean to 1.28 / shape as the hazard steepens.
        ages = trend.residuals.of(trend.y + 0 * trend.residuals.values)
        mean, sd = ages.moments
        shape = np.nan_to_num(np.maximum(1.28 * (1 / sd - 1 / mean), 0), posinf=0)
        if trend.fixed[1] is not None:
            shape = trend.fixed[1]
        # Given the shape, the best rate makes the mean cumulative hazard 1.
        top = np.maximum(ages.of(shape * ages.values).greatest(), 0)
        hazard = _cumulative_hazard(trend.y, [Jet(trend.fitted - top), Jet(shape)]).value
        return [(-top - np.log(ages.mean(hazard)), shape)]

    def scipy(self, *natural: Array) -> ScipyForm | None:
        rate, shape = natural
        if not shape.any():
            return "expon", {"scale": 1 / rate}
        proper = ((shape > 0) & (rate > 0)).all()
        return ("gompertz", {"c": rate / shape, "scale": 1 / shape}) if proper else None
