"""Finite mixtures of a smooth family. Weights are estimated as log odds against the last."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from jackfit.core.families.base import Family, Fixed, Parameter, Start, Statistics, Trend
from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array, Indices, Mask
from jackfit.core.numerics.calculus import log_add
from jackfit.core.numerics.jet import Jet

WEIGHT = Parameter("weight")


class Mixture(Family):
    """A mixture's parameters are those of each component in turn, and then the log odds."""

    def __init__(self, base: Family, layout: Indices):
        """Take (components, a component's coordinates): where each of those is in the mixture."""
        self.base, self.layout, count = base, layout, len(layout)
        self.count, self.size = count, int(layout.max()) + 1  # the coordinates before the log odds
        self.name, self.support, self.shifts = base.name, base.support, base.shifts
        of_components = [replace(p, component=k) for k in range(count) for p in base.parameters]
        self.parameters = (*of_components, *[WEIGHT] * (count - 1))

    def joined(self, components: Array) -> Array:
        """Return the coordinates of (..., components, coordinates). A shared one is their mean."""
        places = np.eye(self.size)[self.layout.ravel()]
        flat = components.reshape(*components.shape[:-2], -1)
        return flat if self.size == self.layout.size else flat @ (places / places.sum(axis=0))

    def log_weights(self, odds: Sequence[Jet]) -> list[Jet]:
        """Return the log of each component's weight, given the log odds against the last."""
        every = [*odds, jet.constant(0)]
        total = log_add(every)
        return [log_odds - total for log_odds in every]

    def mixed(self, at: Sequence[Jet], part: Callable[[Sequence[Jet]], Jet]) -> Jet:
        """Return log sum_k weight_k exp(part_k), where `part` takes a component's parameters."""
        per_component = len(self.base.parameters)
        weights = self.log_weights(at[self.count * per_component :])
        terms = [part(at[k * per_component : (k + 1) * per_component]) for k in range(self.count)]
        if not all(np.isfinite(term.value).all() for term in terms):
            # One component may rule a row out, and its derivatives then mean nothing.
            terms = [jet.where(t.value == -np.inf, jet.constant(-np.inf), t) for t in terms]
        return log_add([term + weight for term, weight in zip(terms, weights, strict=True)])

    def responsibilities(self, y: Statistics, at: Sequence[Jet]) -> Array:
        """Return (samples, components, rows): the chance that each row came from each component."""
        per_component = len(self.base.parameters)
        weights = self.log_weights(at[self.count * per_component :])
        terms = [
            (
                self.base.log_density(y, at[k * per_component : (k + 1) * per_component]) + weight
            ).value
            for k, weight in enumerate(weights)
        ]
        return np.asarray(np.nan_to_num(special.softmax(np.stack(terms, axis=1), axis=1)))

    def excludes(self, y: Array, fixed: Fixed) -> Mask:
        return self.base.excludes(y, fixed[: len(self.base.parameters)])

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        return self.base.statistics(y, fixed[: len(self.base.parameters)])

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return self.base.pseudo_response(y, fixed[: len(self.base.parameters)])

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        return self.mixed(at, lambda component: self.base.log_density(y, component))

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        def component_tail(component: Sequence[Jet]) -> Jet:
            return Jet(self.base.log_tail(y, [p.value for p in component], upper))

        return self.mixed([Jet(value) for value in at], component_tail).value

    def mean(self, at: Sequence[Array]) -> Array:
        per_component = len(self.base.parameters)
        weights = self.log_weights([Jet(value) for value in at[self.count * per_component :]])
        parts = [
            np.exp(w.value) * self.base.mean(at[k * per_component : (k + 1) * per_component])
            for k, w in enumerate(weights)
        ]
        return sum(parts[1:], parts[0])

    def starts(self, trend: Trend) -> list[Start]:
        raise TypeError("A mixture starts from partitions of its rows.")
