"""Everything that a selection keeps of one candidate."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from jackfit.core.fit.nonregular import on_edge
from jackfit.core.inference.diagnostics import no_maximum, notes, uneventful
from jackfit.core.inference.distribution import Distribution
from jackfit.core.inference.estimated import Estimated, estimated
from jackfit.core.inference.estimates import Estimate, estimates
from jackfit.core.inference.fitted import Fitted, assess, check_density, one_sample
from jackfit.core.inference.goodness_of_fit import Goodness, goodness
from jackfit.core.inference.intervals import Confidence
from jackfit.core.inference.parameters import parameter_intervals
from jackfit.core.inference.predict import Predictions, missing_ends, predict
from jackfit.core.inference.quantities import NewData
from jackfit.core.inference.resampling import Correction, Resampling
from jackfit.core.inference.serial_correlation import autocorrelation, residuals
from jackfit.core.model.build import build
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.core.model.dependent.clustered import Clustered, GroupEffect
from jackfit.core.model.independent import Model
from jackfit.core.model.refusals import Unbatchable
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.selection.criteria import (
    CRITERIA,
    Scores,
    deviance,
    held_out,
    magnification,
    score,
)
from jackfit.errors import Note, Unfittable


@dataclass(frozen=True)
class Options:
    criteria: list[str]
    tolerance: float
    resampling: Resampling
    goodness: bool = False
    question: NewData | None = None
    pointwise: bool = False
    influence: bool = False
    confidence: Confidence | None = None
    effects: bool = False  # of each group
    keep: bool = False  # each fit without its rows
    averages_parameters: bool = False

    def of_jic(self, data: Observations) -> float:
        """Return the error in jic that keeps every criterion within the tolerance."""
        return self.tolerance / magnification(self.criteria, data.n)

    @property
    def deleting(self) -> bool:
        """Say whether anything that was asked for needs the deletions."""
        if self.pointwise or self.influence or self.question or self.confidence or self.keep:
            return True
        return any(CRITERIA[name].deletes for name in self.criteria)

    @property
    def only_numbers(self) -> bool:
        return not (self.question or self.goodness or self.confidence)


@dataclass(frozen=True)
class Failure:
    candidate: Candidate
    reason: str

    def on_units(self, units: Indices | slice) -> "Failure":
        return self

    def finished(self) -> "Failure":
        return self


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
    correlation: float  # of neighbouring residuals
    on_own_rows: bool = False  # else it was fitted to the rows that all candidates share
    notes: list[Note] = field(default_factory=list)
    corrections: dict[str, Correction] = field(default_factory=dict)
    lost_parameters: dict[int, int] = field(default_factory=dict)  # without a unit, by unit
    scipy: tuple[str, dict[str, float]] | None = None
    goodness: Goodness | None = None
    predictions: Predictions | None = None
    intervals: Predictions | None = None  # of the estimates
    estimated: Estimated | None = None
    effects: list[GroupEffect] | None = None
    # What is left to do for one series of many, which is wasted unless it is shown.
    pending: Callable[[], dict[str, Any]] | None = None
    units: Indices | None = None  # the unit of the fit that each shared unit became

    @property
    def size(self) -> int:
        return int(self.theta.shape[1])

    def finished(self) -> "ScoredModel":
        return self if self.pending is None else replace(self, pending=None, **self.pending())

    def on_units(self, units: Indices | slice) -> "ScoredModel":
        """Return a fit to a candidate's own rows, with its values for each of the shared units."""
        if isinstance(units, slice):
            return self
        contributions = {key: part[units] for key, part in self.contributions.items()}
        return replace(self, contributions=contributions, gain=self.gain[units], units=units)

    def parameters_lost(self) -> dict[int, int]:
        """Return how many parameters go with each shared unit that alone determines some."""
        if self.units is None:
            return self.lost_parameters
        lost, units = self.lost_parameters, self.units
        return {int(k): lost[units[k]] for k in np.flatnonzero(np.isin(units, [*lost]))}

    def model(self, data: Observations) -> Model:
        """Return the likelihood that `theta` maximises."""
        rows = self.candidate.own_rows(data)[0] if self.on_own_rows else data
        return on_edge(build(self.candidate, rows), self.regime)


Outcome = ScoredModel | Failure


@np.errstate(all="ignore")  # overflow and NaN are how a trial step says that it went too far
def outcomes(siblings: Sequence[Candidate], data: Observations, wanted: Options) -> list[Outcome]:
    """Fit and score candidates that differ only in the terms of their formula, as one batch."""
    if len(siblings) > 1:
        with suppress(Unfittable, Unbatchable):  # each one alone will say why
            batch = scored(siblings, build(siblings[0], data, siblings), wanted)
            return [outcome.finished() for outcome in batch]
    return [_alone(candidate, data, wanted) for candidate in siblings]


def _alone(candidate: Candidate, data: Observations, wanted: Options) -> Outcome:
    rows, units = candidate.own_rows(data)
    try:
        outcome = scored([candidate], build(candidate, rows), wanted)[0].finished()
    except Unfittable as error:
        return Failure(candidate, str(error))
    if isinstance(outcome, ScoredModel) and rows is not data:
        outcome = replace(outcome, on_own_rows=True)
    return outcome.on_units(units)


