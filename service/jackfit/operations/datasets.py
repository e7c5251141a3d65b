"""From an uploaded file to a dataset's stored form."""

import io
from pathlib import Path

import numpy as np
from python_multipart import parse_form
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File

from jackfit.errors import InvalidInput, quoted
from jackfit.limits import Limits
from jackfit.operations.stored import write_arrow
from jackfit.schemas.answers import Notice
from jackfit.schemas.base import validated
from jackfit.schemas.datasets import ColumnInfo, ColumnType, Contents, ReadOptions
from jackfit.tables.columns import TypedColumn
from jackfit.tables.files import FileTable

_PREVIEW = 10  # rows
_SERIALS = (
    "was read as numbers, but may hold a spreadsheet's days since 1900. If so, format it as dates,"
    " or give new rows such numbers too."
)


def convert(
    body: bytes, media_type: str, options: ReadOptions, limits: Limits, target: Path
) -> tuple[Contents, str | None]:
    """Returns what the file holds, and its name if it came in a form."""
    name = None
    if media_type.lower().startswith("multipart/"):
        body, name, fields = from_form(body, media_type)
        options = validated(ReadOptions, options.model_dump() | fields)
    table = FileTable(body, options, limits)
    write_arrow(table.columns, table.notes, target)
    return contents(table), name


def contents(table: FileTable) -> Contents:
    """Describe what was read from a file: its columns, first rows and warnings."""
    columns = table.columns.items()
    problems = [
        Notice(code="mixed_column" if column.sides is None else "censored_column", message=why)
        for _, column in columns
        if (why := column.problem)
    ]
    problems += [
        Notice(code="date_serials", message=f"Column {quoted(name)} {_SERIALS}")
        for name, column in columns
        if "date" in name.lower() and column.codes is None and _are_serials(column)
    ]
    return Contents(
        n_rows=table.n_rows,
        columns=[
            ColumnInfo(name=name, type=_type(column), missing=int(column.missing.sum()))
            for name, column in columns
        ],
        preview=[
            {name: _cell(column, row) for name, column in columns}
            for row in range(min(table.n_rows, _PREVIEW))
        ],
        warnings=[Notice(**vars(note)) for note in table.warnings] + problems,
    )


def _are_serials(column: TypedColumn) -> bool:
    """Say whether numbers are those by which a spreadsheet counts the days from 1954 to 2064."""
    assert column.numbers is not None
    known = column.numbers[~column.missing]
    return len(known) > 0 and bool(((known > 20_000) & (known < 60_000)).all())


def _type(column: TypedColumn) -> ColumnType:
    if column.problem and column.sides is None:
        return "mixed"
    return "date" if column.is_date else "category" if column.numbers is None else "number"


def _cell(column: TypedColumn, row: int) -> float | str | None:
    if column.codes is not None and (column.numbers is None or column.is_date or column.problem):
        return None if column.codes[row] < 0 else column.levels[column.codes[row]][:200]
    assert column.numbers is not None
    return None if np.isnan(column.numbers[row]) else float(column.numbers[row])


def from_form(body: bytes, media_type: str) -> tuple[bytes, str | None, dict[str, str]]:
    """Return the file in a multipart body, its name, and the other fields."""
    fields: list[Field] = []
    files: list[File] = []
    try:
        parse_form(
            {"Content-Type": media_type.encode("latin-1")},
            io.BytesIO(body),
            fields.append,
            files.append,
        )
    except (FormParserError, ValueError):
        raise InvalidInput("The multipart body is malformed.") from None
    values = {(own.field_name or b"").decode(errors="replace"): own.value or b"" for own in fields}
    name = None
    for file in files:
        if file.field_name == b"file":
            file.file_object.seek(0)
            values["file"], name = (
                file.file_object.read(),
                (file.file_name or b"").decode(errors="replace"),
            )
        file.close()
    if not (content := values.pop("file", None)):
        raise InvalidInput("The field 'file' is missing or empty.")
    return (
        content,
        name or None,
        {key: value.decode(errors="replace") for key, value in values.items() if value},
    )
