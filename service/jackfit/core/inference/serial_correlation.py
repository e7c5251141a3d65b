"""Are a fit's residuals correlated in the order of the rows? Every criterion assumes not.

A row's residual is its score in the first coordinate, which every smooth family has, under any
censoring. The statistic is their autocorrelation at lag 1.
"""

import numpy as np

from jackfit.core.fit.nonregular import by_regime
from jackfit.core.inference.distribution import Distribution
from jackfit.core.inference.fitted import Fitted
from jackfit.core.model.data import Observations
from jackfit.core.numerics.arrays import Array

# These change answers.
CHECKED_ROWS = 2000
_CLEAR_CORRELATION, _CLEAR_ERRORS = 0.2, 3.5
_ONE_WAY = 0.9  # the share of the response's steps that go the same way, if it is sorted


def residuals(fitted: Fitted) -> Array:
    """Return (samples, units). Where there are no scores, each row's fitted share below it."""
    local = fitted.local
    if not fitted.model.size:
        return local.pointwise
    scores = (local.state.hessian[:, :1] @ local.axes @ local.scores)[:, 0]
    best = fitted.fit.best
    for model, samples in () if fitted.smooth.all() else by_regime(fitted.model, best.regime):
        below = Distribution.of(model, best.theta, model.rows).log_share(model.rows.y, False)
        scores[samples] = np.where(fitted.smooth[:, None], scores, np.exp(below))[samples]
    return np.asarray(scores)


def autocorrelation(values: Array) -> Array:
    """Return it along the last axis."""
    values = values - np.add.reduce(values, axis=-1, keepdims=True) / values.shape[-1]
    return np.asarray(np.vecdot(values[..., 1:], values[..., :-1]) / np.vecdot(values, values))


def is_clear(correlation: float, data: Observations) -> bool:
    """Say whether it is beyond chance, large enough to matter, and not just the work of sorting."""
    if data.sequence is None:
        return False
    if not abs(correlation) > max(_CLEAR_CORRELATION, _CLEAR_ERRORS / np.sqrt(len(data.sequence))):
        return False
    steps = np.diff(data.y[0, data.sequence])
    return bool(max((steps > 0).sum(), (steps < 0).sum()) < _ONE_WAY * np.count_nonzero(steps))
