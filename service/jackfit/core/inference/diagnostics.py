"""What a caller should know about one candidate's fit, and why a fit failed."""

from collections.abc import Iterator

import numpy as np

from jackfit.core.families.custom import Custom
from jackfit.core.fit.nonregular import edge_in_words
from jackfit.core.fit.result import Status
from jackfit.core.formula.frame import number_label
from jackfit.core.inference.estimates import Estimate
from jackfit.core.inference.fitted import Fitted
from jackfit.core.inference.resampling import Correction
from jackfit.core.jackknife.influence import LEVERAGE_ONE, principal_axes
from jackfit.core.jackknife.separation import CERTAIN
from jackfit.core.model.curve import Curve
from jackfit.core.model.independent import Model
from jackfit.core.numerics.arrays import Array, Mask
from jackfit.errors import Note, listed, quoted

RIVAL = 2  # another maximum this close in log-likelihood gets a warning
_SAME_MAXIMUM = 1e-5
_AT_ITS_END = 1e-2  # on the working scale
_MANY_TIES = 0.2  # of the rows
_FEW_FOR_BOOTSTRAP = 15  # units
_NOT_FOUND = {
    Status.BAD_START: "the likelihood is not finite at the start or near it. Check the start and"
    " the expression",
    Status.STEP_LIMIT: f"the climb was still rising after {Model.most_steps} steps. Try a start"
    " closer to the data, or check whether a parameter runs to infinity",
    Status.STALLED: "the climb stalled where the likelihood is not smooth. Check the start and the"
    " expression",
}


def no_maximum(fitted: Fitted) -> str:
    """Say why the first sample has no fit, from how its climbs ended."""
    model, status = fitted.model, Status(fitted.fit.best.status[0])
    curve = model.sources[0]
    if isinstance(curve, Curve) and status != Status.BAD_START and fitted.undetermined[0].any():
        names = listed([quoted(curve.names[k]) for k in np.flatnonzero(fitted.undetermined[0])])
        return (
            f"The curve is flat in {names} at its best fit, so the data do not determine it. That"
            " happens at a step, with a redundant parameter, and where one runs to infinity. Fix"
            " its value in the expression, or use a simpler or a smooth curve."
        )
    if status != Status.BAD_START and (name := _varying_to_its_end(fitted)):
        return (
            f"The likelihood rises until the {name} of some rows reaches the end of its range,"
            f" which a {name} with predictors cannot do. Let it be constant instead."
        )
    if fitted.fit.outdone[0] and np.ptp(model.data.y):
        return (
            "The likelihood has no highest maximum: from a simpler case of this model, or from"
            " another start, it keeps rising past every maximum that it has."
        )
    if (isinstance(curve, Curve) or isinstance(model.family, Custom)) and status in _NOT_FOUND:
        return f"No maximum was found: {_NOT_FOUND[status]}."
    return f"The likelihood has no maximum: {_why_it_rises(model)}."


def _varying_to_its_end(fitted: Fitted) -> str | None:
    """Name a parameter with predictors that the highest climb took to one of its bounds."""
    model = fitted.model
    at = model.parameters(fitted.fit.best.theta, model.rows, derivatives=False)
    for parameter, working in zip(model.family.parameters, at, strict=True):
        distance = np.abs(working.value[0, :, None] - parameter.bounds).min()
        if working.value.shape[1] > 1 and parameter.start is None and distance < _AT_ITS_END:
            return parameter.name
    return None


def _why_it_rises(model: Model) -> str:
    y, weights = model.data.y[0], model.data.weights
    values, index = np.unique(y, return_inverse=True)
    counts = np.bincount(index, None if weights is None else weights[0])
    commonest = number_label(float(values[counts.argmax()]))
    if (ends := model.data.censoring) and np.isinf(ends.upper - ends.lower).all():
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
        and counts.max() > _MANY_TIES * model.data.n
        and counts.max() > 1
    ):
        tied = f"{round(counts.max()):,} of {model.data.n:,} values are tied at {commonest}"
        cause = f"{tied}, and it keeps rising as the fit closes in on them"
    else:
        cause = (
            "from every start it keeps rising or leaves the parameters' range. The model may fit"
            " some rows exactly, or have too many parameters for them"
        )
    return cause


def _rival_gaps(fitted: Fitted) -> Array:
    """Return how far below each sample's fit its nearest rival lies; infinity if none is near."""
    best, gaps = fitted.fit.best, np.full(fitted.model.samples, np.inf)
    for mode in fitted.fit.modes:
        gap = best.value - mode.value
        if (near := (gap > _SAME_MAXIMUM) & (gap < RIVAL)).any():
            # A point with a flat direction, such as two equal components, is only a smaller model.
            touching = fitted.model.constraints.touching(mode.theta)
            flat = principal_axes(fitted.model, mode.hessian, touching)[1].any(axis=(1, 2))
            gaps = np.where(near & ~flat, np.minimum(gaps, gap), gaps)
    return gaps


def uneventful(fitted: Fitted) -> Mask:
    """Mark the samples about which there is nothing to say."""
    odd = fitted.local.flat.any(axis=(1, 2)) | fitted.model.constraints.touching(
        fitted.local.theta
    ).any(axis=1)
    odd |= np.isfinite(_rival_gaps(fitted)) | bool(fitted.model.dependence)
    odd |= fitted.deletions.on_boundary.any(axis=1) | np.isnan(fitted.deletions.held_out).any(
        axis=1
    )
    return np.asarray(
        fitted.smooth & ~odd & (not any(predictor.aliased for predictor in fitted.model.predictors))
    )


