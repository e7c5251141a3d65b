"""Rows as a series: their order, its gaps and repeats, and the row before each."""

from dataclasses import dataclass

import numpy as np

from jackfit.core.numerics.arrays import Array, Indices, Mask
from jackfit.errors import InvalidInput, quoted
from jackfit.tables.columns import Table, TypedColumn

# This changes answers. A step may differ this much from the usual one, as months' lengths do.
_UNEVEN = 0.3


@dataclass(frozen=True)
class Ordering:
    """This holds the rows that have a place, series by series and each in its order."""

    rows: Indices
    follows: Mask  # whether each is in the same series as the one before it
    name: str | None  # of the column that orders them
    times: Array  # of those rows, in steps that should be even

    @staticmethod
    def of(table: Table, name: str | None, groups: TypedColumn | None) -> "Ordering":
        series, times = np.zeros(table.n_rows), np.arange(float(table.n_rows))
        if groups is not None:
            labels = groups.numbers if groups.codes is None else groups.codes
            assert labels is not None
            series = np.where(groups.missing, np.nan, labels)
        if name is not None:
            times = _times(table, name)
        known = np.flatnonzero(~np.isnan(series + times))
        rows = known[np.lexsort([times[known], series[known]])]
        follows = np.concatenate([[False], np.diff(series[rows]) == 0])[: len(rows)]
        return Ordering(rows, follows, name, times[rows])

    def earlier(self, count: int, steps: int) -> Indices:
        """Return for each of a table's rows the one so many steps before it, or -1."""
        found, series = np.full(count, -1), np.cumsum(~self.follows)
        same = series[steps:] == series[: max(len(series) - steps, 0)]
        found[self.rows[steps:][same]] = self.rows[: len(same)][same]
        return found

    def check_steps(self, table: Table) -> None:
        """Refuse a repeat or a gap in the column that orders the rows."""
        if self.name is None or not self.follows.any():
            return
        (later,), steps = np.nonzero(self.follows), np.diff(self.times)[self.follows[1:]]
        usual = np.quantile(steps, 0.5, method="lower")
        if (odd := steps == 0).any():
            fault = "repeats row {}. For several series, give groups or by"
        elif (odd := np.abs(steps - usual) > _UNEVEN * usual).any():
            fault = "is not one step after row {}. A series needs even steps, with no gap"
        else:
            return
        row, before = self.rows[later[odd.argmax()] - np.arange(2)]
        where = f"In column {quoted(self.name)}, row {table.numbered(row)}"
        raise InvalidInput(
            f"{where} {fault.format(table.numbered(before))}.", table.pointer(self.name, row)
        )

    def check_whole(self, table: Table, used: Mask) -> None:
        """Refuse an unused row between used ones of its series."""
        used, series = used[self.rows], np.cumsum(~self.follows)
        (places,) = np.nonzero(used)
        if (broken := (np.diff(places) > 1) & (np.diff(series[places]) == 0)).any():
            row = table.numbered(self.rows[places[broken.argmax()] + 1])
            raise InvalidInput(
                f"Row {row} lacks a value, which leaves a gap in the series. ARMA errors need every"
                " row: fill it in, use the rows on one side of it, or use lag().",
                "/data",
            )


def _times(table: Table, name: str) -> Array:
    column = table.usable(name, as_labels=False)
    if (times := column.numbers) is None:
        raise InvalidInput(f"Column {quoted(name)} must hold numbers or dates.", "/order")
    if not column.is_date:
        return times
    days = np.nan_to_num(times).astype("datetime64[D]")
    steps = np.diff(np.unique(times[~column.missing]))
    if len(steps) and steps.min() == 1 and np.is_busday(days[~column.missing]).all():
        return times * 0 + np.busday_count(np.datetime64(0, "D"), days)  # Monday follows Friday
    return times
