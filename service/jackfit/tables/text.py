"""Type a column of text: numbers in the ways that people write them, or else categories."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from jackfit.errors import quoted
from jackfit.tables.columns import TypedColumn

Decimal = Literal[".", ","]
MISSING = ["", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "#NULL!", "NULL", "null"]
_CURRENCY = r"[$€£¥₹]"
_SPACES = r"[ '’\u00a0\u2009\u202f]"


@dataclass(frozen=True)
class Reading:
    column: TypedColumn
    decimal: Decimal | None = None  # the mark that this column proves
    doubtful: bool = False  # its marks could as well be thousands separators


def cleaned(text: pl.Series) -> pl.Series:
    """Without padding, and with every spelling of a missing value as null."""
    text = text.str.strip_chars()
    return text.set(text.is_in(MISSING).fill_null(False), None)


def as_numbers(text: pl.Series, decimal: Decimal) -> pl.Series:
    """Null where a cell is not a number with this decimal mark."""
    point, comma = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{comma}\d{{2}})*{comma}\d{{3}}|{_SPACES}\d{{3}})+)"
    plain = rf"(?:\d+(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"
    number = rf"^[-+]?(?:{plain}|{whole}(?:{point}\d*)?)%?$"
    bare = (
        pl.first()
        .str.replace_all("[⁰¹²³⁴-⁹]", "^")  # or the next step would read 10² as 102
        .str.normalize("NFKC")
        .str.replace_all("[−–]", "-")
        .str.replace(r"^([\d.,]+)-$", "-${1}")
        .str.replace(rf"^([-+(]?)\s*{_CURRENCY}\s*", "${1}")
        .str.replace(rf"\s*{_CURRENCY}$", "")
        .str.replace(r"\s+%$", "%")
        .str.replace(r"^\((.+)\)$", "-${1}")
    )
    digits = pl.first().str.replace_all(rf"{comma}|{_SPACES}|%", "").str.replace(",", ".")
    value = digits.cast(pl.Float64, strict=False)
    value = pl.when(pl.first().str.ends_with("%")).then(value / 100).otherwise(value)
    valid = pl.when(pl.first().str.contains(number)).then(value)
    return text.to_frame().select(bare).select(valid).to_series()


def read_text(
    name: str,
    text: pl.Series,
    decimal: Decimal | None = None,
    trust_point: bool = True,
    lines: pl.Series | None = None,
) -> Reading:
    """Without `trust_point`, 1.234 is as ambiguous as 1,234 always is."""
    if decimal != ",":  # the usual case, in one pass
        head = text.head(1000)
        if head.cast(pl.Float64, strict=False).null_count() == head.null_count():
            plain = text.cast(pl.Float64, strict=False)
            proof = head.str.contains(r"\.(\d{1,2}|\d{4,})$|^-?0\.").any()
            clear = proof or not text.str.contains(".", literal=True).any()
            if plain.null_count() == text.null_count() and not plain.is_infinite().any() and clear:
                return Reading(_numbers(plain, text), "." if proof else None)
    text = cleaned(text)
    distinct = text.drop_nulls().unique(maintain_order=True)
    if distinct.is_empty():
        return Reading(TypedColumn(np.full(len(text), np.nan)))
    if distinct.head(7).str.to_lowercase().is_in(["true", "false"]).all() and len(distinct) < 7:
        truths = (text.str.to_lowercase() == "true").cast(pl.Float64)
        return Reading(TypedColumn(truths.to_numpy()))
    marks: list[Decimal] = [decimal] if decimal else [".", ","]
    readings = {mark: as_numbers(distinct, mark) for mark in marks}
    whole = [mark for mark in marks if readings[mark].is_finite().fill_null(False).all()]
    if not whole:
        best = min(readings.values(), key=pl.Series.null_count)
        if best.null_count() == len(best):
            return Reading(_labels(text))
        if (
            len(marks) > 1
            and (readings["."].is_finite() | readings[","].is_finite()).fill_null(False).all()
        ):
            odd = distinct.filter(best.is_null())[0]
            return Reading(
                _doubted(name, text, lines, odd, "has another decimal mark than the rest.")
            )
        word = distinct.filter(~best.is_finite().fill_null(False))[0]
        advice = (
            "Correct it or, if it is missing, leave the cell empty or read the file with missing"
            " set to that text. If the column holds categories, put it inside factor()."
        )
        return Reading(
            _doubted(name, text, lines, word, f"is not a number like the others. {advice}")
        )
    percent = distinct.str.ends_with("%")
    if percent.any() and len(bare := distinct.filter(~percent & (readings[whole[0]].abs() > 1))):
        why = "has no percent sign, though others do. Write them all in one way."
        return Reading(_doubted(name, text, lines, bare[0], why))
    column = _numbers(text.replace_strict(distinct, readings[whole[0]], default=None), text)
    if len(whole) == 1:
        return Reading(column, None if decimal else whole[0])
    unclear = distinct.filter(readings["."] != readings[","])
    if unclear.is_empty():
        return Reading(column)
    if trust_point and not unclear.str.contains(",", literal=True).any():
        return Reading(column, doubtful=True)
    advice = (
        "could have a decimal mark or a thousands separator. Write the numbers without"
        " separators or, for a file, set decimal to '.' or ','."
    )
    return Reading(_doubted(name, text, lines, unclear[0], advice), doubtful=True)


def _numbers(numbers: pl.Series, text: pl.Series) -> TypedColumn:
    values = numbers.cast(pl.Float64).to_numpy()
    if (np.abs(values) >= 2**53).any():
        return replace(_labels(cleaned(text)), numbers=values)
    return TypedColumn(values)


def _labels(text: pl.Series) -> TypedColumn:
    text = text.str.normalize("NFC").str.replace_all(r"[\u00a0\u202f]", " ")
    levels = text.drop_nulls().unique().sort()
    codes = text.cast(pl.Enum(levels)).to_physical().cast(pl.Int64).fill_null(-1)
    return TypedColumn(codes=codes.to_numpy().astype(np.intp), levels=tuple(levels))


def _doubted(
    name: str, text: pl.Series, lines: pl.Series | None, cell: str, why: str
) -> TypedColumn:
    row = int((text == cell).arg_true()[0])
    line = "" if lines is None else f" (line {lines[row]})"
    problem = f"In column {quoted(name)}, row {row + 1}{line} {why}"
    return replace(_labels(text), problem=problem, problem_row=row)
