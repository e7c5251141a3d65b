"""Deletions by refitting: each is a climb on the data with one copy of one unit taken away."""

import numpy as np

from jackfit.core.fit.follow import follow
from jackfit.core.fit.newton import PRECISION, maximise
from jackfit.core.fit.nonregular import by_regime
from jackfit.core.fit.result import Maxima, Status
from jackfit.core.jackknife.influence import LEVERAGE_ONE, Influence, principal_axes
from jackfit.core.jackknife.result import Deletions
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, blocks

# These change answers. A unit's *loss* is l_i(t) - l_i(t_-i): how much worse the rest predict it.
_PRECISION_PER_TOLERANCE = 1e-4
_STEEP_LOSS = 100  # such a loss magnifies the last digits of the refit
_SUSPECT_LOSS = 20  # such a unit may be one that the rest cannot predict at all
_SUSPECT_STEPS = 10  # a climb that takes more may have been heading for infinity
_UNCHANGED = 1e-5  # in a held-out term, along a direction that the rest leave free


def refit_units(
    model: Likelihood,
    best: Maxima,
    local: Influence,
    wanted: Mask,
    guess: Array,
    out: Deletions,
    tolerance: float,
) -> None:
    """Refit the wanted deletions into `out`, from a guess of (samples, p, units) if it is near."""
    precision = tolerance * _PRECISION_PER_TOLERANCE
    precision = float(np.clip(precision, PRECISION / 100, 10 * PRECISION))
    all_samples, all_units = np.nonzero(wanted)
    for part in blocks(len(all_units), 128 * BLOCK // (model.size + 2) ** 2):
        samples, units = all_samples[part], all_units[part]
        problems, centre = Problems(samples, units[:, None]), local.theta[samples]
        start = guess[samples, :, units]
        shift = start - centre
        squared_step = np.abs(
            np.vecdot((shift[:, None] @ local.state.hessian[samples])[:, 0], shift)
        )
        start = np.where(squared_step[:, None] < 1, start, centre)
        maxima = follow(model, problems, best, start, precision, tolerance)
        record(model, problems, maxima, local.state.value, local.pointwise, out, tolerance)

        loss = local.pointwise[samples, units] - out.held_out[samples, units]
        smooth = maxima.smooth
        if len(steep := np.flatnonzero(smooth & (loss > _STEEP_LOSS) & np.isfinite(loss))):
            closer = maximise(model, problems[steep], maxima.theta[steep], precision)
            maxima.theta[steep[closer.found]] = closer.theta[closer.found]
            record(model, problems[steep], maxima[steep], local.state.value, local.pointwise, out)
        _sharpen_gains(model, local, samples, units, out)
        suspect = (maxima.steps > _SUSPECT_STEPS) | (loss > _SUSPECT_LOSS)
        suspect |= local.leverage[samples, units] > LEVERAGE_ONE
        if (suspect := suspect & smooth).any():
            _mark_unpredictable(model, problems[suspect], maxima[suspect], local, out)


def _sharpen_gains(
    model: Likelihood, local: Influence, samples: Indices, units: Indices, out: Deletions
) -> None:
    """Take the rounding out of gains, which a row's many copies would multiply.

    A gain is a difference of two totals. It is also the integral of the unit's loss as its weight
    goes from 1 to 0. That loss starts at 0 with the slope |s_i|^2, and its end is known, so the
    quadratic through them integrates to loss / 3 + |s_i|^2 / 6. Use that where the two ways agree.
    """
    if (model.frequencies <= 1).all():
        return
    loss = local.pointwise[samples, units] - out.held_out[samples, units]
    integral = loss / 3 + local.squared_score[samples, units] / 6
    direct = out.gain[samples, units]
    agree = np.abs(integral - direct) < model.rounding(local.pointwise)[samples]
    out.gain[samples, units] = np.where(agree, integral, direct)


def record(
    model: Likelihood,
    problems: Problems,
    maxima: Maxima,
    total: Array,
    pointwise: Array,
    out: Deletions,
    tolerance: float = 0,
) -> None:
    """Store refitted deletions, given each sample's L and each l_i at the fit."""
    assert problems.left_out is not None
    samples, units = problems.sample, problems.left_out[:, 0]
    held_out = np.empty(len(units))
    for likelihood, some in by_regime(model, maxima.regime):
        held_out[some] = _held_out(likelihood, maxima.theta[some], samples[some], units[some])
    held_out[np.isnan(held_out)] = -np.inf
    held_out[maxima.status == Status.UNIDENTIFIED] = np.nan
    out.gain[samples, units] = maxima.value - (total[samples] - pointwise[samples, units])
    out.held_out[samples, units] = held_out
    out.theta[samples, :, units], out.regime[samples, units] = maxima.theta, maxima.regime
    out.refitted[samples, units] = (maxima.status != Status.CONDENSED) & (
        (maxima.status != Status.CLOSED_FORM) | maxima.regular
    )
    # A condensed deletion counts as having used its whole share of the tolerance.
    np.add.at(out.error, samples[maxima.status == Status.CONDENSED], tolerance / (model.units + 1))
    touching = model.constraints.touching(maxima.theta).any(axis=1)
    out.on_boundary[samples, units] = maxima.found & (touching | ~maxima.regular)


def _held_out(model: Likelihood, theta: Array, samples: Indices, units: Indices) -> Array:
    values: Array = model.left_out(theta.T[None], units, samples, derivatives=False)[0][0]
    return values


def _mark_unpredictable(
    model: Likelihood, problems: Problems, maxima: Maxima, local: Influence, out: Deletions
) -> None:
    """Mark the units whose likelihood changes along a direction that the rest leave free."""
    assert problems.left_out is not None
    samples, units = problems.sample, problems.left_out[:, 0]
    flat = principal_axes(model, maxima.hessian, model.constraints.touching(maxima.theta))[1]
    which, axis = np.nonzero(flat.any(axis=1))
    if not len(which):
        return
    np.add.at(out.undetermined, samples, flat @ flat.swapaxes(1, 2))
    moved = maxima.theta[which] + flat[which, :, axis] / np.sqrt(model.n)
    there = _held_out(model, moved, samples[which], units[which])
    free = which[~(np.abs(there - out.held_out[samples[which], units[which]]) < _UNCHANGED)]
    out.held_out[samples[free], units[free]] = np.nan
    flatter = flat.any(axis=1).sum(axis=1) > local.flat[samples].any(axis=1).sum(axis=1)
    out.on_boundary[samples[flatter], units[flatter]] = True
