"""What a caller should know about one candidate's fit, and why a fit failed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from jackfit.core.families.base import NonRegular
from jackfit.core.families.custom import Custom
from jackfit.core.fit.newton import REGULAR
from jackfit.core.formula.frame import number_label
from jackfit.core.inference.estimates import Estimate
from jackfit.core.inference.fitted import FittedModel
from jackfit.core.inference.resampling import Correction
from jackfit.core.model.independent import Model
from jackfit.core.model.predictors import Curve
from jackfit.core.numerics.arrays import Mask
from jackfit.errors import quoted


@dataclass(frozen=True)
class Note:
    code: str
    message: str


def listed(names: list[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def no_maximum(model: Model) -> str:
    y, weights = model.data.y[0], model.data.weights
    values, index = np.unique(y, return_inverse=True)
    counts = np.bincount(index, None if weights is None else weights[0])
    commonest = number_label(float(values[counts.argmax()]))
    if isinstance(model.sources[0], Curve) or isinstance(model.family, Custom):
        cause = (
            "no climb from the start, or from near it, settled. Check the start and the expression"
        )
    elif (ends := model.data.censoring) and np.isinf(ends.upper - ends.lower).all():
        cause = "every value is censored on one side, which does not determine the distribution"
    elif model.data.truncation and len(values) > 1:
        cause = (
            "it keeps rising as the fit moves its bulk outside the truncation, or as it collapses"
        )
    elif len(values) == 1:
        cause = f"every value is {commonest}, so the spread shrinks to zero"
    elif (
        model.is_exact
        and not model.family.support.discrete
        and counts.max() > 0.2 * model.data.n
        and counts.max() > 1
    ):
        tied = f"{round(counts.max()):,} of {model.data.n:,} values are tied at {commonest}"
        cause = f"{tied}, and it keeps rising as the fit closes in on them"
    else:
        cause = (
            "from every start it keeps rising or leaves the parameters' range. The model may fit"
            " some rows exactly, or have too many parameters for them"
        )
    return f"The likelihood has no maximum: {cause}."


def uneventful(a: FittedModel) -> Mask:
    """The samples about which there is nothing to say."""
    odd = a.local.flat.any(axis=(1, 2)) | a.model.constraints.touching(a.local.theta).any(axis=1)
    odd |= a.deletions.on_boundary.any(axis=1) | np.isnan(a.deletions.held_out).any(axis=1)
    return np.asarray(
        a.smooth & ~odd & (not any(predictor.aliased for predictor in a.model.predictors))
    )


def notes(
    a: FittedModel,
    estimates: list[Estimate],
    missing: list[str],
    corrections: dict[str, Correction],
) -> Iterator[Note]:
    """Of the first sample. What gives one here must also fail `uneventful`.

    `missing` names the criteria that have no score.
    """
    for predictor in a.model.predictors:
        if predictor.aliased:
            terms = listed([quoted(name) for name in predictor.aliased])
            yield Note("aliased", f"Dropped and not counted, as other terms determine it: {terms}.")
    on_boundary = list(_boundaries(a, estimates))
    yield from on_boundary
    lone = (a.local.leverage[0] > 0.999) & np.isnan(a.deletions.held_out[0])
    lone &= np.isfinite(a.deletions.gain[0])
    if lone.any() and not any(note.code == "separation" for note in on_boundary):
        yield Note(
            "rests_on_one_row",
            f"A parameter rests on {_units(a, lone)} alone, which deletions barely penalise.",
        )
    reached = a.deletions.on_boundary[0] & ~lone
    if reached.any() and not on_boundary and not isinstance(a.model.family, NonRegular):
        yield Note(
            "deletion_on_boundary",
            f"Without {_units(a, reached)} the maximum is on a boundary. The scores use it.",
        )
    if a.model.data.frequencies.sum() < 15 and corrections.keys() & {"eic", "eic2"}:
        yield Note("few_rows", "With under 15 rows or groups the bootstrap criteria are wild.")
    yield from _missing_scores(a, missing, corrections)


def _units(a: FittedModel, marked: Mask) -> str:
    data, units = a.model.data, np.flatnonzero(marked)
    if data.groups is None:
        units = units[np.argsort(data.row_numbers[units])]
    more = f" (or any of {len(units) - 3:,} more)" if len(units) > 3 else ""
    return " or ".join(data.unit_name(unit) for unit in units[:3]) + more


def _boundaries(a: FittedModel, estimates: list[Estimate]) -> Iterator[Note]:
    model, edge = a.model, int(a.fit.best.regime[0])
    if edge != REGULAR:
        if model.edges[edge] is not model.family:
            shape = model.family.parameters[-1]
            yield Note("boundary", f"The maximum is on a boundary: {shape.name} {shape.at_bound}.")
        elif not isinstance(model.family, NonRegular):
            first = model.family.parameters[0].name
            yield Note("boundary", f"The maximum puts some rows' {first} at the end of its range.")
        return
    normals = model.constraints.normals[model.constraints.touching(a.local.theta)[0]] != 0
    if (normals.sum(axis=1) > 1).any():
        yield Note(
            "boundary",
            "The maximum is on a boundary: one component is as narrow, beside the widest, as"
            " min_scale_ratio allows. It may only be a chance cluster.",
        )
    pressed = normals[normals.sum(axis=1) == 1].any(axis=0)
    for phrase, name in {
        predictor.parameter.at_bound: predictor.parameter.name
        for predictor in model.predictors
        if pressed[predictor.span].any()
    }.items():
        yield Note("boundary", f"The maximum is on a boundary: {name} {phrase}.")
    if a.local.flat.any():
        endless = [
            quoted(e.term or e.name) for e in estimates if np.isnan(e.std_error + e.estimate * 0)
        ]
        if (np.abs(a.pointwise[0]) < 1e-7).any():
            yield Note(
                "separation",
                "Some outcomes are predicted perfectly, so the likelihood is a supremum at which a"
                f" coefficient is infinite or not determined: {listed(endless)}.",
            )
        else:
            yield Note(
                "boundary",
                f"The likelihood is a supremum, with {listed(endless)} infinite or not determined.",
            )


def _missing_scores(
    a: FittedModel, missing: list[str], corrections: dict[str, Correction]
) -> Iterator[Note]:
    missing = list(missing)

    def explain(names: list[str], cause: str) -> Iterator[Note]:
        if own := [name for name in missing if name in names]:
            missing[:] = [name for name in missing if name not in own]
            yield Note("no_score", f"No {listed(own)}: {cause}.")

    if not missing:
        return
    gain, held_out = a.deletions.gain[0], a.deletions.held_out[0]
    if not np.isfinite(gain).all():
        cause = f"the likelihood has no maximum without {_units(a, ~np.isfinite(gain))}"
        yield from explain(["jic", "ajic", "bjic", "cv1", "jic2"], cause)
    if np.isinf(held_out).any():
        cause = f"{_units(a, np.isinf(held_out))} is impossible under the fit to the rest"
        yield from explain(["cv1"], cause)
    if np.isnan(held_out).any():
        cause = f"{_units(a, np.isnan(held_out))} cannot be predicted from the rest"
        yield from explain(["cv1"], cause)
    for name, correction in corrections.items():
        if np.isinf(correction.value[0]):
            yield from explain([name], "some value is impossible under the fit to a resample")
        elif failed := int(correction.failed[0]):
            refits = "pairs left out" if name == "jic2" else "resamples, over 1%,"
            yield from explain([name], f"{failed:,} {refits} have no maximum")
    yield from explain(["aicc"], f"it needs more than {a.model.size + 1} rows")
    yield from explain(["tic"], "the likelihood is not smooth at its maximum")
    yield from explain(missing, "it is not finite on these data")
