"""All deletions in O(n), to a tolerance: approximate them, measure the error, and refit the worst.

1. Solve every deletion on a polynomial of order k (routes.py).
2. Refit the units for which no polynomial is trusted: far steps, high leverage, a constraint near.
3. Two *indicators* say how wrong each other unit may be: |z|^(k + 1), the size of the first term
   that was left out, and the effect of the last term that was kept. Refit the few units that are
   highest on each. Their true errors over their indicators give a constant for each indicator.
4. A unit's bound is the larger of its two scaled indicators, times a safety factor, plus what the
   iteration left undone. The bounds of the units not refitted sum to the error of jic and of cv1.
5. While that is over the tolerance, do what is cheapest: refit more, take a finer route, or audit.

The bound is calibrated on the data. It is an estimate, not a proof.
"""

import numpy as np

from jackfit.core.fit.result import Maxima
from jackfit.core.jackknife.audit import audit
from jackfit.core.jackknife.far import climb_far
from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.refit import refit_units
from jackfit.core.jackknife.result import Approximation, Deletions
from jackfit.core.jackknife.routes import REFIT, WIDE, Route, approximate, next_route, passes
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.numerics.arrays import Array, Mask

# These change answers, within the tolerance.
_SAFETY = 3
_FAR = 0.5  # a deletion's |z|^2, from which it is always refitted
_HIGH_LEVERAGE = 0.5  # the same for its leverage
_SLACK_KEPT = 0.2  # the share of its distance from a constraint that a deletion must keep
_MULTIPLIER_KEPT = 0.3  # the share of an active constraint's multiplier that it must keep

# This changes only speed.
_FREE_REFITS = 6


def by_polynomial(
    model: Likelihood,
    best: Maxima,
    local: Influence,
    wanted: Mask,
    out: Deletions,
    tolerance: float,
    route: Route,
) -> None:
    """Fill in the wanted deletions of `out`, and its estimate of their error."""
    guess, order = approximate(model, local, route, out, tolerance), route.order
    trusted = (guess.squared_step < _FAR) & (local.leverage < _HIGH_LEVERAGE)
    if local.stand_in:
        trusted &= guess.iteration_error < tolerance / model.units
        trusted |= climb_far(local, wanted & ~trusted, guess, out)
    trusted &= _keeps_its_constraints(model, local, out.theta)
    estimated, to_refit = (wanted & ~out.refitted & kind for kind in (trusted, ~trusted))
    # Where the polynomial fails, its guess may lie on the slope of another maximum.
    if len(far := np.flatnonzero(to_refit.any(axis=0))):
        first = local.first_order(far)
        out.theta[..., far] = np.where(to_refit[:, None, far], first, out.theta[..., far])
    np.copyto(out.gain, guess.gain, where=estimated)
    np.copyto(out.held_out, guess.held_out, where=estimated)

    indicators = [guess.squared_step ** ((order + 1) / 2), guess.last_term]
    auditable = model.samples == 1 and model.size >= WIDE and not local.stand_in
    unsettled = np.asarray(estimated.any(axis=1))  # the samples still over the tolerance
    count = max(2, 500 * min(model.size + 2, 30) // model.cost)  # as many as are nearly free
    while True:
        tested = [_highest(each, estimated & unsettled[:, None], count) for each in indicators]
        to_refit |= tested[0] | tested[1]
        refit_units(model, best, local, to_refit, out.theta, out, tolerance)
        estimated &= ~to_refit
        bounds = _error_bounds(model, local, guess, out, order, indicators, tested)
        bounds = np.where(estimated, bounds, 0)
        out.error[unsettled] = bounds.sum(axis=1)[unsettled]
        unsettled &= ~(out.error <= tolerance)
        if not unsettled.any():
            return None

        # How many of the worst would have to go. The bounds fall as they do, so expect half;
        # and since a round of refits has a fixed cost, the first few are as good as free.
        accumulated = np.sort(np.nan_to_num(bounds[unsettled], nan=np.inf)).cumsum(axis=1)
        needed = int((accumulated > tolerance).sum(axis=1).max())
        higher = next_route(model, route, needed / 2 - _FREE_REFITS)
        if auditable:
            cost_otherwise = passes(model, higher) if higher else REFIT * needed
            if audit(model, local, bounds[0], out, tolerance, cost_otherwise / 2):
                return None
            auditable = False
        if higher:
            return by_polynomial(model, best, local, wanted, out, tolerance, higher)
        count, to_refit = int(np.clip(needed, count, 3 * count)), np.zeros_like(to_refit)


def _error_bounds(
    model: Likelihood,
    local: Influence,
    guess: Approximation,
    out: Deletions,
    order: int,
    indicators: list[Array],
    tested: list[Mask],
) -> Array:
    """Return what each unit may add to a score's error. `out` holds the tested units' refits."""
    truncation_error = np.maximum(
        np.abs(out.held_out - guess.held_out) - guess.iteration_error,
        np.abs(out.gain - guess.gain) - model.value_error,  # a refit's own, which cancels in sums
    )
    truncation_error = np.maximum(
        truncation_error - 2 * model.rounding(local.pointwise)[:, None], 0
    )
    # At the least, the next term is smaller than the last by the factor that those before were.
    decay = (guess.last_term / (guess.squared_step + 1e-300)) ** (1 / (order - 2))
    bounds = guess.last_term * decay
    for indicator, marked in zip(indicators, tested, strict=True):
        errors = np.add.reduce(truncation_error, 1, where=marked, keepdims=True)
        sizes = np.add.reduce(indicator, 1, where=marked, keepdims=True)
        bounds = np.maximum(bounds, errors / (sizes + 1e-300) * indicator)
    # A score is -2 times a sum of log-likelihoods.
    return np.asarray(2 * model.frequencies * (_SAFETY * bounds + guess.iteration_error))


def _highest(indicator: Array, among: Mask, count: int) -> Mask:
    """Mark, in each sample, the units among these that are highest on an indicator."""
    marked = np.zeros_like(among)
    count = min(count, among.shape[1])
    index = np.argpartition(np.where(among, indicator, -1), -count, axis=1)[:, -count:]
    marked[np.arange(len(marked))[:, None], index] = True
    return marked & among


def _keeps_its_constraints(model: Likelihood, local: Influence, theta: Array) -> Mask | bool:
    """Mark the deletions that come near neither meeting a constraint nor leaving an active one."""
    constraints = model.constraints
    if not len(constraints.levels):
        return True
    slack = constraints.normals @ theta - constraints.levels[:, None]
    clear: Mask = slack > _SLACK_KEPT * constraints.slack(local.theta)[..., None]
    if local.active.any():
        # A multiplier is the slope into the allowed side, which is negative while it is active.
        duals = constraints.duals(local.active).swapaxes(1, 2)
        shift = theta - local.theta[..., None]
        before = duals @ local.state.gradient[..., None]
        after = before + duals @ local.state.hessian @ shift - local.multipliers
        clear = np.where(local.active[..., None], after < _MULTIPLIER_KEPT * before, clear)
    return np.asarray(clear.all(axis=1))
