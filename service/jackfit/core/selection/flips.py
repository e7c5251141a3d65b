"""The units whose removal alone changes the winner. Each deletion's likelihood is already known.

Without unit i a candidate scores -2 L - (D_i + 2 gain_i) + size * penalty, where D_i is the unit's
deviance, and the size and the penalty are those of the rows left. Scores are (candidates, units).
"""

import numpy as np

from jackfit.core.numerics.arrays import BLOCK, Indices, blocks
from jackfit.core.selection.comparison import Comparison
from jackfit.core.selection.criteria import CRITERIA

# These change only speed.
_BLOCK_CELLS = 16 * BLOCK  # candidates times units that are scored at once


def winners_without(comparison: Comparison, name: str) -> tuple[int, Indices]:
    """Return the winner by aic or bic, and the winner with each unit left out."""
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
    penalties = np.array([penalty(int(n), 1) for n in counts])[index]
    winners = np.empty(len(penalties), dtype=np.intp)
    for part in blocks(len(penalties), _BLOCK_CELLS // len(outcomes)):
        change = np.array(
            [scored.contributions["deviance"][part] + 2 * scored.gain[part] for scored in outcomes]
        )
        sizes_left = sizes + np.zeros_like(change)
        for k, outcome in enumerate(outcomes):
            for unit, lost in outcome.parameters_lost().items():
                if part.start <= unit < part.stop:
                    sizes_left[k, unit - part.start] -= lost
        winners[part] = comparison.best(
            deviances - change + sizes_left * penalties[part], sizes_left
        )
    return winner, winners
