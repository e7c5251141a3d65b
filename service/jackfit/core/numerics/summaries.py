"""Summaries of batches of weighted samples, from which families take starts and closed forms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from jackfit.core.numerics.arrays import Array

# These change answers.
_SHARE_NUDGE = 1e-15  # lowers a share, to pick the value just before a step in the weights


def _doubles(values: Array) -> Array:
    """Return the values as doubles, which hold them and which numpy sorts much faster."""
    return values.astype(np.float64, copy=False)


class Summaries(Protocol):
    """A closed-form estimate that uses only these serves fits, resamples and deletions."""

    @property
    def values(self) -> Array: ...
    def mean(self, of: Array) -> Array: ...
    def least(self) -> Array: ...
    def greatest(self) -> Array: ...
    def median(self) -> Array: ...
    def mean_distance(self, centre: Array) -> Array: ...


@dataclass(frozen=True)
class Sample:
    """Each row of `values` is one sample. Every summary has shape (samples, 1)."""

    values: Array
    weights: Array | None = None

    def of(self, values: Array) -> "Sample":
        """Return a sample of other values with the same weights."""
        return Sample(values, self.weights)

    def mean(self, of: Array) -> Array:
        if self.weights is None:
            return np.asarray(np.add.reduce(of, axis=-1, keepdims=True) / of.shape[-1])
        total: Array = np.where(self.weights > 0, of * self.weights, 0).sum(-1, keepdims=True)
        return np.asarray(total / self.weights.sum(-1, keepdims=True))

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Return the mean and the standard deviation."""
        centre = self.mean(self.values)
        return centre, np.sqrt(self.mean(np.square(self.values - centre)))

    @cached_property
    def _ranked(self) -> tuple[Array, Array | None]:
        """Return the sorted values and their cumulative weights, if there are weights."""
        if self.weights is None:
            return np.sort(_doubles(self.values)).astype(self.values.dtype, copy=False), None
        values, weights = np.broadcast_arrays(self.values, self.weights)
        order = np.argsort(_doubles(values))
        ranked = np.take_along_axis(values, order, -1)
        return ranked, np.take_along_axis(weights, order, -1).cumsum(-1)

    def quantile(self, share: float) -> Array:
        """Return the least value with more than this share of the weight at or below it."""
        ranked, below = self._ranked
        if below is None:
            return ranked[..., int(share * ranked.shape[-1]), None]
        position = (below <= share * below[..., -1:]).sum(-1, keepdims=True)
        return np.take_along_axis(ranked, position, -1)

    def interpolated(self, share: float) -> Array:
        """Return R's default quantile, with whole weights standing for repeated values."""
        count = self.values.shape[-1] if self.weights is None else int(self.weights[0].sum())
        rank, part = divmod(share * (count - 1), 1)
        low, high = (self.quantile((min(k, count - 1) + 0.5) / count) for k in (rank, rank + 1))
        return low + part * (high - low)

    def least(self) -> Array:
        return self.quantile(0)

    def greatest(self) -> Array:
        return self.quantile(1 - _SHARE_NUDGE)

    def median(self) -> Array:
        return (self.quantile(0.5 - _SHARE_NUDGE) + self.quantile(0.5)) / 2

    def mean_distance(self, centre: Array) -> Array:
        return self.mean(np.abs(self.values - centre))

    def half_spread(self) -> Array:
        """Return half the interquartile range, or a mean distance where ties make that zero."""
        half = (self.quantile(0.75) - self.quantile(0.25)) / 2
        return half if half.all() else np.where(half > 0, half, self.mean_distance(self.median()))


class LeftOneOut:
    """This summarises every deletion of every sample in O(n log n), shaped as `values`."""

    def __init__(self, values: Array, weights: Array | None):
        self.values = values
        self._weights = np.broadcast_to(1.0 if weights is None else weights, values.shape)
        self._count = self._weights.sum(-1, keepdims=True) - 1
        order = np.argsort(_doubles(values))
        self._ranked = np.take_along_axis(values, order, -1)
        self._ranked_weights = np.take_along_axis(self._weights, order, -1)

    def mean(self, of: Array) -> Array:
        # Sums from both ends, as subtracting an outlier from the total would cancel.
        terms = (of * self._weights).astype(np.longdouble)
        rest = of * (self._weights - 1) + np.zeros_like(terms)
        rest[..., 1:] += terms.cumsum(-1)[..., :-1]
        rest[..., :-1] += terms[..., ::-1].cumsum(-1)[..., -2::-1]
        return np.asarray(rest / self._count, dtype=self.values.dtype)

    def _order_statistic(self, rank: Array) -> Array:
        """Return the value of this rank, counted from 0, with each row left out in turn."""
        below = self._ranked_weights.cumsum(-1)
        at_rank, following = (
            np.take_along_axis(self._ranked, (below <= k).sum(-1, keepdims=True), -1)
            for k in (rank, rank + 1)
        )
        return np.where(self.values > at_rank, at_rank, following)

    def least(self) -> Array:
        return self._order_statistic(self._count * 0)

    def greatest(self) -> Array:
        return self._order_statistic(self._count - 1)

    def median(self) -> Array:
        low, high = np.floor((self._count - 1) / 2), np.floor(self._count / 2)
        return (self._order_statistic(low) + self._order_statistic(high)) / 2

    def mean_distance(self, centre: Array) -> Array:
        """Return the mean distance from a centre with few distinct values, as a median has."""
        pending = np.array(np.broadcast_to(centre, self.values.shape))
        result = np.empty_like(pending)
        while np.isfinite(level := pending.min(-1, keepdims=True)).any():
            here = (pending == level) & np.isfinite(level)
            result[here] = self.mean(np.abs(self.values - level))[here]
            pending[here] = np.inf
        return result