def notes(
    fitted: Fitted,
    estimates: list[Estimate],
    missing: list[str],
    corrections: dict[str, Correction],
) -> Iterator[Note]:
    """Yield the warnings of a single sample. What gives one here must also fail `uneventful`.

    `missing` names the criteria that have no score.
    """
    for predictor in fitted.model.predictors:
        if predictor.aliased:
            terms = listed([quoted(name) for name in predictor.aliased])
            yield Note("aliased", f"Dropped and not counted, as other terms determine it: {terms}.")
    on_boundary = list(_boundaries(fitted, estimates))
    yield from on_boundary
    if np.isfinite(gap := _rival_gaps(fitted)[0]):
        yield Note(
            "rival_maximum",
            f"Another maximum is only {gap:.2g} lower in log-likelihood, so slightly different data"
            " could give quite different estimates. The scores and errors are those of the higher.",
        )
    alone = (fitted.local.leverage[0] > LEVERAGE_ONE) & np.isnan(fitted.deletions.held_out[0])
    alone &= np.isfinite(fitted.deletions.gain[0])
    if alone.any() and not any(note.code == "separation" for note in on_boundary):
        yield Note(
            "rests_on_one_row",
            f"A parameter rests on {_units(fitted, alone)} alone, which deletions barely penalise.",
        )
    reached = fitted.deletions.on_boundary[0] & ~alone
    if reached.any() and not on_boundary and fitted.model.family.regular:
        yield Note(
            "deletion_on_boundary",
            f"Without {_units(fitted, reached)} the maximum is on a boundary. The scores use it.",
        )
    if fitted.model.data.frequencies.sum() < _FEW_FOR_BOOTSTRAP and corrections.keys() & {
        "eic",
        "eic2",
    }:
        yield Note("few_rows", "With under 15 rows or groups the bootstrap criteria are wild.")
    yield from _missing_scores(fitted, missing, corrections)


def _units(fitted: Fitted, marked: Mask) -> str:
    data, units = fitted.model.data, np.flatnonzero(marked)
    if data.groups is None:
        units = units[np.argsort(data.row_numbers[units])]
    more = f" (or any of {len(units) - 3:,} more)" if len(units) > 3 else ""
    return " or ".join(data.unit_name(unit) for unit in units[:3]) + more


def _boundaries(fitted: Fitted, estimates: list[Estimate]) -> Iterator[Note]:
    model, best = fitted.model, fitted.fit.best
    if not best.regular[0]:
        if message := edge_in_words(model, int(best.regime[0])):
            yield Note("boundary", message)
        return
    if fitted.fit.best.status[0] == Status.AT_A_KINK:
        yield Note("boundary", "The maximum is at a kink: the curve bends exactly at a row.")
        return
    if model.dependence:
        for phrase in model.dependence.boundaries(best.theta[0, -model.dependence.size :]):
            yield Note("boundary", f"The maximum is on a boundary: {phrase}.")
    touched = model.constraints.normals[model.constraints.touching(fitted.local.theta)[0]]
    normals = touched != 0
    if (normals.sum(axis=1) > 1).any():
        yield Note(
            "boundary",
            "The maximum is on a boundary: one component is as narrow, beside the widest, as"
            " min_scale_ratio allows. It may only be a chance cluster.",
        )
    sides, phrases = touched[normals.sum(axis=1) == 1].sum(axis=0), {}
    for predictor in model.predictors:
        if side := sides[predictor.span].sum():
            parameter = predictor.parameter
            phrases[(side < 0 and parameter.at_upper_bound) or parameter.at_bound] = parameter.name
    for phrase, name in phrases.items():
        yield Note("boundary", f"The maximum is on a boundary: {name} {phrase}.")
    if fitted.local.flat.any():
        endless = [
            quoted(e.term or e.name) for e in estimates if np.isnan(e.std_error + e.estimate * 0)
        ]
        if (np.abs(fitted.pointwise[0]) < CERTAIN).any():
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
    fitted: Fitted, missing: list[str], corrections: dict[str, Correction]
) -> Iterator[Note]:
    missing = list(missing)

    def explain(names: list[str], cause: str) -> Iterator[Note]:
        if affected := [name for name in missing if name in names]:
            missing[:] = [name for name in missing if name not in affected]
            yield Note("no_score", f"No {listed(affected)}: {cause}.")

    if not missing:
        return
    gain, held_out = fitted.deletions.gain[0], fitted.deletions.held_out[0]
    if not np.isfinite(gain).all() and not np.isnan(gain).all():  # all NaN: they were skipped
        cause = f"the likelihood has no maximum without {_units(fitted, ~np.isfinite(gain))}"
        yield from explain(["jic", "ajic", "bjic", "gjic", "cv1", "jic2"], cause)
    if np.isinf(held_out).any():
        cause = f"{_units(fitted, np.isinf(held_out))} is impossible under the fit to the rest"
        yield from explain(["cv1"], cause)
    if np.isnan(held_out).any():
        cause = f"{_units(fitted, np.isnan(held_out))} cannot be predicted from the rest"
        yield from explain(["cv1"], cause)
    for name, correction in corrections.items():
        if np.isinf(correction.value[0]):
            yield from explain([name], "some value is impossible under the fit to a resample")
        elif failed := int(correction.failed[0]):
            refits = "pairs left out" if name == "jic2" else "resamples, over 1%,"
            yield from explain([name], f"{failed:,} {refits} have no maximum")
    yield from explain(["aicc"], f"it needs more than {fitted.model.size + 1} rows")
    yield from explain(["tic"], "the likelihood is not smooth at its maximum")
    yield from explain(missing, "it is not finite on these data")
