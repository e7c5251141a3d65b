"""Deletions by refitting."""

import numpy as np

from jackfit.core.fit.follow import from_regular
from jackfit.core.fit.newton import PRECISION, maximise
from jackfit.core.fit.nonregular import on_edge
from jackfit.core.fit.result import REGULAR, Maxima, Status
from jackfit.core.jackknife.influence import Influence, principal_axes
from jackfit.core.jackknife.result import Deletions
from jackfit.core.model.independent import Model
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, blocks

_SLOW = 10  # steps; a climb that takes more may have been heading for infinity


def refit_units(
    model: Model, local: Influence, wanted: Mask, guess: Array, out: Deletions, tolerance: float
) -> None:
    """Refit the wanted deletions, from a guess of (samples, p, units) where that is near."""
    precision = float(np.clip(tolerance * 1e-4, PRECISION / 100, 10 * PRECISION))
    all_samples, all_units = np.nonzero(wanted)
    for part in blocks(len(all_units), 128 * BLOCK // (model.size + 2) ** 2):
        samples, units = all_samples[part], all_units[part]
        problems, centre = Problems(samples, units[:, None]), local.theta[samples]
        start = guess[samples, :, units]
        shift = start - centre
        near = np.abs(np.vecdot((shift[:, None] @ local.state.hessian[samples])[:, 0], shift)) < 1
        start = model.constraints.snapped(np.where(near[:, None], start, centre))
        maxima = from_regular(model, problems, start, centre, precision)
        rest = local.state.value[samples] - local.pointwise[samples, units]
        record(model, problems, maxima, rest, out)
        # A unit that the rest predict very badly magnifies the last digits of their fit.
        loss = local.pointwise[samples, units] - out.held_out[samples, units]
        if len(
            steep := np.flatnonzero(
                maxima.found & (maxima.regime == REGULAR) & (loss > 100) & np.isfinite(loss)
            )
        ):
            closer = maximise(model, problems[steep], maxima.theta[steep], precision)
            maxima.theta[steep[closer.found]] = closer.theta[closer.found]
            record(model, problems[steep], maxima[steep], rest[steep], out)
        _sharpen_gains(model, local, samples, units, out)
        doubtful = (maxima.steps > _SLOW) | (local.leverage[samples, units] > 0.99)
        doubtful |= loss > 20
        doubtful &= maxima.found & (maxima.regime == REGULAR) & (maxima.status != Status.AT_A_KINK)
        if doubtful.any():
            _mark_unpredictable(model, problems[doubtful], maxima[doubtful], local, out)


def _sharpen_gains(
    model: Model, local: Influence, samples: Indices, units: Indices, out: Deletions
) -> None:
    """A gain is a difference of totals, whose rounding a row's many copies would multiply.

    It is also the integral of the unit's own loss as its weight goes to 0. The quadratic through
    that loss's slope at one end and its value at the other is used wherever the two ways agree.
    """
    if model.rows.weights is None:
        return
    loss = local.pointwise[samples, units] - out.held_out[samples, units]
    integral = loss / 3 + local.pull[samples, units] / 6
    noise = 2e-15 * (np.abs(local.pointwise) @ model.data.frequencies + model.data.n)[samples]
    direct = out.gain[samples, units]
    out.gain[samples, units] = np.where(np.abs(integral - direct) < noise, integral, direct)


def record(model: Model, problems: Problems, maxima: Maxima, rest: Array, out: Deletions) -> None:
    """Store refitted deletions. `rest` is each one's log-likelihood before it was refitted."""
    assert problems.left_out is not None
    samples, units = problems.sample, problems.left_out[:, 0]
    held_out = np.empty(len(units))
    for edge in np.unique(maxima.regime) if model.edges else [REGULAR]:
        some = maxima.regime == edge
        held_out[some] = _held_out(
            on_edge(model, edge), maxima.theta[some], samples[some], units[some]
        )
    out.gain[samples, units] = maxima.value - rest
    out.held_out[samples, units] = np.where(np.isnan(held_out), -np.inf, held_out)
    if (undetermined := maxima.status == Status.UNIDENTIFIED).any():
        out.held_out[samples[undetermined], units[undetermined]] = np.nan
    out.theta[samples, :, units], out.regime[samples, units] = maxima.theta, maxima.regime
    out.refitted[samples, units] = (maxima.status != Status.CLOSED_FORM) | (
        maxima.regime == REGULAR
    )
    touching = model.constraints.touching(maxima.theta).any(axis=1)
    out.on_boundary[samples, units] = maxima.found & (touching | (maxima.regime != REGULAR))


def _held_out(model: Model, theta: Array, samples: Indices, units: Indices) -> Array:
    values: Array = model.left_out(theta.T[None], units, samples, derivatives=False)[0][0]
    return values


def _mark_unpredictable(
    model: Model, problems: Problems, maxima: Maxima, local: Influence, out: Deletions
) -> None:
    """Mark the units whose likelihood changes along a direction that the rest leave free."""
    assert problems.left_out is not None
    samples, units = problems.sample, problems.left_out[:, 0]
    flat = principal_axes(model, maxima.hessian, model.constraints.touching(maxima.theta))[1]
    which, axis = np.nonzero(flat.any(axis=1))
    if not len(which):
        return
    np.add.at(out.loose, samples, flat @ flat.swapaxes(1, 2))
    moved = maxima.theta[which] + flat[which, :, axis] / np.sqrt(model.data.n)
    change = _held_out(model, moved, samples[which], units[which])
    change = change - out.held_out[samples[which], units[which]]
    free = which[~(np.abs(change) < 1e-5)]
    out.held_out[samples[free], units[free]] = np.nan
    more = flat.any(axis=1).sum(axis=1) > local.flat[samples].any(axis=1).sum(axis=1)
    out.on_boundary[samples[more], units[more]] = True
