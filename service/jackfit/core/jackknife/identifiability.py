"""Units that alone determine a coefficient, such as the one row of a factor's level."""

from collections.abc import Iterator

import numpy as np

from jackfit.core.model.independent import Model
from jackfit.core.numerics.arrays import Array

_ALL = 1 - 1e-9


def lone_directions(model: Model, leverage: Array) -> Iterator[tuple[int, int, Array]]:
    """Each sample, unit and direction of the coordinates that nothing but that unit determines."""
    if (leverage < 0.99).all():
        return
    count, groups = model.rows.count, model.data.group_starts
    starts = np.arange(count + 1) if groups is None else groups
    for span, design in zip(model.spans, model.rows.designs, strict=True):
        if design is None:
            continue
        hat = np.add.reduceat(np.einsum("psr,psr->sr", design, design) / count, starts[:-1], -1)
        for sample, unit in np.argwhere((hat > _ALL) & (model.data.frequencies == 1)).tolist():
            x = design[:, sample, starts[unit] : starts[unit + 1]]
            shares, axes = np.linalg.eigh(x @ x.T / count)
            for axis in axes.T[shares > _ALL]:
                direction = np.zeros(model.size)
                direction[span] = axis
                yield sample, unit, direction
