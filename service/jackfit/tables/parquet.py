"""Parquet files."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from jackfit.errors import InvalidInput, Note, TooLarge, listed, quoted
from jackfit.limits import Limits
from jackfit.tables.columns import TypedColumn
from jackfit.tables.grid import Parsed
from jackfit.tables.text import read_text

_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}  # in a second


def read_parquet(content: bytes, limits: Limits) -> Parsed:
    too_large = TooLarge(limits.refusal("max_body_bytes", "The file's unpacked size in bytes"))
    try:
        about = pq.read_metadata(pa.BufferReader(content))
        limits.check("max_rows", about.num_rows, "rows")
        limits.check("max_columns", about.num_columns, "columns")
        limits.check_cells(about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = [group.column(k) for group in groups for k in range(about.num_columns)]
        if sum(chunk.total_uncompressed_size for chunk in chunks) > limits.max_body_bytes:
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
    # A frame's categories keep their order. Other writers list them as they come.
    from_a_frame = bool({b"pandas", b"r"} & set(schema.metadata or ()))
    for name, chunked in zip(table.column_names, table.columns, strict=True):
        values, kind = (
            (chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()),
            schema.field(name).type,
        )
        if pa.types.is_dictionary(values.type):
            lengths = np.append(np.asarray(pc.binary_length(values.dictionary)), 0)
            size += lengths[values.indices.fill_null(-1)].sum()
        if size > limits.max_body_bytes:
            raise too_large
        with suppress(pa.ArrowException):
            columns[name] = column = _typed(name, values)
            if pa.types.is_dictionary(kind) and (kind.ordered or from_a_frame):
                columns[name] = column.ordered(map(str, getattr(values, "dictionary", ())))
    skipped = listed([quoted(name) for name in schema.names if name not in columns])
    note = Note("skipped_columns", f"Skipped, as they hold no single numbers or words: {skipped}.")
    # pandas writes its row labels as a column.
    columns = {name: c for name, c in columns.items() if not name.startswith("__index_level_")}
    return Parsed(columns, [note] if skipped else [])


def _typed(name: str, values: pa.Array) -> TypedColumn:
    kind = values.type
    if pa.types.is_duration(kind):
        ticks = values.cast(pa.int64()).cast(pa.float64(), safe=False)
        return TypedColumn(np.asarray(ticks) / _TICKS[kind.unit])
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        numbers = np.asarray(values.cast(pa.float64(), safe=False))
        if not (np.abs(numbers) >= 2**53).any():
            return TypedColumn(numbers)
    if pa.types.is_timestamp(kind):  # in UTC
        values = values.cast(pa.timestamp("us"), safe=False)
    return read_text(
        name, values.cast(pa.string()), "." if pa.types.is_decimal(kind) else None
    ).column
