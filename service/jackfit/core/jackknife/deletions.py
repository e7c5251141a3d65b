"""Every deletion's maximum, by the cheapest route that meets the tolerance.

A normal linear model has exact formulas. A smooth likelihood with many units takes the Taylor
polynomial, under error control. A maximum at a kink or a wall needs only the rows near it. Anything
else is refitted, as everything is at a tolerance of 0.
"""

from dataclasses import replace

import numpy as np

from jackfit.core.fit.follow import FEW_UNITS, can_return, follow, search_afresh
from jackfit.core.fit.result import Maxima
from jackfit.core.jackknife import error_control, hat
from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.refit import record, refit_units
from jackfit.core.jackknife.result import Deletions
from jackfit.core.jackknife.routes import Route, first_route
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import Array, Mask

# A deletion that ends this far below where it began has diverged and settled for something else.
_LOST_GROUND = 1e-6
_STAND_IN_MARGIN = 3  # on the tolerance, since no indicator shows the error of a unit's own term
_WORTH_A_POLYNOMIAL = 20  # deletions in each sample; this changes only speed


def delete_each(
    model: Likelihood, best: Maxima, local: Influence, pointwise: Array, tolerance: float
) -> Deletions:
    """Follow each sample's fit, `best`, through the deletion of each unit.

    `pointwise` holds each l_i at the fit, and `tolerance` is the error allowed in jic and in cv1.
    """
    out = Deletions.none(*local.scores.shape)
    present = best.found[:, None] & (model.frequencies > 0)
    regular = present & best.regular[:, None]
    if regular.any():
        _from_regular(model, best, local, regular, tolerance, out)
    if can_return(model) and model.units <= FEW_UNITS and local.flat.any():
        # From a supremum at infinity no climb comes back, though a deletion's maximum may.
        problems = _deletions(regular & np.reshape(local.flat.any(axis=(1, 2)), (-1, 1)))
        maxima, found = Maxima.none(len(problems), model.size), Deletions.none(*out.theta.shape)
        search_afresh(model, problems, maxima, np.arange(len(problems)))
        record(model, problems, maxima, model.total(pointwise), pointwise, found)
        out.improve(found)
    if problems := _deletions(present & ~regular):
        maxima = follow(model, problems, best, best.theta[problems.sample], tolerance=tolerance)
        record(model, problems, maxima, best.value, pointwise, out, tolerance)
    out.gain[out.gain < -_LOST_GROUND] = -np.inf
    if not model.frequencies.all():
        out.leave_unchanged(model.frequencies == 0, best.theta, pointwise)
    return out


def _from_regular(
    model: Likelihood,
    best: Maxima,
    local: Influence,
    wanted: Mask,
    tolerance: float,
    out: Deletions,
) -> None:
    many = wanted.sum() > _WORTH_A_POLYNOMIAL * model.samples
    if tolerance and hat.applies(model):
        wanted = wanted & hat.by_hat_matrix(model, local, out)
    elif tolerance and model.is_smooth and many and (route := first_route(model)):
        if stand_in := model.near(local.theta, local.covariance / model.units):
            local, route = replace(local, stand_in=stand_in), Route.WHOLE
            tolerance /= _STAND_IN_MARGIN
        error_control.by_polynomial(model, best, local, wanted, out, tolerance, route)
        return
    if wanted.any():
        refit_units(model, best, local, wanted, local.first_order(), out, tolerance)


def _deletions(wanted: Mask) -> Problems:
    """Return the problem of leaving out each marked unit of (samples, units)."""
    samples, units = np.nonzero(wanted)
    return Problems(samples, units[:, None])
