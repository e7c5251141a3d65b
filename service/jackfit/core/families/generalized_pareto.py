"""Generalized Pareto (Coles 2001, chapter 4). A shape above 0 is the heavy tail.

log f = -(1 + shape) A - log scale, with A = log(1 + shape (y - threshold) / scale) / shape.
The threshold is 0, or under truncation the least lower bound.
"""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
from scipy import special

from jackfit.core.families.base import (
    NON_NEGATIVE,
    Family,
    Fixed,
    NonRegular,
    ScipyForm,
    SpecialCase,
    Start,
    Statistics,
    Support,
    Trend,
)
from jackfit.core.families.exponential import log_above_zero
from jackfit.core.families.gev import TAIL_SHAPE, reduced
from jackfit.core.families.limits import ON_THE_WALL
from jackfit.core.families.location_scale import SCALE
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array, scalar
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.special import log1mexp, scaled_log1p
from jackfit.core.numerics.summaries import Summaries

# These change answers.
_CORNER_SHARE = 0.1  # of the barrier's weight, over which a tail's corner is rounded


class _Excesses(Family):
    """This holds what the generalized Pareto shares with its uniform limit."""

    name = "generalized_pareto"
    parameters = (SCALE, TAIL_SHAPE)
    support = NON_NEGATIVE

    def above(self, threshold: float) -> Self:
        twin = copy(self)
        twin.support = Support(f"values of {threshold:g} or more", threshold, closed=True)
        twin.edges = tuple(edge.above(threshold) for edge in self.edges)
        return twin

    def excess(self, y: Array) -> Array:
        """Return how far y is above the threshold."""
        return y - self.support.lower

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        return (self.excess(y),)

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        survival = -reduced(self.excess(y) * np.exp(-at[0]), at[1])
        return survival if upper else log1mexp(survival)

    def quantile(self, share: Array, at: Sequence[Array]) -> Array:
        hazard = -np.log1p(-share)
        return np.asarray(
            self.support.lower + np.exp(at[0]) * hazard * special.exprel(at[1] * hazard)
        )

    def mean(self, at: Sequence[Array]) -> Array:
        return np.where(at[1] < 1, self.support.lower + np.exp(at[0]) / (1 - at[1]), np.nan)

    def scipy(self, *natural: Array) -> ScipyForm:
        threshold = {"loc": scalar(self.support.lower)} if self.support.lower else {}
        return "genpareto", {"c": natural[1], **threshold, "scale": natural[0]}

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return log_above_zero(self.excess(y))


class UniformFromZero(_Excesses, NonRegular):
    """This is the generalized Pareto's limit at shape -1."""

    shape, side = -1.0, -1

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return -at[0] + np.where(y[0] * np.exp(-at[0].value) <= 1 + ON_THE_WALL, 0, -np.inf)

    def softened(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return self.barrier.penalty(jet.log1p(-y[0] * jet.exp(-at[0]))) - at[0]

    def tail(self, y: Array, at: Sequence[Jet], upper: bool) -> Jet:
        beyond = self.barrier.positive_part(1 - self.excess(y) * jet.exp(-at[0]), _CORNER_SHARE)
        return jet.log(beyond) if upper else jet.log1p(-beyond)

    def closed_form(self, y: Summaries, fixed: Fixed) -> tuple[Start, Array] | None:
        end = np.log(y.greatest())
        if fixed[0] is not None:
            return (fixed[0], -1.0), np.where(end <= fixed[0], -fixed[0], -np.inf)
        return (end, -1.0), -end

    def starts(self, trend: Trend) -> list[Start]:
        return [(trend.residuals.greatest() + 0.5 / trend.y.shape[-1], -1.0)]

    def distance(self, shape: Array) -> Array:
        return np.square(shape + 1) / 2


class GeneralizedPareto(_Excesses):
    special_cases = (SpecialCase("exponential", "shape", 0.0),)
    trial_shapes = (-0.85, -0.4, 0.4, 1.2)
    edges = (UniformFromZero(),)

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        log_scale, shape = at[0], at[1] + np.where(at[1].value >= -1, 0, np.nan)
        return (-1 - shape) * scaled_log1p(shape, y[0] * jet.exp(-log_scale)) - log_scale

    def starts(self, trend: Trend) -> list[Start]:
        excess = trend.residuals.of(self.excess(trend.y) * np.exp(-trend.fitted))
        short = -0.5 if trend.fixed[1] is None else np.minimum(trend.fixed[1].min(), -0.5)
        return [
            (np.log(excess.moments[0]), 0.0),
            (np.log(excess.median()), 1.0),
            (np.log(excess.greatest() * -short * 1.2), short),
        ]
