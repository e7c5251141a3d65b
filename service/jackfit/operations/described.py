"""A table as a request describes it: categories in their order, and columns made from others."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from jackfit.core.formula.expressions import evaluate
from jackfit.core.formula.frame import Column, Factor, number_label
from jackfit.core.formula.syntax import Node, lag_of, names, show
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.errors import InvalidInput, Note, listed, quoted, unknown
from jackfit.operations.ordering import Ordering
from jackfit.schemas.base import pointer
from jackfit.tables.columns import Table, TypedColumn

# Spacing and punctuation, except where they carry meaning: between digits, or as in A+ and <5.
_INESSENTIAL = re.compile(r"(?<!\d)[\s._,;:'’/()]|[\s._,;:'’/()](?!\d)|(?<=\w)[-–](?=[^\W\d])")


class Described(Table):
    def __init__(self, table: Table, levels: Mapping[str, Sequence[str | float]]):
        self.names, self.n_rows, self.notes = table.names, table.n_rows, table.notes
        self._table, self._levels, self.row_numbers = table, levels, table.row_numbers
        self.derived: dict[str, Node] = {}  # by the text of each one's expression
        self.ordering: Ordering | None = None  # which lags need
        for name in levels:
            if name not in table.names:
                raise InvalidInput(unknown("column", name, table.names), pointer(["levels", name]))

    def derive(self, node: Node) -> str:
        """Add a column that an expression makes from the others, and return its name."""
        self.derived[show(node)] = node
        return show(node)

    def pointer(self, name: str, row: int) -> str:
        source = names(self.derived[name])[0] if name in self.derived else name
        if source not in self.names and (lag := lag_of(source)):
            source = lag[0]
        return self._table.pointer(source, row)

    def column(self, name: str) -> TypedColumn:
        if name in self.derived:
            return TypedColumn(evaluated(self.derived[name], self))
        if name not in self.names and (lag := lag_of(name)):
            if self.ordering is None:
                raise InvalidInput(f"{quoted(name)} can only be a predictor.")
            return self.column(lag[0]).taken(self.ordering.earlier(self.n_rows, lag[1]))
        column = self._table.column(name)
        return _with_levels(name, column, self._levels[name]) if name in self._levels else column


def _with_levels(name: str, column: TypedColumn, given: Sequence[str | float]) -> TypedColumn:
    """Make a column categories, with the given levels first and any others after them."""
    if column.codes is None:
        assert column.numbers is not None
        known = Factor.of_numbers(column.numbers[~column.missing])
        codes = np.full(len(column.numbers), -1)
        codes[~column.missing] = known.codes
        column = TypedColumn(codes=codes, levels=known.levels)
    wanted = [
        unicodedata.normalize("NFC", level.strip())
        if isinstance(level, str)
        else number_label(level)
        for level in given
    ]
    # A level that the data lack is harmless if all of theirs are listed, and else may be a slip.
    strangers = [level for level in wanted if level not in set(column.levels)]
    if strangers and not set(column.levels) <= set(wanted):
        detail = unknown(f"level of {quoted(name)}:", strangers[0], column.levels)
        raise InvalidInput(detail, pointer(["levels", name]))
    return replace(column.ordered(wanted), numbers=None, problem=None)


def frame_column(column: TypedColumn, rows: Indices | slice, as_labels: bool) -> Column:
    """Return one sample of these rows, with only the levels that they hold."""
    if column.codes is None or (column.numbers is not None and not as_labels):
        assert column.numbers is not None
        return column.numbers[None, rows]
    codes = column.codes[rows]
    present = np.bincount(codes, minlength=len(column.levels)) > 0
    levels = tuple(column.levels[code] for code in np.flatnonzero(present))
    return Factor((present.cumsum() - 1)[codes][None], levels)


def evaluated(node: Node, table: Table) -> Array:
    """Return an expression's value in each row, or NaN where one of its columns is missing."""
    columns = {
        name: table.usable(name, as_labels=False) for name in names(node) if name in table.names
    }
    known = np.flatnonzero(
        ~np.any([np.zeros(table.n_rows), *(c.missing for c in columns.values())], 0)
    )
    frame = {name: frame_column(column, known, False) for name, column in columns.items()}
    values = np.full(table.n_rows, np.nan)
    values[known] = evaluate(node, frame).value[0]
    return values


def similar_levels(factors: Mapping[str, Sequence[str]]) -> Iterator[Note]:
    """Point out categories that differ only in case, spacing or punctuation."""
    for name, levels in factors.items():
        alike = defaultdict(list)
        for level in levels:
            alike[_INESSENTIAL.sub("", level).casefold()].append(quoted(level))
        if sets := [" and ".join(spellings[:4]) for spellings in alike.values() if spellings[1:]]:
            yield Note(
                "similar_levels",
                f"In column {quoted(name)} these were taken for different categories:"
                f" {listed(sets)}. If they are the same, spell them in one way.",
            )
