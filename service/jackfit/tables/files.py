"""Any supported file, known by its first bytes."""

import re

from jackfit.errors import InvalidInput
from jackfit.json_text import parse_json
from jackfit.limits import Limits
from jackfit.schemas.datasets import ReadOptions
from jackfit.tables.columns import Table, TypedColumn
from jackfit.tables.delimited import decoded, read_delimited
from jackfit.tables.grid import Parsed
from jackfit.tables.inline import InlineTable
from jackfit.tables.parquet import read_parquet

_REPEATED = ("skipped_footer", "skipped_comments", "possible_total")  # in every answer
_JSON = re.compile(r'(//.*|/\*.*)?\s*(\{\s*["}]|\[\s*([-\d"{\[\]]|null|true|false))')
_NO_TABLES = {
    (b"%PDF",): "a PDF. Export its table as CSV or xlsx",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*"): "a picture. Send the table's file",
    (b"\xd0\xcf\x11\xe0",): "an old or a password-protected workbook. Save it as xlsx or CSV",
}


class FileTable(Table):
    def __init__(self, content: bytes, options: ReadOptions, limits: Limits):
        self.columns, self.warnings = _parsed(content, options, limits)
        self.notes = [note for note in self.warnings if note.code in _REPEATED]
        self.names = list(self.columns)
        self.n_rows = len(self.columns[self.names[0]].missing) if self.names else 0
        limits.check("max_rows", self.n_rows, "rows")
        if not self.n_rows:
            raise InvalidInput("The file has no data.")

    def column(self, name: str) -> TypedColumn:
        return self.columns[name]


def _parsed(content: bytes, options: ReadOptions, limits: Limits) -> Parsed:
    if content.startswith(b"PK\x03\x04"):
        from jackfit.tables.workbook import read_workbook

        return read_workbook(content, options, limits)
    if options.sheet is not None:
        raise InvalidInput("Only a workbook has sheets.")
    if content.startswith(b"PAR1"):
        return read_parquet(content, limits)
    for signatures, kind in _NO_TABLES.items():
        if content.startswith(signatures):
            raise InvalidInput(f"This is {kind}.")
    text, notes = decoded(content, options.encoding)
    if fenced := re.fullmatch(r"(?s)\s*```\w*\s*?\n(.*)\n```\s*", text):  # as a chat shows it
        text = fenced[1]
    if not _JSON.match(text):
        parsed = read_delimited(text, options, limits)
        return Parsed(parsed.columns, notes + parsed.notes)
    if re.match(r"\s*\{.*\}[ \r]*\n\{", text):  # JSON Lines
        text = "[" + ",\n".join(filter(str.strip, text.split("\n"))) + "]"
    data = parse_json(text.encode())
    if isinstance(data, dict) and "data" in data and isinstance(data["data"], dict):
        raise InvalidInput("This JSON is a request, not a table. Send its data alone.")
    if isinstance(data, dict) and set(map(type, data.values())) == {dict}:  # as from pandas
        index = dict.fromkeys(key for own in data.values() for key in own)
        limits.check_cells(len(index), len(data), sum(map(len, data.values())))
        data = {name: list(map(own.get, index)) for name, own in data.items()}
    table = InlineTable(data, limits, "", options.dates)
    given = sum(map(len, data)) if isinstance(data, list) and isinstance(data[0], dict) else None
    limits.check_cells(table.n_rows, len(table.names), given)
    return Parsed({name: table.column(name) for name in table.names}, notes)
