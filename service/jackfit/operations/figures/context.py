"""What a report says of a request that the answer does not: its columns, and its new rows."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from jackfit.core.formula.frame import Column, Factor
from jackfit.core.formula.syntax import lag_of
from jackfit.core.inference.quantities import NewData
from jackfit.core.model.dependent.arma import STEP
from jackfit.core.numerics.arrays import Indices
from jackfit.operations.answers import Answer
from jackfit.operations.described import Described
from jackfit.operations.observations import Observed
from jackfit.operations.records import Record
from jackfit.schemas.fits import SeriesEnd
from jackfit.schemas.selections import PredictionRequest, SelectionRequest
from jackfit.schemas.tabular import MOST_NEW_ROWS
from jackfit.tables.columns import Table, TypedColumn

# The families of maxima and of excesses. The first two are also among the usual ones.
USUAL_EXTREMES = {"gumbel", "gev"}
EXTREMES = USUAL_EXTREMES | {"generalized_logistic", "pearson3", "generalized_pareto", "pareto"}
_MONTH, _UNEVEN_MONTHS = 365.25 / 12, 1.5  # days
_HISTORY = 400  # the last rows of a series that are drawn


class NotingDates(Table):
    """This table notes which columns are dates as they are read, so that none is typed twice."""

    def __init__(self, table: Table):
        self.names, self.n_rows, self.notes = table.names, table.n_rows, table.notes
        self._table, self.row_numbers = table, table.row_numbers
        self.dates: set[str] = set()

    def column(self, name: str) -> TypedColumn:
        if (column := self._table.column(name)).is_date:
            self.dates.add(name)
        return column

    def pointer(self, name: str, row: int) -> str:
        return self._table.pointer(name, row)


@dataclass(frozen=True)
class Context:
    about: Answer  # the request's choices, which the report repeats
    dates: Collection[str]  # the columns whose numbers are days since 1970
    history: Answer | None  # the end of a single series

    @staticmethod
    def of(
        request: SelectionRequest,
        table: Described,
        record: Record,
        observed: Observed,
        families: Iterable[str],
        dates: Collection[str],
    ) -> "Context":
        about = {
            "weights": request.weights,
            "groups": request.groups,
            "order": request.order,
            "truncation": observed.truncated_at,
            "level": request.intervals,
            "extremes": any(family in EXTREMES for family in families),
            "levels": list(observed.categories),
        }
        is_series = observed.data.ordered or (request.predict and request.predict.horizon)
        single = is_series and observed.end and not record.words
        return Context(about, dates, _history(table, record, observed, dates) if single else None)


def _history(
    table: Described, record: Record, observed: Observed, dates: Collection[str]
) -> Answer:
    """Return the last values of a series, up to the row from which any forecast starts."""
    rows = table.ordering.rows if table.ordering else np.arange(table.n_rows)
    numbers = table.numbered(rows)
    stop = int(np.flatnonzero(np.isin(numbers, observed.kept))[-1]) + 1
    span = slice(max(stop - _HISTORY, 0), stop)
    times = table.column(record.order).numbers if record.order else None
    return {
        "label": record.order,
        "is_date": record.order in dates,
        "x": np.arange(1.0, stop + 1)[span] if times is None else times[rows[span]],
        "y": record.y[rows[span]],
        "censored": np.less(*record.censoring)[rows[span]] if record.censoring else None,
        "earlier": span.start,
    }


def of_kept_fit(
    request: PredictionRequest, families: Iterable[str], question: NewData, dates: Collection[str]
) -> Answer:
    """Return the figures of a prediction."""
    fit = request.fit
    about: Answer = {
        "response": fit.response,
        "select_by": fit.select_by,
        "level": request.intervals,
    }
    about["extremes"] = any(family in EXTREMES for family in families)
    found = new_rows(question, None, dates)
    if request.horizon and fit.series:  # a kept fit does not say whether its order is of dates
        found["columns"].pop(fit.series.order, None)
    return {"about": about, "new_rows": found}


def new_rows(question: NewData, end: SeriesEnd | None, dates: Collection[str]) -> Answer:
    """Return the predictors of the rows that a report shows, and of those in its contrasts."""
    compared = [row for contrast in question.contrasts[:MOST_NEW_ROWS] for row in contrast[:2]]
    rows = np.unique([*range(min(question.count, MOST_NEW_ROWS)), *compared])
    columns = {name: _cells(each, rows, name in dates) for name, each in question.frame.items()}
    if columns.pop(STEP, None):  # a forecast, whose lags carry on by themselves
        columns = {name: cells for name, cells in columns.items() if not lag_of(name)}
        if end and end.order:
            columns.pop(end.order, None)
            if times := _times_ahead(end, rows + 1, end.order in dates):
                columns = {end.order: times} | columns
    return {"numbers": (rows + 1).tolist(), "columns": columns}


def _times_ahead(end: SeriesEnd, steps: Indices, is_date: bool) -> list[str] | list[float]:
    """Return the times of a forecast's steps. Only their mean is known, so weekdays get none."""
    months = round(end.step / _MONTH)
    if is_date and months and abs(end.step - months * _MONTH) < _UNEVEN_MONTHS and end.step % 7:
        last = np.datetime64(int(end.last), "D").astype("datetime64[M]")
        return [str(month) for month in last + months * steps]
    if is_date and end.step > 1 and not end.step.is_integer():
        return []
    return _cells(end.last + end.step * steps[None], np.arange(len(steps)), is_date)


def _cells(column: Column, rows: Indices, is_date: bool) -> list[str] | list[float]:
    if isinstance(column, Factor):
        return [column.levels[code] for code in column.codes[0, rows].tolist()]
    if is_date:
        moments = np.round(column[0, rows] * 86_400).astype(np.int64).astype("datetime64[s]")
        return [str(moment).removesuffix("T00:00:00").replace("T", " ") for moment in moments]
    return list(column[0, rows].tolist())
