"""A model's arrays, and the batches of problems that are posed on them.

Every array has its samples and its rows on the last two axes, with one sample where all share it.
A problem is one sample with row weights, which covers starts, deletions, resamples and trials.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jackfit.core.numerics.arrays import Array, Indices, Mask
from jackfit.core.numerics.levels import LevelDesign


class Bounds(NamedTuple):
    """An infinite end is open."""

    lower: Array
    upper: Array

    @property
    def are_intervals(self) -> Mask:
        """Mark the values that are known only to lie between two finite ends."""
        finite = np.isfinite(self.lower) & np.isfinite(self.upper)
        return np.asarray(finite & (self.lower < self.upper))

    def map(self, cut: Callable[[Array], Array]) -> "Bounds":
        return Bounds(cut(self.lower), cut(self.upper))


@dataclass(frozen=True, slots=True)
class Rows:
    y: Array
    statistics: tuple[Array, ...]
    designs: tuple[Array | None, ...]  # of each predictor, orthonormal; None for a constant
    offsets: tuple[Array | None, ...]
    columns: dict[str, NDArray[Any]]
    weights: Array | None
    intervals: Bounds | None = None  # of censoring and rounding; NaN where the value is exact
    window: Bounds | None = None  # of truncation
    levels: LevelDesign | None = None  # the first design again, if it has a factor of many levels

    @property
    def are_exact(self) -> bool:
        """Say whether every value was observed as it is, with none hidden."""
        return self.intervals is None and self.window is None

    @property
    def count(self) -> int:
        return int(self.y.shape[-1])

    @property
    def recorded(self) -> list[Array]:
        """Return the values, or where there are intervals their lower and their upper ends."""
        return [np.where(np.isnan(end), self.y, end) for end in self.intervals or ()] or [self.y]

    @property
    def quickest_designs(self) -> tuple[Array | LevelDesign | None, ...]:
        return self.designs if self.levels is None else (self.levels, *self.designs[1:])

    def without_designs(self) -> "Rows":
        """Return what is needed once the linear predictors are known, which is quick to cut."""
        return replace(self, designs=(), offsets=(), levels=None)

    def map(self, cut: Callable[[Array], Array], levels: LevelDesign | None = None) -> "Rows":
        return Rows(
            cut(self.y),
            tuple([cut(a) for a in self.statistics]),
            tuple([a if a is None else cut(a) for a in self.designs]),
            tuple([a if a is None else cut(a) for a in self.offsets]),
            {name: cut(a) for name, a in self.columns.items()},
            None if self.weights is None else cut(self.weights),
            self.intervals and self.intervals.map(cut),
            self.window and self.window.map(cut),
            levels,
        )

    def take(self, rows: slice | Indices) -> "Rows":
        if isinstance(rows, slice) and rows.stop - rows.start == self.count:
            return self
        levels = self.levels and self.levels.take(rows)
        if isinstance(rows, slice):
            return self.map(lambda a: a[..., rows], levels)
        return self.map(lambda a: a.take(rows, axis=-1), levels)

    def of_samples(self, samples: Indices) -> "Rows":
        if len(self.y) == 1:
            return self
        return self.map(lambda a: a if a.shape[-2] == 1 else a.take(samples, axis=-2))

    def pick(self, samples: Indices, rows: Indices) -> "Rows":
        """Return the cells at two index matrices that broadcast together."""
        return self.map(lambda a: a[..., samples if a.shape[-2] > 1 else 0, rows])


@dataclass(frozen=True, slots=True)
class Problems:
    sample: Indices  # (problems,)
    left_out: Indices | None = None  # (problems, units): one copy of each row, or each whole group
    weights: Array | None = None  # (problems, rows), in place of the rows' own
    held: Array | None = None  # (problems, p, p): projects onto directions in which none may move

    def __len__(self) -> int:
        return len(self.sample)

    def __getitem__(self, index: slice | Indices | Mask) -> "Problems":
        return Problems(
            self.sample[index],
            None if self.left_out is None else self.left_out[index],
            None if self.weights is None else self.weights[index],
            None if self.held is None else self.held[index],
        )

    @property
    def are_deletions(self) -> bool:
        return self.left_out is not None and self.left_out.shape[1] == 1

    def repeated(self, times: int) -> "Problems":
        return self if times == 1 else self[np.arange(len(self)).repeat(times)]

    def row_weights(self, usual: Array | None, span: slice, groups: Indices | None) -> Array | None:
        """Return the weights of a span of rows, given their usual ones and where groups start."""
        if self.weights is not None:
            return self.weights[:, span]
        if self.left_out is None:
            return usual
        weights = np.empty((len(self), span.stop - span.start))
        weights[:] = 1.0 if usual is None else usual
        for units in self.left_out.T:
            if groups is None:
                inside = np.nonzero((units >= span.start) & (units < span.stop))[0]
                weights[inside, units[inside] - span.start] -= 1
            else:
                row = np.arange(span.start, span.stop)
                weights[(row >= groups[units, None]) & (row < groups[units + 1, None])] = 0
        return weights
