"""Deletions that move too far for the secant method, by Newton's method on a stand-in.

Where a maximum is barely one, as with roots that almost cancel, thousands of deletions move by a
standard error or more. A likelihood's own stand-in still holds there, and costs nothing to climb.
"""

from dataclasses import dataclass

import numpy as np

from jackfit.core.fit.newton import maximise
from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.result import Approximation, Deletions
from jackfit.core.model.constraints import unconstrained
from jackfit.core.model.likelihood import Objective, StandIn, State
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import Array, Indices, Mask

_DIFFERENCE = 1e-5  # in standard errors; this changes only speed


@dataclass
class _Deleted(Objective):
    """This is the stand-in less one unit's term, in whitened coordinates."""

    stand_in: StandIn
    local: Influence

    def __post_init__(self) -> None:
        self.constraints = unconstrained(self.size)

    @property
    def size(self) -> int:
        return int(self.local.theta.shape[1])

    @property
    def n(self) -> int:
        return int(self.local.pointwise.shape[1])

    def theta(self, z: Array) -> Array:
        return np.asarray(self.local.axes @ z.T + self.local.theta[..., None])

    def _slopes(self, z: Array, units: Indices) -> tuple[Array, Array]:
        rise, gradient, _ = self.stand_in.rise(theta := self.theta(z))
        term, score = self.stand_in.left_out(theta, units)
        return (rise - term)[0], (gradient - score)[0].T @ self.local.axes[0]

    def state(self, theta: Array, problems: Problems, derivatives: bool = True) -> State:
        assert problems.left_out is not None
        steps = _DIFFERENCE * np.eye(self.size + 1, self.size, -1)
        points = (theta[:, None] + steps).reshape(-1, self.size)
        value, gradient = self._slopes(points, problems.left_out[:, 0].repeat(len(steps)))
        gradient = gradient.reshape(len(theta), -1, self.size)
        hessian = (gradient[:, 1:] - gradient[:, :1]) / (2 * _DIFFERENCE)
        unused = np.diag(~self.local.axes[0].any(axis=0))
        return State(
            value[:: len(steps)], gradient[:, 0], hessian + hessian.swapaxes(1, 2) - unused
        )


def climb_far(local: Influence, wanted: Mask, guess: Approximation, out: Deletions) -> Mask:
    """Put the wanted deletions of a single sample in `guess` and `out`. Mark those that ended."""
    assert local.stand_in is not None
    deleted, (units,) = _Deleted(local.stand_in, local), np.nonzero(wanted[0])
    start = -(local.scores * local.inflation)[0, :, units]
    start *= (np.vecdot(start, start) < 1)[:, None]
    maxima = maximise(deleted, Problems(0 * units, units[:, None]), start)
    units, z, ended = units[maxima.found], maxima.theta[maxima.found], np.zeros_like(wanted)
    if len(units):
        out.theta[..., units] = theta = deleted.theta(z)
        guess.gain[0, units] = maxima.value[maxima.found] + local.pointwise[0, units]
        guess.held_out[:, units] = local.stand_in.left_out(theta, units)[0]
        guess.squared_step[0, units], guess.iteration_error[0, units] = np.vecdot(z, z), 0
        last = local.stand_in.rise(theta)[2][0].T @ local.axes[0]
        guess.last_term[0, units] = np.sqrt(np.vecdot(last, last) * np.vecdot(z, z))
        ended[0, units] = True
    return ended
