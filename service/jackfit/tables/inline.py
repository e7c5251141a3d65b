"""Data given in a request: columns, a list of row objects, or a bare list."""

import struct
from contextlib import suppress
from typing import Any

import numpy as np

from jackfit.errors import InvalidInput, quoted
from jackfit.limits import Limits
from jackfit.schemas.base import pointer
from jackfit.tables.columns import Table, TypedColumn
from jackfit.tables.dates import Order


class InlineTable(Table):
    def __init__(
        self, data: object, limits: Limits, place: str = "/data", dates: Order | None = None
    ):
        self._place, self._dates = place, dates
        self._rows: list[dict[str, object]] = []
        self._columns: dict[str, Any] = {}
        self._bare = isinstance(data, list) and not (data and isinstance(data[0], dict))
        if isinstance(data, dict):
            self._columns = {
                k: v if isinstance(v, list | np.ndarray) else [v] for k, v in data.items()
            }
        elif not isinstance(data, list):
            raise InvalidInput("Expected columns, a list of rows, or a list of numbers.", place)
        elif self._bare:
            self._columns = {"y": data}
        else:
            self._rows = data
        self.n_rows = len(self._rows or next(iter(self._columns.values()), []))
        limits.check("max_rows", self.n_rows, "rows", place)
        names = dict.fromkeys(self._columns)
        for k, row in enumerate(self._rows):
            if not isinstance(row, dict):
                raise InvalidInput(f"Row {k + 1} is not an object like the first.", f"{place}/{k}")
            names.update(row)
        self.names = list(names)
        limits.check("max_columns", len(self.names), "columns", place)
        for name, cells in self._columns.items():
            if len(cells) != self.n_rows:
                raise InvalidInput(
                    f"Columns differ in length: {quoted(name)} has {len(cells):,} values and"
                    f" {quoted(self.names[0])} has {self.n_rows:,}.",
                    place + pointer([name]),
                )
        if not self.n_rows or not self.names:
            raise InvalidInput("The data have no rows.", place)

    def pointer(self, name: str, row: int) -> str:
        path: list[str | int] = [row] if self._bare else [row, name] if self._rows else [name, row]
        return self._place + pointer(path)

    def column(self, name: str) -> TypedColumn:
        cells: Any = [row.get(name) for row in self._rows] or self._columns[name]
        if isinstance(cells, np.ndarray):  # from the library, of numbers that floats hold exactly
            return TypedColumn(cells)
        numbers = None
        with suppress(struct.error):  # twice as fast as numpy, and it takes no text
            numbers = np.frombuffer(struct.Struct(f"{len(cells)}d").pack(*cells))
        if numbers is None:
            kinds = set(map(type, cells))
            if kinds & {list, dict}:
                row = next(k for k, cell in enumerate(cells) if isinstance(cell, list | dict))
                detail = f"In column {quoted(name)}, row {row + 1} is not a single value."
                raise InvalidInput(detail, self.pointer(name, row))
            if str not in kinds:
                numbers = np.array(cells, dtype=np.float64)
        if numbers is not None and not (np.abs(numbers) >= 2**53).any():
            return TypedColumn(numbers)
        import pyarrow as pa  # slow to import, and numbers do not need it

        from jackfit.tables.text import read_text

        text = [c if c is None or type(c) is str else repr(c + 0) for c in cells]
        return read_text(name, pa.array(text, pa.string()), order=self._dates).column
