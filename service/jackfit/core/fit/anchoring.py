"""Decide from a first fit which of a curve's amplitudes to anchor, as model/curve.py describes."""

from dataclasses import replace

import numpy as np

from jackfit.core.fit.nonregular import AnyModel
from jackfit.core.fit.result import Maxima
from jackfit.core.model.curve import Curve, variables
from jackfit.core.model.independent import Model
from jackfit.core.numerics.arrays import Array

# How far a valley may bend within one standard error, in units of its width. Beyond this, Newton's
# steps are short and a prediction is far from linear in the coordinates.
_MOST_BEND = 0.5


def anchored(model: AnyModel, first: Maxima) -> tuple[AnyModel, Array] | None:
    """Return the model with straighter valleys, and the first fit in its coordinates."""
    if not isinstance(model, Model) or not model.curve_size:
        return None
    curve = model.sources[0]
    usable = np.flatnonzero(np.isfinite(first.height))[:1]
    if not isinstance(curve, Curve) or model.component or not len(usable):
        return None
    size, rows = len(curve.names), model.rows.of_samples(usable)
    theta = first.theta[usable, :size]
    fitted = curve.at(theta, rows)
    target = curve.working.natural(model.family.pseudo_response(rows.y, model.fixed(rows)))
    noise = np.sqrt(np.mean(np.square(target - fitted.value)))
    jacobian = np.array([fitted.gradient.get(k, 0.0) + 0 * target for k in range(size)])[:, 0]
    lengths = np.linalg.norm(jacobian, axis=1)
    if not (np.isfinite(lengths).all() and lengths.all()):
        return None
    # The least-squares covariance is errors @ errors.T.
    errors = noise * np.linalg.pinv((jacobian / lengths[:, None]).T) / lengths[:, None]
    anchors = {}
    for k in np.flatnonzero(curve.linear(rows)).tolist():
        if np.isfinite(model.predictors[k].parameter.bounds).any() and not _is_sign(model, k):
            continue
        row = int(np.abs(jacobian[k]).argmax())
        anchor = rows.take(slice(row, row + 1))
        basis = curve.basis(k, variables(theta), anchor)
        slopes = np.array([np.ravel(basis.gradient.get(m, 0.0))[0] for m in range(size)])
        wobble = np.square(slopes @ errors / basis.value.item()).sum()
        if wobble * abs(theta[0, k]) * lengths[k] > _MOST_BEND * noise and basis.value.item() > 0:
            anchors[k] = anchor
    if not anchors:
        return None
    curve, start = replace(curve, anchors=anchors), first.theta.copy()
    start[:, :size] = curve.coordinates(start[:, :size])
    return replace(model, sources=(curve, *model.sources[1:])), start


def _is_sign(model: Model, k: int) -> bool:
    """Say whether an amplitude's bounds only fix its sign, which anchoring keeps."""
    return all(bound == 0 or np.isinf(bound) for bound in model.predictors[k].parameter.bounds)