def scored(
    candidates: Sequence[Candidate],
    model: Model,
    wanted: Options,
    series: Sequence[tuple[Observations, Options]] = (),
) -> list[Outcome]:
    """Fit and score each sample of a model, leaving its details pending.

    If the samples are `series`, each has rows and wishes of its own.
    """
    fitted = assess(model, wanted.of_jic(model.data), wanted.deleting)
    check_density(fitted)

    def alone(k: int) -> Fitted:
        return one_sample(fitted, k, series[k][0] if series else None)

    if not fitted.found.any():
        return [Failure(candidate, no_maximum(alone(k))) for k, candidate in enumerate(candidates)]
    scores = score(fitted, wanted.criteria, wanted.resampling)
    quiet = (uneventful(fitted) & np.isfinite(scores.totals).all(axis=0)).tolist()

    def details(k: int, parameters: list[Estimate]) -> dict[str, Any]:
        wishes = series[k][1] if series else wanted
        if quiet[k] and wishes.only_numbers and not (model.is_plain or wishes.keep):
            return {"corrections": scores.corrections}
        totals = zip(wanted.criteria, scores.totals[:, k], strict=True)
        missing = None if quiet[k] else [name for name, total in totals if np.isnan(total)]
        return _details(alone(k), parameters, missing, scores.corrections, wishes)

    own_data = [data for data, _ in series]
    return [
        outcome if found else Failure(outcome.candidate, no_maximum(alone(k)))
        for k, (outcome, found) in enumerate(
            zip(
                _numbers(candidates, fitted, scores, wanted, own_data, details),
                fitted.found,
                strict=True,
            )
        )
    ]


def _numbers(
    candidates: Sequence[Candidate],
    fitted: Fitted,
    scores: Scores,
    wanted: Options,
    series: list[Observations],
    details: Callable[[int, list[Estimate]], dict[str, Any]],
) -> Iterator[ScoredModel]:
    """Yield what comes for a whole batch at once. `series` has the rows of each, if they differ."""
    model, parts, deletions = fitted.model, scores.contributions, fitted.deletions
    for needed in (deviance, held_out) if wanted.pointwise else (deviance,):
        if needed.__name__ not in parts:
            parts[needed.__name__] = needed(fitted)
    maxima = (model.total(parts["deviance"]) / -2).tolist()
    refitted = deletions.refitted * (1.0 if wanted.tolerance else model.frequencies)
    counts, regimes = refitted.sum(axis=1).tolist(), fitted.fit.best.regime.tolist()
    errors = (deletions.error * magnification(wanted.criteria, model.n)).tolist()
    theta = model.unanchored(fitted.fit.best.theta)[0]
    lengths = [len(data.frequencies) for data in series] or [model.units] * model.samples
    correlations = _correlations(fitted, series)
    for k, (candidate, parameters) in enumerate(zip(candidates, estimates(fitted), strict=True)):
        yield ScoredModel(
            candidate,
            model.own_part(theta, k),
            regimes[k],
            maxima[k],
            parameters,
            scores.totals[:, k],
            {key: part[k, : lengths[k]] for key, part in parts.items()},
            deletions.gain[k, : lengths[k]],
            int(counts[k]),
            errors[k],
            correlations[k],
            pending=partial(details, k, parameters),
        )


def _correlations(fitted: Fitted, series: list[Observations]) -> list[float]:
    if (sequence := fitted.model.data.sequence) is None:
        return [0.0] * fitted.model.samples
    if not series:
        return list(autocorrelation(residuals(fitted)[:, sequence]).tolist())
    pairs = zip(residuals(fitted), series, strict=True)
    return [float(autocorrelation(values[data.sequence])) for values, data in pairs]


def _details(
    fitted: Fitted,
    parameters: list[Estimate],
    missing: list[str] | None,
    corrections: dict[str, Correction],
    wanted: Options,
) -> dict[str, Any]:
    """Return a single sample's warnings, and whatever was asked for beyond its scores.

    `missing` names the criteria without a score, or is None if there is nothing to warn of.
    """
    theta, model = fitted.fit.best.theta, on_edge(fitted.model, int(fitted.fit.best.regime[0]))
    found: dict[str, Any] = {"corrections": corrections, "notes": []}
    if missing is not None:
        found["notes"] += notes(fitted, parameters, missing, corrections)
        found["lost_parameters"] = Counter(unit for _, unit, _ in fitted.leverage_one)
    if model.is_plain and (form := Distribution.of(model, theta, model.rows).in_scipy()):
        found["scipy"] = form[0], {name: value.item() for name, value in form[1].items()}
    if wanted.goodness:
        found["goodness"] = goodness(model, theta, wanted.resampling.seed)
    if wanted.effects and isinstance(model, Clustered):
        found["effects"] = list(model.group_effects(theta[0]))
    if wanted.keep:
        found["estimated"] = estimated(fitted)
    if wanted.question:
        found["predictions"] = predict(fitted, wanted.question, wanted.confidence)
        found["notes"] += found["predictions"].notes
    if wanted.confidence:
        confidence = replace(wanted.confidence, for_average=wanted.averages_parameters)
        found["intervals"] = parameter_intervals(fitted, parameters, confidence)
        tables = filter(None, (found["intervals"], found.get("predictions")))
        gaps = (note for t in tables for note in missing_ends(fitted, t.estimates, t.ends))
        found["notes"] += dict.fromkeys(gaps)
    return found
