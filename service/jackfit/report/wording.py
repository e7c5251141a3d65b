"""Numbers and lists as a reader wants them."""

from collections.abc import Sequence
from math import floor, log10

from jackfit.errors import listed
from jackfit.report.parts import Cell, Json

NONE = "–"
NO_END = "A ? is an end that is open or could not be found."
_ENDS = ("lower", "upper")
_DIGITS, _MOST_DIGITS = 4, 12
_IN_FULL = 1e9  # below this, a large number is written out


def number(value: float | None, error: float | None = None) -> str:
    """Return four digits, or as many as reach the second digit of an error."""
    return NONE if value is None else _rounded(value, _digits(value, error))


def _digits(value: float, error: float | None) -> int:
    if not (value and error):
        return _DIGITS
    needed = floor(log10(abs(value))) - floor(log10(abs(error))) + 2
    return min(max(_DIGITS, needed), _MOST_DIGITS)


def _rounded(value: float, digits: int) -> str:
    if 10**digits - 0.5 <= abs(value) < _IN_FULL:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def given(value: float | str | None) -> str:
    """Return a cell of the caller's, as nearly as it was written."""
    if value is None or isinstance(value, str):
        return NONE if value is None else value
    return f"{value:.0f}" if value == int(value) and abs(value) < 1e15 else f"{value:.6g}"


def estimate(cell: Json) -> Cell:
    """Return an estimate over its interval, or else over its standard error."""
    value, error = cell["estimate"], cell.get("std_error")
    if value is None:
        return Cell(NONE)
    digits = _digits(value, error)
    if cell.get("lower") is not None or cell.get("upper") is not None:
        ends = ("?" if cell[end] is None else _rounded(cell[end], digits) for end in _ENDS)
        return Cell(number(value, error), " to ".join(ends))
    return Cell(number(value, error), f"± {number(error)}" if error else "")


def ends(cell: Json) -> tuple[float | None, float | None]:
    """Return an estimate's interval, or else two standard errors either side."""
    if "lower" in cell:
        return cell["lower"], cell["upper"]
    if cell["estimate"] is None or cell.get("std_error") is None:
        return None, None
    return cell["estimate"] - 2 * cell["std_error"], cell["estimate"] + 2 * cell["std_error"]


def level(share: float | None) -> str:
    """Return an interval's level, which a result of an earlier release does not say."""
    return f"{100 * share:.10g}% " if share else ""


def uncertainty(has_intervals: bool, share: float | None) -> str:
    """Return the sentence that says what `estimate` puts under a number."""
    if not has_intervals:
        return "After ± is a standard error."
    return sentences(
        f"Under each estimate is its {level(share)}interval, or else ± its s.e.", NO_END
    )


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def named(names: Sequence[str], most: int = 5) -> str:
    return listed([f"“{name}”" for name in names], most)


def sentences(*texts: object) -> str:
    """Join those that are texts, so that `condition and "Text."` can be passed."""
    return " ".join(text for text in texts if isinstance(text, str) and text)


def the_first(shown: int, total: int, things: str, where: str = "The CSV") -> str:
    """Return the note on a list that was cut, or nothing if it was not."""
    if total <= shown:
        return ""
    return f"These are the first {shown:,} of {total:,} {things}. {where} has them all."
