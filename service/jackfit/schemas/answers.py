"""The answers to a selection, to one for each series, and to a prediction."""

from importlib import import_module
from os import PathLike
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from jackfit.schemas.base import Answer, Displayed
from jackfit.schemas.fits import Fit
from jackfit.schemas.problems import Problem


class Notice(Answer):
    code: str
    message: str


class Estimate(Answer):
    name: str
    term: str | None
    """A coefficient is on the link scale, as is a `random_sd`. Without a term it is on its own."""
    component: int | None = None
    """Of a mixture, from 1."""
    estimate: float | None
    """Null where it is infinite or not determined."""
    std_error: float | None
    jackknife_std_error: float | None
    lower: float | None = None
    """With `intervals`. Null where that end does not exist."""
    upper: float | None = None


class Accuracy(Answer):
    refitted: int
    """The refits that the tolerance called for. Identical rows share one."""
    error_estimate: float
    """Of the scores that use deletions. It is an estimate, not a bound."""


class ScipyForm(Answer):
    """`getattr(scipy.stats, name)(**arguments)` is the fit, before any truncation."""

    name: str
    arguments: dict[str, float | None]


class Bootstrap(Answer):
    monte_carlo_error: float | None
    failed_resamples: int


class Unit(Answer):
    row: int | None
    """As the caller sent it, from 1."""
    group: str | None


class Influential(Unit):
    d: float | None
    """What the other rows' log-likelihood gains by a refit without this one."""


class Flip(Unit):
    winner: str


class QQ(Answer):
    expected: list[float]
    observed: list[float | None]


class GoodnessOfFit(Answer):
    kolmogorov_smirnov: float | None
    cramer_von_mises: float | None
    anderson_darling: float | None
    qq: QQ
    """Quantile residuals against normal quantiles."""
    p_value: float | None
    """Of the Anderson-Darling statistic, for the selected candidate alone."""
    resamples: int | None


class Pointwise(Answer):
    log_likelihood: list[float | None]
    d: list[float | None]
    held_out: list[float | None]


class PointwiseIndex(Answer):
    rows: list[int] | None
    groups: list[str] | None


class Predicted(Answer):
    estimate: float | None
    std_error: float | None
    lower: float | None = None
    """With `intervals`. Null where that end does not exist."""
    upper: float | None = None


class Quantile(Predicted):
    probability: float


class Exceedance(Predicted):
    threshold: float


class AtTime(Predicted):
    time: float


class Solution(Predicted):
    column: str = Field(alias="for")
    mean: float


class Probability(Predicted):
    level: str


class PredictedRow(Answer):
    mean: Predicted
    quantiles: list[Quantile]
    exceedances: list[Exceedance]
    forecast_limits: list[Quantile] = []
    """With `horizon`: the quantiles between which the value itself should fall."""
    probabilities: list[Probability] = []
    """Of each level of a categorical response."""
    hazards: list[AtTime] = []
    restricted_means: list[AtTime] = []
    tail_means: list[Quantile] = []
    solutions: list[Solution] = []


class PredictedContrast(PredictedRow):
    rows: list[int]
    type: Literal["difference", "ratio"]


class Predictions(Answer):
    conditional: bool | None
    """On the truncation; null if there is none."""
    rows: list[PredictedRow]
    contrasts: list[PredictedContrast] = []


class AveragedParameter(Predicted):
    """A coefficient averaged over the subsets of one candidate, as 0 in those that lack it."""

    family: str
    name: str
    term: str
    weight: float
    """The share of those subsets' weight that has the term."""
    conditional: Predicted
    """The average over those alone."""


class GroupEffect(Answer):
    factor: str
    group: str
    term: str
    estimate: float | None
    """The most likely value, given the group's rows."""
    std_error: float | None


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
    delta_std_errors: ByCriterion
    weights: ByCriterion
    """exp(-delta / 2), scaled to sum to 1. They are not probabilities of being right."""
    accuracy: Accuracy | None = None
    scipy: ScipyForm | None = None
    bootstrap: dict[str, Bootstrap] | None = None
    influence: list[Influential] | None = None
    goodness_of_fit: GoodnessOfFit | None = None
    pointwise: Pointwise | None = None
    random_effects: list[GroupEffect] | None = None
    predictions: Predictions | None = None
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


class Selection(Displayed):
    name: str | None = None
    n: int
    dropped_rows: int
    response: str
    n_groups: int | None = None
    censoring: RowKinds | None = None
    resolution: float | None = None
    select_by: str
    selected: str | None
    winners: dict[str, str | None]
    close_calls: list[str]
    """Others with a delta under 2, or under 10 and within two standard errors."""
    models: list[ScoredModel]
    """Best first, the failed ones last."""
    skipped: list[Skipped] = []
    """Members of a set whose support excludes the data."""
    term_weights: dict[str, float] | None = None
    """With `subsets`: the summed weight of the candidates that have each term."""
    averaged_parameters: list[AveragedParameter] | None = None
    """With `subsets`."""
    influence: dict[str, list[Flip]] | None = None
    """By `aic` and by `bic`, the rows whose removal alone changes the winner."""
    pointwise: PointwiseIndex | None = None
    predictions: Predictions | None = None
    """Averaged by the weights of `select_by`."""
    warnings: list[Notice] = []
    fit: Fit | None = None
    """What POST /v1/predictions needs. It holds no rows."""

    def predict(self, data: Any = None, **fields: Any) -> Any:
        """Predict for new rows from the kept fit, in this process."""
        return import_module("jackfit.library").KeptFit(self.fit).predict(data, **fields)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the kept fit to a file, which `jackfit.load` reads."""
        import_module("jackfit.library").KeptFit(self.fit).save(path)


Key = dict[str, int | float | str]


class SeriesSelection(Selection):
    key: Key


class SeriesError(Answer):
    key: Key
    error: Problem


SeriesResult = Annotated[
    Annotated[SeriesSelection, Tag("selection")] | Annotated[SeriesError, Tag("error")],
    Discriminator(lambda value: "error" if "error" in dict(value) else "selection"),
]


class Selections(Displayed):
    by: list[str]
    name: str | None = None
    results: list[SeriesResult]
    """In the order of each series' first row."""
    warnings: list[Notice] = []


class ModelPredictions(Answer):
    name: str
    weight: float
    predictions: Predictions
    warnings: list[Notice] = []


class Prediction(Displayed):
    predictions: Predictions
    """Averaged by weight."""
    models: list[ModelPredictions]
    warnings: list[Notice] = []


def selection_from(text: bytes) -> Selection | Selections:
    """Read the answer to a selection, with or without `by`."""
    return (Selections if text.startswith(b'{"by"') else Selection).model_validate_json(text)
