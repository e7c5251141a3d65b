"""All deletions in O(n): the full likelihood is a polynomial, and the unit left out stays exact.

The units that move the estimate most, or that change most with the polynomial's last term, are then
refitted. Their errors calibrate a bound on the rest, and more follow until it is small enough.
"""

from dataclasses import dataclass

import numpy as np

from jackfit.core.arrays import BLOCK, Array, Indices, Mask, blocks
from jackfit.core.curvature import Curvature
from jackfit.core.deletions.exact import refit_units
from jackfit.core.deletions.polynomial import Polynomial, expand, passes
from jackfit.core.deletions.result import Deletions
from jackfit.core.model import Model

_SAFETY = 3
_ITERATIONS = 12
_SMALL = 16_000  # units times rows, below which refitting everything is as quick


@dataclass(frozen=True)
class _Guess:
    """(samples, units): the approximate deletions, and the signs of how wrong each may be."""

    gain: Array
    held_out: Array
    square: Array  # |z|^2; NaN where the iteration did not settle
    change: Array  # what the polynomial's last term does to the held-out likelihood
    residual: Array  # what the iteration left undone


def first_order(model: Model, units: int) -> int | None:
    """The order of polynomial to begin with, or None where refitting costs less."""
    size, rows = model.size, model.rows.count
    small = _SMALL if model.samples == 1 else _SMALL / 2  # a batch shares the polynomial's overhead
    if not size or units * rows <= small or units < 2 * size + 10:
        return None
    return 4 if units < 1500 + 200 * size and _affordable(model, units) else 3


def _affordable(model: Model, refits: float) -> bool:
    """Whether the fourth order costs less than this many refits."""
    return passes(model) < 1.5 * refits


