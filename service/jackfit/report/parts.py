"""What a report is made of. Every text is plain, and is escaped by the template."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

Json: TypeAlias = Mapping[str, Any]
Values: TypeAlias = Any  # an array or a list of numbers, in which None or NaN is a gap


class Cell(NamedTuple):
    text: str
    detail: str = ""  # shown small, under the text


@dataclass(frozen=True)
class Table:
    """The first cell of each row names it."""

    kind: ClassVar[str] = "table"
    label: str
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    words: Sequence[int] = ()  # the other columns that hold words, not numbers


@dataclass(frozen=True)
class Facts:
    kind: ClassVar[str] = "facts"
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Notes:
    """These are warnings, of which all but the first few are folded away."""

    kind: ClassVar[str] = "notes"
    texts: Sequence[str]


@dataclass(frozen=True)
class Mark:
    """One thing drawn on a chart. `upper` goes with `y` in a band or a range."""

    shape: Literal["line", "path", "dots", "joined", "band", "range", "bars", "ticks", "up", "down"]
    x: Values
    y: Values
    upper: Values = None
    style: int | None = None  # a place in the list of colours and dashes; None for the data's grey
    label: str = ""  # in the legend


@dataclass(frozen=True)
class Axis:
    title: str
    scale: Literal["linear", "whole", "log", "percent", "date"] = "linear"
    limits: tuple[float | None, float | None] = (None, None)
    ticks: Mapping[float, str] | None = None


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[str] = "chart"
    title: str
    caption: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    diagonal: bool = False


class Bar(NamedTuple):
    """This is one row of a forest. Places are in percent of the width."""

    label: Cell
    value: Cell
    point: float | None
    span: tuple[float, float] | None
    is_marked: bool


@dataclass(frozen=True)
class Forest:
    """Named estimates with their intervals. It is a table, so that no name need be cut."""

    kind: ClassVar[str] = "forest"
    title: str
    caption: str
    bars: Sequence[Bar]
    ticks: Sequence[tuple[float, str]]
    reference: tuple[float, float] | None  # a line, or a shaded range


@dataclass(frozen=True)
class Plots:
    kind: ClassVar[str] = "plots"
    each: Sequence[Chart | Forest]


@dataclass(frozen=True)
class Fold:
    kind: ClassVar[str] = "fold"
    title: str
    parts: Sequence["Part"]
    is_open: bool = False


@dataclass(frozen=True)
class Card:
    kind: ClassVar[str] = "card"
    title: str
    parts: Sequence["Part"]


Part: TypeAlias = Table | Facts | Notes | Plots | Fold | Card | str  # a string is a hint


@dataclass(frozen=True)
class Report:
    name: str | None  # of the data or the study
    verdict: str
    parts: list[Part] = field(default_factory=list)


def cells(*texts: str) -> list[Cell]:
    return [Cell(text) for text in texts]
