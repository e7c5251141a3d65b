"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from jackfit.errors import InvalidInput, Note, TooLarge, listed, quoted, unknown
from jackfit.limits import Limits
from jackfit.schemas.datasets import ReadOptions
from jackfit.tables.grid import LOOKED_AT, Parsed, read_grid

_UNREADABLE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_FILLED = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)(\d+)["'][^>/]*>""")
_SHARED = re.compile(rb"""\bt=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")


def read_workbook(content: bytes, options: ReadOptions, limits: Limits) -> Parsed:
    try:
        _check_size(content, limits)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        name, notes = _chosen_sheet(book, options.sheet)
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        _fill_down(cells, sheet.merged_cell_ranges)
    except _UNREADABLE as error:
        raise InvalidInput(f"This is not a readable xlsx workbook: {quoted(error)}.") from None
    if any(isinstance(cell, timedelta) for row in cells[:LOOKED_AT] for cell in row):
        notes.append(Note("durations", "Durations were read as seconds."))
    rows = ([_text(cell, options.decimal) for cell in row] for row in cells)
    parsed = read_grid(rows, options, limits)
    return Parsed(parsed.columns, notes + parsed.notes)


def _fill_down(cells: list[list[Any]], merged: Iterable[tuple[tuple[int, int], ...]]) -> None:
    """A cell merged down a column, as a group's label often is, holds for each of its rows."""
    reached: dict[int, int] = {}  # so that ranges which overlap cost nothing more
    for (top, column), (bottom, right) in sorted(merged):
        if column == right and cells and column < len(cells[0]) and top > reached.get(column, -1):
            reached[column] = bottom
            for row in cells[top + 1 : bottom + 1]:
                row[column] = cells[top][column]


def sheet_names(content: bytes, limits: Limits) -> list[str]:
    """Return the visible sheets of a file, which are none unless it is a readable workbook."""
    try:
        _check_size(content, limits)
        return _visible(CalamineWorkbook.from_filelike(io.BytesIO(content)))
    except (*_UNREADABLE, InvalidInput):
        return []


def _visible(book: CalamineWorkbook) -> list[str]:
    return [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]


def _check_size(content: bytes, limits: Limits) -> None:
    """The reader fills a sheet's whole rectangle, and copies a shared string into each cell."""
    too_large = TooLarge(limits.refusal("max_body_bytes", "The workbook's unpacked size in bytes"))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > limits.max_body_bytes:
            raise too_large
        if not any(member.filename.endswith("workbook.xml") for member in members):
            raise InvalidInput("This archive is not an xlsx workbook. Send the table's own file.")
        shared = b"".join(archive.read(m) for m in members if "sharedstrings" in m.filename.lower())
        lengths = [len(piece) for piece in re.split(rb"<(?:\w+:)?si[ >]", shared)[1:]]
        for sheet in map(archive.read, members):
            letters, rows, filled = set(), 0, 0
            for cell in _FILLED.finditer(sheet):
                letters.add(cell[1].upper())
                rows, filled = max(rows, int(cell[2][:12])), filled + 1
            widest = max(letters, key=lambda own: (len(own), own), default=b"")[:9]
            columns = sum((letter - 64) * 26**k for k, letter in enumerate(reversed(widest)))
            copied = sum(
                lengths[k]
                for found in _SHARED.finditer(sheet)
                if (k := int(found[1])) < len(lengths)
            )
            if max(20 * rows * columns, copied) > limits.max_body_bytes:
                raise too_large
            limits.check_cells(rows, columns, filled)


def _chosen_sheet(book: CalamineWorkbook, wanted: str | None) -> tuple[str, list[Note]]:
    names = book.sheet_names
    if wanted is not None:
        numbered = {str(k): name for k, name in enumerate(names, 1)}
        if wanted not in names and wanted not in numbered:
            raise InvalidInput(unknown("sheet", wanted, names))
        return wanted if wanted in names else numbered[wanted], []
    filled = list(_filled_sheets(book))
    if not filled:
        raise InvalidInput("The workbook has no data.")
    tables = [name for name, has_numbers in filled if has_numbers] or [name for name, _ in filled]
    if len(tables) > 1:
        raise InvalidInput(
            f"Several sheets hold data: {listed([quoted(name) for name in tables], 20)}. Set"
            " sheet to one of them."
        )
    note = Note("sheet", f"Read the sheet {quoted(tables[0])}.")
    return tables[0], [note] if len(filled) > 1 else []


def _filled_sheets(book: CalamineWorkbook) -> Iterator[tuple[str, bool]]:
    """Each with whether it has numbers in several rows, unlike a cover or a page of notes."""
    visible = _visible(book)
    for name in visible:
        if len(visible) == 1:
            yield name, True
        elif rows := book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=50):
            yield name, sum(any(type(cell) in (int, float) for cell in row) for row in rows) > 1


def _text(cell: object, decimal: str | None) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    # A true number must not look as if it had a thousands separator.
    text += "0" if text[-4:-3] == "." and "e" not in text else ""
    return text.replace(".", decimal or ".")