def by_polynomial(
    model: Model, local: Curvature, wanted: Mask, out: Deletions, tolerance: float, order: int
) -> None:
    copies = model.data.copies
    typical = np.sqrt(np.minimum(local.reach, 1).mean(axis=1))
    polynomial = expand(model, local, order, typical)
    guess = _solve(model, local, polynomial, out, tolerance / copies.sum())
    done = out.refitted
    trusted = (
        (guess.square < 0.5) & (local.leverage < 0.5) & _keeps_its_face(model, local, out.theta)
    )
    pending = wanted & trusted & ~done
    np.copyto(out.gain, guess.gain, where=pending)
    np.copyto(out.held_out, guess.held_out, where=pending)

    signs = [guess.square ** ((order + 1) / 2), guess.change]
    # Each term is smaller than the one before by about the same factor.
    floor = guess.change * (guess.change / (guess.square + 1e-300)) ** (1 / (order - 2))
    noise = 4e-15 * (np.abs(local.pointwise) @ copies + model.data.n)[:, None]
    chosen = wanted & ~trusted & ~done
    unsettled, count = pending.sum(axis=1) > 0, max(2, 500 * (model.size + 2) // model.rows.count)
    while True:
        tops = [top(sign, pending & unsettled[:, None], count) for sign in signs]
        chosen |= tops[0] | tops[1]
        refit_units(model, local, chosen, out.theta, out, tolerance)
        pending &= ~chosen
        missed = np.maximum(
            np.abs(out.held_out - guess.held_out) - guess.residual, np.abs(out.gain - guess.gain)
        )
        missed = np.maximum(missed - noise, 0)
        bound = floor
        for sign, tested in zip(signs, tops, strict=True):
            errors, sizes = (
                np.add.reduce(own, 1, where=tested, keepdims=True) for own in (missed, sign)
            )
            ratio = errors / (sizes + 1e-300)
            bound = np.maximum(bound, ratio * sign)
        bound = np.where(pending, 2 * copies * (_SAFETY * bound + guess.residual), 0)
        out.error[unsettled] = bound.sum(axis=1)[unsettled]
        unsettled &= ~(out.error <= tolerance)
        if not unsettled.any():
            return None
        # How many of the worst would have to go, by the present bound.
        left = np.sort(np.nan_to_num(bound[unsettled], nan=np.inf)).cumsum(axis=1)
        needed = int((left > tolerance).sum(axis=1).max())
        if order == 3 and _affordable(model, needed / 3 - 4):
            return by_polynomial(model, local, wanted, out, tolerance, 4)
        count, chosen = int(np.clip(needed, count, 3 * count)), np.zeros_like(chosen)


def top(sign: Array, among: Mask, count: int) -> Mask:
    marked = np.zeros_like(among)
    count = min(count, among.shape[1])
    index = np.argpartition(np.where(among, sign, -1), -count, axis=1)[:, -count:]
    marked[np.arange(len(marked))[:, None], index] = True
    return marked & among


def _keeps_its_face(model: Model, local: Curvature, theta: Array) -> Mask | bool:
    """Whether a deletion is well clear of meeting a constraint, or of leaving one that binds."""
    region = model.region
    if not len(region.levels):
        return True
    slack = region.normals @ theta - region.levels[:, None]
    clear: Mask = slack > 0.2 * region.slack(local.theta)[..., None]
    if local.held.any():
        duals = region.duals(local.held).swapaxes(1, 2)
        shift = theta - local.theta[..., None]
        before = duals @ local.state.gradient[..., None]
        after = before + duals @ local.state.hessian @ shift - local.presses
        clear = np.where(local.held[..., None], after < 0.3 * before, clear)
    return np.asarray(clear.all(axis=1))


def _solve(
    model: Model, local: Curvature, polynomial: Polynomial, out: Deletions, tolerance: float
) -> _Guess:
    """Maximise the polynomial less each unit's own likelihood, by secant steps.

    Each estimate goes straight to `out`, unless it has been refitted.
    """
    samples, size, units = local.pulls.shape
    figures = np.empty((5, samples, units))
    whiten = local.axes.swapaxes(1, 2)
    slope = whiten @ local.state.gradient[..., None]
    for block in blocks(units, max(3 * BLOCK // (samples * (size + 1)), 256)):
        index: Indices | slice = block
        # The last residual, its squared length, and the multiple of it that was the last step.
        before, length, rate = (
            -local.pulls[..., block],
            local.pull[:, block],
            local.stride[:, block],
        )
        z = ends = before * rate[:, None]
        for _ in range(_ITERATIONS):
            theta = local.axes @ z
            theta += local.theta[..., None]
            own, scores = model.left_out(theta, index)
            pull = whiten @ scores
            cubic, quartic = polynomial.gradients(z)
            last = residual = cubic.astype(np.float64)
            square = _dot(z, z)
            value = _dot(z, residual) / 3 - square / 2 + (slope.swapaxes(1, 2) @ z)[:, 0]
            if quartic is not None:
                last = quartic.astype(np.float64)
                value += _dot(z, last) / 4
                residual += last
            change = np.sqrt(_dot(last, last) * square)
            residual -= z
            residual -= pull
            residual += slope
            rate = rate * length / (length - _dot(before, residual))
            rate = np.where((rate > 0.2) & (rate < 5), rate, 1)
            left = _dot(residual, residual)
            shrink = 2 * np.sqrt(left / (length + 1e-300)) + np.abs(rate - 1)
            undone = np.sqrt(left * square) * np.minimum(shrink + np.sqrt(square) / 20, 1) + left
            z += residual * rate[:, None]

            if not isinstance(index, slice):
                ends[..., index - block.start] = z
            figures[..., index] = (
                value - own + left * rate / 2,
                own + rate * _dot(pull, residual),
                np.where(left < 1e-4 * square + 1e-20, square, np.nan),
                change,
                undone,
            )
            going = np.flatnonzero(((undone > tolerance / 5) & (square < 1)).any(axis=0))
            if not len(going):
                break
            index = going + index.start if isinstance(index, slice) else index[going]
            z, before, length, rate = (a.take(going, axis=-1) for a in (z, residual, left, rate))
        fresh = ~done[:, None] if (done := out.refitted[:, block]).any() else True
        np.add(local.axes @ ends, local.theta[..., None], out=out.theta[..., block], where=fresh)
    figures[0] += local.pointwise
    return _Guess(*figures)


def _dot(a: Array, b: Array) -> Array:
    product: Array = np.einsum("spu,spu->su", a, b)
    return product
