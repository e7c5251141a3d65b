"""Type a column of text: numbers or dates in the ways that people write them, else categories."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from jackfit.errors import quoted
from jackfit.tables.columns import TypedColumn
from jackfit.tables.dates import EPOCH, Order, as_date, is_date

Decimal = Literal[".", ","]
MISSING = ["", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "#NULL!", "NULL", "null"]
_CURRENCY = "[$€£¥₹]"
_SPACES = "[ '’]"
_CENSORED = r"^[<>≤≥]=?\s*"
_INFINITE = r"(?i)^[-+]?inf(inity)?$"
_TO_BARE = (
    (_CENSORED, ""),
    ("[−–]", "-"),
    (r"^([\d.,]+)-$", r"-\1"),
    (rf"^([-+(]?)\s*{_CURRENCY}\s*", r"\1"),
    (rf"\s*{_CURRENCY}$", ""),
    (r"\s+%$", "%"),
    (r"^\((.+)\)$", r"-\1"),
)


def matching(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def as_numbers(text: pa.Array, *marks: Decimal) -> dict[Decimal, NDArray[np.float64]]:
    """Read the cells with each decimal mark, giving NaN where one is no number."""
    # A power is spoilt first, or the normal form would read 10² as 102.
    bare = pc.utf8_normalize(pc.replace_substring_regex(text, "[⁰¹²³⁴-⁹]", "^"), "NFKC")
    if matching(bare, r"[^-\d.,eE]|-$").any():
        for pattern, replacement in _TO_BARE:
            bare = pc.replace_substring_regex(bare, pattern, replacement)
    readings = {}
    for mark in marks:
        point, comma = (r"\.", ",") if mark == "." else (",", r"\.")
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{comma}\d{{2}})*{comma}\d{{3}}|{_SPACES}\d{{3}})+)"
        plain = rf"(?:\d+(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"
        valid = matching(bare, rf"^[-+]?(?:{plain}|{whole}(?:{point}\d*)?)%?$|{_INFINITE}")
        digits = pc.replace_substring_regex(bare.filter(valid), rf"{comma}|{_SPACES}|%|^\+", "")
        numbers = np.full(len(text), np.nan)
        numbers[valid] = pc.replace_substring(digits, ",", ".").cast(pa.float64())
        readings[mark] = np.where(matching(bare, "%$"), numbers / 100, numbers)
    return readings


@dataclass(frozen=True)
class Reading:
    column: TypedColumn
    decimal: Decimal | None = None  # the mark that this column proves
    doubtful: bool = False  # its marks could as well be thousands separators


def read_text(
    name: str,
    text: pa.Array,
    decimal: Decimal | None = None,
    order: Order | None = None,
    trust_point: bool = True,
    lines: NDArray[np.intp] | None = None,
) -> Reading:
    """Type a column. Without `trust_point`, 1.234 is as ambiguous as 1,234 always is."""
    text = pc.utf8_trim_whitespace(text)
    text = pc.if_else(pc.is_in(text, pa.array(MISSING)), None, text)
    with suppress(pa.ArrowInvalid):  # the usual case, in one pass
        plain = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
        proof = matching(text[:1000], r"\.(\d{1,2}|\d{4,})$|^-?0\.").any()
        clear = proof or not matching(text, r"\.").any()
        exact = (np.abs(plain) < 2**53).sum() + text.null_count == len(text)
        if decimal != "," and clear and exact:
            return Reading(TypedColumn(plain), "." if proof else None)
    cells = _Cells(name, text, lines)
    if len(cells.distinct) < 7 and matching(cells.distinct, "(?i)^(true|false)$").all():
        return Reading(TypedColumn(cells.spread(matching(cells.distinct, "(?i)^t").astype(float))))
    readings = as_numbers(cells.distinct, *([decimal] if decimal else (".", ",")))
    whole = [mark for mark, numbers in readings.items() if not np.isnan(numbers).any()]
    numeric = np.isfinite(list(readings.values())).any(axis=0)
    if not (numeric & ~matching(cells.distinct, _CENSORED)).any():
        return Reading(cells.dates(order) or cells.labels())
    if not whole:
        unread = np.isnan(list(readings.values()))
        if (words := np.asarray(unread.all(axis=0))).any():
            return Reading(cells.doubted(words, f"is not a number like the others. {_FIX}"))
        return Reading(cells.doubted(min(unread, key=sum), "has another decimal mark than others."))
    column = cells.numbers(readings[whole[0]])
    if len(whole) == 1 or not (unclear := readings["."] != readings[","]).any():
        return Reading(column, whole[0] if len(whole) == 1 and not decimal else None)
    if not trust_point or (unclear & matching(cells.distinct, ",")).any():
        advice = "Write the numbers without separators or, for a file, set decimal to '.' or ','."
        column = cells.doubted(unclear, f"could have a decimal mark or thousands. {advice}")
    return Reading(column, doubtful=True)


_FIX = (
    "Correct it or, if it is missing, leave the cell empty or read the file with missing set to"
    " that text. Write a value under a detection limit as <0.05, never as an empty cell. If the"
    " column holds categories, put it inside factor()."
)


class _Cells:
    """A column as its distinct cells, in the order in which they first come."""

    def __init__(self, name: str, text: pa.Array, lines: NDArray[np.intp] | None):
        encoded, self.name, self.lines = text.dictionary_encode(), name, lines
        self.distinct, self.codes = encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()

    def spread(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.append(values, np.nan)[self.codes])

    def labels(self, words: pa.Array | None = None) -> TypedColumn:
        words = pc.utf8_normalize(self.distinct, "NFC") if words is None else words
        words = pc.replace_substring_regex(words, "[\u00a0\u202f]", " ")
        levels = words.unique().sort()
        codes = np.append(np.asarray(pc.index_in(words, levels)), -1).astype(np.intp)[self.codes]
        return TypedColumn(codes=codes, levels=tuple(levels.to_pylist()))

    def doubted(self, marked: NDArray[np.bool_], why: str) -> TypedColumn:
        row = int((self.codes == marked.argmax()).argmax())
        line = "" if self.lines is None else f" (line {self.lines[row]})"
        problem = f"In column {quoted(self.name)}, row {row + 1}{line} {why}"
        return replace(self.labels(), problem=problem, problem_row=row)

    def numbers(self, values: NDArray[np.float64]) -> TypedColumn:
        percent, column = matching(self.distinct, "%$"), TypedColumn()
        if percent.any() and (bare := ~percent & (np.abs(values) > 1)).any():
            return self.doubted(bare, "has no percent sign, though others do.")
        if np.isinf(values).any():
            column = self.doubted(np.isinf(values), "is infinite, which only a bound can be.")
        elif (censored := matching(self.distinct, _CENSORED)).any():
            column = self.doubted(censored, "is censored, which only the response can be.")
        elif (np.abs(values) >= 2**53).any():
            column = self.labels()
        return replace(column, numbers=self.spread(values))

    def dates(self, order: Order | None) -> TypedColumn | None:
        """Read the column as dates, if most of its first cells are."""
        first = self.distinct[:20].to_pylist()
        if 2 * sum(map(is_date, first)) <= len(first):
            return None
        cells = self.distinct.to_pylist()
        orders: list[Order] = [order] if order else ["dmy", "mdy"]
        swaps = matching(self.distinct, r"^\d\d?[-/]\d").any()
        readings = [[as_date(cell, each) for cell in cells] for each in orders[: 1 + swaps]]
        moments = min(readings, key=lambda reading: reading.count(None))
        if None in moments:
            if matching(self.distinct, r"^\d{4}-\d\d$").all():  # seasons, such as 2011-12
                return None
            odd = np.array([moment is None for moment in moments])
            return self.doubted(odd, "is not a date like the others. Correct it, or use factor().")
        if None not in readings[0] + readings[-1] and readings[0] != readings[-1]:
            advice = "Write dates as 2024-02-01 or, for a file, set dates to 'dmy' or 'mdy'."
            swapped = np.array(readings[0]) != np.array(readings[-1])
            return self.doubted(swapped, f"could have its day or its month first. {advice}")
        days = np.array([(moment - EPOCH) / timedelta(1) for moment in moments if moment])
        labels = pa.array([str(moment).removesuffix(" 00:00:00") for moment in moments])
        return replace(self.labels(labels), numbers=self.spread(days), is_date=True)
