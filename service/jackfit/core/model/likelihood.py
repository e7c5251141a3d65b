"""A likelihood over units: all that the solver and the jackknife need to know of a model.

    L(theta) = sum_i w_i l_i(theta)

A *unit* is what a deletion leaves out: a row, a group, or one step of a series. Its frequency w_i
says how many identical units it stands for. A likelihood may hold several *samples* with the same
number of units and of coordinates p, so that they are solved as one batch.

`Model` is the case of independent rows. For anything else, subclass `SumOfUnits`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jackfit.core.model.constraints import Constraints
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks

_ROUNDING = 2e-15  # of a sum of terms, relative to the sum of their sizes


class State(NamedTuple):
    """A log-likelihood with its derivatives: (..., ), (..., p) and (..., p, p)."""

    value: Array
    gradient: Array
    hessian: Array

    @staticmethod
    def zeros(count: int, size: int) -> "State":
        return State(np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size)))


class UnitTerms(NamedTuple):
    """What each unit contributes at one point of each sample."""

    values: Array  # (samples, units): l_i
    scores: Array  # (samples, directions, units): the slope of l_i along each given direction
    leverage: Array  # (samples, units): the unit's share of the information, tr(-H_i covariance)


# From (samples, p, directions) and a covariance, both known only once the total's Hessian is.
Projection = Callable[[Array, Array], UnitTerms]


class StandIn(ABC):
    """This approximates a likelihood near its fit, where a unit's own term is dear to evaluate."""

    @abstractmethod
    def left_out(self, theta: Array, units: Indices | slice) -> tuple[Array, Array]:
        """Return what Likelihood.left_out does."""

    @abstractmethod
    def rise(self, theta: Array) -> tuple[Array, Array, Array]:
        """Return L less its maximum at (samples, p, units), its gradient, and its last term's."""


class Objective(ABC):
    """This is all that Newton's method needs."""

    constraints: Constraints
    most_steps = 150  # of one climb
    roughness = 0.0  # by how much its values may disagree with its derivatives, beyond rounding

    @property
    @abstractmethod
    def size(self) -> int:
        """Return p, the number of coordinates."""

    @property
    @abstractmethod
    def n(self) -> int:
        """Return the largest n, which sets the scale of rounding and of a standard error."""

    @abstractmethod
    def state(self, theta: Array, problems: Problems, derivatives: bool = True) -> State:
        """Return the value for each problem, at its own row of theta."""

    @property
    def is_smooth(self) -> bool:
        """Say whether a Taylor polynomial describes L, as it does not near a kink or a barrier."""
        return True


class Likelihood(Objective):
    @property
    @abstractmethod
    def frequencies(self) -> Array:
        """Return w, as (samples, units), or (1, units) if all samples share it."""

    @abstractmethod
    def starts(self, problems: Problems) -> Array:
        """Return (problems, starts, p), with NaN where a problem has fewer starts than another."""

    @abstractmethod
    def summed(self, theta: Array, problems: Problems, derivatives: bool) -> State:
        """Return L for each problem's weights, at its own row of theta."""

    @abstractmethod
    def expansion(self, theta: Array) -> tuple[State, Projection]:
        """Return L for each sample, and the means to get its units' terms at the same point."""

    @abstractmethod
    def left_out(
        self,
        theta: Array,
        units: Indices | slice,
        samples: Indices | None = None,
        derivatives: bool = True,
    ) -> tuple[Array, Array]:
        """Return l_i and its gradient, each unit at its own theta, which is (samples, p, units).

        With `samples`, each unit is taken from its own sample and theta is (1, p, units).
        """

    def near(self, fit: Array, spread: Array) -> StandIn | None:
        """Return a stand-in of its own, if it has one. `spread` is the deletions' covariance."""
        return None

    @property
    def value_error(self) -> float:
        """Return about how far L may be off beyond rounding, as it is if it is an integral."""
        return 0.0

    def state(self, theta: Array, problems: Problems, derivatives: bool = True) -> State:
        """Return `summed`, made flat and stiff in any direction that a problem holds still."""
        state = self.summed(theta, problems, derivatives)
        if (held := problems.held) is not None:
            free = np.eye(self.size) - held
            stiffness = np.abs(np.trace(state.hessian, axis1=1, axis2=2))[:, None, None]
            state.gradient[:] = (free @ state.gradient[..., None])[..., 0]
            state.hessian[:] = free @ state.hessian @ free - stiffness * held
        return state

    def slopes(self, theta: Array, problems: Problems) -> tuple[Array, Array]:
        """Return the values and the gradients alone, which may cost far less than a Hessian."""
        return self.summed(theta, problems, True)[:2]

    def total(self, values: Array) -> Array:
        """Sum (samples, units) over the units, each as often as it occurs."""
        return np.asarray(np.vecdot(values, self.frequencies))

    def rounding(self, values: Array) -> Array:
        """Return each sample's rounding error in L, given every l_i."""
        return _ROUNDING * (self.total(np.abs(values)) + self.n)

    def resampled(self, samples: Indices, counts: Array) -> Problems:
        """Return the problems in which the units have these frequencies instead."""
        return Problems(samples, weights=counts)

    @property
    def samples(self) -> int:
        return len(self.frequencies)

    @property
    def units(self) -> int:
        return int(self.frequencies.shape[1])

    @cached_property
    def whole(self) -> Problems:
        """Return the problem of fitting each sample as it is."""
        return Problems(np.arange(self.samples))

    @cached_property
    def counts(self) -> Array:
        """Return the n of each sample, as the criteria's penalties count it."""
        return np.asarray(self.frequencies.sum(axis=1) * np.ones(self.samples))

    @cached_property
    def n(self) -> int:
        return int(self.counts.max())

    @property
    def n_parameters(self) -> Array | float:
        """Return the p of the criteria's penalties, for each sample if they differ."""
        return self.size

    @property
    def cost(self) -> int:
        """Return about how many numbers one evaluation goes through, which sizes batches."""
        return self.units

    @property
    def spans(self) -> Sequence[slice]:
        """Return the runs of coordinates that share a scale, as a regression's do."""
        return [slice(k, k + 1) for k in range(self.size)]

    @property
    def jacobian(self) -> Array | float:
        """Return what brings each unit's term to the scale of the raw response."""
        return 0.0

    @property
    def special_cases(self) -> Sequence[tuple[int, float]]:
        """Return the coordinate and the value that make each simpler model within this one."""
        return ()


