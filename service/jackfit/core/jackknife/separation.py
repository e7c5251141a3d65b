"""Rows whose fitted probability is 1, because a coefficient is infinite."""

import numpy as np

from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.numerics.arrays import Array

# These change answers.
_TRIED = 8  # of the most outlying rows, and of the least well fitted
CERTAIN = 1e-7  # a row's log-probability is within this of 0
_NEGLIGIBLE = 1e-6  # a length along the flat directions


def unpredictable_row(model: Likelihood, sample: int, flat: Array, pointwise: Array) -> int | None:
    """Return a separated row that the others leave free to fall on either side.

    The others force its side exactly when its direction lies in the cone of theirs.
    """
    from scipy.optimize import nnls  # slow to import, and rarely needed

    if not isinstance(model, Model):
        return None
    design = model.rows.designs[0]
    if design is None or not model.family.support.discrete or model.data.groups is not None:
        return None
    directions = flat[model.spans[0]].T @ design[:, min(sample, design.shape[1] - 1)]
    size = np.linalg.norm(directions, axis=0)
    separated = np.flatnonzero((pointwise > -CERTAIN) & (size > _NEGLIGIBLE))
    if not len(separated):
        return None
    side = np.where(model.rows.y[sample, separated] > 0, 1, -1)
    rays = directions[:, separated] * side / size[separated]
    outlying = (rays * (np.linalg.pinv(rays @ rays.T, rtol=1e-10) @ rays)).sum(axis=0)
    suspects = np.r_[np.argsort(-outlying)[:_TRIED], np.argsort(pointwise[separated])[:_TRIED]]
    for k in suspects:
        if model.data.frequencies[separated[k]] == 1:
            others = np.delete(rays, k, axis=1)
            if not others.size or nnls(others, rays[:, k])[1] > _NEGLIGIBLE:
                return int(separated[k])
    return None
