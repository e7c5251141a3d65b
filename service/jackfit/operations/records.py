"""The response of a selection as it was recorded: its values, censoring, truncation and weights."""

from dataclasses import dataclass, field

import numpy as np

from jackfit.core.model.data import Bounds
from jackfit.core.numerics.arrays import Array, Mask
from jackfit.errors import InvalidInput, listed, quoted
from jackfit.operations.reader import Reader
from jackfit.schemas.selections import Censoring, SelectionRequest
from jackfit.tables.columns import Table


@dataclass
class Record:
    """Every array has one entry for each row of the table."""

    name: str = ""
    y: Array = field(default_factory=lambda: np.zeros(0))
    words: tuple[str, ...] = ()  # the two that stand for 0 and 1
    censoring: Bounds | None = None
    truncation: Bounds | None = None
    weights: Array | None = None
    groups: str | None = None
    resolution: float | None = None
    gaps: dict[str, Mask] = field(default_factory=dict)  # of the columns that a row cannot lack
    columns: set[str] = field(default_factory=set)  # all that describe the response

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
    table: Table
    reader: Reader
    record: Record

    def numbers(
        self, source: float | str | None, place: str, open_end: float | None = None
    ) -> Array:
        """A number or a column. With `open_end`, that stands for whatever is missing."""
        if not isinstance(source, str):
            return np.full(self.table.n_rows, open_end if source is None else source)
        column = self.table.usable(self.reader.column(source, place), as_labels=False)
        if column.numbers is None:
            raise InvalidInput(f"Column {quoted(source)} holds words, not numbers.", place)
        self.record.columns.add(source)
        if open_end is None:
            self.record.gaps[source] = column.missing
            return column.numbers
        return np.where(column.missing, open_end, column.numbers)

    def refuse(self, rows: Mask, name: str, fault: str) -> None:
        if rows.any():
            row = int(rows.argmax())
            detail = f"In column {quoted(name)}, row {row + 1} {fault}."
            raise InvalidInput(detail, self.table.pointer(name, row))

    def response(self, name: str) -> None:
        record, column = self.record, self.table.usable(name, as_labels=False)
        record.name, record.gaps[name] = name, column.missing
        record.columns.add(name)
        if column.numbers is not None:
            record.y = column.numbers
        elif column.codes is not None and len(column.levels) == 2:
            record.y, record.words = np.where(column.missing, np.nan, column.codes), column.levels
        else:
            raise InvalidInput(
                f"The response {quoted(name)} holds words ({len(column.levels):,}"
                " different). It must"
                " hold numbers or, for a binomial, two words.",
                "/response",
            )

    def intervals(self, lower_name: str, upper_name: str) -> None:
        lower = self.numbers(lower_name, "/censoring/lower", -np.inf)
        upper = self.numbers(upper_name, "/censoring/upper", np.inf)
        self.refuse(lower > upper, lower_name, f"is above its {quoted(upper_name)}")
        record = self.record
        record.name, record.censoring = f"[{lower_name}, {upper_name}]", Bounds(lower, upper)
        record.y = np.where(
            np.isinf(lower), upper, np.where(np.isinf(upper), lower, (lower + upper) / 2)
        )
        record.gaps[record.name] = np.isinf(record.y)

    def events(self, name: str, side: str | None) -> None:
        event, y = self.numbers(name, "/censoring/event"), self.record.y
        rule = "is neither 1 (observed) nor 0 (censored)"
        self.refuse((event != 0) & (event != 1) & ~np.isnan(event), name, rule)
        if side == "left":
            self.record.censoring = Bounds(np.where(event == 0, -np.inf, y), y)
        else:
            self.record.censoring = Bounds(y, np.where(event == 0, np.inf, y))

    def limits(self, spec: Censoring) -> None:
        above = self.numbers(spec.above, "/censoring/above", np.inf)
        below = self.numbers(spec.below, "/censoring/below", -np.inf)
        if (below >= above).any():
            raise InvalidInput(
                f"In row {(below >= above).argmax() + 1}, below is not under above.", "/censoring"
            )
        y = self.record.y = np.clip(self.record.y, below, above)
        self.record.censoring = Bounds(
            np.where(y <= below, -np.inf, y), np.where(y >= above, np.inf, y)
        )

    def truncation(
        self, lower_source: float | str | None, upper_source: float | str | None
    ) -> None:
        lower = self.numbers(lower_source, "/truncation/lower", -np.inf)
        upper = self.numbers(upper_source, "/truncation/upper", np.inf)
        if (lower >= upper).any():
            raise InvalidInput(
                f"In row {(lower >= upper).argmax() + 1}, lower is not under upper.", "/truncation"
            )
        record = self.record
        low, high = record.censoring or (record.y, record.y)
        outside = ((high < lower) | (low > upper)) & ~record.missing
        if outside.any():
            detail = (
                f"Row {outside.argmax() + 1} is outside the truncation, so it could not have"
                " been seen."
            )
            raise InvalidInput(detail, "/truncation")
        record.truncation = Bounds(lower, upper)

    def weights(self, name: str) -> None:
        weights = self.record.weights = self.numbers(name, "/weights")
        bad = (weights < 0) | (weights > np.floor(weights))
        self.refuse(bad, name, "is no frequency: weights are whole numbers from 0")
        if np.nansum(weights) > 1e10:
            raise InvalidInput(
                "The weights sum to over 10 billion, where scores lose their digits.", "/weights"
            )


def read_record(request: SelectionRequest, table: Table, reader: Reader) -> Record:
    record = Record(groups=request.groups, resolution=request.resolution)
    recorder, spec = _Recorder(table, reader, record), request.censoring
    name = reader.response(request.response, request.models or [])
    given = {field for field, value in spec or () if value is not None}
    if request.weights:
        recorder.weights(request.weights)
    if request.groups:
        record.columns.add(reader.column(request.groups, "/groups"))
    if spec and spec.lower and spec.upper and len(given) == 2:
        if name:
            detail = "lower and upper stand in place of the response: write formulas as '~ x'."
            raise InvalidInput(detail, "/censoring")
        recorder.intervals(spec.lower, spec.upper)
    else:
        described = record.columns | {spec and spec.event}
        others = [column for column in table.names if column not in described]
        if name is None and len(others) != 1:
            raise InvalidInput(
                "Name the column to model, as the response:"
                f" {listed([quoted(own) for own in others], 10)}.",
                "/response",
            )
        recorder.response(name or others[0])
        if spec and spec.event and given <= {"event", "side"}:
            recorder.events(spec.event, spec.side)
        elif spec and given and given <= {"above", "below"}:
            recorder.limits(spec)
        elif spec:
            detail = "Give one of: event (with side); above or below; both lower and upper."
            raise InvalidInput(detail, "/censoring")
    if window := request.truncation:
        if window.lower is None and window.upper is None:
            raise InvalidInput("Give lower, upper or both.", "/truncation")
        recorder.truncation(window.lower, window.upper)
    return record
