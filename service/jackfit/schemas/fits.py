"""A fit to keep, and POST /v1/predictions. A fit is stored data: every later version reads it."""

from typing import Annotated, Literal

from pydantic import Field

from jackfit.schemas.base import Request, Word
from jackfit.schemas.candidates import Candidate, NumberOrText

Numbers = list[float]
Matrix = list[Numbers]


class KeptTerms(Request):
    terms: list[str]
    to_original: Matrix
    """From the coordinates to the coefficients of `terms`."""
    aliased: list[str] = []
    dependence: Matrix = []
    """How the coordinates' columns determine each aliased term."""


class KeptEstimate(Request):
    name: str
    term: str | None = None
    component: int | None = None
    estimate: float | None = None


class KeptRandomTerm(Request):
    group: list[str]
    terms: list[str] = Field(min_length=1)
    to_original: Matrix


class KeptFactor(Request):
    """Each matrix has a row for each group."""

    groups: list[list[str]]
    effects: Matrix
    slopes: Matrix
    """Of the effects, in the coordinates."""
    doubt: Matrix
    """A square root of their covariance."""


class KeptRandom(Request):
    terms: list[KeptRandomTerm]
    factors: list[KeptFactor]
    sharpness: float = Field(ge=0)
    """One over the least spread of a row on the link scale. It spaces an average's nodes."""


class SeriesEnd(Request):
    order: str | None = None
    last: float = 0
    """The last value of the column `order`."""
    step: float = 1
    recent: dict[str, list[float | str | None]] = {}
    """By column, the last values that lags need."""


class KeptModel(Request):
    name: str
    weight: float = Field(gt=0, le=1)
    candidate: Candidate
    estimates: list[KeptEstimate] = []
    """For people to read. Predictions use `coordinates`."""
    coordinates: Numbers
    covariance: Matrix | None = None
    """Of the coordinates."""
    flat: Matrix = []
    """Directions in which the data do not determine the coordinates."""
    terms: dict[str, KeptTerms] = {}
    """By parameter, of those with a formula."""
    levels: dict[str, Annotated[list[str], Field(min_length=1)]] = {}
    """By variable of a formula."""
    bases: dict[str, Numbers] = {}
    """By variable: the knots of a spline, or the centre and scales of poly() and scale()."""
    origin: float = 0
    """Added to the location."""
    learnt: Numbers = Field([], max_length=100)
    """By the family: its levels' values, a spline's knots on the log scale, or a lower end."""
    labels: list[str] = []
    """Of those levels."""
    threshold: float | None = None
    """Where the support begins, if truncation moved it."""
    absorbed: bool = False
    """Whether the intercept took up a shift: a Burr's to its limit, or a spline's centre."""
    limit: float | None = None
    """The working shape, if the fit is a limit of its family."""
    spread: float = Field(1, gt=0)
    """Of the response, about which a custom density is integrated."""
    extent: float = Field(0, ge=0)
    """The response's range."""
    df: int | None = Field(None, ge=1)
    """Of the t that intervals take, under groups."""
    random: KeptRandom | None = None
    ahead: Matrix | None = None
    """The next ARMA errors, each as a constant and its slopes in the coordinates."""


class Fit(Request):
    format: Literal[1]
    response: str
    select_by: str
    columns: dict[str, Annotated[list[str], Field(min_length=1)] | None]
    """Those that new rows need, each with its levels if it holds categories."""
    derived: list[Word] = []
    """Of `columns`, those that are expressions in others: the trials of cbind()."""
    resolution: float | None = Field(None, gt=0)
    truncation: Annotated[list[NumberOrText | None], Field(min_length=2, max_length=2)] | None = (
        None
    )
    categories: dict[str, float] = {}
    """The levels of a categorical response, each with the number that stands for it."""
    in_words: bool = False
    """Whether those numbers are only codes."""
    series: SeriesEnd | None = None
    models: list[KeptModel] = Field(min_length=1)
    """The candidates that carry weight, the best first."""
