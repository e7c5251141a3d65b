"""Pareto: S = (y / lower)^-shape. `lower` is fixed, or the truncation's, or else estimated."""

from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import (
    POSITIVE,
    Family,
    Fixed,
    NonRegular,
    Parameter,
    ScipyForm,
    Start,
    Statistics,
    Trend,
)
from jackfit.core.families.limits import ON_THE_WALL
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array, Mask
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import LOG
from jackfit.core.numerics.summaries import Summaries


class Pareto(Family):
    name = "pareto"
    parameters = (Parameter("shape", LOG), Parameter("lower", LOG))
    support = POSITIVE
    learns = True
    mixes = False

    def excludes(self, y: Array, fixed: Fixed) -> Mask:
        below = False if fixed[1] is None else np.log(y) < fixed[1] - ON_THE_WALL
        return self.support.excludes(y) | below

    def needs(self, fixed: Fixed) -> str:
        return "values above 0" if fixed[1] is None else "values from its lower end"

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        return (np.log(y),)

    def _carried_on(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        """Return the log-density as if it went on below the lower end."""
        return at[0] - jet.exp(at[0]) * (y[0] - at[1]) - y[0]

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return self._carried_on(y, at) + np.where(y[0] >= at[1].value - ON_THE_WALL, 0, -np.inf)

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        beyond = -self.barrier.positive_part(jet.exp(at[0]) * (np.log(y) - at[1]))
        return beyond if upper else jet.log(-jet.expm1(beyond))

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        return self.tail(y, [Jet(value) for value in at], upper).value

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        return np.asarray(np.exp(at[1] - np.log1p(-share) * np.exp(-at[0])))

    def mean(self, at: Sequence[Array]) -> Array:
        return np.where(at[0] > 0, np.exp(at[1]) / -np.expm1(-at[0]), np.nan)

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return np.zeros_like(y)

    def starts(self, trend: Trend) -> list[Start]:
        logs, lower = trend.residuals.of(np.log(trend.y)), trend.fixed[1]
        if lower is None:
            lower = logs.least() - logs.moments[1] / trend.y.shape[-1]
        return [(-np.log(logs.mean(np.exp(trend.fitted) * np.abs(logs.values - lower))), lower)]

    def scipy(self, *natural: Array) -> ScipyForm:
        return "pareto", {"b": natural[0], "scale": natural[1] * (1 - ON_THE_WALL)}


class ParetoFromTheLeast(Pareto, NonRegular):
    """Its lower end is estimated, so that the maximum has the least value against it."""

    def softened(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        t = jet.exp(at[0]) * (y[0] - at[1])
        return self._carried_on(y, at) + self.barrier.penalty(jet.log(t) - jet.log1p(t))

    def closed_form(self, y: Summaries, fixed: Fixed) -> tuple[Start, Array]:
        lower, mean = y.least(), y.mean(y.values)
        log_shape = -np.log(mean - lower) if fixed[0] is None else fixed[0]
        return (log_shape, lower), log_shape - np.exp(log_shape) * (mean - lower) - mean
