"""All deletions at once, on a stand-in P for the likelihood.

Deletion i maximises F_i(z) = P(z) - l_i(z) in whitened coordinates, where P is the Taylor
polynomial of L - L(t) and l_i is exact. P's Hessian is near -I, so no matrix is needed:

    z <- z + rate * grad F_i(z)

The rate starts at 1 / (1 - h_i), and then comes from the last two gradients (Barzilai and Borwein).
z is (samples, p, units), so a step costs the same for a unit however many rows there are.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.result import Approximation, Deletions, iteration_tolerance
from jackfit.core.jackknife.taylor import Surface
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks
from jackfit.core.numerics.products import dot

# These change only speed, since whatever the iteration leaves undone counts in the error.
_ITERATIONS = 12
_RATES = (0.2, 5)  # a secant rate outside these is not believed
_SETTLED = 1e-4  # the squared gradient, relative to |z|^2, of an iteration that has converged


class Evaluation(NamedTuple):
    """This is F_i = P - l_i at each unit's own z."""

    term: Array  # l_i
    score: Array  # its gradient
    rise: Array  # P
    slope: Array  # its gradient
    squared_last_slope: Array  # that of P's last term


class Neighbourhood(ABC):
    """This is the likelihood around the fit, in whitened coordinates that hold every deletion."""

    scores: Array  # (samples, coordinates, units), at the fit

    @abstractmethod
    def at(self, z: Array, squared_step: Array, units: Indices | slice) -> Evaluation: ...

    @abstractmethod
    def theta(self, z: Array, units: Indices | slice) -> Array: ...


class Whitened(Neighbourhood):
    """This has all p coordinates, and any surface for P."""

    def __init__(self, model: Likelihood, local: Influence, surface: Surface):
        self.terms, self.local, self.surface = local.stand_in or model, local, surface
        self.scores = local.scores

    def at(self, z: Array, squared_step: Array, units: Indices | slice) -> Evaluation:
        term, gradient = self.terms.left_out(self.theta(z, units), units)
        score = self.local.axes.swapaxes(1, 2) @ gradient
        return Evaluation(term, score, *self.surface(z, squared_step))

    def theta(self, z: Array, units: Indices | slice) -> Array:
        theta = self.local.axes @ z
        theta += self.local.theta[..., None]
        return theta


class _Point(NamedTuple):
    """Where some deletions stand, and the step that brought them there: `rate` times `slope`."""

    z: Array
    slope: Array
    squared_slope: Array
    rate: Array


def solve(
    model: Likelihood,
    local: Influence,
    around: Neighbourhood,
    out: Deletions,
    tolerance: float,
    only: Indices | None = None,
) -> Approximation:
    """Solve for all units, or `only` some. Each t_-i goes to `out`, unless it was refitted."""
    samples, size, count = around.scores.shape
    numbers = np.arange(count) if only is None else only
    table = np.empty((len(Approximation._fields), samples, len(numbers)))
    found = Approximation(*table)  # views of the table
    enough = iteration_tolerance(model, tolerance)
    for block in blocks(len(numbers), max(3 * BLOCK // (samples * (size + 1)), 256)):
        units = block if only is None else only[block]  # a slice copies nothing
        slope, rate = -around.scores[..., units], local.inflation[:, units]
        first = _Point(slope * rate[:, None], slope, local.squared_score[:, units], rate)
        at, table[..., block] = _step(around, first, units)
        z, index = at.z, np.arange(block.start, block.stop)
        for _ in range(_ITERATIONS):
            going = np.flatnonzero((found.iteration_error[:, index] > enough).any(axis=0))
            if not len(going):
                break
            at, index = _Point(*(part.take(going, axis=-1) for part in at)), index[going]
            at, table[..., index] = _step(around, at, numbers[index])
            z[..., index - block.start] = at.z
        # The steps gave F_i(z). The gain is F_i(z) - F_i(0), and F_i(0) = -l_i(t).
        found.gain[:, block] += local.pointwise[:, units]
        out.place(around.theta(z, units), units)
    return found


def _step(
    around: Neighbourhood, at: _Point, units: Indices | slice
) -> tuple[_Point, Approximation]:
    """Take one step, and predict F_i (in place of the gain) and l_i at its end."""
    squared_step = dot(at.z, at.z)
    term, score, rise, slope, squared_last_slope = around.at(at.z, squared_step, units)
    slope -= score
    squared_slope = dot(slope, slope)

    rate = at.rate * at.squared_slope / (at.squared_slope - dot(at.slope, slope))
    rate = np.where((rate > _RATES[0]) & (rate < _RATES[1]), rate, 1)
    z = slope * rate[:, None]
    z += at.z

    # A slope g moves z by about |g|, and so l_i by about |g| |z|. This step removes all of that
    # but a share, judged from how the last one did, from the rate, and from the distance.
    # The weights of those three are empirical. Tests hold the result against exact refits.
    contraction = np.sqrt(squared_slope / (at.squared_slope + 1e-300))
    share_left = 2 * contraction + np.abs(rate - 1) + np.sqrt(squared_step) / 20
    undone = np.sqrt(squared_slope * squared_step) * np.minimum(share_left, 1) + squared_slope
    settled = squared_slope < _SETTLED * squared_step + 1e-20
    return _Point(z, slope, squared_slope, rate), Approximation(
        gain=rise - term + squared_slope * rate / 2,
        held_out=term + rate * dot(score, slope),
        squared_step=np.where(settled, squared_step, np.nan),
        last_term=np.sqrt(squared_last_slope * squared_step),
        iteration_error=np.where(squared_step < 1, undone, 0),  # further out it is refitted anyway
    )
