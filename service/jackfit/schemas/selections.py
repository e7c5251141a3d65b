"""The requests of POST /v1/selections and POST /v1/predictions."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, WithJsonSchema

from jackfit.schemas.base import Request, Word, one_or_many
from jackfit.schemas.candidates import Models, NumberOrText, Scoring
from jackfit.schemas.fits import Fit

_CELL = {"type": ["number", "string", "boolean", "null"]}
_CELLS = {"type": "array", "items": _CELL}
_ROW = {"title": "Row", "type": "object", "additionalProperties": _CELL}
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
                # One kind of array, as a generated client cannot tell two apart.
                {
                    "title": "Rows, or the column y",
                    "type": "array",
                    "items": {"anyOf": [_ROW, _CELL]},
                },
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
    """Give `event` or `censored`, or `above` and `below`, or `lower` and `upper`."""

    event: Word | None = None
    """A column or a condition, such as `status == 2`: 1 or true where the value was observed."""
    censored: Word | None = None
    """The opposite of `event`: 1 or true where the value was censored."""
    side: Literal["right", "left"] | None = None
    """With `event` or `censored`. By default right; left is for non-detects."""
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


Probability = Annotated[float, Field(gt=0, lt=1)]
Levels = Annotated[list[NumberOrText], Field(min_length=1), one_or_many(NumberOrText)]
Extra = Literal["influence", "goodness_of_fit", "pointwise", "fit", "random_effects"]
Probabilities = Annotated[list[Probability], Field(max_length=100), one_or_many(Probability)]
Values = Annotated[list[float], Field(max_length=100), one_or_many(float)]


class Solve(Request):
    column: Word = Field(alias="for")
    """A numeric predictor. Each row's own value of it is where the search starts."""
    mean: float


class Contrast(Request):
    rows: Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=2, max_length=2)]
    """Two new rows, from 1: the first less the second, or over it."""
    type: Literal["difference", "ratio"] = "difference"


class Predict(Request):
    data: Data = None
    """New rows. By default the data's own, or one row if no candidate has predictors."""
    quantiles: Probabilities = []
    """Probabilities: 0.99 is the 100-year flood, and 0.1 the B10 life."""
    exceedances: Values = []
    """Values t, for P(Y > t)."""
    hazards: Values = []
    """Times t, for the hazard there."""
    restricted_means: Values = []
    """Times t, for E min(Y, t)."""
    tail_means: Probabilities = []
    """Probabilities, for the mean above each one's quantile."""
    solve: Annotated[list[Solve], Field(max_length=100), one_or_many(Solve)] = []
    """Means, for the value of a predictor that gives each, such as an ED50."""
    contrasts: Annotated[list[Contrast], Field(max_length=1000), one_or_many(Contrast)] = []
    horizon: int | None = Field(None, ge=1, le=10_000)
    """Forecast a series this many steps on. Any `data` hold their predictors."""
    random: Literal["marginal", "zero", "group"] | None = None
    """Average over random effects, set them to 0, or take each group's own, as for a known one."""
    conditional: bool = True
    """With `truncation`, whether to predict only what could have been seen."""


class PredictionRequest(Predict):
    fit: Fit
    """As a selection gave it."""
    dataset: Word | None = None
    """An uploaded dataset's id, in place of `data`."""
    intervals: Probability | None = None
    """A level such as 0.95."""


class SelectionRequest(Scoring):
    model_config = ConfigDict(json_schema_extra={"examples": EXAMPLES})

    data: Data = None
    """Columns, a list of row objects, or a bare list of numbers (the column `y`)."""
    dataset: Word | None = None
    """An uploaded dataset's id, in place of `data`."""
    name: Word | None = None
    """What to call the data, in the report and in the list of jobs."""
    response: Word | None = None
    """The column to model. Optional when there is one column or the formulas name it."""
    models: Models | None = None
    """The candidates. By default, the families that suit the response."""
    select_by: Word | None = None
    """The criterion that makes the choice. By default bjic, or with `groups` gjic."""
    weights: Word | None = None
    """A column of frequencies."""
    groups: Word | None = None
    """A column whose groups are left out together."""
    order: Word | None = None
    """The column that orders a series. By default, the order sent."""
    levels: dict[str, Levels] = {}
    """By column, its categories in order. The first is the baseline, and any others follow."""
    censoring: Censoring | None = None
    truncation: Truncation | None = None
    resolution: float | None = Field(None, gt=0)
    """The step that the response was rounded to."""
    include: Annotated[list[Extra], one_or_many(Extra)] = []
    predict: Predict | None = None
    intervals: Probability | None = None
    """A level such as 0.95, for an interval beside every estimate."""
    by: Annotated[list[Word], Field(min_length=1, max_length=20), one_or_many(Word)] | None = None
    """Columns. There is one selection for each of their values."""
    top: int | None = Field(None, ge=1)
    """Show only the best so many candidates."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Of the resamples and of randomised residuals."""
