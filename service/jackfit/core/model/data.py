"""The rows that every candidate is scored on, and the units that a deletion leaves out."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from jackfit.core.formula.design import Designer
from jackfit.core.formula.frame import Factor, Frame, subset
from jackfit.core.model.rows import Bounds
from jackfit.core.numerics.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class Observations:
    y: Array  # (samples, rows)
    frame: Frame
    row_numbers: Indices  # of each row as the caller sent it, from 1
    weights: Array | None = None  # (samples or 1, rows): how many observations each row stands for
    groups: Factor | None = None  # its rows are sorted by code
    censoring: Bounds | None = None  # equal where a value is exact
    truncation: Bounds | None = None
    resolution: float | None = None
    categories: tuple[str, ...] = ()  # the words that the response's codes stand for
    ordered: bool = False  # the rows are a series in its order, or one series for each group
    sequence: Indices | None = None  # the first rows in the caller's order, to check independence

    @cached_property
    def n(self) -> int:
        """Return the number of observations, of the largest sample if they differ."""
        return self.y.shape[1] if self.weights is None else int(self.weights.sum(axis=1).max())

    def __getstate__(self) -> dict[str, object]:
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("designer", "remembered")
        }

    @cached_property
    def remembered(self) -> dict[Hashable, Any]:
        """Return the fits to these rows that several candidates may need."""
        return {}

    @cached_property
    def designer(self) -> Designer:
        return Designer(self.frame, self.y.shape[1], self.weights)

    @cached_property
    def group_starts(self) -> Indices | None:
        """Return where each group begins, and where the last one ends."""
        if self.groups is None:
            return None
        return np.searchsorted(self.groups.codes[0], np.arange(len(self.groups.levels) + 1))

    @cached_property
    def frequencies(self) -> Array:
        """Return how many deletions each unit stands for."""
        if self.groups is not None:
            return np.ones(len(self.groups.levels))
        return np.ones(self.y.shape[1]) if self.weights is None else self.weights[0]

    def unit_name(self, unit: int) -> str:
        if self.groups is not None:
            return f"group {self.groups.levels[unit][:60]!r}"
        return f"row {self.row_numbers[unit]}"

    def first_row(self, rows: Mask) -> int:
        """Find, of the rows marked in any sample, the one that the caller sent first."""
        marked = np.flatnonzero(rows.any(axis=0))
        return int(marked[self.row_numbers[marked].argmin()])

    def of_samples(self, samples: Indices) -> "Observations":
        frame = {name: subset(c, (samples, slice(None))) for name, c in self.frame.items()}
        censoring = self.censoring and self.censoring.map(lambda end: end[samples])
        weights = self.weights
        if weights is not None and len(weights) > 1:
            weights = weights[samples]
        return replace(self, y=self.y[samples], frame=frame, censoring=censoring, weights=weights)

    def of_rows(self, rows: Indices) -> "Observations":
        index = (slice(None), rows)
        return replace(
            self,
            y=self.y[index],
            frame={name: subset(column, index) for name, column in self.frame.items()},
            row_numbers=self.row_numbers[rows],
            weights=None if self.weights is None else self.weights[index],
            groups=self.groups and Factor(self.groups.codes[index], self.groups.levels),
            censoring=self.censoring and self.censoring.map(lambda end: end[index]),
            truncation=self.truncation and self.truncation.map(lambda end: end[index]),
        )

    def censored(self, below: Array | float, above: Array | float) -> "Observations":
        """Return these rows as they would be recorded between two limits of detection."""
        y = np.clip(self.y, below, above)
        ends = Bounds(np.where(y <= below, -np.inf, y), np.where(y >= above, np.inf, y))
        return replace(self, y=y, censoring=ends)

    def condensed(self) -> tuple["Observations", Indices]:
        """Return one sample in a standard order, with identical rows merged into one unit.

        Also returns where each of the present rows went.
        """
        data, units = self._merged()
        if data is self:
            return self, units
        sequence = None if self.sequence is None else units[self.sequence]
        return replace(data, ordered=False, sequence=sequence), units

    def _merged(self) -> tuple["Observations", Indices]:
        ordered = [self.frame[name] for name in sorted(self.frame)]
        columns = [c.codes if isinstance(c, Factor) else c for c in ordered]
        keys = [
            key[0] for key in (*columns, *(self.censoring or ()), *(self.truncation or ()), self.y)
        ]
        count = self.y.shape[1]
        if self.groups is not None:
            order = np.lexsort([_mixed(keys), self.groups.codes[0]])
            return self.of_rows(order), order.argsort()
        if count > _SORTED and len(np.unique(spread := _mixed(keys, count // 1000))) > 0.95 * len(
            spread
        ):
            return self, np.arange(count)
        # The response comes first, so that candidates with different columns share resamples.
        mixed = _mixed(keys)
        order = np.lexsort([mixed, keys[-1]]) if len(keys) > 1 else mixed.argsort(kind="stable")
        fresh = np.r_[True, np.diff(mixed[order]) != 0]
        if len(tied := np.flatnonzero(~fresh)):
            fresh[tied] = np.any([key[order[tied]] != key[order[tied - 1]] for key in keys], axis=0)
        units = np.empty(count, dtype=np.intp)
        units[order] = fresh.cumsum() - 1
        if fresh.all():
            return self.of_rows(order), units
        weights = np.bincount(units, self.frequencies).astype(np.float64)
        firsts = np.minimum.reduceat(self.row_numbers[order], np.flatnonzero(fresh))
        return replace(self.of_rows(order[fresh]), weights=weights[None], row_numbers=firsts), units


_SORTED = 2000  # beyond this many rows, sorting pays only where it merges


def _mixed(keys: list[Array | Indices], step: int = 1) -> Array:
    """Return a number for each row, the same for identical rows and hardly ever for others."""
    mixed = np.array(keys[-1][::step], dtype=np.float64)
    for k, key in enumerate(keys[:-1]):
        mixed += np.where(np.isinf(key[::step]), -0.7071, key[::step]) * (k + 2.3) ** 0.5
    return mixed
