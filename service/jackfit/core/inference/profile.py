"""Profile likelihood, for any function g of the coordinates.

    c(r) = the greatest (r > 0) or least (r < 0) g(theta) with 2 (L(t) - L(theta)) <= r^2

There grad L + lambda grad g = 0. Each step takes L and g as quadratic, in coordinates z that are
whitened at the fit, and chooses lambda so that the step ends on the contour (after Venzon and
Moolgavkar 1988). Every cell and every r is one problem of a batch: z is (problems, m). The
derivatives of g are differences.

With many rows and many cells, L is replaced by its Taylor polynomial, so that the cost is not their
product. Problems for which that polynomial is too rough are then finished on L itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from jackfit.core.inference.intervals import Confidence, Curves
from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.taylor import passes, surface
from jackfit.core.model.likelihood import Likelihood, State
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, blocks

# From (cells, points, p) and the numbers of those cells to (cells, points).
Function = Callable[[Array, Indices], Array]

# These change answers.
_MOST_STEPS = 60
_MOST_HALVINGS = 25
_ARRIVED = 2e-3  # a step, in standard errors. The error after it is about its square
_LEVEL = 1e-5  # a slope of g, beside its size and its change so far, at which it has arrived too
_DIFFERENCE = 1e-3  # in standard errors
_ENDLESS = 1e5  # a distance in standard errors, past which there is no end
_OFF_THE_WALL = 0.02  # how far inside a bound that is an edge the profile stays
_ROUGH = 5e-3  # the effect of the polynomial's last term on L, from which L itself is used

# These change only speed.
_WITH_BEND = 6  # coordinates, up to which g's Hessian is worth its differences
_WITH_HESSIAN = 20  # the same for the Hessian of L
_POLYNOMIAL_FROM = 100_000  # rows times problems


def profile(
    model: Likelihood, local: Influence, function: Function, known: Mask, confidence: Confidence
) -> Curves:
    """Return the curve of each cell that `known` marks, for a single sample's smooth fit."""
    roots, cells = confidence.roots, np.flatnonzero(known)
    values, slopes = np.full((2, len(roots), known.size), np.nan)
    solver = _Solver(model, local, function, _axes(model, local))
    size = solver.axes.shape[1]
    many = model.cost * len(cells) * len(roots) > _POLYNOMIAL_FROM and model.is_smooth
    polynomial = None
    if many and size and not local.active.any() and passes(model, 4) < 5 * len(cells) * len(roots):
        polynomial = surface(model, local, 4)
    for part in blocks(len(cells), 8 * BLOCK // (len(roots) * (size + 1) ** 2)):
        cell, r = cells[part].repeat(len(roots)), np.tile(roots, part.stop - part.start)
        z, found = np.zeros((len(r), size)), np.full((2, len(r)), np.nan)
        exact = np.arange(len(r))
        if polynomial:
            found[:] = solver.solve(partial(solver.polynomial, polynomial), cell, r, z)
            exact = np.flatnonzero(
                ~(solver.last_term(polynomial, z) < _ROUGH) | ~np.isfinite(found[0])
            )
        found[:, exact] = solver.solve(solver.exact, cell[exact], r[exact], 0 * z[exact])
        values[:, cells[part]], slopes[:, cells[part]] = found.reshape(2, -1, len(roots)).swapaxes(
            1, 2
        )
    shape = (len(roots), *known.shape)
    return Curves(confidence, values.reshape(shape), slopes.reshape(shape))


def _axes(model: Likelihood, local: Influence) -> Array:
    """Return (p, m): the whitened axes, and one more away from each active constraint."""
    axes = local.axes[0][:, local.axes[0].any(axis=0)]
    if not local.active.any():
        return np.asarray(axes)
    away = model.constraints.duals(local.active)[0][:, local.active[0]]
    bends = np.abs((away * (local.state.hessian[0] @ away)).sum(axis=0))
    return np.hstack([axes, away / (np.abs(local.state.gradient[0] @ away) + np.sqrt(bends))])


@dataclass(frozen=True)
class _Solver:
    model: Likelihood
    local: Influence
    function: Function
    axes: Array

    def theta(self, z: Array) -> Array:
        return np.asarray(self.local.theta[0] + z @ self.axes.T)

    def exact(self, z: Array) -> State:
        """Return the rise of L above the fit, which is negative, with its derivatives in z."""
        problems, size = Problems(np.zeros(len(z), dtype=np.intp)), z.shape[1]
        if size > _WITH_HESSIAN:
            value, gradient = self.model.slopes(self.theta(z), problems)
            hessian = np.tile(-np.eye(size), (len(z), 1, 1))
        else:
            value, gradient, hessian = self.model.state(self.theta(z), problems)
            hessian = self.axes.T @ hessian @ self.axes
        return State(value - self.local.state.value, gradient @ self.axes, hessian)

    def _in_all_axes(self, z: Array) -> tuple[Array, Array, Mask]:
        used, full = self.local.axes[0].any(axis=0), np.zeros((1, self.model.size, len(z)))
        full[0, used] = z.T
        return full, np.vecdot(z, z)[None], used

    def polynomial(self, taylor: Callable[..., tuple[Array, Array, Array]], z: Array) -> State:
        full, squared, used = self._in_all_axes(z)
        rise, gradient, _ = taylor(full, squared)
        return State(rise[0], gradient[0, used].T, np.tile(-np.eye(z.shape[1]), (len(z), 1, 1)))

    def last_term(self, taylor: Callable[..., tuple[Array, Array, Array]], z: Array) -> Array:
        full, squared, _ = self._in_all_axes(z)
        return np.asarray(np.sqrt(taylor(full, squared)[2] * squared)[0] / 4)

    def _expanded(self, z: Array, cell: Indices) -> State:
        """Return g with its derivatives in z. Beyond a few coordinates its Hessian is left at 0."""
        size = z.shape[1]
        unit, (high, low) = np.eye(size), np.tril_indices(size if size <= _WITH_BEND else 0, -1)
        stencil = np.vstack([np.zeros(size), unit, -unit, unit[high] + unit[low]])
        step = _DIFFERENCE * np.maximum(np.linalg.norm(z, axis=1, keepdims=True) / 10, 1)
        g = self.function(self.theta(z[:, None] + step[..., None] * stencil), cell)
        value, rise = g[:, 0], g[:, 1:] - g[:, :1]
        up, down, hessian = rise[:, :size], rise[:, size : 2 * size], np.zeros((len(z), size, size))
        if size <= _WITH_BEND:
            hessian[:, high, low] = hessian[:, low, high] = (
                rise[:, 2 * size :] - up[:, high] - up[:, low]
            )
            hessian[:, range(size), range(size)] = up + down
        # Past a bound g may not exist, and one side must do.
        slope = np.where(np.isnan(down), up, np.where(np.isnan(up), -down, (up - down) / 2))
        return State(value, slope / step, np.nan_to_num(hessian) / step[..., None] ** 2)

    def solve(self, rise: Callable[[Array], State], cell: Indices, r: Array, z: Array) -> Array:
        """Move z to each problem's end, in place, and return c(r) and its slope."""
        found, constraints = np.full((2, len(r)), np.nan), self.model.constraints
        if not z.size:
            return (
                np.array([self.function(self.theta(z)[:, None], cell)[:, 0], 0 * r])
                if len(r)
                else found
            )
        normals = constraints.normals @ self.axes
        margin = np.where(constraints.approach < 1, _OFF_THE_WALL, 0)
        live, radius, at = np.arange(len(r)), np.maximum(0.6 * np.abs(r), 1), rise(z[:1])
        at = State(*(part.repeat(len(r), axis=0) for part in at))
        estimate = None
        for _ in range(_MOST_STEPS):
            g, here, target = self._expanded(z[live], cell[live]), z[live], -(r[live] ** 2) / 2
            estimate = g.value if estimate is None else estimate
            slack = constraints.slack(self.theta(here)) - margin
            step, per_root = _step(at, g, r[live], normals, slack < 1e-9)
            length = np.linalg.norm(step, axis=1)
            # Against a bound g levels off, and its differences are soon only rounding.
            extent = np.minimum(np.abs(g.value - estimate[live]), np.abs(g.value))
            level = np.abs(g.gradient).sum(axis=1) < _LEVEL * extent
            step[level] = 0
            done = (length < _ARRIVED) | level
            found[:, live[done]] = (g.value + np.vecdot(g.gradient, step))[done], per_root[done]
            rate = step @ normals.T
            room = np.min(np.maximum(slack, 0) / -rate, axis=1, initial=1, where=rate < -1e-12)
            step *= np.minimum(radius[live] / length, room)[:, None]

            going = np.isfinite(length) & ~done
            live, step, target, old = live[going], step[going], target[going], at.value[going]
            if not len(live):
                break
            at, shortened = _taken(rise, z[live], step, np.minimum(2 * target - 1, old - 1e-9))
            z[live] += step
            length = np.linalg.norm(step, axis=1)
            radius[live] = np.where(shortened, length, np.maximum(radius[live], 2 * length))
            theta = self.theta(z[live])
            gone = ((theta < constraints.lower) | (theta > constraints.upper)).any(axis=1)
            endless = (gone | (np.linalg.norm(z[live], axis=1) > _ENDLESS)) & (at.value > target)
            found[0, live[endless]] = np.sign(r[live[endless]]) * np.inf
            going = ~endless & np.isfinite(at.value)
            live, at, target = live[going], State(*(part[going] for part in at)), target[going]
            if not len(live):
                break
        else:  # still inside the contour after so many steps, each as long as it could be
            inside = live[at.value > target + 1e-2]
            found[0, inside] = np.sign(r[inside]) * np.inf
        return found


def _taken(
    rise: Callable[[Array], State], z: Array, step: Array, least: Array
) -> tuple[State, Mask]:
    """Halve each step, in place, until L is so high. Return L there, and which were cut."""
    at, shortened = rise(z + step), np.zeros(len(z), dtype=bool)
    for _ in range(_MOST_HALVINGS):
        finite = np.isfinite(at.gradient.sum(axis=1) + at.hessian.sum(axis=(1, 2)))
        if not len(bad := np.flatnonzero(~((at.value > least) & finite))):
            return at, shortened
        step[bad] /= 2
        shortened[bad] = True
        for part, again in zip(at, rise(z[bad] + step[bad]), strict=True):
            part[bad] = again
    at.value[bad] = np.nan
    return at, shortened


def _step(at: State, g: State, r: Array, normals: Array, touching: Mask) -> tuple[Array, Array]:
    """Return the step to where the quadratic models put the end, and dc / dr there."""
    steepness = np.hypot.reduce(g.gradient, axis=1, initial=0)  # whose square might overflow
    scale = np.where(r < 0, -1, 1) / np.where(steepness > 0, steepness, np.inf)
    toward, bend = g.gradient * scale[:, None], g.hessian * scale[:, None, None]
    # A rising function of g has the same end, so g's bend along its own gradient is left out.
    along = np.einsum("bj,bjk,bk->b", toward, bend, toward)
    bend = bend - along[:, None, None] * toward[:, :, None] * toward[:, None]
    active, free = np.zeros_like(touching), np.eye(toward.shape[1])[None]
    while True:
        ahead, slope = ((free @ vector[..., None])[..., 0] for vector in (toward, at.gradient))
        multiplier = np.maximum(-np.vecdot(slope, ahead) / (np.vecdot(ahead, ahead) + 1e-12), 0)
        information = -at.hessian - multiplier[:, None, None] * bend
        information = free @ information @ free + np.eye(toward.shape[1]) - free
        values, vectors = np.linalg.eigh(np.nan_to_num(information, posinf=0, neginf=0))
        inverse = vectors / np.maximum(np.abs(values), 1e-12)[:, None] @ vectors.swapaxes(1, 2)
        uphill, outward = ((inverse @ vector[..., None])[..., 0] for vector in (slope, ahead))
        variance = np.vecdot(ahead, outward)
        spare = np.maximum(np.vecdot(slope, uphill) + 2 * at.value + r * r, 0)
        # Where g cannot go further, as at a bound, it is at its end inside the contour.
        multiplier = np.where(np.vecdot(ahead, ahead) > 1e-10, np.sqrt(spare / variance), 0)
        step = np.where((r != 0)[:, None], uphill + multiplier[:, None] * outward, 0)
        crossing = touching & ~active & (step @ normals.T < 0)
        if not crossing.any():
            ratio = np.where(r != 0, np.abs(r) / multiplier, np.sqrt(variance))
            return step, steepness * np.where(np.isfinite(ratio), ratio, 0)
        active |= crossing
        held = normals * active[..., None]
        free = np.eye(toward.shape[1]) - np.linalg.pinv(held) @ held
