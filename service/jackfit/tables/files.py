"""Any supported file, known by its first bytes."""

import re

import numpy as np

from jackfit.errors import InvalidInput
from jackfit.limits import Limits
from jackfit.schemas.answers import Notice
from jackfit.schemas.datasets import ColumnInfo, Contents, ReadOptions
from jackfit.tables.columns import Table, TypedColumn
from jackfit.tables.delimited import decoded, read_delimited
from jackfit.tables.grid import Parsed
from jackfit.tables.inline import InlineTable, parse_json

_PREVIEW = 10


class FileTable(Table):
    def __init__(self, content: bytes, options: ReadOptions, limits: Limits):
        parsed = _parsed(content, options, limits)
        self.columns, self._notes = parsed.columns, parsed.notes
        self.notes = [
            own for own in parsed.notes if own.code in ("skipped_footer", "possible_total")
        ]
        self.names = list(self.columns)
        self.n_rows = len(self.columns[self.names[0]].missing) if self.names else 0
        limits.check("max_rows", self.n_rows, "rows")
        if not self.n_rows:
            raise InvalidInput("The file has no data.")

    def column(self, name: str) -> TypedColumn:
        return self.columns[name]

    def pointer(self, name: str, row: int) -> str:
        return "/dataset"

    def contents(self) -> Contents:
        def cell(column: TypedColumn, row: int) -> float | str | None:
            if column.numbers is not None:
                return None if np.isnan(column.numbers[row]) else float(column.numbers[row])
            assert column.codes is not None
            return None if column.codes[row] < 0 else column.levels[column.codes[row]][:200]

        columns = self.columns.items()
        problems = [
            Notice(code="mixed_column", message=own.problem) for _, own in columns if own.problem
        ]
        return Contents(
            n_rows=self.n_rows,
            columns=[
                ColumnInfo(
                    name=name,
                    type="mixed"
                    if own.problem
                    else "category"
                    if own.numbers is None
                    else "number",
                    missing=int(own.missing.sum()),
                )
                for name, own in columns
            ],
            preview=[
                {name: cell(own, row) for name, own in columns}
                for row in range(min(self.n_rows, _PREVIEW))
            ],
            warnings=[Notice(**vars(note)) for note in self._notes] + problems,
        )


def _parsed(content: bytes, options: ReadOptions, limits: Limits) -> Parsed:
    if content.startswith(b"PK\x03\x04"):
        from jackfit.tables.workbook import read_workbook

        return read_workbook(content, options, limits)
    if options.sheet is not None:
        raise InvalidInput("Only a workbook has sheets.")
    if content.startswith(b"PAR1"):
        from jackfit.tables.arrow import read_parquet

        return read_parquet(content, limits)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InvalidInput(
            "This is an old or a password-protected workbook. Save it as plain xlsx or CSV."
        )
    text = decoded(content, options.encoding)
    if fenced := re.fullmatch(r"(?s)\s*```\w*\s*?\n(.*)\n```\s*", text):  # as a chat shows it
        text = fenced[1]
    if not re.match(r'\s*(\{\s*["}]|\[\s*([-\d"{\[\]]|null|true|false))', text):
        return read_delimited(text, options, limits)
    if re.match(r"\s*\{.*\}[ \r]*\n\{", text):  # JSON Lines
        text = "[" + ",\n".join(filter(str.strip, text.split("\n"))) + "]"
    data = parse_json(text.encode())
    if isinstance(data, dict) and "data" in data and isinstance(data["data"], dict):
        raise InvalidInput("This JSON is a request, not a table. Send its data alone.")
    if isinstance(data, dict) and all(
        isinstance(own, dict) for own in data.values()
    ):  # as from pandas
        index = dict.fromkeys(key for own in data.values() for key in own)
        limits.check("max_design_cells", len(index) * len(data), "cells")
        data = {name: list(map(own.get, index)) for name, own in data.items()}
    table = InlineTable(data, limits, "")
    return Parsed({name: table.column(name) for name in table.names}, [])
