"""The end of a climb that meets a kink in a curve, as when a hinge reaches a row.

The likelihood has a ridge there, along which that row stays at the kink. It is maximised along the
ridge, and the point is a maximum if a free climb from there gains nothing.
"""

from dataclasses import replace

import numpy as np

from jackfit.core.fit.newton import maximise
from jackfit.core.fit.result import Maxima, Status
from jackfit.core.model.curve import Curve
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import Array

# These change answers.
_AT_THE_KINK = 1e-4  # a row's distance from it, as a share of the farthest row's
_NO_GAIN = 1e-7  # in log-likelihood
_ROUNDS = 6


def finish_at_kinks(model: Likelihood, problems: Problems, maxima: Maxima) -> None:
    """Complete, in place, the climbs that are stuck at a kink."""
    if model.is_smooth or not isinstance(model, Model):
        return
    for _ in range(_ROUNDS):
        if not len(index := np.flatnonzero(maxima.stuck)):
            return
        some = problems[index]
        theta, across = _ridge(model, some, maxima.theta[index])
        on_ridge = maximise(model, replace(some, held=across), theta)
        released = maximise(model, some, on_ridge.theta)
        stays = on_ridge.found & across.any(axis=(1, 2))
        stays &= released.height < on_ridge.value + _NO_GAIN
        on_ridge.status[:] = Status.AT_A_KINK
        maxima.assign(index, released)
        maxima.assign(index[stays], on_ridge[stays])


def _ridge(model: Model, problems: Problems, theta: Array) -> tuple[Array, Array]:
    """Return the nearest point on the kinks at theta, and the projector across them."""
    curve, rows = model.sources[0], model.rows.of_samples(problems.sample)
    assert isinstance(curve, Curve)
    each, shape = np.arange(len(theta)), (len(theta), rows.count)
    switches = list(curve.switches(theta[:, : model.curve_size], rows))
    normals = np.zeros((len(theta), len(switches), model.size))
    gaps = np.zeros((len(theta), len(switches), 1))
    for s, switch in enumerate(switches):
        value = np.broadcast_to(switch.value, shape)
        row = np.abs(value).argmin(axis=1)
        touching = np.abs(value[each, row]) < _AT_THE_KINK * np.abs(value).max(axis=1)
        gaps[:, s, 0] = value[each, row]
        for k, slope in switch.gradient.items():
            normals[:, s, k] = np.broadcast_to(slope, shape)[each, row] * touching
    inverse = np.linalg.pinv(np.nan_to_num(normals))
    return theta - (inverse @ gaps)[..., 0], inverse @ normals
