"""Lists, arrays and data frames as the columns of a request, without importing their libraries."""

import math
from collections.abc import Mapping
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

import orjson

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


def as_fields(fields: Mapping[str, Any], data: Any = None) -> dict[str, Any]:
    """Return a request's fields as plain values, with its file's name and declared levels."""
    request = (
        {"name": Path(data).name, **fields} if isinstance(data, str | PathLike) else {**fields}
    )
    if (predict := request.get("predict")) and predict.get("data") is not None:
        request["predict"] = {**predict, "data": as_table(predict["data"])}
    if levels := _declared_levels(data):
        request["levels"] = levels | (request.get("levels") or {})
    plain_request: dict[str, Any] = orjson.loads(orjson.dumps(request, default=plain))
    return plain_request


def with_fit(request: dict[str, Any]) -> dict[str, Any]:
    """Ask for the fit too, so that the answer can predict, unless there is one for each series."""
    include = request.get("include") or []
    if request.get("by") or not isinstance(include, list | str):
        return request
    return request | {"include": [*([include] if isinstance(include, str) else include), "fit"]}


def as_table(data: Any, keep_arrays: bool = False) -> Any:
    """Return columns, rows or a bare list, of cells that JSON can hold.

    With `keep_arrays`, a column of plain numbers becomes an array of floats instead.
    """
    read = _array_or_cells if keep_arrays else _cells
    if isinstance(data := _columns(data), Mapping):
        return {str(name): read(values) for name, values in data.items()}
    cells = read(data[:, 0] if getattr(data, "shape", ())[1:] == (1,) else data)
    if isinstance(cells, list) and cells and isinstance(cells[0], Mapping):
        return [as_table(row) for row in cells]
    name = getattr(data, "name", None)
    if isinstance(name, str) and name:
        return {name: cells}
    return {"y": cells} if hasattr(cells, "dtype") else cells


def _array_or_cells(values: Any) -> Any:
    array = values.to_numpy() if hasattr(values, "to_numpy") else values
    if getattr(array, "ndim", 0) == 1 and array.dtype.kind in "biuf" and not hasattr(array, "mask"):
        numbers = array.astype(float)
        if not (abs(numbers) >= _EXACT).any():
            return numbers
    # The round trip gives dates, durations and NaN the form that they have through a server.
    return orjson.loads(orjson.dumps(_cells(values), default=plain))


def _declared_levels(data: Any) -> dict[str, list[str]]:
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
