"""Deletions from a normal linear model, exactly, by the hat matrix.

With the residual r_i in units of the fitted sd, the hat value h_i and q_i = r_i^2 / (1 - h_i):

    coefficients move by  -covariance x_i r_i / (sd (1 - h_i))
    the variance is multiplied by  (n - q_i) / (n - 1)

and the gain and the held-out term follow from the normal density.
"""

from typing import TypeGuard

import numpy as np

from jackfit.core.jackknife.influence import LEVERAGE_ONE, Influence
from jackfit.core.jackknife.result import Deletions
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.model.predictors import Known, Linked
from jackfit.core.numerics.arrays import Mask

_VARIANCE_KEPT = 1e-3  # with less of it left the formulas cancel, and the deletion is refitted


def applies(model: Likelihood) -> TypeGuard[Model]:
    if type(model) is not Model:
        return False
    mean, scale = model.sources[0], model.sources[-1]
    return (
        model.family.least_squares
        and model.is_exact
        and model.data.groups is None
        and isinstance(mean, Linked)
        and mean.link is mean.working
        and (isinstance(scale, Known) or model.rows.designs[-1] is None)
    )


def by_hat_matrix(model: Model, local: Influence, out: Deletions) -> Mask:
    """Fill in every deletion, and mark those where the formulas cancel and a refit is needed."""
    rows, span, n = model.rows, model.spans[0], model.counts[:, None]
    mean, log_scale = (p.value for p in model.parameters(local.theta, rows, derivatives=False))
    precision = np.exp(-2 * log_scale)
    residual = rows.statistics[0] - mean
    square = residual * residual * precision
    design, spread = rows.designs[0], local.covariance[:, span, span]
    if design is None:
        hat = spread[:, 0] * precision
    else:
        spread = spread @ design.transpose(1, 0, 2)
        hat = np.einsum("psr,spr->sr", design, spread) * precision
    inflation = 1 / (1 - hat)
    removed = square * inflation
    np.multiply(spread, (residual * precision * -inflation)[:, None], out=out.theta[:, span])
    out.theta[:, span] += local.theta[:, span, None]
    if isinstance(model.sources[-1], Known):
        out.gain[:] = removed * hat / 2
        out.held_out[:] = local.pointwise + (square - removed * inflation) / 2
        return np.broadcast_to(hat > LEVERAGE_ONE, square.shape)
    change = (1 - removed) / (n - 1)  # of the variance, relative
    log_ratio = np.log1p(change)
    out.gain[:] = (1 - square - (n - 1) * log_ratio) / 2
    out.held_out[:] = (
        local.pointwise + (square - log_ratio - removed * inflation / (1 + change)) / 2
    )
    out.theta[:, -1] = local.theta[:, -1:] + log_ratio / 2
    return np.asarray(~((hat < LEVERAGE_ONE) & (change > _VARIANCE_KEPT - 1)))
