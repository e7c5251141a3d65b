"""From the cells of a sheet or a text file to a table: find its header, and type its columns."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby, islice, zip_longest

import polars as pl

from jackfit.errors import InvalidInput, Note, TooLarge, quoted
from jackfit.limits import Limits
from jackfit.schemas.datasets import ReadOptions
from jackfit.tables.columns import TypedColumn
from jackfit.tables.footers import footer_start, totals_within
from jackfit.tables.headers import find_header, gives_units, with_years
from jackfit.tables.text import Decimal, read_text

Row = Sequence[str]
LOOKED_AT = 200  # rows, in finding the header


@dataclass(frozen=True)
class Parsed:
    columns: dict[str, TypedColumn]
    notes: list[Note]


def read_grid(
    rows: Iterable[Row],
    options: ReadOptions,
    limits: Limits,
    ragged: bool,
    trust_point: bool = True,
) -> Parsed:
    """`ragged`: the rows are lines of text, so one with too many cells has been misread."""
    source, notes = iter(rows), list[Note]()
    if (mark := options.missing) is not None:
        source = (["NA" if cell.strip() == mark else cell for cell in row] for row in source)
    head = [[cell.strip() for cell in row] for row in islice(source, options.skip + LOOKED_AT)]
    head[: options.skip] = [[]] * options.skip
    start, named = find_header(head, options.header)
    if skipped := sum(map(any, head[:start])):
        notes.append(Note("skipped_lines", f"Skipped {skipped} line(s) above the table."))
    header = list(head[start]) if named else []
    first = start + named
    second = head[first : first + 2] if named and len(head) > first + 1 else None
    if second and (joined := with_years(header, *second)):
        header, first = joined, first + 1
    elif second and gives_units(*second):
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


def _gathered(body: list[list[str]], rest: Iterable[Row], limits: Limits) -> pl.DataFrame:
    """In short runs, so that only the finished cells are ever held all at once."""
    frames = []
    for width, batches in groupby(_end_to_end(body, rest, limits), operator.itemgetter(0)):
        columns = [pl.first().gather_every(width, k).alias(str(k)) for k in range(width)]
        while run := [cells for _, cells in islice(batches, 25)]:
            frame = pl.concat(run, rechunk=True).to_frame().select(columns)
            frames.append(frame.select(pl.all().str.strip_chars().replace("", None)))
    if not frames:
        raise InvalidInput("The file has a header but no rows.")
    return pl.concat(frames, how="diagonal")


def _end_to_end(
    body: list[list[str]], rest: Iterable[Row], limits: Limits
) -> Iterator[tuple[int, pl.Series]]:
    """Batches of rows, each with the width that its rows were padded to."""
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
        yield width, pl.Series(reduce(operator.iadd, batch, []), dtype=pl.String)
        batch = list(islice(rest, min(20_000 // width + 1, 4000)))


def _without_gaps_and_footer(
    cells: pl.DataFrame, lines: pl.Series, notes: list[Note]
) -> tuple[pl.DataFrame, pl.Series]:
    used = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if not used.all():
        cells, lines = cells.filter(used), lines.filter(used)
    if not len(cells):
        raise InvalidInput("The file has a header but no rows.")
    if (end := footer_start(cells, lines)) < len(cells):
        notes.append(
            Note("skipped_footer", f"Skipped totals or remarks, from line {lines[end]} on.")
        )
    notes += totals_within(cells[:end], lines[:end])
    return cells[:end], lines[:end]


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
        if own.null_count() == len(own):
            notes.append(
                Note(
                    "empty_column",
                    f"Column {quoted(name)} has no values. If it holds formulas, open and"
                    " save the workbook.",
                )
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
