"""The response of a selection as it was recorded: its values, censoring, truncation and weights."""

import re
from dataclasses import dataclass, field

import numpy as np

from jackfit.core.formula import expressions
from jackfit.core.formula.frame import number_label
from jackfit.core.formula.responses import Survival
from jackfit.core.formula.syntax import Name, Node, names, show
from jackfit.core.model.adapted import MOST_LEVELS
from jackfit.core.model.rows import Bounds
from jackfit.core.numerics.arrays import Array, Mask
from jackfit.errors import InvalidInput, Note, listed, located, quoted
from jackfit.operations.described import Described, evaluated
from jackfit.operations.reader import Reader
from jackfit.schemas.selections import Censoring, SelectionRequest, Truncation

_SOUNDS_CENSORED = re.compile(r"(?i)(?<!un)(?<!not.)(cens|cnsr)(?!us)|non.?detect|^(nd|bdl|blq)$")


@dataclass
class Record:
    """Every array has one entry for each row of the table."""

    name: str = ""
    y: Array = field(default_factory=lambda: np.zeros(0))
    words: tuple[str, ...] = ()  # that 0, 1 and so on stand for
    is_ordered: bool = False  # their order was declared
    censoring: Bounds | None = None
    truncation: Bounds | None = None
    truncated_at: tuple[float | str | None, float | str | None] | None = None
    weights: Array | None = None
    groups: str | None = None
    order: str | None = None
    resolution: float | None = None
    gaps: dict[str, Mask] = field(default_factory=dict)  # of the columns that a row cannot lack
    columns: set[str] = field(default_factory=set)  # all that describe the response
    has_trials: bool = False  # from cbind()
    has_ceiling: bool = False  # the censoring was given as a limit, `above`
    notes: list[Note] = field(default_factory=list)

    @property
    def missing(self) -> Mask:
        return np.asarray(np.any(list(self.gaps.values()), axis=0))

    @property
    def is_whole(self) -> bool:
        return all(
            (end == np.floor(end))[~self.missing].all() for end in self.censoring or [self.y]
        )


