"""Units that alone determine a coefficient, such as the one row of a factor's level."""

import numpy as np

from jackfit.core.arrays import Array, Indices
from jackfit.core.model import Model


def lost_parameters(model: Model, leverage: Array) -> Indices:
    """(samples, units): how many coefficients a fit without each unit would not have."""
    lost, starts = np.zeros(leverage.shape, dtype=np.intp), model.data.group_starts
    designs = [design for design in model.rows.designs if design is not None]
    for design in designs if not (leverage < 0.99).all() else []:
        hat = np.einsum("psr,psr->sr", design, design) / model.rows.count
        if starts is None:
            lost += (hat > 1 - 1e-9) & (model.data.copies == 1)
            continue
        for sample, group in np.argwhere(np.add.reduceat(hat, starts[:-1], -1) > 1 - 1e-9):
            x = design[:, sample, starts[group] : starts[group + 1]]
            lost[sample, group] += (
                np.linalg.eigvalsh(x @ x.T) > (1 - 1e-9) * model.rows.count
            ).sum()
    return lost
