"""Everything that a selection keeps of one candidate."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from jackfit.core.fit.nonregular import on_edge
from jackfit.core.inference.diagnostics import no_maximum, notes, uneventful
from jackfit.core.inference.distribution import Distribution
from jackfit.core.inference.estimates import Estimate, estimates
from jackfit.core.inference.fitted import Fitted, assess, check_density, one_sample
from jackfit.core.inference.goodness_of_fit import Goodness, goodness
from jackfit.core.inference.predict import NewData, Predictions, predict
from jackfit.core.inference.resampling import Correction, Resampling
from jackfit.core.model.build import build
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.core.model.independent import Model
from jackfit.core.model.refusals import Unbatchable
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.selection.criteria import Scores, deviance, held_out, magnification, score
from jackfit.errors import Note, Unfittable


@dataclass(frozen=True)
class Options:
    criteria: list[str]
    tolerance: float
    resampling: Resampling
    goodness: bool = False
    question: NewData | None = None
    pointwise: bool = False

    def of_jic(self, data: Observations) -> float:
        """Return the error in jic that keeps every criterion within the tolerance."""
        return self.tolerance / magnification(self.criteria, data.n)


@dataclass(frozen=True)
class Failure:
    candidate: Candidate
    reason: str


@dataclass(frozen=True)
class ScoredModel:
    candidate: Candidate
    theta: Array  # (1, p)
    regime: int
    log_likelihood: float
    estimates: list[Estimate]
    totals: Array  # of each criterion
    contributions: dict[str, Array]  # of each unit, as in criteria.Scores
    gain: Array
    refitted: int
    error: float
    notes: list[Note] = field(default_factory=list)
    corrections: dict[str, Correction] = field(default_factory=dict)
    lost_parameters: dict[int, int] = field(default_factory=dict)  # without a unit, by unit
    scipy: tuple[str, dict[str, float]] | None = None
    goodness: Goodness | None = None
    predictions: Predictions | None = None

    @property
    def size(self) -> int:
        return int(self.theta.shape[1])

    def on_units(self, units: Indices | slice) -> "ScoredModel":
        """Return it with its values for each unit in another order, in which some may repeat."""
        if isinstance(units, slice):
            return self
        lost = self.lost_parameters
        return replace(
            self,
            contributions={key: part[units] for key, part in self.contributions.items()},
            gain=self.gain[units],
            lost_parameters={
                int(k): lost[units[k]] for k in np.flatnonzero(np.isin(units, [*lost]))
            },
        )

    def model(self, data: Observations) -> Model:
        """Return the likelihood that `theta` maximises."""
        return on_edge(build(self.candidate, self.candidate.own_rows(data)[0]), self.regime)


@np.errstate(all="ignore")  # overflow and NaN are how a trial step says that it went too far
def outcomes(
    siblings: Sequence[Candidate], data: Observations, wanted: Options
) -> list[ScoredModel | Failure]:
    """Fit and score candidates that differ only in the terms of their formula, as one batch."""
    if len(siblings) > 1:
        with suppress(Unfittable, Unbatchable):  # each one alone will say why
            return scored(siblings, build(siblings[0], data, siblings), wanted)
    return [_alone(candidate, data, wanted) for candidate in siblings]


def _alone(candidate: Candidate, data: Observations, wanted: Options) -> ScoredModel | Failure:
    rows, units = candidate.own_rows(data)
    try:
        (outcome,) = scored([candidate], build(candidate, rows), wanted)
    except Unfittable as error:
        return Failure(candidate, str(error))
    return outcome.on_units(units) if isinstance(outcome, ScoredModel) else outcome


def scored(
    candidates: Sequence[Candidate], model: Model, wanted: Options
) -> list[ScoredModel | Failure]:
    """Fit and score each sample of a model. `candidates` says what each one is."""
    fitted = assess(model, wanted.of_jic(model.data))
    check_density(fitted)
    if not fitted.found.any():
        return [Failure(c, no_maximum(one_sample(fitted, k))) for k, c in enumerate(candidates)]
    scores = score(fitted, wanted.criteria, wanted.resampling)
    # Most samples need nothing but their numbers, which come for the whole batch at once.
    done = uneventful(fitted) & np.isfinite(scores.totals).all(axis=0) & fitted.found
    done &= model.samples > 1 and not (wanted.question or wanted.goodness or model.is_plain)
    return [
        outcome if done[k] else _in_detail(outcome, one_sample(fitted, k), scores, wanted)
        for k, outcome in enumerate(_numbers(candidates, fitted, scores, wanted))
    ]


def _numbers(
    candidates: Sequence[Candidate], fitted: Fitted, scores: Scores, wanted: Options
) -> Iterator[ScoredModel]:
    model, parts, deletions = fitted.model, scores.contributions, fitted.deletions
    for needed in (deviance, held_out) if wanted.pointwise else (deviance,):
        if needed.__name__ not in parts:
            parts[needed.__name__] = needed(fitted)
    maxima = (model.total(parts["deviance"]) / -2).tolist()
    refitted = (
        deletions.refitted.sum(axis=1)
        if wanted.tolerance
        else model.total(deletions.refitted.astype(float))
    )
    errors = deletions.error * magnification(wanted.criteria, model.n)
    theta = model.unanchored(fitted.fit.best.theta)[0]
    for k, (candidate, parameters) in enumerate(zip(candidates, estimates(fitted), strict=True)):
        yield ScoredModel(
            candidate,
            theta[k][model.real_coordinates(k)][None],
            int(fitted.fit.best.regime[k]),
            maxima[k],
            parameters,
            scores.totals[:, k],
            {key: part[k] for key, part in parts.items()},
            deletions.gain[k],
            int(refitted[k]),
            float(errors[k]),
        )


def _in_detail(
    outcome: ScoredModel, fitted: Fitted, scores: Scores, wanted: Options
) -> ScoredModel | Failure:
    """Add a single sample's warnings, and whatever was asked for beyond its scores."""
    candidate, theta = outcome.candidate, fitted.fit.best.theta
    if not fitted.found[0]:
        return Failure(candidate, no_maximum(fitted))
    model = on_edge(fitted.model, outcome.regime)
    totals = zip(wanted.criteria, outcome.totals, strict=True)
    missing = [name for name, total in totals if np.isnan(total)]
    predictions = predict(fitted, candidate, wanted.question) if wanted.question else None
    warnings = notes(fitted, outcome.estimates, missing, scores.corrections)
    return replace(
        outcome,
        notes=[*warnings, *(predictions.notes if predictions else ())],
        corrections=scores.corrections,
        lost_parameters=Counter(unit for _, unit, _ in fitted.leverage_one),
        scipy=_in_scipy(model, theta) if model.is_plain else None,
        goodness=goodness(model, theta, wanted.resampling.seed) if wanted.goodness else None,
        predictions=predictions,
    )


def _in_scipy(model: Model, theta: Array) -> tuple[str, dict[str, float]] | None:
    form = Distribution.of(model, theta, model.rows, model.transform).in_scipy()
    return form and (form[0], {name: value.item() for name, value in form[1].items()})
