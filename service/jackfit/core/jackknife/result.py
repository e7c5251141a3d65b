"""What leaving out each unit gives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jackfit.core.fit.result import REGULAR, regular_regimes
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.numerics.arrays import Array, Indices, Mask

_HIGHER = 1e-9  # in log-likelihood, beyond the error of a climb
_SHARE_OF_TOLERANCE = 0.2  # that iterations may leave undone; this changes only speed


def iteration_tolerance(model: Likelihood, tolerance: float) -> float:
    """Return what an iteration may leave undone of one unit's held-out term."""
    return float(_SHARE_OF_TOLERANCE * tolerance / model.frequencies.sum(axis=1).max())


class Approximation(NamedTuple):
    """These are approximate deletions and the signs of their error, each (samples, units)."""

    gain: Array
    held_out: Array
    squared_step: Array  # |z|^2; NaN where the iteration did not settle
    last_term: Array  # what the polynomial's last term does to the held-out likelihood
    iteration_error: Array  # what further steps could still change in it


@dataclass(frozen=True)
class Deletions:
    """Each array is (samples, units), unless it says otherwise."""

    gain: Array  # d_i; -inf where the deletion has no maximum
    held_out: Array  # l_i(t_-i); NaN where it is unpredictable and -inf where it is impossible
    theta: Array  # (samples, p, units): t_-i
    refitted: Mask
    on_boundary: Mask
    regime: Indices  # as in Maxima
    undetermined: Array  # (samples, p, p): its columns span what some deletion leaves undetermined
    error: Array  # (samples,): an estimate of the error in jic and in cv1

    @staticmethod
    def none(samples: int, size: int, units: int) -> "Deletions":
        return Deletions(
            np.full((samples, units), -np.inf),
            np.full((samples, units), np.nan),
            np.zeros((samples, size, units)),
            np.zeros((samples, units), dtype=bool),
            np.zeros((samples, units), dtype=bool),
            regular_regimes((samples, units)),
            np.zeros((samples, size, size)),
            np.zeros(samples),
        )

    @staticmethod
    def skipped(theta: Array, units: int) -> "Deletions":
        """Return what stands in their place when nobody asked for them. No gain is known."""
        samples, size = theta.shape
        never = np.broadcast_to(False, (samples, units))
        return Deletions(
            np.broadcast_to(np.nan, never.shape),
            np.broadcast_to(0.0, never.shape),
            np.broadcast_to(theta[..., None], (samples, size, units)),
            never,
            never,
            np.broadcast_to(REGULAR, never.shape),
            np.zeros((samples, size, size)),
            np.zeros(samples),
        )

    def of_sample(self, sample: int, coordinates: Mask, units: int) -> "Deletions":
        *by_unit, undetermined, error = (part[sample : sample + 1] for part in vars(self).values())
        gain, held_out, theta, *flags = (part[..., :units] for part in by_unit)
        undetermined = undetermined[:, coordinates][:, :, coordinates]
        refitted, on_boundary, regime = flags
        theta = theta[:, coordinates]
        return Deletions(gain, held_out, theta, refitted, on_boundary, regime, undetermined, error)

    def place(self, theta: Array, units: Indices | slice) -> None:
        """Store approximate estimates for some units, except where they were refitted."""
        if (refitted := self.refitted[:, None, units]).any():
            theta = np.where(refitted, self.theta[..., units], theta)
        self.theta[..., units] = theta

    def leave_unchanged(self, absent: Mask, theta: Array, pointwise: Array) -> None:
        """Fill in the units of frequency 0, which only bring a sample to its batch's length."""
        np.copyto(self.gain, 0, where=absent)
        np.copyto(self.held_out, pointwise, where=absent)
        np.copyto(self.theta, theta[..., None], where=absent[:, None])

    def improve(self, other: "Deletions") -> None:
        """Take the other's deletions wherever they reach higher."""
        higher = other.gain > self.gain + _HIGHER
        np.copyto(self.gain, other.gain, where=higher)
        np.copyto(self.held_out, other.held_out, where=higher)
        np.copyto(self.theta, other.theta, where=higher[:, None])
        np.copyto(self.on_boundary, other.on_boundary, where=higher)
        np.copyto(self.regime, other.regime, where=higher)
        self.refitted[other.refitted] = True
        self.undetermined[:] += other.undetermined
        self.error[:] += other.error
