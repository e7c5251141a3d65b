"""What the page's forms need to know of a file, a dataset or a result."""

import numpy as np

from jackfit.errors import InvalidInput
from jackfit.json_text import parse_json, written
from jackfit.limits import Limits
from jackfit.operations.datasets import from_form
from jackfit.schemas.datasets import Offer, ReadOptions, Source
from jackfit.tables.columns import Table, TypedColumn
from jackfit.tables.files import FileTable
from jackfit.tables.workbook import sheet_names

_FEW_VALUES = 12  # a column with no more can be a status
_LOOKED_AT = 2000  # rows that rule most columns out, and so change only speed
_FIRST_YEAR, _LAST_YEAR = 1700, 2100


def unwrapped(body: bytes, media_type: str, limits: Limits) -> tuple[Source, bytes]:
    """Return the file that a form sent, with its name and any sheets."""
    file, name, _ = from_form(body, media_type)
    return Source(name=name, sheets=sheet_names(file, limits)), file


def offer(table: Table) -> Offer:
    """Return the values of the columns that have few, and the response if only one could be it."""
    values, measurements = {}, []
    for name in table.names:
        column = table.column(name)
        if counts := _few_values(column):
            values[name] = counts
        if _is_measurement(column):
            measurements.append(name)
    possible = table.names if len(table.names) == 1 else measurements
    return Offer(values=values, response=possible[0] if len(possible) == 1 else None)


def _few_values(column: TypedColumn) -> list[tuple[float | str, int]]:
    """Return each value with its number of rows, or nothing if there are many."""
    cells = column.codes if column.numbers is None else column.numbers
    assert cells is not None
    if column.problem or column.is_date or len(np.unique(cells[:_LOOKED_AT])) > _FEW_VALUES + 1:
        return []
    values, counts = np.unique(cells[~column.missing], return_counts=True)
    shown = [column.levels[code] for code in values] if column.numbers is None else values.tolist()
    return list(zip(shown, counts.tolist(), strict=True)) if len(shown) <= _FEW_VALUES else []


def _is_measurement(column: TypedColumn) -> bool:
    """Say whether a column holds numbers that are not a status, years or a running count."""
    if column.numbers is None or column.is_date:
        return False
    known = column.numbers[~column.missing]
    if len(np.unique(known[:_LOOKED_AT])) <= 2 and len(np.unique(known)) <= 2:
        return False
    are_years = ((known >= _FIRST_YEAR) & (known <= _LAST_YEAR) & (known % 1 == 0)).all()
    return not are_years and not (np.abs(np.diff(known)) == 1).all()


def typed_rows(text: bytes, limits: Limits) -> dict[str, list[float | str | None]]:
    """Return the columns of a table that was typed or pasted, with its header."""
    table = FileTable(text, ReadOptions(header=True), limits)
    return {name: _cells(table.usable(name, as_labels=False)) for name in table.names}


def _cells(column: TypedColumn) -> list[float | str | None]:
    if column.codes is not None:
        return [None if code < 0 else column.levels[code] for code in column.codes]
    assert column.numbers is not None
    return [None if np.isnan(value) else value for value in column.numbers.tolist()]


def kept_fit(answer: bytes) -> bytes:
    """Return the fit that an answer holds, as a file to keep."""
    if not (fit := parse_json(answer).get("fit")):
        raise InvalidInput('This result has no fit to keep. Ask for one with "include": "fit".')
    return written(fit)
