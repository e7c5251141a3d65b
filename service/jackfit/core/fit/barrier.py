"""The barrier method: a maximum at a kink or a wall, as the limit of ever sharper smooth problems.

    maximise  L(theta) + weight * sum_i log(distance of row i from the wall),   weight -> 0

A kink is rounded off over a width of that weight. The maxima form a *path* as the weight falls by
tens, and each starts the next. Theta is (problems, p).
"""

from dataclasses import replace

import numpy as np

from jackfit.core.fit.newton import maximise
from jackfit.core.fit.result import Maxima, Status
from jackfit.core.model.independent import Model
from jackfit.core.model.predictors import Linked
from jackfit.core.model.rows import Problems
from jackfit.core.model.starts import highest
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.barrier import Barrier

_WEIGHTS = [10.0**-k for k in range(1, 10)]
_FROM_NEARBY = 1e-4  # the first weight from a point that is near the maximum
_SETTLED = 1e-4  # the change in log-likelihood from one barrier to the next


def sharpened(
    model: Model, problems: Problems, near: Array | None = None, to_beat: Array | None = None
) -> Maxima:
    """Return the maximum that is `near` a point, or else the one from each problem's best start.

    A problem is given up as soon as it is clear that it will stay below `to_beat`.
    """
    path = _path(model, from_nearby=near is not None)
    if near is None:
        softest = under(model, path[0])
        near = highest(softest, problems, softest.starts(problems))[:, 0]
    kept = _along_path(model, problems, near, path, to_beat)
    # A weak barrier lets a climb hug a curved wall, along which its steps are tiny.
    if len(slow := np.flatnonzero(kept.status == Status.STEP_LIMIT)):
        rivals = None if to_beat is None else to_beat[slow]
        kept.assign(slow, _along_path(model, problems[slow], kept.theta[slow], _WEIGHTS, rivals))
    if (
        model.family.least_deviations
        and not model.is_exact
        and model.is_plain
        and isinstance(model.sources[0], Linked)
    ):
        _centre(model, problems, kept)
    return kept


def beside_maximum(model: Model, theta: Array) -> Array:
    """Return where each sample's path to its maximum begins, a good start for nearby ones."""
    soft = under(model, _path(model, from_nearby=True)[0])
    first = maximise(soft, model.whole, theta)
    if not first.found.all():  # a closed form lies on the wall itself, where no climb can begin
        first = maximise(soft, model.whole, sharpened(model, model.whole).theta)
    return np.where(first.found[:, None], first.theta, theta)


def _path(model: Model, from_nearby: bool) -> list[float]:
    # A strong barrier would push a wall out of sight, where nothing pulls it back.
    strongest = 1 if model.is_exact or model.family.least_deviations else 0.1 / model.n
    if from_nearby:
        strongest = min(strongest, _FROM_NEARBY)
    return [weight for weight in _WEIGHTS if weight < strongest] or _WEIGHTS[-1:]


def under(model: Model, weight: float) -> Model:
    """Return the model with its kinks and walls smoothed by a barrier of this weight."""
    return replace(model, family=model.family.under(Barrier(weight)))


def _along_path(
    model: Model, problems: Problems, start: Array, path: list[float], to_beat: Array | None
) -> Maxima:
    """Maximise under each barrier in turn, starting from the last one's maximum."""
    theta = before = start
    kept, settled = Maxima.none(*theta.shape), np.zeros(len(theta), dtype=bool)
    converged = np.full(len(theta), Status.CONVERGED)
    everyone, going = np.arange(len(theta)), ~settled
    for weight in path:
        soft = under(model, weight)
        # Near its end the path of maxima is straight, so look ahead along it.
        ahead = theta + (theta - before) / 10
        values = [soft.state(at, problems, derivatives=False).value for at in (ahead, theta)]
        start = np.where((values[0] > values[1])[:, None], ahead, theta)
        maxima = maximise(soft, problems, start, precision=weight / 100)
        before = theta if weight < path[0] else maxima.theta
        value = model.state(maxima.theta, problems, derivatives=False).value
        # Once the value has settled, only rounding can lose a path or throw it off a level top.
        unchanged = np.abs(value - kept.value) < _SETTLED
        settled |= maxima.found & (unchanged | (weight == path[-1]))
        lost = np.flatnonzero(going & ~maxima.found & ~settled)
        kept.assign(lost, maxima[lost])
        going = (maxima.found | settled) & np.isfinite(value)
        if to_beat is not None:  # a barrier costs each row about its parameter at most
            going &= value > to_beat - 1 - 10 * weight * model.n
        value = np.where(going, value, -np.inf)
        kept.improve(everyone, replace(maxima, value=value, status=converged))
        if not going.any():
            break
        theta = np.where(going[:, None], maxima.theta, np.nan)
    kept.value[~settled] = -np.inf
    return kept


def _centre(model: Model, problems: Problems, maxima: Maxima) -> None:
    """Where the likelihood is level between two values, move the location to their midpoint."""
    rows, weights = model.rows.of_samples(problems.sample), model.weights(problems)
    knots = np.stack(rows.recorded)
    if weights is not None:
        knots = np.where(weights > 0, knots, np.nan)
    hair = 1e-7 * np.ptp(rows.y, axis=1, keepdims=True)
    for probe in (maxima.theta[:, :1] - hair, maxima.theta[:, :1] + hair):
        below = np.where(knots < probe, knots, -np.inf).max(axis=(0, 2))
        above = np.where(knots > probe, knots, np.inf).min(axis=(0, 2))
        theta = maxima.theta.copy()
        theta[:, 0] = (below + above) / 2
        value = model.state(theta, problems, derivatives=False).value
        level = maxima.found & (value > maxima.value - 1e-9)
        maxima.theta[level], maxima.value[level] = theta[level], value[level]
