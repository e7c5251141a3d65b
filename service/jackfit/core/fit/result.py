"""What a batch of climbs returns: where each one ended, how high, and why it stopped."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from jackfit.core.numerics.arrays import Array, Indices, Mask

REGULAR = -1  # the regime of a maximum that is on none of the model's edges


def regular_regimes(shape: int | tuple[int, int]) -> Indices:
    return np.full(shape, REGULAR)


class Status(IntEnum):
    """Why a climb stopped. The first five come with a maximum."""

    CONVERGED = 0
    CLOSED_FORM = 1
    AT_A_KINK = 2  # of a curve, where the likelihood has no Hessian
    UNIDENTIFIED = 3  # the rows leave a direction free
    CONDENSED = 4  # on the rows near a kink or a wall, and a polynomial for the rest
    DIVERGED = 5  # it passed a parameter's limit while still rising
    STEP_LIMIT = 6
    STALLED = 7  # no step, however short, went uphill
    BAD_START = 8  # the likelihood or a derivative is not finite there


@dataclass(frozen=True)
class Maxima:
    """The outcome of each problem in a batch. Every array has the problems on its first axis."""

    theta: Array  # where the climb ended, with or without a maximum
    value: Array  # the maximum, or -inf where there is none
    reached: Array  # the log-likelihood where a climb without a maximum ended
    hessian: Array
    steps: Indices
    status: Indices
    regime: Indices  # which of the model's edges it lies on, or REGULAR

    @staticmethod
    def none(count: int, size: int) -> "Maxima":
        return Maxima(
            np.zeros((count, size)),
            np.full(count, -np.inf),
            np.full(count, -np.inf),
            np.zeros((count, size, size)),
            np.zeros(count, dtype=np.intp),
            np.full(count, Status.BAD_START),
            regular_regimes(count),
        )

    @staticmethod
    def joined(parts: "list[Maxima]") -> "Maxima":
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return Maxima(*map(np.concatenate, fields))

    @property
    def found(self) -> Mask:
        return self.value > -np.inf

    @property
    def regular(self) -> Mask:
        """Mark the climbs that did not end on an edge."""
        return np.asarray(self.regime == REGULAR)

    @property
    def smooth(self) -> Mask:
        """Mark the maxima at which the likelihood has a Hessian."""
        return np.asarray(self.found & self.regular & (self.status != Status.AT_A_KINK))

    @property
    def stuck(self) -> Mask:
        """Mark the climbs that stopped without showing whether there is a maximum."""
        return np.asarray((self.status == Status.STALLED) | (self.status == Status.STEP_LIMIT))

    @property
    def height(self) -> Array:
        """Return the log-likelihood where each climb ended, whether or not that is a maximum."""
        return np.maximum(self.value, self.reached)

    def __getitem__(self, index: Indices | Mask | slice) -> "Maxima":
        return Maxima(*(field[index] for field in vars(self).values()))

    def of_sample(self, sample: int, coordinates: Mask) -> "Maxima":
        one = self[sample : sample + 1]
        hessian = one.hessian[:, coordinates][:, :, coordinates]
        return replace(one, theta=one.theta[:, coordinates], hessian=hessian)

    def assign(self, index: Indices, other: "Maxima") -> None:
        """Replace the outcomes of these problems by the other's."""
        for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            ours[index] = theirs

    def improve(self, index: Indices, other: "Maxima") -> None:
        """Take the other's maximum for these problems wherever it is higher."""
        higher = other.value > self.value[index]
        self.assign(index[higher], other[higher])
