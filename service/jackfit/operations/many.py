"""`by`: one selection for each series of a table. A chunk is a run of series of similar lengths."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import orjson

from jackfit.core.formula.frame import Factor, combined_codes
from jackfit.core.numerics.arrays import Indices, blocks
from jackfit.core.selection.scoring import Outcome
from jackfit.core.selection.series import over_series
from jackfit.errors import InvalidInput, Note, quoted, unknown
from jackfit.json_text import written
from jackfit.limits import Limits
from jackfit.operations import select
from jackfit.operations.answers import Answer
from jackfit.operations.described import frame_column
from jackfit.operations.figures.series import of_series
from jackfit.schemas.problems import problem
from jackfit.schemas.selections import SelectionRequest
from jackfit.tables.columns import Table, TypedColumn

# These change only speed and memory.
_BATCH = 250  # series
_BATCH_ROWS = 25_000
_MOST_CHUNKS = 200
_PROBED = 20  # series that are tried for a request's own faults
_SHARED = 0.25  # what a candidate costs in a batch, against alone
Key = dict[str, float | str]


class _Rows(Table):
    """Some rows of a table, which keep their numbers."""

    def __init__(self, columns: "_Typed", rows: Indices):
        self.names, self.n_rows, self.row_numbers = columns.names, len(rows), rows + 1
        self._columns, self._rows = columns, rows

    def column(self, name: str) -> TypedColumn:
        return self._columns.column(name).taken(self._rows)

    def pointer(self, name: str, row: int) -> str:
        return "/data"


class _Typed(Table):
    """A table that types each column once, and travels to a worker with only those."""

    def __init__(self, table: Table, names: list[str]):
        self.names, self.n_rows = names, table.n_rows
        self._table: Table | None = table
        self._columns: dict[str, TypedColumn] = {}

    def column(self, name: str) -> TypedColumn:
        if name not in self._columns:
            assert self._table is not None
            self._columns[name] = self._table.column(name)
        return self._columns[name]

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_table": None}


@dataclass(frozen=True)
class Series:
    """The rows of each series, which are `order[starts[k] : starts[k + 1]]`."""

    keys: list[Key]
    order: Indices
    starts: Indices

    def rows(self, k: int) -> Indices:
        return self.order[self.starts[k] : self.starts[k + 1]]


@dataclass(frozen=True)
class ManyPlan:
    request: SelectionRequest  # of any one series
    by: list[str]
    table: _Typed
    series: Series
    new_rows: tuple[_Typed, dict[str, Indices]] | None  # if `predict` has some for each series
    limits: Limits
    chunks: list[Indices]
    costs: list[float]
    resampling_seconds: float
    notes: list[Note]
    name: str | None

    @property
    def units(self) -> list[int]:
        return [len(chunk) for chunk in self.chunks]

    @np.errstate(all="ignore")
    def run(self, chunk: int) -> list[tuple[int, bytes]]:
        members, found = self.chunks[chunk], []
        longest = len(self.series.rows(members[-1]))
        for part in blocks(len(members), min(_BATCH, _BATCH_ROWS // longest)):
            for k, answer in self._answers(members[part].tolist()):
                found.append((k, written({"key": self.series.keys[k], **answer})))
        return found

    def one(self, k: int, memory: select.Memory) -> select.SelectionPlan:
        request, new = self.request, None
        if self.new_rows:
            table, rows = self.new_rows
            if (its_own := rows.get(repr(self.series.keys[k]))) is None:
                request = request.model_copy(update={"predict": None})
            else:
                new = _Rows(table, its_own)
        return select.plan(
            request, _Rows(self.table, self.series.rows(k)), self.limits, memory, new
        )

    def _answers(self, members: list[int]) -> Iterator[tuple[int, Answer]]:
        plans, memory = {}, select.Memory()
        for k in members:
            try:
                plans[k] = self.one(k, memory)
            except InvalidInput as error:
                yield k, {"error": problem(error).model_dump(exclude_none=True)}
        wanting = defaultdict(list)
        for k, plan in plans.items():
            for entry in plan.entries:
                wanting[entry.candidate.name].append((k, entry.candidate))
        outcomes: dict[int, list[Outcome]] = defaultdict(list)
        for pairs in wanting.values():
            each = [plans[k] for k, _ in pairs]
            found = over_series(
                pairs[0][1], [p.observed.data for p in each], [p.wanted for p in each]
            )
            for (k, _), outcome in zip(pairs, found, strict=True):
                outcomes[k].append(outcome)
        for k, plan in plans.items():
            yield k, plan.merge([outcomes[k]], drawn=False)[0]

    def merge(
        self, results: Iterable[list[tuple[int, bytes]]], drawn: bool
    ) -> tuple[Answer, Answer]:
        texts = [text for _, text in sorted(pair for result in results for pair in result)]
        memory, asked = select.Memory(), self.request.predict
        same_rows = bool(asked and asked.data is not None and not asked.horizon)
        return {
            "by": self.by,
            **({"name": self.name} if self.name else {}),
            "results": [orjson.Fragment(text) for text in texts],
            "warnings": [vars(note) for note in self.notes],
        }, of_series(texts, lambda k: self.one(k, memory), same_rows) if drawn else {}


def plan(request: SelectionRequest, source: Table, new: Table | None, limits: Limits) -> ManyPlan:
    by, notes = list(dict.fromkeys(request.by or ())), list(source.notes)
    series = _split(source, by, "/by")
    limits.check("max_series", len(series.keys), "series", "/by")
    if lacking := source.n_rows - len(series.order):
        message = f"Dropped {lacking:,} row(s), for want of {' or '.join(map(quoted, by))}."
        notes.append(Note("dropped_rows", message))
    if not series.keys:
        raise InvalidInput("No row has a value to tell its series by.", "/by")
    new_rows = None
    if new is not None and set(by) <= set(new.names):
        parts = _split(new, by, "/predict/data")
        rows = {repr(key): parts.rows(k) for k, key in enumerate(parts.keys)}
        new_rows = _Typed(new, new.names), rows
        request = request.model_copy(
            update={
                "predict": request.predict and request.predict.model_copy(update={"data": None})
            }
        )
        for column in new.names:
            new_rows[0].column(column)
    table = _Typed(source, [name for name in source.names if name not in by])
    name, request = (
        request.name,
        request.model_copy(update={"by": None, "data": None, "name": None}),
    )
    made = ManyPlan(request, by, table, series, new_rows, limits, [], [], 0, notes, name)

    # The longest series stands for all in the costs, and shows the faults of the request itself.
    lengths = np.diff(series.starts)
    by_length = np.argsort(lengths, kind="stable")
    probed, typical = _first_plan(made, by_length[::-1][:_PROBED].tolist())
    scale = lengths / lengths[probed]
    seconds = (sum(typical.costs) * _SHARED + 1e-3) * (scale + 1) / 2
    answers = len(lengths) * min(len(typical.entries), request.top or len(typical.entries))
    limits.check(
        "max_series", ceil(answers / 2), "pairs of models in the answer; top makes fewer", "/by"
    )
    if typical.wanted.question and not new_rows:
        cells = np.prod(typical.wanted.question.shape) * len(typical.entries) * len(lengths)
        limits.check("max_predictions", int(cells) // 10, "tens of predictions", "/predict")
    count = min(2 * ceil(seconds.sum() / 1.5), len(lengths), _MOST_CHUNKS)
    chunks = np.array_split(by_length, count)
    costs = [float(seconds[chunk].sum()) for chunk in chunks]
    resampling = typical.resampling_seconds * float(scale.sum())
    return replace(made, chunks=chunks, costs=costs, resampling_seconds=resampling)


def _first_plan(made: ManyPlan, members: list[int]) -> tuple[int, select.SelectionPlan]:
    """Return the first of these series that can be planned. If none can, the request is bad."""
    for k in members[:-1]:
        with suppress(InvalidInput):
            return k, made.one(k, select.Memory())
    with suppress(InvalidInput):
        return members[-1], made.one(members[-1], select.Memory())
    return members[0], made.one(members[0], select.Memory())


def _split(table: Table, by: list[str], place: str) -> Series:
    """Sort the rows into series, which come in the order of their first rows."""
    for name in by:
        if name not in table.names:
            raise InvalidInput(unknown("column", name, table.names), place)
    columns = [table.column(name) for name in by]
    known = np.flatnonzero(~np.any([column.missing for column in columns], axis=0))
    cells = [frame_column(column, known, as_labels=True) for column in columns]
    number = combined_codes(c.codes[0] if isinstance(c, Factor) else c[0] for c in cells)
    values = [
        np.array(c.levels, dtype=object)[c.codes[0]] if isinstance(c, Factor) else c[0]
        for c in cells
    ]
    firsts = np.unique(number, return_index=True)[1]
    number = firsts.argsort().argsort()[number]
    keyed = zip(*(each[np.sort(firsts)].tolist() for each in values), strict=True)
    keys = [dict(zip(by, map(_plain, key), strict=True)) for key in keyed]
    return Series(
        keys, known[number.argsort(kind="stable")], np.r_[0, np.bincount(number).cumsum()]
    )


def _plain(value: float | str) -> float | str:
    return int(value) if isinstance(value, float) and value.is_integer() else value
