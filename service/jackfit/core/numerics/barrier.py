"""The smooth stand-ins for kinks and walls with which the barrier method works.

A wall at distance d adds weight * log d. A kink max(x, 0) becomes (x + sqrt(x^2 + width^2)) / 2.
Both act cell by cell, on arrays of any shape.
"""

from dataclasses import dataclass

import numpy as np

from jackfit.core.numerics.arrays import TINY
from jackfit.core.numerics.jet import Jet


@dataclass(frozen=True)
class Barrier:
    """A likelihood under a barrier is smooth, and tends to the true one as `weight` goes to 0."""

    weight: float = 0.0

    def __bool__(self) -> bool:
        return self.weight > 0

    def penalty(self, log_distance: Jet) -> Jet:
        """Return the term that keeps a climb off a wall, given the log of its distance from it."""
        return self.weight * log_distance

    def positive_part(self, x: Jet, share: float = 1) -> Jet:
        """Return max(x, 0), with its corner rounded off over `share` of the barrier's weight."""
        width = self.weight * share
        root = np.hypot(x.value, width)
        lift = width * width / (2 * (root + np.abs(x.value)) + TINY)
        value, root = np.maximum(x.value, 0) + lift, root + TINY
        return x.through(value, value / root, np.square(width / root) / (2 * root))