@dataclass
class _Recorder:
    table: Described
    reader: Reader
    record: Record

    def numbers(
        self, source: float | str | None, place: str, open_end: float | None = None
    ) -> Array:
        """Read a number or a column. With `open_end`, that stands for whatever is missing."""
        if not isinstance(source, str):
            return np.full(self.table.n_rows, open_end if source is None else source)
        column = self.table.column(self.reader.column(source, place))
        # Only a bound can be infinite.
        if open_end is None or column.numbers is None or column.sides is not None:
            column = self.table.usable(source, as_labels=False)
        if column.numbers is None:
            raise InvalidInput(f"Column {quoted(source)} holds words, not numbers.", place)
        self.record.columns.add(source)
        if open_end is None:
            self.record.gaps[source] = column.missing
            return column.numbers
        return np.where(column.missing, open_end, column.numbers)

    def first(self, rows: Mask) -> int:
        return int(self.table.numbered(rows.argmax()))

    def refuse(self, rows: Mask, name: str, fault: str) -> None:
        if rows.any():
            row = int(rows.argmax())
            detail = f"In column {quoted(name)}, row {self.table.numbered(row)} {fault}."
            raise InvalidInput(detail, self.table.pointer(name, row))

    def response(self, name: str) -> None:
        record, column = self.record, self.table.column(name)
        if (sides := column.sides) is None:
            column = self.table.usable(name, as_labels=False)
        record.name, record.gaps[name] = name, column.missing
        record.columns.add(name)
        if column.numbers is not None:
            record.y = column.numbers
            self.refuse(np.isinf(record.y), name, "is infinite, which only a bound can be")
            if sides is not None:
                self.censor(sides < 0, sides > 0)
        elif column.codes is not None and 2 <= len(column.levels) <= MOST_LEVELS:
            record.is_ordered = column.is_ordered
            record.y, record.words = np.where(column.missing, np.nan, column.codes), column.levels
        else:
            raise InvalidInput(
                f"The response {quoted(name)} holds words ({len(column.levels):,}"
                " different). It must"
                f" hold numbers, or from 2 to {MOST_LEVELS} categories.",
                "/response",
            )

    def intervals(self, lower_name: str, upper_name: str) -> None:
        lower = self.numbers(lower_name, "/censoring/lower", -np.inf)
        upper = self.numbers(upper_name, "/censoring/upper", np.inf)
        self.refuse(lower > upper, lower_name, f"is above its {quoted(upper_name)}")
        self.refuse(lower == np.inf, lower_name, "is a lower bound of Inf")
        self.refuse(upper == -np.inf, upper_name, "is an upper bound of -Inf")
        record = self.record
        record.name, record.censoring = f"[{lower_name}, {upper_name}]", Bounds(lower, upper)
        record.y = np.where(
            np.isinf(lower), upper, np.where(np.isinf(upper), lower, (lower + upper) / 2)
        )
        record.gaps[record.name] = np.isinf(record.y)

    def censor(self, left: Mask, right: Mask) -> None:
        """Open the lower ends of some rows and the upper ends of others, keeping any already so."""
        record = self.record
        low, high = record.censoring or (record.y, record.y)
        left, right = left | np.isinf(low), right | np.isinf(high)
        self.refuse(left & right & ~np.isnan(record.y), record.name, "is censored on both sides")
        record.censoring = Bounds(
            np.where(left, -np.inf, record.y), np.where(right, np.inf, record.y)
        )

    def condition(self, text: str, place: str) -> Node:
        """Read a column's name, whatever its characters, or else an expression."""
        return Name(text) if text in self.table.names else self.reader.expression(text, place)

    def flags(self, node: Node, place: str, codes_from_one: bool = False) -> Array:
        """Return 1, 0 or NaN for each row. R's Surv() also takes the codes 1 and 2."""
        with located(place):
            expressions.check(node, self.table.names)
            if not (read := [name for name in names(node) if name in self.table.names]):
                raise InvalidInput("The condition must name a column.")
            column = self.table.usable(read[0], as_labels=False)
            if isinstance(node, Name) and column.numbers is None:
                words = listed([quoted(level) for level in column.levels])
                raise InvalidInput(
                    f"Column {quoted(node.name)} holds words ({words}). Write a condition that says"
                    f' which counts, such as {show(node)} == "{column.levels[-1][:60]}".'
                )
            values = evaluated(node, self.table)
        self.record.columns.update(read)
        self.record.gaps[read[0] if isinstance(node, Name) else show(node)] = np.isnan(values)
        codes = np.unique(values[~np.isnan(values)])
        if codes_from_one and codes.tolist() in ([1, 2], [2]):
            message = f"In {quoted(show(node))}, 2 counts as an event and 1 as censored, as in R."
            self.record.notes.append(Note("event_coding", message))
            return values - 1
        if len(others := codes[(codes != 0) & (codes != 1)]):
            example = f"{show(node, nested=True)} == {number_label(float(others[-1]))}"
            rule = f"is neither 1 nor 0. For other codes write a condition, such as {example}"
            self.refuse(np.isin(values, others), read[0], rule)
        return values

    def events(
        self, node: Node, side: str | None, place: str, codes_from_one: bool = False
    ) -> None:
        self.flagged(self.flags(node, place, codes_from_one) == 0, side)
        if isinstance(node, Name) and _SOUNDS_CENSORED.search(node.name):
            message = (
                f"A 1 in {quoted(node.name)} was taken for an observed value, though its name"
                " suggests a censored one. If so, give it as censoring.censored, not as the event."
            )
            self.record.notes.append(Note("event_or_censored", message))

    def flagged(self, censored: Mask, side: str | None) -> None:
        self.censor(censored & (side == "left"), censored & (side != "left"))

    def limits(self, spec: Censoring) -> None:
        above = self.numbers(spec.above, "/censoring/above", np.inf)
        below = self.numbers(spec.below, "/censoring/below", -np.inf)
        if (below >= above).any():
            raise InvalidInput(
                f"In row {self.first(below >= above)}, below is not under above.", "/censoring"
            )
        y = self.record.y = np.clip(self.record.y, below, above)
        self.censor(y <= below, y >= above)

    def truncation(
        self, lower_source: float | str | None, upper_source: float | str | None
    ) -> None:
        lower = self.numbers(lower_source, "/truncation/lower", -np.inf)
        upper = self.numbers(upper_source, "/truncation/upper", np.inf)
        if (lower >= upper).any():
            raise InvalidInput(
                f"In row {self.first(lower >= upper)}, lower is not under upper.", "/truncation"
            )
        record = self.record
        low, high = record.censoring or (record.y, record.y)
        outside = ((high < lower) | (low > upper)) & ~record.missing
        if outside.any():
            detail = (
                f"Row {self.first(outside)} is outside the truncation, so it could not have"
                " been seen."
            )
            raise InvalidInput(detail, "/truncation")
        record.truncation, record.truncated_at = Bounds(lower, upper), (lower_source, upper_source)

    def weights(self, name: str) -> None:
        weights = self.record.weights = self.numbers(name, "/weights")
        bad = (weights < 0) | (weights > np.floor(weights))
        self.refuse(bad, name, "is no frequency: weights are whole numbers from 0")
        if np.nansum(weights) > 1e10:
            raise InvalidInput(
                "The weights sum to over 10 billion, where scores lose their digits.", "/weights"
            )


