"""Burr type XII: P(Y > y) = (1 + (y / scale)^shape)^-tail.

As the scale and the tail grow it becomes a Weibull, and as the shape does, a Pareto.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from jackfit.core.families.base import (
    POSITIVE,
    Fixed,
    Parameter,
    ScipyForm,
    SpecialCase,
    Start,
    Statistics,
    Trend,
)
from jackfit.core.families.limits import Exponential, PowerLaw
from jackfit.core.families.location_scale import LOG_SCALE, POWER
from jackfit.core.families.loglogistic import Loglogistic
from jackfit.core.families.ridge import Ridge
from jackfit.core.families.weibull import Weibull
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import LOG, LOG1P_INVERSE
from jackfit.core.numerics.special import log1mexp, scaled_log1p, softplus

# These change answers.
_LARGE_LOG_HAZARD = 30  # above this, exp(w) may overflow, so the hazard is taken in logs
_NEARLY_WEIBULL = 1e-3  # 1 / tail, below which that form would cancel
_LEAST_INVERSE_TAIL = 1e-15  # stands for the Weibull limit in the mean


_NEARLY_PARETO = 8.0  # log(1 + 1 / tail)
_PARAMETERS = (
    LOG_SCALE,
    POWER,
    Parameter(
        "tail",
        LOG,
        LOG1P_INVERSE,
        (0, _NEARLY_PARETO),
        reach=0.7,
        at_bound="is infinite (a Weibull) or zero (a Pareto)",
    ),
)


class _Pareto(PowerLaw):
    """This is the Burr's limit as its tail parameter goes to zero."""

    def distance(self, shape: Array) -> Array:
        return 0.2 * np.exp(-shape)


class Burr(Ridge):
    name = "burr"
    parameters = _PARAMETERS
    support = POSITIVE
    special_cases = (
        SpecialCase("weibull", "tail", 0.0),
        SpecialCase("loglogistic", "tail", float(np.log(2))),
    )
    trial_shapes = (0.25, 1.5, 3.0)
    edges = (_Pareto(Exponential("burr", _PARAMETERS, _NEARLY_PARETO, 1, 0), np.inf),)

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        return np.log(y), np.log(y)

    def gap(self, at: Sequence[Jet]) -> Jet:
        return -jet.log(jet.expm1(at[2])) * jet.exp(-at[1])

    def beside(self, on_edge: Sequence[Array], shape: float) -> list[Array]:
        # The Pareto's index is this family's shape times its tail.
        at = super().beside([on_edge[0], np.log(np.expm1(shape)) - on_edge[1], on_edge[2]], shape)
        gap = self.gap([Jet(value) for value in at]).value
        return [at[0] - gap if self.absorbed else at[0], *at[1:]]

    def _hazard(self, log_y: Array, at: Sequence[Jet]) -> tuple[Jet, Jet]:
        """Return the Weibull limit's log cumulative hazard, and the Burr's cumulative hazard."""
        w, inverse = (log_y - self.inner(at)) * jet.exp(at[1]), jet.expm1(at[2])
        hazard = scaled_log1p(inverse, jet.exp(w))
        huge = (w.value > _LARGE_LOG_HAZARD) & (inverse.value > _NEARLY_WEIBULL)
        if huge.any():
            hazard = jet.where(huge, softplus(w + jet.log(inverse)) / inverse, hazard)
        return w, hazard

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        w, hazard = self._hazard(y[0], at)
        return w + at[1] - jet.exp(at[2]) * hazard - y[0]

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        survival = -self._hazard(np.log(y), [Jet(value) for value in at])[1].value
        return survival if upper else log1mexp(survival)

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        hazard = -np.log1p(-share)
        x = hazard * np.expm1(at[2])
        w = np.log(hazard) + x + np.log(special.exprel(-x))
        return np.asarray(np.exp(self.inner_value(at) + w * np.exp(-at[1])))

    def mean(self, at: Sequence[Array]) -> Array:
        power, tail = np.exp(-at[1]), 1 / np.maximum(np.expm1(at[2]), _LEAST_INVERSE_TAIL)
        factor = special.gamma(1 + power) * tail**power * special.poch(tail, -power)
        return np.where(tail > power, np.exp(self.inner_value(at)) * factor, np.nan)

    def inner_starts(self, trend: Trend) -> list[Start]:
        without_tail = Trend(trend.y, trend.fitted, trend.residuals, (None, trend.fixed[1]))
        return [
            (*Loglogistic().starts(without_tail)[0], np.log(2)),
            (*Weibull().starts(without_tail)[0], 0.05),
        ]

    def scipy(self, *natural: Array) -> ScipyForm:
        return "burr12", {"c": natural[1], "d": natural[2], "scale": natural[0]}

    def limit(self, inner: Array, at: Sequence[Array]) -> ScipyForm:
        return "weibull_min", {"c": np.exp(at[1]), "scale": np.exp(inner)}
