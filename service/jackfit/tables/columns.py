"""A typed column, and the table that holds them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jackfit.core.formula.frame import Column, Factor
from jackfit.core.numerics.arrays import Array, Indices, Mask
from jackfit.errors import InvalidInput, Note


@dataclass(frozen=True)
class TypedColumn:
    """Numbers, labels, or both where the numbers are too long to tell the labels apart."""

    numbers: Array | None = None  # NaN where missing
    codes: Indices | None = None  # -1 where missing
    levels: tuple[str, ...] = ()
    problem: str | None = None  # why it can serve only as labels
    problem_row: int = 0

    @property
    def missing(self) -> Mask:
        if self.numbers is not None:
            return np.isnan(self.numbers)
        assert self.codes is not None
        return self.codes < 0

    def values(self, rows: Indices | slice, as_labels: bool) -> Column:
        """One sample of these rows, with only the levels that they hold."""
        if self.codes is None or (self.numbers is not None and not as_labels):
            assert self.numbers is not None
            return self.numbers[None, rows]
        codes = self.codes[rows]
        present = np.bincount(codes, minlength=len(self.levels)) > 0
        levels = tuple(self.levels[code] for code in np.flatnonzero(present))
        return Factor((present.cumsum() - 1)[codes][None], levels)


class Table(ABC):
    """Columns are typed only when they are asked for."""

    names: list[str]
    n_rows: int
    notes: Sequence[Note] = ()  # of rows that the reader left out or doubts, which answers repeat

    @abstractmethod
    def column(self, name: str) -> TypedColumn: ...

    @abstractmethod
    def pointer(self, name: str, row: int) -> str:
        """Where a cell is in the request."""

    def usable(self, name: str, as_labels: bool) -> TypedColumn:
        column = self.column(name)
        if column.problem and not as_labels:
            raise InvalidInput(column.problem, self.pointer(name, column.problem_row))
        return column
