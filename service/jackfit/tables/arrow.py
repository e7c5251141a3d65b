"""Parquet files, and the stored form of a dataset: Arrow, which a worker maps without parsing."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from jackfit.errors import InvalidInput, Note, TooLarge, listed, quoted
from jackfit.limits import Limits
from jackfit.tables.columns import Table, TypedColumn
from jackfit.tables.grid import Parsed
from jackfit.tables.text import read_text


def read_parquet(content: bytes, limits: Limits) -> Parsed:
    too_large = TooLarge(limits.refusal("max_body_bytes", "The file's unpacked size in bytes"))
    try:
        about = pq.read_metadata(pa.BufferReader(content))
        limits.check("max_rows", about.num_rows, "rows")
        limits.check("max_columns", about.num_columns, "columns")
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = [group.column(k) for group in groups for k in range(about.num_columns)]
        if (
            sum(max(c.total_uncompressed_size, 2 * c.num_values) for c in chunks)
            > limits.max_body_bytes
        ):
            raise too_large
        schema = about.schema.to_arrow_schema()
        leaves = {about.schema.column(k).path for k in range(about.num_columns)}
        names = [name for name in schema.names if name in leaves]
        # As dictionaries, so that one long string in every row is held once.
        table = pq.ParquetFile(pa.BufferReader(content), read_dictionary=names).read(names)
    except (pa.ArrowException, OSError) as error:
        raise InvalidInput(f"This is not a readable Parquet file: {quoted(error)}.") from None
    if len(set(schema.names)) < len(schema.names):
        raise InvalidInput("Two columns have the same name.")
    columns, size = {}, 0
    for name, values in zip(table.column_names, table.columns, strict=True):
        if name.startswith("__index_level_"):  # pandas' row labels
            continue
        try:
            series = pl.Series(values)
            if series.dtype == pl.Duration:
                series = series.dt.total_seconds(fractional=True)
            if series.dtype.is_numeric() or series.dtype == pl.Boolean:
                numbers = series.cast(pl.Float64).to_numpy()
                if not (np.abs(numbers) >= 2**53).any():
                    columns[name] = TypedColumn(numbers)
                    continue
            text = series.cast(pl.String)
        except pl.exceptions.PolarsError:
            raise InvalidInput(
                f"Column {quoted(name)} does not hold single numbers or words."
            ) from None
        if (size := size + int(text.str.len_bytes().cast(pl.Int64).sum())) > limits.max_body_bytes:
            raise too_large
        columns[name] = read_text(name, text).column
    nested = listed([quoted(name) for name in schema.names if name not in leaves])
    note = Note("skipped_columns", f"Skipped, as their cells are not single values: {nested}.")
    return Parsed(columns, [note] if nested else [])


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
            fields.append(
                pa.field(f"c:{name}", arrays[-1].type, metadata={"problem": column.problem or ""})
            )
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
        return TypedColumn(
            numbers, codes, tuple(labels.dictionary.to_pylist()), about[b"problem"].decode() or None
        )

    def pointer(self, name: str, row: int) -> str:
        return "/dataset"
