"""What is to be predicted: the quantities, and new rows in the terms of the fitted data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jackfit.core.families.known_errors import ERRORS, KnownErrors
from jackfit.core.formula.design import Designer, Learnt
from jackfit.core.formula.frame import Column, Factor, Frame, subset
from jackfit.core.formula.syntax import Node, names
from jackfit.core.inference.quantities import Contrast, NewData, Quantity
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.dependent.arma import STEP
from jackfit.core.model.rows import Bounds
from jackfit.core.numerics.arrays import Array
from jackfit.errors import InvalidInput, located, quoted, unknown
from jackfit.limits import Limits
from jackfit.operations.described import evaluated, frame_column
from jackfit.operations.grouping import random_factors
from jackfit.operations.horizon import Future
from jackfit.operations.observations import Observed
from jackfit.schemas.fits import SeriesEnd
from jackfit.schemas.selections import Predict
from jackfit.tables.columns import Table

_FORECAST_LEVEL = 0.95
_LISTS = ("quantiles", "exceedances", "hazards", "restricted_means", "tail_means")


@dataclass(frozen=True)
class Columns:
    """What new rows must have."""

    fitted: Frame  # any rows of the fit's columns, which show their kinds and levels
    derived: Mapping[str, Node]  # the trials of cbind()
    truncated_at: Sequence[float | str | None] | None
    end: SeriesEnd | None
    response: str
    candidates: Sequence[Candidate]
    categories: Mapping[str, float]  # of a categorical response, with the number of each
    in_words: bool  # those numbers are only codes
    observed: Observed | None = None  # the rows to predict if none are given

    def check(
        self,
        asked: NewData,
        candidates: Iterable[Candidate],
        learnt: Learnt,
        limits: Limits,
        place: str,
    ) -> None:
        """Refuse a level that the fit lacks, or a design that is too large."""
        designer = Designer(asked.frame, asked.count, learnt=learnt)
        with located(place):
            for formula in (f for candidate in candidates for f in candidate.formulas.values()):
                parts = (formula, *(term.formula for term in formula.random))
                cells = sum(map(designer.width, parts)) * asked.count
                limits.check("max_design_cells", cells, "cells in a design matrix")


def question(
    spec: Predict,
    level: float | None,
    columns: Columns,
    table: Table | None,
    limits: Limits,
    place: str,
) -> NewData:
    """Read what is asked. Without new rows it is about the data's own, or any one if alike."""
    ends, observed = columns.truncated_at if spec.conditional else None, columns.observed
    alike = not columns.fitted and not any(isinstance(end, str) for end in ends or ())
    frame: dict[str, Column] = {}
    window = None
    grouping = {name for factor in random_factors(columns.candidates) for name in factor}
    errors = {c.fixed[ERRORS] for c in columns.candidates if isinstance(c.family, KnownErrors)}
    errors -= {name for c in columns.candidates for name, _ in replace(c, fixed={}).columns()}
    if spec.horizon:
        with located(f"{place}/horizon"):
            if columns.end is None:
                raise InvalidInput(
                    "With groups there is no one series to forecast. Use by instead."
                )
            table = Future(columns.end, spec.horizon, table, columns.fitted, columns.response)
        frame[STEP] = np.arange(1.0, spec.horizon + 1)[None]
    if table is not None:
        count = table.n_rows
        with located(f"{place}/data"):
            for name, fitted in columns.fitted.items():
                node = columns.derived.get(name)
                if name in errors and name not in table.names:
                    frame[name] = np.zeros((1, count))  # so that the true value is predicted
                elif name in grouping and isinstance(fitted, Factor) and spec.random != "group":
                    frame[name] = _any_groups(table, name, fitted)
                else:
                    frame[name] = _trials(table, node) if node else _like(table, name, fitted)
            if ends:
                window = Bounds(_end(table, ends[0], -np.inf), _end(table, ends[1], np.inf))
    elif alike:
        count = 1
        if ends:
            window = Bounds(_number(ends[0], -np.inf, 1), _number(ends[1], np.inf, 1))
    elif observed:
        count, index, data = len(observed.rows), (slice(None), observed.rows), observed.data
        frame = {name: subset(column, index) for name, column in data.frame.items()}
        window = data.truncation.map(lambda end: end[index]) if ends and data.truncation else None
    else:
        raise InvalidInput("Give the new rows, as data or as a dataset.", "/data")
    quantities, contrasts = _quantities(spec, frame, place), _contrasts(spec, count, place)
    if spec.horizon:
        tail = (1 - (level or _FORECAST_LEVEL)) / 2
        quantities += [Quantity("forecast_limits", round(p, 12)) for p in (tail, 1 - tail)]
    if columns.in_words:
        if any(quantity.kind not in ("mean", "forecast_limits") for quantity in quantities):
            raise InvalidInput(
                "A response of words has only the probabilities of its levels.", place
            )
        del quantities[1:]
    quantities += [Quantity("probabilities", v, label) for label, v in columns.categories.items()]
    asked = NewData(frame, count, window, quantities, contrasts, columns.in_words, spec.random)
    what = "predictions (rows x candidates x quantities)"
    limits.check(
        "max_predictions", int(np.prod(asked.shape)) * len(columns.candidates), what, place
    )
    return asked


