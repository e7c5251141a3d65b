"""All deletions in O(n): the full likelihood is a polynomial, and the unit left out stays exact.

The units that move the estimate most, or that change most with the polynomial's last term, are then
refitted. Their errors calibrate a bound on the rest, and more follow until it is small enough.
"""

import numpy as np

from jackfit.core.jackknife.audit import audit
from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.refit import refit_units
from jackfit.core.jackknife.result import Deletions
from jackfit.core.jackknife.secant import Guess, solve
from jackfit.core.jackknife.taylor import WHOLE, passes, surface
from jackfit.core.model.independent import Model
from jackfit.core.numerics.arrays import Array, Mask

_SAFETY = 3
_SMALL = 16_000  # units times rows, below which refitting everything is as quick
_WIDE = 25  # parameters, from which an audit can be the cheapest way to the tolerance
_REFIT = 1.5  # passes over the rows


def first_order(model: Model, units: int) -> int | None:
    """The order of polynomial to begin with, or None where refitting costs less."""
    size, rows = model.size, model.rows.count
    small = _SMALL if model.samples == 1 else _SMALL / 2  # a batch shares the polynomial's overhead
    if not size or units * rows <= small or units < 2 * size + 10:
        return None
    too_few_for_cubic = units < 1500 + 200 * min(size, _WIDE)
    return (too_few_for_cubic and _next_order(model, 3, units)) or 3


def _next_order(model: Model, order: int, refits: float) -> int | None:
    """The cheapest higher order, if it costs less than this many refits."""
    costs = {own: passes(model, own) for own in (4, WHOLE) if own > order}
    cheaper = [own for own, cost in costs.items() if cost < _REFIT * refits]
    return min(cheaper, key=costs.__getitem__, default=None)


def by_polynomial(
    model: Model, local: Influence, wanted: Mask, out: Deletions, tolerance: float, order: int
) -> None:
    guess = solve(model, local, surface(model, local, order), out, tolerance)
    trusted = (
        (guess.square < 0.5) & (local.leverage < 0.5) & _keeps_its_face(model, local, out.theta)
    )
    pending, chosen = (wanted & ~out.refitted & own for own in (trusted, ~trusted))
    np.copyto(out.gain, guess.gain, where=pending)
    np.copyto(out.held_out, guess.held_out, where=pending)

    signs = [guess.square ** ((order + 1) / 2), guess.change]
    auditable = model.samples == 1 and model.size >= _WIDE
    unsettled = np.asarray(pending.any(axis=1))
    count = max(2, 500 * min(model.size + 2, 30) // model.rows.count)  # as many as are nearly free
    while True:
        tops = [top(sign, pending & unsettled[:, None], count) for sign in signs]
        chosen |= tops[0] | tops[1]
        refit_units(model, local, chosen, out.theta, out, tolerance)
        pending &= ~chosen
        bound = np.where(pending, _error_bound(model, local, guess, out, order, signs, tops), 0)
        out.error[unsettled] = bound.sum(axis=1)[unsettled]
        unsettled &= ~(out.error <= tolerance)
        if not unsettled.any():
            return None
        # How many of the worst would have to go. The bound falls as they do, so expect half.
        left = np.sort(np.nan_to_num(bound[unsettled], nan=np.inf)).cumsum(axis=1)
        needed = int((left > tolerance).sum(axis=1).max())
        higher = _next_order(model, order, needed / 2 - 6)
        if auditable:
            otherwise = passes(model, higher) if higher else _REFIT * needed
            if audit(model, local, bound[0], out, tolerance, otherwise / 2):
                return None
            auditable = False
        if higher:
            return by_polynomial(model, local, wanted, out, tolerance, higher)
        count, chosen = int(np.clip(needed, count, 3 * count)), np.zeros_like(chosen)


def _error_bound(
    model: Model,
    local: Influence,
    guess: Guess,
    out: Deletions,
    order: int,
    signs: list[Array],
    tested: list[Mask],
) -> Array:
    """Each unit's error in a score: a sign, scaled by how wrong the units that it marked were."""
    frequencies = model.data.frequencies
    noise = 4e-15 * (np.abs(local.pointwise) @ frequencies + model.data.n)[:, None]
    missed = np.maximum(
        np.abs(out.held_out - guess.held_out) - guess.residual, np.abs(out.gain - guess.gain)
    )
    missed = np.maximum(missed - noise, 0)
    # At the least, each term is smaller than the one before by about the same factor.
    bound = guess.change * (guess.change / (guess.square + 1e-300)) ** (1 / (order - 2))
    for sign, marked in zip(signs, tested, strict=True):
        errors, sizes = (
            np.add.reduce(own, 1, where=marked, keepdims=True) for own in (missed, sign)
        )
        bound = np.maximum(bound, errors / (sizes + 1e-300) * sign)
    return np.asarray(2 * frequencies * (_SAFETY * bound + guess.residual))


def top(sign: Array, among: Mask, count: int) -> Mask:
    marked = np.zeros_like(among)
    count = min(count, among.shape[1])
    index = np.argpartition(np.where(among, sign, -1), -count, axis=1)[:, -count:]
    marked[np.arange(len(marked))[:, None], index] = True
    return marked & among


def _keeps_its_face(model: Model, local: Influence, theta: Array) -> Mask | bool:
    """Whether a deletion is well clear of meeting a constraint, or of leaving one that binds."""
    constraints = model.constraints
    if not len(constraints.levels):
        return True
    slack = constraints.normals @ theta - constraints.levels[:, None]
    clear: Mask = slack > 0.2 * constraints.slack(local.theta)[..., None]
    if local.held.any():
        duals = constraints.duals(local.held).swapaxes(1, 2)
        shift = theta - local.theta[..., None]
        before = duals @ local.state.gradient[..., None]
        after = before + duals @ local.state.hessian @ shift - local.presses
        clear = np.where(local.held[..., None], after < 0.3 * before, clear)
    return np.asarray(clear.all(axis=1))
