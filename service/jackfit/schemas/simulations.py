"""POST /v1/simulations."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from jackfit.schemas.answers import Notice
from jackfit.schemas.base import Answer, Displayed, Request, Word, one_or_many
from jackfit.schemas.candidates import Models, NumberOrText, Scoring
from jackfit.schemas.selections import Data

SampleSize = Annotated[int, Field(ge=2)]
EXAMPLE: dict[str, Any] = {
    "truth": {"family": "normal", "parameters": {"loc": "2 * x + 5", "scale": 1}},
    "covariates": {"x": {"family": "uniform", "parameters": {"lower": 0, "upper": 1}}},
    "models": [
        {"name": "line", "family": "normal", "formula": "y ~ x"},
        {"name": "parabola", "family": "normal", "formula": "y ~ poly(x, 2)"},
    ],
    "sample_sizes": [15, 50],
    "trials": 500,
    "seed": 1,
}


class ArmaCoefficients(Request):
    ar: Annotated[list[float], Field(max_length=24), one_or_many(float)] = []
    ma: Annotated[list[float], Field(max_length=24), one_or_many(float)] = []


class Distribution(Request):
    family: Word
    parameters: dict[str, NumberOrText]
    """Each on its own scale: a number, or an expression in the covariates named before.

    A parameter `cure` gives a lifetime a share that never fails.
    """
    per: Word | None = None
    """One of `groups`: draw a single value for each of those groups."""
    random: dict[Word, Annotated[float, Field(ge=0)]] = {}
    """By one of `groups`, the sd of a random intercept on the first parameter's link scale."""
    knots: list[float] | None = Field(None, min_length=2, max_length=12)
    """Of `royston_parmar`: their log times, with the two outer ones."""
    arma: ArmaCoefficients | None = None
    """Of a normal's errors. Its scale is then that of the innovations."""


class DetectionLimits(Request):
    """Each is a number or a column, such as a covariate that is drawn as a censoring time."""

    above: NumberOrText | None = None
    below: NumberOrText | None = None


class SimulationRequest(Scoring):
    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})

    name: Word | None = None
    """What to call the study."""
    truth: Distribution
    """The distribution of the response, which is the column `y`."""
    covariates: dict[Word, Distribution] = {}
    """Drawn afresh in each trial, in this order."""
    data: Data = None
    """A fixed design: columns that are the same in each trial. Its rows repeat up to each size."""
    groups: dict[Word, Annotated[int, Field(ge=1)]] = {}
    """Columns of groups to make, each with its rows in one group. The largest are deleted whole."""
    censoring: DetectionLimits | None = None
    models: Models
    sample_sizes: (
        Annotated[list[SampleSize], Field(min_length=1, max_length=100), one_or_many(SampleSize)]
        | None
    ) = None
    """With `data`, by default its number of rows."""
    include: Annotated[list[Literal["trials"]], one_or_many(Literal["trials"])] = []
    trials: int = Field(500, ge=1)
    """At each sample size."""
    seed: int | None = Field(None, ge=0, lt=2**63)
    """If left out, one is chosen and reported."""


class SizeResult(Answer):
    n: int
    counts: dict[str, dict[str, int]]
    """By criterion, how many trials chose each candidate."""
    intervals: dict[str, dict[str, tuple[float, float]]]
    """Wilson's 95% Monte Carlo interval for each count, as a share of the trials."""
    undecided: dict[str, int]
    """By criterion, the trials in which no candidate had a score."""
    failed: dict[str, int]
    """By candidate, the trials in which it could not be fitted."""
    unscored: dict[str, dict[str, int]]
    """By criterion, the trials in which a fitted candidate had no score."""
    trials: dict[str, list[str | None]] | None = None
    """On request: by criterion, the winner of each trial."""


class Simulation(Displayed):
    name: str | None = None
    seed: int
    trials: int
    results: list[SizeResult]
    warnings: list[Notice] = []
    request: dict[str, Any] | None = None
    """With its seed, so that posting it gives this result again."""


class Study(Answer):
    name: str
    title: str
    description: str
    request: dict[str, Any]
    """Ready to post to /v1/simulations."""


class Studies(Answer):
    studies: list[Study]
