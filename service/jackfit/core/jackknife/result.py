"""What leaving out each unit gives."""

from dataclasses import dataclass

import numpy as np

from jackfit.core.fit.result import REGULAR
from jackfit.core.numerics.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class Deletions:
    """(samples, units), or (samples, p, units) for theta."""

    gain: Array  # d_i; -inf where the deletion has no maximum
    held_out: Array  # l_i(t_-i); NaN where it is unpredictable and -inf where it is impossible
    theta: Array
    refitted: Mask
    on_boundary: Mask
    regime: Indices
    loose: Array  # (samples, p, p): its columns span what some deletion leaves undetermined
    error: Array  # (samples,): an estimate of the error in jic and in cv1

    @staticmethod
    def none(samples: int, size: int, units: int) -> "Deletions":
        return Deletions(
            np.full((samples, units), -np.inf),
            np.full((samples, units), np.nan),
            np.zeros((samples, size, units)),
            np.zeros((samples, units), dtype=bool),
            np.zeros((samples, units), dtype=bool),
            np.full((samples, units), REGULAR),
            np.zeros((samples, size, size)),
            np.zeros(samples),
        )

    def improve(self, other: "Deletions") -> None:
        """Take the other's deletions wherever they reach higher."""
        higher = other.gain > self.gain + 1e-9
        np.copyto(self.gain, other.gain, where=higher)
        np.copyto(self.held_out, other.held_out, where=higher)
        np.copyto(self.theta, other.theta, where=higher[:, None])
        np.copyto(self.on_boundary, other.on_boundary, where=higher)
        np.copyto(self.regime, other.regime, where=higher)
        self.refitted[other.refitted] = True
        self.loose[:] += other.loose
        self.error[:] += other.error
