"""The scale on which a bounded quantity is unbounded: a logit, a log, or the quantity itself."""

from typing import NamedTuple

import numpy as np
from scipy import special

from jackfit.core.numerics.arrays import Array


class Scale(NamedTuple):
    low: Array
    high: Array

    def forward(self, value: Array) -> Array:
        above = np.where(np.isinf(self.low), 0, np.log(value - self.low))
        below = np.where(np.isinf(self.high), 0, np.log(self.high - value))
        return np.where(np.isinf(self.low) & np.isinf(self.high), value, above - below)

    def slope(self, value: Array) -> Array:
        """Return the derivative of `forward`."""
        slope = 1 / (value - self.low) + 1 / (self.high - value)
        return np.where(np.isinf(self.low) & np.isinf(self.high), 1, slope)

    def inverse(self, linked: Array) -> Array:
        low, high = self
        between = low + (high - low) * special.expit(linked)
        below_high = np.where(np.isinf(high), linked, high - np.exp(-linked))
        above_low = np.where(np.isinf(high), low + np.exp(linked), between)
        return np.where(np.isinf(low), below_high, above_low)
