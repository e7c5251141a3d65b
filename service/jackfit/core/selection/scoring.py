"""Everything that a selection keeps of one candidate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from jackfit.core.fit.nonregular import on_edge
from jackfit.core.inference.diagnostics import no_maximum, notes, uneventful
from jackfit.core.inference.distribution import Distribution
from jackfit.core.inference.estimates import Estimate, estimates
from jackfit.core.inference.fitted import FittedModel, assess, check_density
from jackfit.core.inference.goodness_of_fit import Goodness, goodness
from jackfit.core.inference.predict import NewData, Predictions, predict
from jackfit.core.inference.resampling import Correction, Resampling
from jackfit.core.model.build import build
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.core.model.independent import Model
from jackfit.core.model.refusals import Unbatchable
from jackfit.core.numerics.arrays import Array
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

    def model(self, data: Observations) -> Model:
        """The likelihood that `theta` maximises."""
        return on_edge(build(self.candidate, self.candidate.own_rows(data)[0]), self.regime)


def outcomes(
    siblings: Sequence[Candidate], data: Observations, wanted: Options
) -> list[ScoredModel | Failure]:
    """Siblings differ only in the terms of their formula, and are fitted as one batch.

    Only a fit of its own gets notes, so a sibling that may need any is fitted again, alone.
    """
    found: dict[int, ScoredModel] = {}
    if len(siblings) > 1:
        try:
            a = assess(build(siblings[0], data, siblings), wanted.of_jic(data))
        except (Unfittable, Unbatchable):
            pass  # each one alone will say why
        else:
            scores = score(a, wanted.criteria, wanted.resampling)
            plain = uneventful(a) & np.isfinite(scores.totals).all(axis=0)
            found = {k: own for k, own in enumerate(_each(siblings, a, scores, wanted)) if plain[k]}
    return [found.get(k) or _alone(candidate, data, wanted) for k, candidate in enumerate(siblings)]


def _each(
    candidates: Sequence[Candidate], a: FittedModel, scores: Scores, wanted: Options
) -> Iterator[ScoredModel]:
    parts, frequencies, deletions = scores.contributions, a.model.data.frequencies, a.deletions
    for needed in (deviance, held_out) if wanted.pointwise else (deviance,):
        if needed.__name__ not in parts:
            parts[needed.__name__] = needed(a)
    totals, refitted = (
        (parts["deviance"] @ frequencies / -2).tolist(),
        (
            deletions.refitted @ (np.ones_like(frequencies) if wanted.tolerance else frequencies)
        ).tolist(),
    )
    theta = a.model.unanchored(a.fit.best.theta)[0]
    real = np.ones(theta.shape, dtype=bool)
    if (padding := a.model.padding) is not None:
        real[:, : padding.shape[1]] = ~padding
    for k, (candidate, own) in enumerate(zip(candidates, estimates(a), strict=True)):
        yield ScoredModel(
            candidate,
            theta[k][real[k]][None],
            int(a.fit.best.regime[k]),
            totals[k],
            own,
            scores.totals[:, k],
            {key: part[k] for key, part in parts.items()},
            deletions.gain[k],
            round(refitted[k]),
            float(deletions.error[k]) * magnification(wanted.criteria, a.model.data.n),
        )


def _alone(candidate: Candidate, data: Observations, wanted: Options) -> ScoredModel | Failure:
    try:
        rows, units = candidate.own_rows(data)
        a = assess(build(candidate, rows), wanted.of_jic(data))
        check_density(a)
        if not a.fitted[0]:
            return Failure(candidate, no_maximum(a))
        scores = score(a, wanted.criteria, wanted.resampling)
        (own,) = _each([candidate], a, scores, wanted)
        model = on_edge(a.model, own.regime)
        missing = [
            name for name, total in zip(wanted.criteria, own.totals, strict=True) if np.isnan(total)
        ]
        predictions = predict(a, candidate, wanted.question) if wanted.question else None
        lost = np.bincount([unit for _, unit, _ in a.lone], minlength=len(own.gain))[units]
        return replace(
            own,
            notes=[
                *notes(a, own.estimates, missing, scores.corrections),
                *(predictions.notes if predictions else ()),
            ],
            contributions={key: part[units] for key, part in own.contributions.items()},
            gain=own.gain[units],
            corrections=scores.corrections,
            lost_parameters={int(k): int(lost[k]) for k in np.flatnonzero(lost)},
            scipy=_in_scipy(model, a.fit.best.theta, candidate) if model.is_plain else None,
            goodness=goodness(model, a.fit.best.theta, wanted.resampling.seed)
            if wanted.goodness
            else None,
            predictions=predictions,
        )
    except Unfittable as error:
        return Failure(candidate, str(error))


def _in_scipy(
    model: Model, theta: Array, candidate: Candidate
) -> tuple[str, dict[str, float]] | None:
    form = Distribution.of(model, theta, model.rows, candidate.transform).in_scipy()
    return form and (form[0], {name: value.item() for name, value in form[1].items()})
