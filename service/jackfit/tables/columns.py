"""A typed column, and the table that holds them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jackfit.errors import InvalidInput, Note

SIDES = {"<": -1, "≤": -1, ">": 1, "≥": 1}  # of a censored value, by its first character


@dataclass(frozen=True)
class TypedColumn:
    """Numbers, labels, or both: for dates, censored values, and ids too long for a float."""

    numbers: NDArray[np.float64] | None = None  # NaN where missing; a date is days since 1970
    codes: NDArray[np.intp] | None = None  # -1 where missing
    levels: tuple[str, ...] = ()
    problem: str | None = None  # why it cannot serve as plain numbers
    problem_row: int = 0
    is_date: bool = False
    is_ordered: bool = False  # the order of its levels was declared

    @property
    def missing(self) -> NDArray[np.bool_]:
        if self.numbers is not None:
            return np.isnan(self.numbers)
        assert self.codes is not None
        return self.codes < 0

    @property
    def sides(self) -> NDArray[np.intp] | None:
        """Return -1 for cells such as <0.05, 1 for >100 and else 0, if any cell is censored."""
        if self.numbers is None or self.codes is None or not self.problem:
            return None
        sides = np.array([*(SIDES.get(level[0], 0) for level in self.levels), 0])[self.codes]
        return sides if sides.any() else None

    def taken(self, rows: NDArray[np.intp]) -> "TypedColumn":
        """Return these rows of the column, with a missing value for -1."""
        numbers = None if self.numbers is None else np.where(rows < 0, np.nan, self.numbers[rows])
        codes = None if self.codes is None else np.where(rows < 0, -1, self.codes[rows])
        return replace(self, numbers=numbers, codes=codes)

    def ordered(self, first: Iterable[str]) -> "TypedColumn":
        """Return the column with these levels first, in this order, as far as it has them."""
        if self.codes is None:
            return self
        known = set(self.levels)
        levels = tuple(dict.fromkeys([*(level for level in first if level in known), *self.levels]))
        places = {level: code for code, level in enumerate(levels)}
        codes = np.array([*map(places.get, self.levels), -1])[self.codes]
        return replace(self, codes=codes, levels=levels, is_ordered=True)


class Table(ABC):
    """Columns are typed only when they are asked for."""

    names: list[str]
    n_rows: int
    notes: Sequence[Note] = ()  # of rows that the reader left out or doubts, which answers repeat
    row_numbers: NDArray[np.intp] | None = None  # in the caller's table, if these are only some

    def numbered(self, rows: NDArray[np.intp] | np.intp | int) -> Any:
        """Return the caller's numbers for some rows, which count from 1."""
        return rows + 1 if self.row_numbers is None else self.row_numbers[rows]

    @abstractmethod
    def column(self, name: str) -> TypedColumn: ...

    def pointer(self, name: str, row: int) -> str:
        """Return where a cell is in the request."""
        return "/dataset"

    def usable(self, name: str, as_labels: bool) -> TypedColumn:
        column = self.column(name)
        if column.problem and not as_labels:
            raise InvalidInput(column.problem, self.pointer(name, column.problem_row))
        return column
