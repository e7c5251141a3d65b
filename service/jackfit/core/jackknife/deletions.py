"""Every deletion's maximum: the highest reached from any mode of the fit that could overtake."""

from dataclasses import replace

import numpy as np

from jackfit.core.families.base import NonRegular
from jackfit.core.fit.barrier import sharpened
from jackfit.core.fit.maximise import Fit, search
from jackfit.core.fit.newton import REGULAR, Maxima
from jackfit.core.fit.nonregular import edge_maxima, on_edge, within_reach
from jackfit.core.jackknife import error_control, hat
from jackfit.core.jackknife.influence import Influence, curvature
from jackfit.core.jackknife.refit import record, refit_units
from jackfit.core.jackknife.result import Deletions
from jackfit.core.model.independent import Model
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import Array, Mask

_FEW_UNITS = 200


def delete_each(
    model: Model, fit: Fit, local: Influence, pointwise: Array, tolerance: float
) -> Deletions:
    """`local` is the curvature at the highest smooth mode, and `pointwise` is at the fit itself."""
    fitted, smooth = fit.best.found, fit.best.found & (fit.best.regime == REGULAR)
    total = pointwise @ model.data.frequencies
    rest = total[:, None] - pointwise
    best = from_mode(model, local, np.broadcast_to(smooth[:, None], rest.shape), tolerance)
    for rank, mode in enumerate(fit.modes):
        rivals = mode.found & fitted & (~smooth if rank == 0 else True)
        if rivals.any():
            theta = np.where(rivals[:, None], mode.theta, local.theta)
            _try_rival(model, curvature(model, theta), rivals, rest, best, tolerance)
    if len(model.family.parameters) > 1 and rest.shape[1] <= _FEW_UNITS and local.flat.any():
        # From a supremum at infinity no climb comes back, though a deletion's maximum may.
        far = smooth & local.flat.any(axis=(1, 2))
        _search_afresh(model, np.broadcast_to(far[:, None], rest.shape), rest, best)
    if model.edges:
        _try_edges(model, fit, pointwise, rest, best)
    # Lower than where it began, a deletion has diverged and then settled for something else.
    best.gain[best.gain < -1e-6] = -np.inf
    return best


def from_mode(model: Model, local: Influence, wanted: Mask, tolerance: float) -> Deletions:
    samples, size, units = local.pulls.shape
    out = Deletions.none(samples, size, units)
    if not wanted.any():
        return out
    if tolerance and hat.applies(model):
        wanted = wanted & hat.by_hat_matrix(model, local, out)
    elif (
        tolerance
        and (order := error_control.first_order(model, units))
        and wanted.sum() > 20 * samples
    ):
        error_control.by_polynomial(model, local, wanted, out, tolerance, order)
        return out
    if wanted.any():
        guess = local.theta[..., None] - local.axes @ local.pulls * local.stride[:, None]
        refit_units(model, local, wanted, guess, out, tolerance)
    return out


def _try_rival(
    model: Model, local: Influence, rivals: Mask, rest: Array, best: Deletions, tolerance: float
) -> None:
    behind = rest - (local.state.value[:, None] - local.pointwise)
    reach = local.reach
    # A deletion gains about half its squared step, unless it moves far.
    hope = 2 * reach + np.where((reach > 0.2) | (local.leverage > 0.3), 3, 1e-3)
    wanted = rivals[:, None] & ~(hope < behind + best.gain)
    if wanted.any():
        found = from_mode(model, local, wanted, tolerance / 2)
        best.improve(replace(found, gain=np.where(wanted, found.gain - behind, -np.inf)))


def _try_edges(model: Model, fit: Fit, pointwise: Array, rest: Array, best: Deletions) -> None:
    fitted = fit.best.found[:, None]
    rough = fitted & (fit.best.regime != REGULAR)[:, None]
    last, found = best.theta[:, -1:].sum(axis=1), best.gain > -np.inf
    for k, edge in enumerate(model.edges):
        wanted = fitted & (rough | within_reach(model, edge, last, found))
        if (own := fit.best.regime == k).any():  # the same arithmetic on both sides of each gain
            total = edge_maxima(model, k, model.whole).value
            rest = np.where(own[:, None], total[:, None] - pointwise, rest)
        if problems := _deletions(wanted):
            _offer(model, problems, edge_maxima(model, k, problems), rest, best)
        # Under a scheme an edge can have several maxima, and a fresh start may find a lower one.
        if not model.is_exact and (problems := _deletions(own[:, None] & (best.gain < 0))):
            maxima = sharpened(on_edge(model, k), problems, fit.best.theta[problems.sample])
            maxima.regime[:] = k
            _offer(model, problems, maxima, rest, best)
    if isinstance(model.family, NonRegular):
        return
    # Without the value at the wall, a fit that was on an edge may come off it.
    wanted = rough & ~found
    if rest.shape[1] > _FEW_UNITS:
        wanted = error_control.top(best.gain, wanted, 3)
    _search_afresh(model, wanted, rest, best)


def _search_afresh(model: Model, wanted: Mask, rest: Array, best: Deletions) -> None:
    if problems := _deletions(wanted):
        maxima = Maxima.none(len(problems), model.size)
        search(model, problems, maxima, np.arange(len(problems)))
        _offer(model, problems, maxima, rest, best)


def _deletions(wanted: Mask) -> Problems:
    samples, units = np.nonzero(wanted)
    return Problems(samples, units[:, None])


def _offer(model: Model, problems: Problems, maxima: Maxima, rest: Array, best: Deletions) -> None:
    assert problems.left_out is not None
    found = Deletions.none(*best.theta.shape)
    record(model, problems, maxima, rest[problems.sample, problems.left_out[:, 0]], found)
    best.improve(found)
