"""From the cells of a sheet or a text file to a table of named and typed columns."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain, compress, islice, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from jackfit.errors import InvalidInput, Note, listed, quoted
from jackfit.limits import Limits
from jackfit.schemas.datasets import ReadOptions
from jackfit.tables.columns import TypedColumn
from jackfit.tables.layout import Row, find_header, footer_size
from jackfit.tables.text import matching, read_text
from jackfit.tables.totals import check_totals

LOOKED_AT = 200  # rows, in finding the header and the types
_MOST_COMMENTS = 10_000  # above the table
_COMMENT = r"^#([^A-Z]|[A-Z]*$|[A-Z/0]+[^A-Z/0!?])"  # but not #N/A, #DIV/0! and their kin


class Parsed(NamedTuple):
    columns: dict[str, TypedColumn]
    notes: list[Note]


@dataclass(frozen=True)
class _Body:
    """The cells under the header, column by column, and the line of each row."""

    columns: list[pa.Array]
    lines: NDArray[np.intp]

    def only(self, kept: NDArray[np.bool_]) -> "_Body":
        if kept.all():
            return self
        return _Body([column.filter(kept) for column in self.columns], self.lines[kept])

    def filled(self) -> NDArray[np.bool_]:
        return np.array([pc.not_equal(column, "") for column in self.columns])


def read_grid(
    rows: Iterable[Sequence[str]], options: ReadOptions, limits: Limits, delimiter: str = ""
) -> Parsed:
    """Read the rows of a sheet or, with a `delimiter`, the lines of a text."""
    source: Iterator[Sequence[str]] = islice(rows, options.skip, None)
    notes: list[Note] = []
    if (mark := options.missing) is not None:
        source = (["NA" if cell.strip() == mark else cell for cell in row] for row in source)
    head = [[cell.strip() for cell in row] for row in _first_rows(source)]
    lines = {k: row for k, row in enumerate(head, options.skip + 1) if any(row)}
    marked = matching(pa.array([row[0] for row in lines.values()], pa.string()), _COMMENT)
    # Where no line is without a #, it is part of a label such as #1.
    has_comments = not marked[1:][-4:].all() if options.comments is None else options.comments
    comments = {}
    for k in compress(lines, marked & has_comments):
        name, *others = lines[k]
        # A lone # is a name, unless spaces part the cells.
        comments[k] = [name.lstrip("# ") or name, *others][name == "#" and delimiter == " " :]
    uncommented = {k: row for k, row in lines.items() if k not in comments}
    header, line, first = find_header(uncommented, comments, options)
    if skipped := [str(k) for k in lines if k < first and k != line]:
        notes.append(Note("skipped_lines", f"Skipped above the data: line {listed(skipped)}."))

    body = _gathered(chain(head[first - options.skip - 1 :], source), first, limits)
    empty = ~body.filled().any(axis=0)
    gaps, remarks = body.lines[empty], matching(body.columns[0], _COMMENT) & has_comments
    if remarks.any():
        message = f"Skipped for a leading #: line {listed(list(map(str, body.lines[remarks])))}."
        notes.append(Note("skipped_comments", f"{message} To keep them, set comments to false."))
    body = _without_footer(body.only(~empty & ~remarks), gaps, options, notes)
    if not len(body.lines):
        raise InvalidInput("The file has a header but no rows.")
    limits.check("max_rows", len(body.lines), "rows")
    if delimiter:
        header = _fitted(header, body, delimiter)
    columns = _typed(_named(header, body, notes), body.lines, options, delimiter != ";")
    if options.skip_footer is None:
        notes += check_totals(columns, body.lines)
    return Parsed(columns, notes)


def _first_rows(rows: Iterator[Sequence[str]]) -> Iterator[Sequence[str]]:
    seen = 0
    for row in islice(rows, _MOST_COMMENTS):
        yield row
        if (seen := seen + (any(row) and not row[0].startswith("#"))) == LOOKED_AT:
            return


def _gathered(rows: Iterator[Sequence[str]], first_line: int, limits: Limits) -> _Body:
    """Turn rows into columns in short batches, so that only finished cells are all held at once."""
    count, width, given, batches = 0, 1, 0, []
    while batch := list(islice(rows, min(20_000 // width + 1, 4000) if count else 10)):
        lengths = set(map(len, batch))
        count, width = count + len(batch), max(width, *lengths)
        if count > limits.max_rows + LOOKED_AT:
            limits.check("max_rows", count, "or more rows")
        limits.check("max_columns", width, "columns")
        limits.check_cells(count, width, given := given + sum(map(len, batch)))
        if lengths != {width}:
            batch = [[*row, *[""] * (width - len(row))] for row in batch]
        cells = pa.array(reduce(operator.iadd, batch, []), pa.large_string())
        batches.append((width, pc.utf8_trim_whitespace(cells)))
    widths = np.concatenate([np.full(len(cells) // w, w) for w, cells in [(1, ()), *batches]])
    cells = pa.concat_arrays([*(cells for _, cells in batches), pa.array([""], pa.large_string())])
    starts = widths.cumsum() - widths
    columns = [cells.take(np.where(k < widths, starts + k, len(cells) - 1)) for k in range(width)]
    return _Body(columns, np.arange(count) + first_line)


def _without_footer(
    body: _Body, gaps: NDArray[np.intp], options: ReadOptions, notes: list[Note]
) -> _Body:
    count, size = len(body.lines), options.skip_footer
    if size is None and count > 1:
        last = zip(*(cells[-LOOKED_AT:].to_pylist() for cells in body.columns), strict=True)
        apart = np.isin(body.lines[-LOOKED_AT:] - 1, gaps).tolist()
        size = footer_size(list(map(list, last)), apart)
    if not size or not count:
        return body
    line = body.lines[max(count - size, 0)]
    message = f"Skipped totals or remarks, from line {line} on. To keep them, set skip_footer to 0."
    notes.append(Note("skipped_footer", message))
    return body.only(body.lines < line)


def _fitted(header: Row, body: _Body, delimiter: str) -> Row:
    """Refuse a line whose cells do not line up with the others'. Return the header that does."""
    filled = body.filled()
    if header and filled[len(header) :].any(axis=1).sum() == 1 and filled[len(header)].all():
        header = ["", *header] if filled.shape[1] > 1 else header  # R names no row labels
    if header and (long := filled[len(header) :].any(axis=0)).any():
        raise InvalidInput(
            f"Line {body.lines[long.argmax()]} has more cells than the header's {len(header)}."
            " Put quotes around a value that holds the delimiter, or set the delimiter."
        )
    if delimiter == " " and (short := ~filled[filled.any(axis=1)][-1]).any():
        raise InvalidInput(
            f"Line {body.lines[short.argmax()]} has fewer cells than others, and spaces do not"
            " show which is missing. Write NA there, or save the table as CSV."
        )
    return header


