"""POST /v1/selections."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, WithJsonSchema

from jackfit.schemas.base import Answer, Request, Word
from jackfit.schemas.candidates import Models, NumberOrText, Scoring

_CELL = {"type": ["number", "string", "boolean", "null"]}
_CELLS = {"type": "array", "items": _CELL}
# The cells are checked as they are typed, far faster than pydantic would.
Data = Annotated[
    Any,
    WithJsonSchema(
        {
            "anyOf": [
                {
                    "title": "Columns",
                    "type": "object",
                    "additionalProperties": {"anyOf": [_CELLS, _CELL]},
                },
                {
                    "title": "Rows",
                    "type": "array",
                    "items": {"type": "object", "additionalProperties": _CELL},
                },
                {"title": "The column y", **_CELLS},
            ]
        }
    ),
]

EXAMPLES: list[Any] = [
    {
        "data": {
            "speed": [4, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 22, 23, 24, 25],
            "dist": [2, 4, 16, 10, 18, 17, 14, 26, 26, 20, 32, 32, 42, 36, 32, 66, 54, 70, 85],
        },
        "response": "dist",
        "models": [
            "weibull",
            {"name": "line", "family": "normal", "formula": "dist ~ speed"},
            {"name": "power law", "family": "gamma", "formula": "dist ~ log(speed)"},
        ],
    },
    {"data": [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487], "models": "continuous"},
]


class Censoring(Request):
    """Give `event`, or `above` and `below`, or `lower` and `upper`."""

    event: Word | None = None
    """A column: 1 where the value was observed, 0 where it was censored."""
    side: Literal["right", "left"] | None = None
    """With `event`. By default right; left is for non-detects."""
    above: NumberOrText | None = None
    """A number or a column. A value at or above it is censored there."""
    below: NumberOrText | None = None
    lower: Word | None = None
    """With `upper`, columns in place of the response. Null is open and equal is exact."""
    upper: Word | None = None


class Truncation(Request):
    """Values outside these were never seen. Each is a number or a column."""

    lower: NumberOrText | None = None
    upper: NumberOrText | None = None


class SelectionRequest(Scoring):
    model_config = ConfigDict(json_schema_extra={"examples": EXAMPLES})

    data: Data
    """Columns, a list of row objects, or a bare list of numbers (the column `y`)."""
    response: Word | None = None
    """The column to model. Optional when there is one column or the formulas name it."""
    models: Models | None = None
    """The candidates. By default, the families that suit the response."""
    select_by: Word = "bjic"
    """The criterion that makes the choice."""
    weights: Word | None = None
    """A column of frequencies."""
    groups: Word | None = None
    """A column whose groups are left out together."""
    censoring: Censoring | None = None
    truncation: Truncation | None = None
    resolution: float | None = Field(None, gt=0)
    """The step that the response was rounded to."""


class Notice(Answer):
    code: str
    message: str


class Estimate(Answer):
    name: str
    term: str | None
    """With a term it is a coefficient on the link scale; without, it is on its own scale."""
    component: int | None = None
    """Of a mixture, from 1."""
    estimate: float | None
    """Null where it is infinite or not determined."""
    std_error: float | None
    jackknife_std_error: float | None


class Accuracy(Answer):
    refitted: int
    """How many deletions were refitted."""
    error_estimate: float
    """Of the scores that use deletions. It is an estimate, not a bound."""


ByCriterion = dict[str, float | None]


class ScoredModel(Answer):
    name: str
    family: str
    status: Literal["ok", "failed"]
    reason: str | None = None
    n_parameters: int | None = None
    log_likelihood: float | None = None
    parameters: list[Estimate] = []
    scores: ByCriterion
    """Lower is better."""
    deltas: ByCriterion
    weights: ByCriterion
    """exp(-delta / 2), scaled to sum to 1. They are not probabilities of being right."""
    accuracy: Accuracy | None = None
    warnings: list[Notice] = []


class Skipped(Answer):
    name: str
    family: str
    reason: str


class RowKinds(Answer):
    exact: int
    right: int
    left: int
    interval: int


class Selection(Answer):
    n: int
    dropped_rows: int
    response: str
    n_groups: int | None = None
    censoring: RowKinds | None = None
    resolution: float | None = None
    select_by: str
    selected: str | None
    winners: dict[str, str | None]
    models: list[ScoredModel]
    """Best first, the failed ones last."""
    skipped: list[Skipped] = []
    """Members of a set whose support excludes the data."""
    warnings: list[Notice] = []
