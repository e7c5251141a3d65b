"""Measure the polynomial's total error on a sample of deletions, and take it out.

With many parameters thousands of units are each slightly wrong, and refitting the worst gets
nowhere. But a score is a sum, which a sample drawn in proportion to the bounds estimates well.
"""

from math import ceil, sqrt

import numpy as np

from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.result import Deletions
from jackfit.core.jackknife.secant import solve
from jackfit.core.jackknife.taylor import WHOLE, passes, surface
from jackfit.core.model.independent import Model
from jackfit.core.numerics.arrays import Array


def audit(
    model: Model, local: Influence, bound: Array, out: Deletions, tolerance: float, budget: float
) -> bool:
    """Whether it met the tolerance within a budget of passes. `bound` is 0 for an exact unit."""
    total, order, weights = float(bound.sum()), np.argsort(bound), 2 * model.data.frequencies
    excess, whole = total / tolerance, surface(model, local, WHOLE)
    wanted = 40 + 6 * excess
    while wanted <= budget * len(bound) / passes(model, WHOLE):
        count = ceil(wanted)
        marks = (np.arange(count) + 0.5) * total / count
        units, drawn = np.unique(
            order[bound[order].cumsum().searchsorted(marks)], return_inverse=True
        )
        exact = solve(model, local, whole, out, tolerance, units)
        missed = [exact.gain[0] - out.gain[0, units], exact.held_out[0] - out.held_out[0, units]]
        shares = (weights[units] * missed / bound[units])[:, drawn]
        scatter = shares.std(axis=1).max()
        # Three standard errors, and room for a kind of unit that every draw could have missed.
        error = total * (3 * scatter / sqrt(count) + 3 / count)
        error += total * (weights[units] * exact.residual[0] / bound[units])[drawn].mean()
        if error <= tolerance and np.isfinite(exact.square).all():
            for values, share in zip((out.gain, out.held_out), shares.mean(axis=1), strict=True):
                values[0] += share * bound / weights
            out.error[0] = error
            return True
        wanted = np.maximum(1.3 * ((3 * scatter * excess) ** 2 + 6 * excess), 1.5 * count)
    return False
