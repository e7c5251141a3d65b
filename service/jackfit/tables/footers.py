"""Rows that are not observations: totals and other summaries, and remarks under a table."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import or_

import numpy as np
import polars as pl

from jackfit.core.numerics.arrays import Array
from jackfit.errors import Note
from jackfit.tables.headers import is_number
from jackfit.tables.text import MISSING, as_numbers

_TOTAL = r"(?i)^((grand |sub-?)?totals?|sum|summe|gesamt):?$"
_SUMMARY = re.compile(
    rf"{_TOTAL}|^(all|average|avg|mean|median|mittelwert|moyenne|promedio|s\.?d\.?|std\.?|stdev|min|max|count|n):?$"
)
_REMARK = re.compile(r"(?i)(sources?|notes?|quelle|exported|generated)\b.*:|[*#©†]")
_LOOKED_AT = 12


def footer_start(cells: pl.DataFrame, lines: pl.Series) -> int:
    """The first of some last rows that are all summaries or remarks, or else the length."""
    start = len(cells)
    for k in reversed(range(max(len(cells) - _LOOKED_AT, 1), len(cells))):
        row, apart = cells.row(k), lines[k] > lines[k - 1] + 1
        filled = [cell for cell in row if cell]
        labelled = any(map(_SUMMARY.search, filled)) and any(map(is_number, filled))
        if (
            _is_remark(cells, k, apart)
            or (labelled and apart)
            or _summarises(cells[: k + 1], labelled, apart)
        ):
            start = k
        elif not labelled and (any(map(is_number, filled)) or len(filled) > 1):
            break
    return start


def _is_remark(cells: pl.DataFrame, k: int, apart: bool) -> bool:
    filled = {
        column: cell for column, cell in zip(cells.columns, cells.row(k), strict=True) if cell
    }
    column, text = next(iter(filled.items()))
    above = cells[column][max(k - 200, 0) : max(k - 2, 1)].drop_nulls().to_list()
    if text in MISSING or is_number(text) or text in above:
        return False
    if _REMARK.match(text) and not any(map(_REMARK.match, above)):
        return True
    if len(filled) > 1:
        return False
    # A lone word may be a slip, or an id whose values are missing. A phrase is neither.
    words = max((len(cell.split()) for cell in above), default=0)
    return (apart and cells.width > 1) or len(text.split()) > words + 1


def _numbers(cells: pl.DataFrame) -> Iterator[Array]:
    for column in cells:
        if column[-1] and is_number(column[-1]):
            plain = column.cast(pl.Float64, strict=False)
            if plain.null_count() == column.null_count():
                yield plain.to_numpy()
            else:
                yield from (as_numbers(column, mark).to_numpy() for mark in (".", ","))


def _summarises(cells: pl.DataFrame, labelled: bool, apart: bool) -> bool:
    """Whether the last row holds the sum of those above or, if its label says so, their mean."""
    if labelled:
        return any(
            np.isclose([np.nansum(own[:-1]), np.nanmean(own[:-1])], own[-1], rtol=5e-3).any()
            for own in _numbers(cells)
        )
    # Without a known label it takes an exact sum, in every column that has a number there.
    numbers = [k for k, cell in enumerate(cells.row(-1)) if cell and is_number(cell)]
    if not numbers or sum(map(bool, cells.row(-1))) > len(numbers) + 1:
        return False
    head = cells.head(1000)[:-1][:, numbers[0]].cast(pl.Float64, strict=False).drop_nulls()
    last = cells[-1:, numbers[0]].cast(pl.Float64, strict=False)[0]
    if last is None or (head.abs() >= abs(last)).any():
        return False
    if (head != 0).sum() < (4 if apart or last % 1 else 8):  # a few whole numbers add up by chance
        return False
    return all(abs(np.nansum(own[:-1]) - own[-1]) < 1e-9 * abs(own[-1]) for own in _numbers(cells))


def totals_within(cells: pl.DataFrame, lines: pl.Series) -> Iterator[Note]:
    """These may be subtotals or a category of their own. Only their owner knows."""
    worded = [column for column in cells if (column >= "A").any()]  # far quicker than a pattern
    marked = reduce(or_, (own.str.contains(_TOTAL) for own in worded), pl.Series([False]))
    if marked.any():
        yield Note(
            "possible_total",
            f"{marked.sum():,} row(s), from line {lines.filter(marked)[0]}, are labelled as totals"
            " and were kept. Remove them if they are not observations.",
        )