def _named(header: Row, body: _Body, notes: list[Note]) -> dict[str, pa.Array]:
    used = [cells.any() for cells in body.filled()]
    kept = [each for each in zip_longest(header, body.columns, used) if each[0] or each[2]]
    if not header:
        notes.append(Note("no_header", "The file has no header, so its columns were given names."))
    columns: dict[str, pa.Array] = {}
    for k, (given, cells, has_values) in enumerate(kept, 1):
        name = base = " ".join((given or "").split()) or ("y" if len(kept) == 1 else f"V{k}")
        while name in columns:
            name += f"_{k}"
        if name != base:
            notes.append(Note("renamed", f"A second column {quoted(base)} is {quoted(name)}."))
        if not has_values:
            advice = "If it holds formulas, open and save the workbook."
            notes.append(Note("empty_column", f"Column {quoted(name)} has no values. {advice}"))
        columns[name] = cells if has_values else pa.nulls(len(body.lines), pa.string())
    return columns


def _typed(
    cells: dict[str, pa.Array], lines: NDArray[np.intp], options: ReadOptions, trust_point: bool
) -> dict[str, TypedColumn]:
    """One column's decimal mark settles another's, as long as all agree."""
    readings = {
        name: read_text(name, text, options.decimal, options.dates, trust_point, lines)
        for name, text in cells.items()
    }
    marks = {reading.decimal for reading in readings.values()} - {None}
    for name, reading in readings.items():
        if reading.doubtful and len(marks) == 1:
            readings[name] = read_text(name, cells[name], next(iter(marks)), lines=lines)
        elif reading.doubtful and reading.column.numbers is None:
            raise InvalidInput(reading.column.problem or "")
    return {name: reading.column for name, reading in readings.items()}