def _quantities(spec: Predict, frame: Frame, place: str) -> list[Quantity]:
    quantities = [Quantity("mean")]
    quantities += [Quantity(kind, value) for kind in _LISTS for value in getattr(spec, kind)]
    numeric = [
        name for name, column in frame.items() if not isinstance(column, Factor) and name != STEP
    ]
    for k, solve in enumerate(spec.solve):
        if solve.column not in numeric:
            detail = unknown("numeric predictor", solve.column, numeric)
            raise InvalidInput(detail, f"{place}/solve/{k}/for")
        quantities.append(Quantity("solutions", solve.mean, solve.column))
    return quantities


def _contrasts(spec: Predict, count: int, place: str) -> list[Contrast]:
    for k, contrast in enumerate(spec.contrasts):
        if max(contrast.rows) > count:
            detail = f"There is no new row {max(contrast.rows)}: there are {count:,}."
            raise InvalidInput(detail, f"{place}/contrasts/{k}/rows")
    return [Contrast(c.rows[0] - 1, c.rows[1] - 1, c.type == "ratio") for c in spec.contrasts]


def _trials(table: Table, node: Node) -> Array:
    """Return the new rows' trials under cbind(). Without them a mean is for one trial."""
    if not set(names(node)) <= set(table.names):
        return np.ones((1, table.n_rows))
    return evaluated(node, table)[None]


def _present(table: Table, name: str) -> None:
    if name not in table.names:
        raise InvalidInput(f"The new rows need the column {quoted(name)}.")


def _like(table: Table, name: str, fitted: Column) -> Column:
    _present(table, name)
    typed = table.usable(name, isinstance(fitted, Factor))
    if (missing := typed.missing).any():
        row = int(missing.argmax())
        raise InvalidInput(f"New row {row + 1} has no {quoted(name)}.", table.pointer(name, row))
    column = frame_column(typed, slice(None), isinstance(fitted, Factor))
    if not isinstance(fitted, Factor):
        if isinstance(column, Factor):
            raise InvalidInput(f"Column {quoted(name)} must hold numbers, as in the data.")
        return column
    new = column if isinstance(column, Factor) else Factor.of_numbers(column)
    codes = {level: code for code, level in enumerate(fitted.levels)}
    if strangers := [level for level in new.levels if level not in codes]:
        raise InvalidInput(unknown(f"level of {quoted(name)}:", strangers[0], codes))
    return Factor(np.array([codes[level] for level in new.levels])[new.codes], fitted.levels)


def _any_groups(table: Table, name: str, fitted: Factor) -> Factor:
    """Read a column of groups, in which a stranger, an empty cell or no column is a new group."""
    codes, levels = np.full(table.n_rows, len(fitted.levels)), (*fitted.levels, "")
    if name not in table.names:
        return Factor(codes[None], levels)
    typed = table.column(name)
    column = frame_column(typed, known := np.flatnonzero(~typed.missing), as_labels=True)
    new = column if isinstance(column, Factor) else Factor.of_numbers(column)
    places = {level: code for code, level in enumerate(dict.fromkeys([*levels, *new.levels]))}
    codes[known] = np.array([places[level] for level in new.levels], dtype=np.intp)[new.codes[0]]
    return Factor(codes[None], tuple(places))


def _number(source: float | str | None, open_end: float, count: int) -> Array:
    return np.full((1, count), open_end if source is None else source)


def _end(table: Table, source: float | str | None, open_end: float) -> Array:
    if not isinstance(source, str):
        return _number(source, open_end, table.n_rows)
    _present(table, source)
    if (numbers := table.column(source).numbers) is None:
        raise InvalidInput(f"Column {quoted(source)} must hold numbers, as in the data.")
    return np.where(np.isnan(numbers), open_end, numbers)[None]
