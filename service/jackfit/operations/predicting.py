"""The `predict` part of a selection: new rows in the terms of the data that were fitted."""

from collections.abc import Mapping

import numpy as np

from jackfit.core.formula.design import Designer
from jackfit.core.formula.frame import Column, Factor, subset
from jackfit.core.formula.syntax import Node, names
from jackfit.core.inference.predict import NewData
from jackfit.core.model.rows import Bounds
from jackfit.core.numerics.arrays import Array
from jackfit.errors import InvalidInput, located, quoted, unknown
from jackfit.limits import Limits
from jackfit.operations.candidates import Entry, columns_read
from jackfit.operations.described import evaluated, frame_column
from jackfit.operations.observations import Observed
from jackfit.schemas.selections import Predict
from jackfit.tables.columns import Table
from jackfit.tables.inline import InlineTable

_PLACE = "/predict/data"


def question(
    spec: Predict,
    observed: Observed,
    entries: list[Entry],
    trials: Mapping[str, Node],
    limits: Limits,
) -> NewData:
    """Without new rows it is about the data's own, or about one row if they are all alike."""
    data, reads = observed.data, columns_read(entries)
    ends = observed.truncated_at if spec.conditional else None
    frame: dict[str, Column]
    if spec.data is None:
        alike = not reads and not any(isinstance(end, str) for end in ends or ())
        rows = observed.rows[: 1 if alike else None]
        count, index = len(rows), (slice(None), rows)
        frame = {name: subset(column, index) for name, column in data.frame.items()}
        window = data.truncation.map(lambda end: end[index]) if ends and data.truncation else None
    else:
        table = InlineTable(spec.data, limits, _PLACE)
        count = table.n_rows
        frame = {
            name: _trials(table, trials[name]) if name in trials else _like(table, name, fitted)
            for name, fitted in data.frame.items()
        }
        window = ends and Bounds(_end(table, ends[0], -np.inf), _end(table, ends[1], np.inf))
    numbers = count * len(entries) * (1 + len(spec.quantiles) + len(spec.exceedances))
    limits.check(
        "max_predictions", numbers, "predictions (rows x candidates x quantities)", "/predict"
    )
    designer = Designer(frame, count, learnt=data.designer.learnt)
    with located(_PLACE):
        for entry in entries:
            for formula in entry.candidate.formulas.values():
                designer.width(formula)  # finds any level that the data lack
    return NewData(frame, count, window, spec.quantiles, spec.exceedances)


def _trials(table: Table, node: Node) -> Array:
    """Return the new rows' trials under cbind(). Without them a mean is for one trial."""
    if not set(names(node)) <= set(table.names):
        return np.ones((1, table.n_rows))
    return evaluated(node, table)[None]


def _present(table: Table, name: str) -> None:
    if name not in table.names:
        raise InvalidInput(f"The new rows need the column {quoted(name)}.", _PLACE)


def _like(table: Table, name: str, fitted: Column) -> Column:
    _present(table, name)
    typed = table.usable(name, isinstance(fitted, Factor))
    if (missing := typed.missing).any():
        row = int(missing.argmax())
        raise InvalidInput(f"New row {row + 1} has no {quoted(name)}.", table.pointer(name, row))
    column = frame_column(typed, slice(None), isinstance(fitted, Factor))
    if not isinstance(fitted, Factor):
        if isinstance(column, Factor):
            raise InvalidInput(f"Column {quoted(name)} must hold numbers, as in the data.", _PLACE)
        return column
    own = column if isinstance(column, Factor) else Factor.of_numbers(column)
    codes = {level: code for code, level in enumerate(fitted.levels)}
    if strangers := [level for level in own.levels if level not in codes]:
        raise InvalidInput(unknown(f"level of {quoted(name)}:", strangers[0], codes), _PLACE)
    return Factor(np.array([codes[level] for level in own.levels])[own.codes], fitted.levels)


def _end(table: Table, source: float | str | None, open_end: float) -> Array:
    if not isinstance(source, str):
        return np.full((1, table.n_rows), open_end if source is None else source)
    _present(table, source)
    if (numbers := table.usable(source, as_labels=False).numbers) is None:
        raise InvalidInput(f"Column {quoted(source)} must hold numbers, as in the data.", _PLACE)
    return np.where(np.isnan(numbers), open_end, numbers)[None]
