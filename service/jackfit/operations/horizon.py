"""The rows of a forecast: the steps after a series' end, with their order and their lags."""

from collections.abc import Collection

import numpy as np

from jackfit.core.formula.syntax import lag_of
from jackfit.errors import InvalidInput, quoted
from jackfit.operations.ordering import Ordering
from jackfit.schemas.fits import SeriesEnd
from jackfit.tables.columns import Table, TypedColumn


def series_end(table: Table, ordering: Ordering, last: int, columns: Collection[str]) -> SeriesEnd:
    """Return what a forecast needs of a single series, whose last used row is `last`."""
    rows = ordering.rows[: int(np.flatnonzero(ordering.rows == last)[0]) + 1]
    longest: dict[str, int] = {}
    for name, steps in filter(None, map(lag_of, set(columns) - set(table.names))):
        longest[name] = max(steps, longest.get(name, 0))
    end = SeriesEnd(
        recent={name: _cells(table.column(name), rows[-k:]) for name, k in sorted(longest.items())}
    )
    if ordering.name and (times := table.column(ordering.name).numbers) is not None:
        end.order, end.last = ordering.name, float(times[last])
        end.step = float(times[last] - times[rows[0]]) / (len(rows) - 1)
    return end


def _cells(column: TypedColumn, rows: np.ndarray | slice) -> list[float | str | None]:
    if column.numbers is not None and column.problem is None:
        return [None if np.isnan(value) else value for value in column.numbers[rows].tolist()]
    assert column.codes is not None
    return [[*column.levels, None][code] for code in column.codes[rows].tolist()]


class Future(Table):
    """These are the next steps of a series. `given` has any predictors that they need."""

    def __init__(
        self,
        end: SeriesEnd,
        steps: int,
        given: Table | None,
        wanted: Collection[str],
        response: str,
    ):
        if given is not None and given.n_rows != steps:
            raise InvalidInput(
                f"The horizon is {steps:,}, but there are {given.n_rows:,} new rows."
            )
        self._end, self._given, self._response, self.n_rows = end, given, response, steps
        made = [name for name in wanted if name == end.order or lag_of(name)]
        self.names = [*(given.names if given else ()), *made]

    def column(self, name: str) -> TypedColumn:
        if self._given is not None and name in self._given.names:
            return self._given.column(name)
        if (lag := lag_of(name)) is None:
            return TypedColumn(self._end.last + self._end.step * np.arange(1.0, self.n_rows + 1))
        source, steps = lag
        if len(cells := self._end.recent.get(source, [])[-steps:]) < steps:
            raise InvalidInput(f"The fit lacks the last values of {quoted(source)}.")
        if self.n_rows > steps:
            if source == self._response:
                raise InvalidInput(
                    f"With {quoted(name)} a forecast reaches only {steps:,} step(s), as later ones"
                    " need the response itself. For a longer horizon, use arma."
                )
            if source != self._end.order and source not in self.names:
                raise InvalidInput(f"The new rows need the column {quoted(source)}.")
            cells += _cells(self.column(source), slice(None))
        cells = cells[: self.n_rows]
        if not any(isinstance(cell, str) for cell in cells):
            return TypedColumn(np.array(cells, dtype=np.float64))
        levels = tuple(dict.fromkeys(str(cell) for cell in cells if cell is not None))
        codes = [-1 if cell is None else levels.index(str(cell)) for cell in cells]
        return TypedColumn(codes=np.array(codes), levels=levels)
