"""From the cells of a sheet or a text file to a table: find its header, and type its columns."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice, zip_longest
from unicodedata import normalize

import numpy as np
import polars as pl

from jackfit.core.notes import Note
from jackfit.errors import InvalidInput, TooLarge, quoted
from jackfit.limits import Limits
from jackfit.schemas.datasets import ReadOptions
from jackfit.tables.columns import TypedColumn
from jackfit.tables.text import MISSING, Decimal, as_numbers, read_text

Row = Sequence[str]
LOOKED_AT = 200  # rows, in finding the header
_NUMBER = re.compile(r"[-+−(]?[$€£¥₹]? ?[.,]?\d[\d.,'’ ]*([eE][-+]?\d+)? ?[-%$€£)]?")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


@dataclass(frozen=True)
class Parsed:
    columns: dict[str, TypedColumn]
    notes: list[Note]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(normalize("NFKC", cell.strip()[:100])))


def read_grid(
    rows: Iterable[Row],
    options: ReadOptions,
    limits: Limits,
    ragged: bool,
    trust_point: bool = True,
) -> Parsed:
    """`ragged`: the rows are lines of text, so one with too many cells has been misread."""
    source, notes = iter(rows), list[Note]()
    head = [[cell.strip() for cell in row] for row in islice(source, LOOKED_AT)]
    start, named = _find_header(head, options.header)
    if skipped := sum(map(any, head[:start])):
        notes.append(Note("skipped_lines", f"Skipped {skipped} line(s) above the table."))
    header = list(head[start]) if named else []
    first = start + named
    if named and len(head) > first + 1 and _gives_units(head[first], head[first + 1]):
        notes.append(Note("skipped_lines", f"Skipped line {first + 1}, which gives units."))
        first += 1
    body = head[first:]
    if (
        ragged
        and named
        and len(body) > 1
        and all(len(row) == len(header) + 1 and row[-1] for row in body if any(row))
    ):
        header.insert(0, "")  # R writes no cell above its row names
    cells = _gathered(body, source, limits)
    lines = pl.int_range(first + 1, first + 1 + len(cells), eager=True)
    cells, lines = _without_gaps_and_footer(cells, lines, notes)
    limits.check("max_rows", len(cells), "rows")
    if ragged and named:
        _check_widths(cells, lines, len(header))
    named_cells = _named(header, cells, notes, named)
    return Parsed(_typed(named_cells, lines, options.decimal, trust_point), notes)


def _find_header(head: list[list[str]], has_header: bool | None) -> tuple[int, bool]:
    """The first row of the table, and whether it holds the columns' names."""
    filled = [sum(map(bool, row)) for row in head]
    used = [k for k, count in enumerate(filled) if count and not head[k][0].startswith("# ")]
    if not used:
        raise InvalidInput("The file has no data.")
    later = [head[k] for k in used[len(used) // 2 :]]
    columns = [
        [cell for cell in own if cell not in MISSING] for own in zip_longest(*later, fillvalue="")
    ]
    numeric = [k for k, own in enumerate(columns) if 2 * sum(map(is_number, own)) > len(own)]
    width = sorted(filled[k] for k in used[len(used) // 2 :])[len(later) // 2]

    def numbers_in(row: list[str]) -> int:
        return sum(k < len(row) and is_number(row[k]) for k in numeric)

    def is_title(position: int) -> bool:
        k, following = used[position], used[position + 1]
        row, header_follows = (
            head[k],
            bool(numeric) and not numbers_in(head[following]) and filled[following] >= filled[k],
        )
        first = next(filter(None, row))
        if numbers_in(row) and not header_follows and not first.endswith(":"):
            return False
        if (
            filled[k] < min(width, 2)
            or 2 * filled[k] < width
            or first.endswith(":")
            or (first[0] == "#" and header_follows)
        ):
            return header_follows or bool(row[0]) or filled[k] != width - 1  # or over an index
        apart = following > k + 1 or filled[following] > filled[k] or (width == 1 and " " in first)
        return header_follows and apart and any(cell not in MISSING for cell in head[following])

    position = next((p for p in range(len(used) - 1) if not is_title(p)), len(used) - 1)
    start = used[position]
    row, below = head[start], [head[k] for k in used[position + 1 :]]
    if has_header is not None:
        return start, has_header
    words = [k for k, cell in enumerate(row) if cell not in MISSING and not is_number(cell)]
    repeats = any(k < len(other) and other[k] == row[k] for k in words for other in below)
    if set(words) & set(numeric) or not numeric:
        return start, bool(numeric) or not repeats or below[:1] == [row] or len(row) > 1
    labels = [row[k] for k in numeric if k < len(row) and row[k]]
    if (
        len(labels) > 1
        and all(map(str.isdecimal, labels))
        and set(np.diff([float(cell) for cell in labels])) == {1}
    ):
        years = 1800 < float(labels[0]) < 2200
        if years and words:
            return start, True
        if years or labels[0] == "0":
            raise InvalidInput(
                f"Line {start + 1} could be a header or data. Set header to true or false."
            )
    elif words and not repeats:
        raise InvalidInput(
            f"Line {start + 1} could be a header or data. Set header to true or false."
        )
    return start, False


def _gives_units(row: list[str], below: list[str]) -> bool:
    """Words over numbers and nothing else: in brackets, or too many to be slips."""
    pairs = [
        (cell, under)
        for cell, under in zip_longest(row, below, fillvalue="")
        if cell not in MISSING
    ]
    bracketed = all(cell[0] + cell[-1] in ("()", "[]", "--") for cell, _ in pairs)
    over_numbers = all(is_number(under) and not is_number(cell) for cell, under in pairs)
    return bool(pairs) and over_numbers and (bracketed or len({cell for cell, _ in pairs}) > 1)


def _gathered(body: list[list[str]], rest: Iterable[Row], limits: Limits) -> pl.DataFrame:
    runs: list[tuple[int, list[pl.Series]]] = []  # of rows of one width, each batch laid end to end
    count, width, batch = 0, 1, list[Row](body)
    while batch:
        lengths = set(map(len, batch))
        count, width = count + len(batch), max(width, *lengths)
        if count > limits.max_rows + LOOKED_AT:
            limits.check("max_rows", count, "or more rows")
        limits.check("max_columns", width, "columns")
        if 2 * count * width > limits.max_body_bytes:
            raise TooLarge(limits.refusal("max_body_bytes", "The table's unpacked size in bytes"))
        if lengths != {width}:
            batch = [[*row, *[""] * (width - len(row))] for row in batch]
        if not runs or runs[-1][0] != width:
            runs.append((width, []))
        runs[-1][1].append(pl.Series(reduce(operator.iadd, batch, []), dtype=pl.String))
        batch = list(islice(rest, min(20_000 // width + 1, 4000)))
    if not runs:
        raise InvalidInput("The file has a header but no rows.")
    frames = [
        pl.concat(pieces)
        .to_frame()
        .select(pl.first().gather_every(own, k).alias(str(k)) for k in range(own))
        for own, pieces in runs
    ]
    return pl.concat(frames, how="diagonal").select(pl.all().str.strip_chars().replace("", None))


def _without_gaps_and_footer(
    cells: pl.DataFrame, lines: pl.Series, notes: list[Note]
) -> tuple[pl.DataFrame, pl.Series]:
    used = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if not used.all():
        cells, lines = cells.filter(used), lines.filter(used)
    end, first_row = len(cells), [cell for row in cells.head(1).rows() for cell in row if cell]
    while end > max(len(cells) - 10, 1):
        row = [cell for cell in cells.row(end - 1) if cell]
        remark = (
            not is_number(row[0])
            and row[0] not in MISSING
            and (" " in row[0] or len(first_row) > 2)
        )
        set_apart = 2 * len(row) <= len(first_row) or (
            lines[end - 1] > lines[end - 2] + 1 and len(row) == 1
        )
        if not (remark and set_apart and not any(map(is_number, row))) and not _is_total(
            cells[:end]
        ):
            break
        end -= 1
    if end < len(cells):
        notes.append(Note("skipped_lines", f"Skipped a footer, from line {lines[end]}."))
    if not end:
        raise InvalidInput("The file has a header but no rows.")
    return cells[:end], lines[:end]


def _is_total(cells: pl.DataFrame) -> bool:
    """Whether the last row says that it is a total, and is one."""
    if not any(cell and _TOTAL.fullmatch(cell) for cell in cells.row(-1)):
        return False
    marks: tuple[Decimal, ...] = (".", ",")
    numbers = (as_numbers(column, mark).to_numpy() for column in cells for mark in marks)
    return any(np.isclose(np.nansum(own[:-1]), own[-1], rtol=5e-3) for own in numbers)


def _check_widths(cells: pl.DataFrame, lines: pl.Series, width: int) -> None:
    for column in cells.get_columns()[width:]:
        if column.null_count() < len(column):
            raise InvalidInput(
                f"Line {lines[column.is_not_null().arg_true()[0]]} has more cells than the"
                f" header's {width}."
                " Put quotes around a value that holds the delimiter, or set the delimiter."
            )


def _named(
    header: list[str], cells: pl.DataFrame, notes: list[Note], named: bool
) -> dict[str, pl.Series]:
    empty = pl.Series([None], dtype=pl.String).new_from_index(0, len(cells))
    pairs = zip_longest(header, cells.get_columns())
    kept = [
        (name, empty if own is None else own)
        for name, own in pairs
        if name or (own is not None and own.null_count() < len(own))
    ]
    if not named:
        notes.append(Note("no_header", "The file has no header, so its columns were given names."))
    columns: dict[str, pl.Series] = {}
    for k, (given, own) in enumerate(kept, 1):
        name = base = " ".join((given or "").split()) or ("y" if len(kept) == 1 else f"V{k}")
        while name in columns:
            name += f"_{k}"
        if name != base:
            notes.append(
                Note("renamed", f"A second column {quoted(base)} was named {quoted(name)}.")
            )
        columns[name] = own
    return columns


def _typed(
    cells: dict[str, pl.Series], lines: pl.Series, decimal: Decimal | None, trust_point: bool
) -> dict[str, TypedColumn]:
    """One column's decimal mark settles another's, as long as all agree."""
    readings = {
        name: read_text(name, own, decimal, trust_point, lines) for name, own in cells.items()
    }
    marks = {reading.decimal for reading in readings.values()} - {None}
    for name, reading in readings.items():
        if reading.doubtful and len(marks) == 1:
            readings[name] = replace(
                read_text(name, cells[name], next(iter(marks)), lines=lines), doubtful=False
            )
        elif reading.doubtful and reading.column.problem:
            raise InvalidInput(reading.column.problem)
    return {name: reading.column for name, reading in readings.items()}
