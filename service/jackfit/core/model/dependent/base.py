"""What the likelihoods of dependent rows share. Each holds a single sample."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from jackfit.core.model.dependence import Dependence
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood, Projection, State, SumOfUnits, UnitTerms
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import Array, Indices

# This changes answers. A unit with this much of the information in one direction is refitted.
_DOMINANT = 0.6


@dataclass(frozen=True)
class Dependent(SumOfUnits, Model):
    """It has the linear predictors of `alone`, the same model with independent rows."""

    alone: Model = field(kw_only=True)
    key: Hashable = field(kw_only=True)  # by which its fit is remembered, if it is
    begun: Array | None = field(default=None, kw_only=True)  # (starts, p)

    slopes = Likelihood.slopes
    resampled = Likelihood.resampled

    @classmethod
    def of(cls, alone: Model, dependence: Dependence, **own: Any) -> Self:
        shared = {each.name: getattr(alone, each.name) for each in fields(Model)}
        shared |= {"dependence": dependence, "edges": (), "nested": (), "alone": alone}
        return cls(**shared | own)

    @abstractmethod
    def smaller(self) -> Sequence[Model]:
        """Return the models within this one, whose fits give its starts."""

    @abstractmethod
    def starts_from(self, fits: Sequence[Array]) -> Array:
        """Return (starts, p), given the coordinates of the fit of each smaller model."""

    def refined(self, theta: Array) -> Self | None:
        """Return the model to climb once more from near theta, if this one will not do there."""
        return None

    def starts(self, problems: Problems) -> Array:
        assert self.begun is not None
        return np.tile(self.begun, (len(problems), 1, 1))

    @cached_property
    def is_plain(self) -> bool:
        return False

    @cached_property
    def special_cases(self) -> Sequence[tuple[int, float]]:
        return ()

    @cached_property
    def spans(self) -> Sequence[slice]:
        return [*self.alone.spans, *(slice(k, k + 1) for k in range(self.alone.size, self.size))]

    def expansion(self, theta: Array) -> tuple[State, Projection]:
        terms = self.unit_terms(theta, self.whole.sample, True)

        def projected(directions: Array, covariance: Array) -> UnitTerms:
            shares = -terms.hessian @ covariance
            leverage = np.trace(shares, axis1=2, axis2=3)
            # At a point of symmetry, such as a root on the unit circle, a deletion has no slope to
            # follow. It still moves if the unit holds most of that curvature, which traces hide.
            largest = np.sqrt(np.einsum("sujk,sukj->su", shares, shares))
            leverage = np.where(largest > _DOMINANT, np.maximum(leverage, _DOMINANT), leverage)
            scores = (terms.gradient @ directions).swapaxes(1, 2)
            return UnitTerms(terms.value, scores, leverage)

        return State(*(term.sum(axis=1) for term in terms)), projected


def members(starts: Indices, chosen: Indices) -> tuple[Indices, Indices]:
    """Return the members of some runs, given where all begin, and where those then begin."""
    sizes = np.diff(starts)[chosen]
    firsts = np.concatenate([[0], sizes.cumsum()])
    return np.arange(firsts[-1]) + (starts[chosen] - firsts[:-1]).repeat(sizes), firsts


def by_run(values: Array, starts: Indices) -> Array:
    """Sum along the last axis within each run."""
    if len(starts) - 1 == values.shape[-1] == starts[-1]:
        return values
    return np.add.reduceat(values, starts[:-1], axis=-1)


def to_members(values: Array, starts: Indices) -> Array:
    """Give each member its run's value, on the last axis. A single value stays single."""
    return values if values.shape[-1] == 1 else values.repeat(np.diff(starts), axis=-1)


def problems_first(value: Array, gradient: Array, hessian: Array) -> State:
    """Turn (p, p, problems, units) and the like into a state of (problems, units, p, p)."""
    return State(value, np.moveaxis(gradient, 0, -1), np.moveaxis(hessian, (0, 1), (-2, -1)))
