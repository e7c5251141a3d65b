"""Everything that a selection keeps of one candidate."""

from dataclasses import dataclass, field

import numpy as np

from jackfit.core.arrays import Array
from jackfit.core.assessment import assess, check_density
from jackfit.core.building import build
from jackfit.core.candidate import Candidate
from jackfit.core.criteria import deviance, score
from jackfit.core.estimates import Estimate, estimates
from jackfit.core.notes import Note, no_maximum, notes
from jackfit.core.observations import Observations
from jackfit.errors import Unfittable


@dataclass(frozen=True)
class Failure:
    candidate: Candidate
    reason: str


@dataclass(frozen=True)
class Outcome:
    candidate: Candidate
    size: int
    log_likelihood: float
    estimates: list[Estimate]
    totals: Array  # of each criterion
    contributions: dict[str, Array]  # of each unit, as in criteria.Scores
    gain: Array
    refitted: int
    error: float
    notes: list[Note] = field(default_factory=list)


def outcome(
    candidate: Candidate, data: Observations, criteria: list[str], tolerance: float
) -> Outcome | Failure:
    try:
        model = build(candidate, data)
        a = assess(model, tolerance)
        check_density(a)
    except Unfittable as error:
        return Failure(candidate, str(error))
    if not a.fitted[0]:
        return Failure(candidate, no_maximum(model))
    scores, found = score(a, criteria), estimates(a)
    totals = scores.totals[:, 0]
    missing = [name for name, total in zip(criteria, totals, strict=True) if np.isnan(total)]
    contributions = {key: part[0] for key, part in scores.contributions.items()}
    contributions.setdefault("deviance", deviance(a)[0])
    return Outcome(
        candidate,
        model.size,
        float(contributions["deviance"] @ data.copies / -2),
        found,
        totals,
        contributions,
        a.deletions.gain[0],
        round(a.deletions.refitted[0] @ data.copies),
        float(a.deletions.error[0]),
        list(notes(a, found, missing)),
    )
