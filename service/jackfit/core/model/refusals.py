"""Fail a candidate on rows that it cannot model, and name the first of them."""

from dataclasses import replace

import numpy as np

from jackfit.core.families.base import Fixed
from jackfit.core.families.binomial import Successes
from jackfit.core.formula.frame import number_label
from jackfit.core.model import censoring
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.core.numerics.arrays import Array, Mask
from jackfit.errors import Unfittable


class Uneven(Exception):
    """The samples of a batch need different models: those marked, and the rest."""

    def __init__(self, marked: Mask):
        self.marked = marked


class Unbatchable(Exception):
    """Some sibling has a term that is aliased or not finite, so each must be fitted alone."""


def refuse(data: Observations, rows: Mask, reason: str, values: Array | None = None) -> None:
    """Fail the samples that have a marked row, and name the first such row."""
    if not rows.any():
        return
    if not (samples := np.asarray(rows.any(axis=-1))).all():
        raise Uneven(samples)
    row = data.first_row(rows[:1])
    count = int(rows[0].sum() if data.weights is None else data.weights[0, rows[0]].sum())
    value = None if values is None else float(values[0, row])
    shown = "" if value is None else f" is {number_label(value) if value else 'zero'}"
    more = f", and {count - 1:,} more" if count > 1 else ""
    raise Unfittable(f"{reason} (row {data.row_numbers[row]}{shown}{more}).")


def seen_response(
    candidate: Candidate, data: Observations, fixed: Fixed | None = None
) -> censoring.Response:
    """Fails the candidate if the response is outside its support."""
    family = candidate.family
    seen = censoring.response(data, candidate.transform, family.support)
    if seen.jacobian is not None:
        reason = f"The response has a value whose {candidate.transform} has no density"
        refuse(data, ~np.isfinite(seen.jacobian + seen.y), reason, data.y)
    if fixed and seen.intervals and family.parameters[-1].default and fixed[-1] is not None:
        # An interval may run past the number of trials, but the value that stands for it may not.
        seen = replace(
            seen,
            y=np.where(seen.intervals.lower < fixed[-1], np.minimum(seen.y, fixed[-1]), seen.y),
        )
    outside = family.support.excludes(seen.y) if fixed is None else family.excludes(seen.y, fixed)
    needs = family.needs(fixed) if fixed else family.support.description
    reason = f"The {family.name} family needs {needs}"
    if candidate.transform:
        reason += f", after the {candidate.transform}"
    if isinstance(family, Successes) and outside.any() and ((data.y >= 0) & (data.y <= 1)).all():
        reason += ". For proportions, write cbind(successes, failures) ~ x, or use the family beta"
    refuse(data, outside, reason, data.y)
    if data.truncation:
        reason = "An interval has no room within the support and the truncation"
    refuse(data, seen.impossible, reason, data.y)
    return seen
