"""A response of categories: the probability of each, beside the shares that were seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from jackfit.core.numerics.arrays import Array
from jackfit.operations.answers import Answer
from jackfit.operations.figures.drawn import SHARES, at_random, frequencies
from jackfit.operations.figures.predictors import numbers
from jackfit.operations.figures.regression import Regression

_MOST_CLASSES = 8
_MOST_BINS, _LEAST_BINS, _IN_A_BIN = 10, 3, 20
_ROWS = 20_000


@dataclass(frozen=True)
class Classes:
    regression: Regression
    categories: Mapping[str, float]  # the number that stands for each

    @cached_property
    def _drawn(self) -> dict[str, float]:
        """Return the classes to draw. Of two, the second tells all."""
        pairs = list(self.categories.items())
        return dict(pairs[1:] if len(pairs) == 2 else pairs[:_MOST_CLASSES])

    @property
    def _about(self) -> Answer:
        return {
            "random": bool(self.regression.winner.outcome.candidate.formula.random),
            "more_classes": max(len(self.categories) - _MOST_CLASSES, 0),
        }

    def effect(self, name: str) -> Answer:
        """Return each class's probability against one predictor."""
        data, winner = self.regression.data, self.regression.winner
        column, count, found = self.regression.settings(name)
        at = self.regression.at(winner, {name: column}, count)

        def chance(value: float, theta: Array) -> Array:
            return np.asarray(at(theta).density(np.full((1, 1), value))[0] + np.zeros(count))

        found["lines"] = [[level, chance(v, winner.theta)] for level, v in self._drawn.items()]
        found["bands"] = [winner.band(partial(chance, v), SHARES) for v in self._drawn.values()]
        if "grid" in found and not found["held"] and not data.censoring:
            x, weights = numbers(data, name), frequencies(data)
            found["seen"] = [_binned(x, data.y[0] == v, weights) for v in self._drawn.values()]
        return {"kind": "classes"} | self._about | found

    def calibration(self) -> Answer | None:
        """Return the share of each class among rows of similar fitted probabilities."""
        data, winner = self.regression.data, self.regression.winner
        if data.censoring:
            return None
        count = min(data.y.shape[1], _ROWS)
        some = data.of_rows(at_random(data.y.shape[1], _ROWS))
        fitted = winner.of_new(some.frame, count, some.truncation, "marginal")(winner.theta)
        lines = []
        for level, value in self._drawn.items():
            chances = fitted.density(np.full((1, 1), value))[0] + np.zeros(count)
            lines.append([level, *_binned(chances, some.y[0] == value, frequencies(some))])
        sampled = count < data.y.shape[1]
        return {"kind": "calibration", "lines": lines, "sampled": sampled} | self._about


def _binned(x: Array, y: Array | np.ndarray, weights: Array) -> list[Array]:
    """Return the means of x and of y within bins of x that hold about equal weights."""
    count = np.clip(weights.sum() // _IN_A_BIN, _LEAST_BINS, _MOST_BINS)
    distinct, bins = np.unique(x, return_inverse=True)
    if len(distinct) > _MOST_BINS:
        each = np.bincount(bins, weights)
        bins = ((each.cumsum() - each / 2) / each.sum() * count).astype(np.intp)[bins]
    totals = np.bincount(bins, weights)
    return [np.bincount(bins, weights * v)[totals > 0] / totals[totals > 0] for v in (x, y)]
