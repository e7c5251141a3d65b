"""Rows whose fitted probability is 1, because a coefficient is infinite."""

import numpy as np

from jackfit.core.model.independent import Model
from jackfit.core.numerics.arrays import Array

_TRIED = 8


def unpredictable_row(model: Model, sample: int, flat: Array, pointwise: Array) -> int | None:
    """A separated row that the others leave free to fall on either side of the boundary.

    The others force its side exactly when its direction lies in the cone of theirs.
    """
    from scipy.optimize import nnls  # slow to import, and rarely needed

    design = model.rows.designs[0]
    if design is None or not model.family.support.discrete or model.data.groups is not None:
        return None
    directions = flat[model.spans[0]].T @ design[:, min(sample, design.shape[1] - 1)]
    size = np.linalg.norm(directions, axis=0)
    separated = np.flatnonzero((pointwise > -1e-7) & (size > 1e-6))
    if not len(separated):
        return None
    side = np.where(model.rows.y[sample, separated] > 0, 1, -1)
    rays = directions[:, separated] * side / size[separated]
    outlying = (rays * (np.linalg.pinv(rays @ rays.T, rtol=1e-10) @ rays)).sum(axis=0)
    suspects = np.r_[np.argsort(-outlying)[:_TRIED], np.argsort(pointwise[separated])[:_TRIED]]
    for k in suspects:
        if model.data.frequencies[separated[k]] == 1:
            others = np.delete(rays, k, axis=1)
            if not others.size or nnls(others, rays[:, k])[1] > 1e-6:
                return int(separated[k])
    return None
