"""From an uploaded file to a dataset's stored form."""

import io
from pathlib import Path

from python_multipart import parse_form
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File

from jackfit.errors import InvalidInput
from jackfit.limits import Limits
from jackfit.schemas.base import validated
from jackfit.schemas.datasets import Contents, ReadOptions
from jackfit.tables.arrow import write_arrow
from jackfit.tables.files import FileTable


def convert(
    body: bytes, media_type: str, options: ReadOptions, limits: Limits, target: Path
) -> tuple[Contents, str | None]:
    """Returns what the file holds, and its name if it came in a form."""
    name = None
    if media_type.lower().startswith("multipart/"):
        body, name, fields = _from_form(body, media_type)
        options = validated(ReadOptions, options.model_dump() | fields)
    table = FileTable(body, options, limits)
    write_arrow(table.columns, table.notes, target)
    return table.contents(), name


def _from_form(body: bytes, media_type: str) -> tuple[bytes, str | None, dict[str, str]]:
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
