"""Every deletion's maximum, by the cheapest route that meets the tolerance."""

import numpy as np

from jackfit.core.fit.follow import along_edge, leave_edge, search_afresh
from jackfit.core.fit.nonregular import edge_maxima
from jackfit.core.fit.result import REGULAR, Maxima
from jackfit.core.jackknife import error_control, hat
from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.refit import record, refit_units
from jackfit.core.jackknife.result import Deletions
from jackfit.core.model.independent import Model
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import Array, Mask

# With more units than this, only the few most influential can take a fit off its boundary.
_FEW_UNITS = 200
_MOST_INFLUENTIAL = 3


def delete_each(
    model: Model, best: Maxima, local: Influence, pointwise: Array, tolerance: float
) -> Deletions:
    """Follow each sample's fit, `best`, through the deletion of each unit."""
    regular = best.found & (best.regime == REGULAR)
    out = _from_regular(model, local, np.broadcast_to(regular[:, None], pointwise.shape), tolerance)
    if model.can_return and pointwise.shape[1] <= _FEW_UNITS and local.flat.any():
        _from_infinity(model, regular & local.flat.any(axis=(1, 2)), pointwise, out)
    for edge in set(best.regime[best.found].tolist()) - {REGULAR}:
        _from_edge(model, edge, best, pointwise, out)
    # Lower than where it began, a deletion has diverged and then settled for something else.
    out.gain[out.gain < -1e-6] = -np.inf
    return out


def _from_regular(model: Model, local: Influence, wanted: Mask, tolerance: float) -> Deletions:
    samples, size, units = local.pulls.shape
    out = Deletions.none(samples, size, units)
    if not wanted.any():
        return out
    if tolerance and hat.applies(model):
        wanted = wanted & hat.by_hat_matrix(model, local, out)
    elif (
        tolerance
        and not model.has_kinks
        and (order := error_control.first_order(model, units))
        and wanted.sum() > 20 * samples
    ):
        error_control.by_polynomial(model, local, wanted, out, tolerance, order)
        return out
    if wanted.any():
        guess = local.theta[..., None] - local.axes @ local.pulls * local.stride[:, None]
        refit_units(model, local, wanted, guess, out, tolerance)
    return out


def _from_infinity(model: Model, samples: Mask, pointwise: Array, out: Deletions) -> None:
    """From a supremum at infinity no climb comes back, though a deletion's maximum may."""
    problems = _deletions(samples, pointwise)
    maxima = Maxima.none(len(problems), model.size)
    search_afresh(model, problems, maxima, np.arange(len(problems)))
    rest = (pointwise @ model.data.frequencies)[:, None] - pointwise
    found = Deletions.none(*out.theta.shape)
    record(model, problems, maxima, rest[samples].ravel(), found)
    out.improve(found)


def _from_edge(model: Model, edge: int, best: Maxima, pointwise: Array, out: Deletions) -> None:
    samples = best.found & (best.regime == edge)
    problems = _deletions(samples, pointwise)
    # A gain is a small difference, so both its sides come from the same arithmetic.
    total = edge_maxima(model, edge, model.whole).value if model.is_exact else best.value
    rest, centre = (total[:, None] - pointwise)[samples], best.theta[problems.sample]
    maxima = along_edge(model, edge, problems, centre)
    gain = maxima.value.reshape(rest.shape) - rest
    leaving = np.ones(rest.shape, dtype=bool)
    if rest.shape[1] > _FEW_UNITS:
        leaving = error_control.top(gain, leaving, _MOST_INFLUENTIAL) | np.isinf(gain)
    leave_edge(model, edge, problems, centre, maxima, np.flatnonzero(leaving))
    record(model, problems, maxima, rest.ravel(), out)


def _deletions(samples: Mask, pointwise: Array) -> Problems:
    """Return the problem of leaving out each unit of each marked sample."""
    which, units = np.nonzero(np.broadcast_to(samples[:, None], pointwise.shape))
    return Problems(which, units[:, None])
