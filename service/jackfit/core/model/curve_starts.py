"""Starts for a curve, by nonlinear least squares.

Parameters that enter the curve linearly are solved for exactly at each step (variable projection).
The others take Gauss-Newton steps with Marquardt's damping, which follow the narrow valleys where
Newton's method on the likelihood would run out of steps.

Theta is (problems, k), for the curve's k parameters; a Jacobian is (problems, rows, k).
"""

from typing import TYPE_CHECKING

import numpy as np

from jackfit.core.families.custom import variations
from jackfit.core.model.curve import Curve
from jackfit.core.model.rows import Rows
from jackfit.core.numerics.arrays import Array, Mask

if TYPE_CHECKING:
    from jackfit.core.model.independent import Model

# These change which maxima are found.
_MOST_STEPS = 300
_SETTLED = 1e-9  # the share of the sum of squares that a step must gain
_BEST_STARTS = 3
_BEST_TRIALS = 5  # of a named curve's, from which least squares is begun
_SWITCH_POINTS = 24


def curve_starts(model: "Model", rows: Rows, pseudo: Array, weights: Array | None) -> Array:
    """Return (starts, problems, k): the caller's start, and the best least-squares fits near it."""
    curve = model.sources[0]
    assert isinstance(curve, Curve)
    target = curve.working.natural(pseudo)
    count = max(len(target), 1 if weights is None else len(weights))
    given = np.array([[p.parameter.start for p in model.predictors[: len(curve.names)]]])
    given = curve.coordinates(given)[0]
    options = np.vstack([variations(given), _across_the_switch(curve, rows, given)])
    root = np.ones((1, rows.count)) if weights is None else np.sqrt(weights)
    size = len(curve.names)
    bounds = np.array([p.parameter.bounds for p in model.predictors[:size]]).T

    def tried(theta: Array, steps: int) -> tuple[Array, Array]:
        each = np.arange(count).repeat(theta.shape[1])
        values = (a if len(a) == 1 else a[each] for a in (target, root))
        fitter = _LeastSquares(curve, rows.of_samples(each), next(values), next(values), bounds)
        theta, loss = fitter.minimised(theta.reshape(-1, size), steps)
        return theta.reshape(count, -1, size), loss.reshape(count, -1)

    begun = np.tile(options if curve.trials is None else curve.trials, (count, 1, 1))
    if curve.trials is not None:
        begun, loss = tried(begun, 0)
        begun = np.take_along_axis(begun, np.argsort(loss)[:, :_BEST_TRIALS, None], axis=1)
    theta, loss = tried(begun, _MOST_STEPS)
    # Starts that reach one minimum count once, and the caller's own is preferred among them.
    same = np.abs(loss[:, :, None] - loss[:, None]) <= 1e-6 * loss[:, None]
    loss = np.where(np.tril(same, -1).any(axis=2), np.inf, loss)
    order = np.argsort(loss, axis=1, kind="stable")[:, :_BEST_STARTS]
    problem = np.arange(count)[:, None]
    best = np.where(np.isfinite(loss[problem, order])[..., None], theta[problem, order], np.nan)
    # Least squares may leave the range of the family's parameter, so plain starts stay too.
    plain = options[:1] if model.family.least_squares and model.is_exact else variations(given)
    first = np.where(np.isnan(best[:, :1]), given, best[:, :1])
    plain = np.broadcast_to(plain, (count, *plain.shape))
    if curve.trials is not None:
        plain = begun[:, : 0 if model.family.least_squares and model.is_exact else None]
    return np.concatenate([first, best[:, 1:], plain], axis=1).swapaxes(0, 1)


