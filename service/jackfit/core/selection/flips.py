"""The units whose removal alone changes the winner. Each deletion's likelihood is already known."""

import numpy as np

from jackfit.core.numerics.arrays import BLOCK, Indices, blocks
from jackfit.core.selection.comparison import Comparison
from jackfit.core.selection.criteria import CRITERIA


def winners_without(comparison: Comparison, name: str) -> tuple[int, Indices]:
    """By aic or bic: the winner, and the winner with each unit left out."""
    data, outcomes, penalty = comparison.data, comparison.outcomes, CRITERIA[name].penalty
    deviances = np.array([[-2 * outcome.log_likelihood] for outcome in outcomes])
    sizes = comparison.sizes[:, None]
    winner = int(comparison.best(deviances + sizes * penalty(data.n, 1))[0])
    removed = np.ones(len(data.frequencies))
    if data.groups is not None:
        removed = np.bincount(
            data.groups.codes[0], None if data.weights is None else data.weights[0]
        ).astype(np.float64)
    counts, index = np.unique(data.n - removed, return_inverse=True)
    each = np.array([penalty(int(n), 1) for n in counts])[index]
    winners = np.empty(len(each), dtype=np.intp)
    for part in blocks(len(each), 16 * BLOCK // len(outcomes)):
        change = np.array([o.contributions["deviance"][part] + 2 * o.gain[part] for o in outcomes])
        left = sizes + np.zeros_like(change)
        for k, outcome in enumerate(outcomes):
            for unit, lost in outcome.lost_parameters.items():
                if part.start <= unit < part.stop:
                    left[k, unit - part.start] -= lost
        winners[part] = comparison.best(deviances - change + left * each[part], left)
    return winner, winners
