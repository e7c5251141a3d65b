"""Measure the polynomial's total error on a sample of deletions, and take it out.

With many parameters thousands of units are each slightly wrong, and refitting the worst gets
nowhere. But a score is a sum, which a sample drawn in proportion to the bounds estimates well.

Each drawn unit is solved on the likelihood itself, and gives the ratio of its true error to its
bound. The mean ratio, times each unit's bound, corrects every unit. What remains is the sampling
error of that mean. The draws are systematic, evenly spaced along the sorted bounds, so the standard
error of independent draws errs on the safe side. Only the sums are corrected, not each t_-i.
`bound` is (units,), and 0 for a unit that is already exact.
"""

from math import ceil, sqrt

import numpy as np

from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.result import Deletions
from jackfit.core.jackknife.secant import Whitened, solve
from jackfit.core.jackknife.taylor import WHOLE, passes, surface
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.numerics.arrays import Array

_LEAST_DRAWS = 40


def audit(
    model: Likelihood,
    local: Influence,
    bound: Array,
    out: Deletions,
    tolerance: float,
    budget: float,
) -> bool:
    """Say whether the tolerance was met within a budget of passes, and if so correct `out`."""
    total, order, weights = float(bound.sum()), np.argsort(bound), 2 * model.frequencies[0]
    excess, whole = total / tolerance, Whitened(model, local, surface(model, local, WHOLE))
    wanted = _LEAST_DRAWS + 6 * excess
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
        error += total * (weights[units] * exact.iteration_error[0] / bound[units])[drawn].mean()
        if error <= tolerance and np.isfinite(exact.squared_step).all():
            for values, share in zip((out.gain, out.held_out), shares.mean(axis=1), strict=True):
                values[0] += share * bound / weights
            out.error[0] = error
            return True
        wanted = np.maximum(1.3 * ((3 * scatter * excess) ** 2 + 6 * excess), 1.5 * count)
    return False
