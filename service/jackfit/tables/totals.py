"""Rows that fit the table's types and yet may be its totals. Only their owner knows."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jackfit.errors import InvalidInput, Note
from jackfit.tables.columns import TypedColumn

_TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|sum|summe|gesamt):?")
_MEAN = re.compile(r"(?i)(average|avg|mean|mittelwert|moyenne|promedio):?")
_LAST_ROWS = 6
_ROUNDING = 5e-3  # of a total or a mean, relative
_BY_CHANCE = 8  # fewer whole numbers than this can add up to the next by chance


def check_totals(columns: dict[str, TypedColumn], lines: NDArray[np.intp]) -> Iterator[Note]:
    """Refuse last rows that summarise those above, and point out other rows named as totals."""
    n = len(lines)
    totals, means = _labelled(columns, _TOTAL, n), _labelled(columns, _MEAN, n)
    numeric = [column.numbers for column in columns.values() if column.numbers is not None]
    for start in range(max(n - _LAST_ROWS, 2), n if numeric else 0):
        block = np.array([numbers[start:] for numbers in numeric]).T
        total = np.array([np.nansum(numbers[:start]) for numbers in numeric])
        mean = total / [max(np.isfinite(numbers[:start]).sum(), 1) for numbers in numeric]
        named = totals[start:] & np.isclose(block, total, _ROUNDING).any(axis=1)
        named |= means[start:] & (np.isclose(block, mean, _ROUNDING) | np.isnan(block)).all(axis=1)
        # Without a known label it takes an exact sum, in every column that has a number there.
        exact = np.isclose(block[0], total, 1e-9, 0) & (total != 0)
        telling = exact.any() and (start >= _BY_CHANCE or (block[0] % 1 > 0).any())
        if named.any() or (telling and (exact | np.isnan(block[0])).all()):
            raise InvalidInput(
                f"Line {lines[start]} seems to begin a summary of the rows above. Set skip_footer"
                f" to {n - start} to leave out all from there on, or to 0 to keep them."
            )
    if totals.any():
        yield Note(
            "possible_total",
            f"{totals.sum():,} row(s), from line {lines[totals.argmax()]}, are labelled as totals"
            " and were kept. Remove them if they are not observations.",
        )


def _labelled(columns: dict[str, TypedColumn], label: re.Pattern[str], n: int) -> NDArray[np.bool_]:
    marked = np.zeros(n, dtype=bool)
    for column in columns.values():
        if column.numbers is None and column.codes is not None:
            matches = [bool(label.fullmatch(level)) for level in column.levels]
            marked |= np.array([*matches, False])[column.codes]
    return marked