def read_record(request: SelectionRequest, table: Described, reader: Reader) -> Record:
    record = Record(groups=request.groups, order=request.order, resolution=request.resolution)
    recorder = _Recorder(table, reader, record)
    name = reader.response(request.response, request.models or [])
    survival, place = _left_sides(request, recorder)
    spec = request.censoring or Censoring()
    given = {field for field, value in spec if value is not None}
    record.has_ceiling = "above" in given
    if request.weights:
        recorder.weights(request.weights)
    if request.groups:
        record.columns.add(reader.column(request.groups, "/groups"))

    if request.order:
        record.columns.add(reader.column(request.order, "/order"))
    if given == {"lower", "upper"} or survival.interval:
        if name:
            detail = "An interval's ends stand in place of the response: write formulas as '~ x'."
            raise InvalidInput(detail, place or "/censoring")
        recorder.intervals(*(survival.interval or (spec.lower or "", spec.upper or "")))
    else:
        field = "event" if spec.event else "censored"
        text, where = spec.event or spec.censored, f"/censoring/{field}"
        flag = recorder.condition(text, where) if text else None
        recorder.response(
            name or _only_column(table, record.columns | set(names(flag or Name(""))))
        )
        if survival.event:
            recorder.events(survival.event, survival.side, place, codes_from_one=True)
        elif flag and given <= {"event", "side"}:
            recorder.events(flag, spec.side, where)
        elif flag and given <= {"censored", "side"}:
            recorder.flagged(recorder.flags(flag, where) == 1, spec.side)
        elif given and given <= {"above", "below"}:
            recorder.limits(spec)
        elif request.censoring:
            detail = "Give one of: event or censored (with side); above or below; lower and upper."
            raise InvalidInput(detail, "/censoring")

    window = request.truncation or Truncation()
    if request.truncation and window.lower is None and window.upper is None:
        raise InvalidInput("Give lower, upper or both.", "/truncation")
    if request.truncation or survival.entry:
        recorder.truncation(survival.entry or window.lower, window.upper)
    return record


def _only_column(table: Described, described: set[str]) -> str:
    others = [column for column in table.names if column not in described]
    if len(others) != 1:
        options = listed([quoted(name) for name in others], 10)
        raise InvalidInput(f"Name the column to model, as the response: {options}.", "/response")
    return others[0]


def _left_sides(request: SelectionRequest, recorder: _Recorder) -> tuple[Survival, str]:
    """Derive the trials of any cbind(). Return the Surv() that all share, and its place."""
    found, found_at = Survival(), ""
    for place, sides in recorder.reader.described_sides():
        if sides.trials:
            with located(place):
                expressions.check(sides.trials, recorder.table.names)
            recorder.table.derive(sides.trials)
            recorder.record.columns.update(names(sides.trials))
            recorder.record.has_trials = True
        elif sides.survival:
            if found_at and sides.survival != found:
                raise InvalidInput("All candidates must have the same Surv().", place)
            if request.censoring:
                raise InvalidInput("Give either Surv() or censoring, not both.", place)
            if sides.survival.entry and request.truncation and request.truncation.lower is not None:
                raise InvalidInput("Give either an entry time or truncation.lower.", place)
            found, found_at = sides.survival, place
    return found, found_at