class SumOfUnits(Likelihood):
    """A likelihood that needs to give only its units' terms, its frequencies and its starts."""

    @abstractmethod
    def unit_terms(self, theta: Array, samples: Indices, derivatives: bool) -> State:
        """Return every l_i at each row of theta, as (problems, units) and its derivatives.

        Without `derivatives`, only the value is looked at.
        """

    def unit_weights(self, problems: Problems) -> Array:
        """Return (problems, units): each unit's frequency in each problem."""
        frequencies = self.frequencies[problems.sample % len(self.frequencies)]
        weights = problems.row_weights(frequencies, slice(0, self.units), None)
        assert weights is not None
        return weights

    def summed(self, theta: Array, problems: Problems, derivatives: bool) -> State:
        state = State.zeros(len(theta), self.size)
        for part in blocks(len(theta), BLOCK // self.cost):
            weights = self.unit_weights(problems[part])
            terms = self.unit_terms(theta[part], problems.sample[part], derivatives)
            for total, term in zip(state[: 3 if derivatives else 1], terms, strict=False):
                total[part] = np.einsum("bu,bu...->b...", weights, term)
        return state

    def expansion(self, theta: Array) -> tuple[State, Projection]:
        terms = self.unit_terms(theta, self.whole.sample, True)
        weights = self.unit_weights(self.whole)

        def projected(directions: Array, covariance: Array) -> UnitTerms:
            leverage = -np.einsum("sujk,sjk->su", terms.hessian, covariance)
            return UnitTerms(terms.value, (terms.gradient @ directions).swapaxes(1, 2), leverage)

        return State(*(np.einsum("su,su...->s...", weights, term) for term in terms)), projected

    def left_out(
        self,
        theta: Array,
        units: Indices | slice,
        samples: Indices | None = None,
        derivatives: bool = True,
    ) -> tuple[Array, Array]:
        count, size, each = theta.shape
        which = np.tile(np.arange(self.units)[units], count)
        sample = np.arange(count).repeat(each) if samples is None else samples
        points = theta.swapaxes(1, 2).reshape(-1, size)
        values, scores = self.single_terms(points, sample, which, derivatives)
        return values.reshape(count, each), scores.reshape(count, each, size).swapaxes(1, 2)

    def single_terms(
        self, theta: Array, samples: Indices, units: Indices, derivatives: bool
    ) -> tuple[Array, Array]:
        """Return one unit's term and gradient at each row of theta.

        This way evaluates every unit to keep one. Override it to make deletions linear in time.
        """
        values, scores = np.empty(len(theta)), np.zeros(theta.shape)
        for part in blocks(len(theta), BLOCK // self.cost):
            terms = self.unit_terms(theta[part], samples[part], derivatives)
            cells = np.arange(part.stop - part.start), units[part]
            values[part] = terms.value[cells]
            if derivatives:
                scores[part] = terms.gradient[cells]
        return values, scores
