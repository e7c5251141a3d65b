"""Lists, arrays and data frames as the columns of a request, without importing their libraries."""

import math
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

_PLAIN_CELLS = {float, str, bool, type(None)}
_EXACT = 2**53  # the largest of the whole numbers that a float holds exactly


def _columns(data: Any) -> Any:
    """Return a frame or a record array as a mapping of its columns, and anything else as it is."""
    if not hasattr(data, "columns") and not getattr(getattr(data, "dtype", None), "names", None):
        return data
    names = list(data.columns if hasattr(data, "columns") else data.dtype.names)
    if len(set(map(str, names))) < len(names):
        raise ValueError("Two columns have the same name.")
    return {name: data[name] for name in names}


def as_table(data: Any) -> Any:
    """Return columns, rows or a bare list, of cells that JSON can hold."""
    if isinstance(data := _columns(data), Mapping):
        return {str(name): _cells(values) for name, values in data.items()}
    cells = _cells(data[:, 0] if getattr(data, "shape", ())[1:] == (1,) else data)
    if isinstance(cells, list) and cells and isinstance(cells[0], Mapping):
        return [as_table(row) for row in cells]
    name = getattr(data, "name", None)
    return {name: cells} if isinstance(name, str) and name else cells


def declared_levels(data: Any) -> dict[str, list[str]]:
    """Return the order of words that a frame's categorical columns declare."""
    levels = {}
    for name, values in columns.items() if isinstance(columns := _columns(data), Mapping) else ():
        kind = getattr(values, "dtype", None)
        if type(kind).__name__ in ("CategoricalDtype", "Enum"):  # pandas' and polars'
            words = list(getattr(kind, "categories", ()))
            if all(isinstance(word, str) for word in words) and any(
                map(str.isalpha, "".join(words))
            ):
                levels[str(name)] = words
    return levels


def _cells(values: Any) -> Any:
    if type(values).__module__ == "numpy" and values.dtype.kind in "mM":
        # In nanoseconds, tolist() would give bare integers.
        values = values.astype("timedelta64[us]" if values.dtype.kind == "m" else "datetime64[us]")
    if hasattr(values, "tolist") or hasattr(values, "to_list"):
        values = values.tolist() if hasattr(values, "tolist") else values.to_list()
    if not isinstance(values, list | tuple | range):
        return _cell(values)
    kinds = set(map(type, values))
    if kinds <= _PLAIN_CELLS and math.inf not in values and -math.inf not in values:
        return list(values)
    if kinds == {int} and min(values) > -_EXACT and max(values) < _EXACT:
        return list(values)
    return [_cells(value) for value in values]


def _cell(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    # JSON would turn an infinity into null, which drops its row, and cannot hold every integer.
    if isinstance(value, int | float) and abs(value) >= (
        _EXACT if type(value) is int else math.inf
    ):
        return str(value)
    return value


def plain(value: Any) -> Any:
    """Return what JSON can hold of a value that its writer does not know."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_unset=True)
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, range) else str(value)
