"""The stored form of a dataset: Arrow, which a worker maps without parsing."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from jackfit.errors import Note
from jackfit.tables.columns import Table, TypedColumn


def write_arrow(columns: dict[str, TypedColumn], notes: Sequence[Note], path: Path) -> None:
    """Each column is "n:" and its name for numbers, "c:" and its name for labels, or both."""
    fields, arrays = [], []
    for name, column in columns.items():
        if column.numbers is not None:
            arrays.append(pa.array(column.numbers))
            fields.append(pa.field(f"n:{name}", pa.float64()))
        if column.codes is not None:
            codes = pa.array(column.codes.astype(np.int32), mask=column.codes < 0)
            arrays.append(
                pa.DictionaryArray.from_arrays(codes, pa.array(column.levels, pa.string()))
            )
            about = {"problem": column.problem or ""} | ({"date": ""} if column.is_date else {})
            about |= {"ordered": ""} if column.is_ordered else {}
            fields.append(pa.field(f"c:{name}", arrays[-1].type, metadata=about))
    batch = pa.record_batch(
        arrays, schema=pa.schema(fields, {note.code: note.message for note in notes})
    )
    with pa.ipc.new_file(str(path), batch.schema) as file:
        file.write_batch(batch)


class StoredTable(Table):
    def __init__(self, path: Path):
        self._batch = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)
        self.names = list(dict.fromkeys(name[2:] for name in self._batch.schema.names))
        self.n_rows = self._batch.num_rows
        notes = self._batch.schema.metadata or {}
        self.notes = [Note(code.decode(), message.decode()) for code, message in notes.items()]

    def column(self, name: str) -> TypedColumn:
        batch, stored = self._batch, self._batch.schema.names
        numbers = batch.column(f"n:{name}").to_numpy() if f"n:{name}" in stored else None
        if f"c:{name}" not in stored:
            return TypedColumn(numbers)
        labels, about = batch.column(f"c:{name}"), batch.schema.field(f"c:{name}").metadata
        codes = labels.indices.fill_null(-1).to_numpy().astype(np.intp)
        levels, problem = tuple(labels.dictionary.to_pylist()), about[b"problem"].decode() or None
        return TypedColumn(
            numbers,
            codes,
            levels,
            problem,
            is_date=b"date" in about,
            is_ordered=b"ordered" in about,
        )
