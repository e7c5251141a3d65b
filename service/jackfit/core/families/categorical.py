"""What the families of categories share. They learn their levels from the data."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from jackfit.core.families.base import Family, Fixed, Statistics, Support, Trend
from jackfit.core.numerics.arrays import Array

WHOLE = Support("categories or whole numbers", closed=True, discrete=True)


class Categorical(Family):
    """Each level is a whole number: the response itself, or the code of a word."""

    learns = True
    mixes = False

    def __init__(self, values: Sequence[float], labels: Sequence[str]):
        self.values, self.labels = np.array(values, dtype=np.float64), tuple(labels)
        self.support = Support(WHOLE.description, self.values[0], self.values[-1], True, True)

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        return tuple(1.0 * (y == value) for value in self.values)

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        return np.zeros_like(y)

    def shares(self, trend: Trend) -> list[Array]:
        """Return each level's share of the rows."""
        return [trend.residuals.mean(level) + 1e-9 for level in self.statistics(trend.y, ())]

    @abstractmethod
    def probabilities(self, at: Sequence[Array]) -> list[Array]: ...

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        pairs = zip(self.values, self.probabilities(at), strict=True)
        return np.asarray(np.log(sum(p * ((value > y) == upper) for value, p in pairs)))

    def mean(self, at: Sequence[Array]) -> Array:
        return np.asarray(sum(map(np.multiply, self.values, self.probabilities(at))))