def _across_the_switch(curve: Curve, rows: Rows, given: Array) -> Array:
    """Return starts that put each kink between rows all along the data, as each has a maximum."""
    options = [np.empty((0, len(given)))]
    for argument in curve.switches(given[None], rows.of_samples(np.arange(1))):
        for k, slope in argument.gradient.items():
            roots = np.unique(given[k] - argument.value / slope)
            roots = roots[np.isfinite(roots)]
            between = (roots[1:] + roots[:-1]) / 2
            between = between[:: max(len(between) // _SWITCH_POINTS, 1)]
            options.append(np.where(np.arange(len(given)) == k, between[:, None], given))
    return np.vstack(options)


class _LeastSquares:
    def __init__(self, curve: Curve, rows: Rows, target: Array, root: Array, bounds: Array):
        self.curve, self.rows, self.target, self.root = curve, rows, target, root
        self.bounds = bounds

    def _linearised(self, theta: Array, live: Mask) -> tuple[Array, Array]:
        """Return the weighted residuals and the Jacobian of the problems that are still going."""
        index = np.flatnonzero(live)
        target, root = (a if len(a) == 1 else a[index] for a in (self.target, self.root))
        fitted = self.curve.at(theta, self.rows.of_samples(index))
        residuals = (target - fitted.value) * root + np.zeros((len(theta), 1))
        jacobian = np.zeros((*residuals.shape, theta.shape[1]))
        for k, slope in fitted.gradient.items():
            jacobian[..., k] = slope * root
        usable = np.isfinite(np.square(jacobian).sum(axis=(1, 2)) + np.square(residuals).sum(1))
        jacobian[~usable], residuals[~usable] = 0, np.inf
        return residuals, jacobian

    def _projected(self, theta: Array, live: Mask, linear: Mask) -> tuple[Array, Array, Array]:
        """Solve for the linear parameters. Return theta, the residuals and the Jacobian."""
        if linear.any():
            # From zero, an amplitude of any size is found without cancellation.
            cleared = np.where(linear, 0, theta)
            residuals, jacobian = self._linearised(cleared, live)
            theta = cleared + _step(jacobian * linear, residuals, np.zeros(theta.shape))
        theta = np.clip(theta, *self.bounds)
        return theta, *self._linearised(theta, live)

    def minimised(self, theta: Array, steps: int) -> tuple[Array, Array]:
        """Return where each problem ends, and its sum of squares."""
        live = np.ones(len(theta), dtype=bool)
        linear = self.curve.linear(self.rows)
        theta, residuals, jacobian = self._projected(theta, live, linear)
        loss, damping = np.square(residuals).sum(axis=1), np.full(len(theta), 1e-3)
        live = np.isfinite(loss)
        for _ in range(steps):
            if not live.any():
                break
            index = np.flatnonzero(live)
            step = _step(jacobian[index], residuals[index], damping[index, None] * ~linear)
            trial, new_residuals, new_jacobian = self._projected(theta[index] + step, live, linear)
            gain = loss[index] - np.square(new_residuals).sum(axis=1)
            better = gain > 0
            moved = index[better]
            theta[moved], loss[moved] = trial[better], loss[moved] - gain[better]
            residuals[moved], jacobian[moved] = new_residuals[better], new_jacobian[better]
            damping[index] *= np.where(better, 0.1, 8)
            settled = (np.abs(gain) <= _SETTLED * loss[index]) & (damping[index] < 1e-6)
            live[index] = ~settled & (damping[index] < 1e6)
        return theta, np.square(residuals).sum(axis=1)


def _step(jacobian: Array, residuals: Array, damping: Array) -> Array:
    """Solve a damped linear least-squares problem, in columns scaled to unit length."""
    scale = np.linalg.norm(jacobian, axis=1)
    scale = np.where(scale > 0, scale, 1)
    ridge = np.sqrt(damping + 1e-28)[:, None] * np.eye(scale.shape[1])
    stacked = np.concatenate([jacobian / scale[:, None], ridge], axis=1)
    right = np.pad(np.where(np.isfinite(residuals), residuals, 0), ((0, 0), (0, scale.shape[1])))
    factor = np.asarray(np.linalg.qr(np.concatenate([stacked, right[..., None]], 2), mode="r"))
    return np.asarray(np.linalg.solve(factor[:, :-1, :-1], factor[:, :-1, -1:])[..., 0] / scale)
