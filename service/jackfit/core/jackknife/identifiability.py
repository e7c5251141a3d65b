"""What is undetermined: a coefficient that rests on one unit, or a parameter of a curve."""

from collections.abc import Iterator

import numpy as np

from jackfit.core.jackknife.influence import LEVERAGE_ONE
from jackfit.core.model.curve import Curve
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.numerics.arrays import Array, Mask

# These change answers.
_ALL = 1 - 1e-9  # a unit's share of a design's sum of squares along some direction
_DEPENDENT = 1e-7  # the least singular value of a curve's Jacobian, in columns of unit length
_INVOLVED = 1e-2  # a parameter's part in the direction that has it


def leverage_one(model: Likelihood, leverage: Array) -> Iterator[tuple[int, int, Array]]:
    """Yield each sample, unit and direction of the coordinates that only that unit determines.

    The one row of a factor's level is such a unit. The rest cannot predict it.
    """
    if not isinstance(model, Model) or (leverage < LEVERAGE_ONE).all():
        return
    count, groups = model.rows.count, model.data.group_starts
    starts = np.arange(count + 1) if groups is None else groups
    for span, design in zip(model.spans, model.rows.designs, strict=False):
        if design is None:
            continue
        hat = np.add.reduceat(np.einsum("psr,psr->sr", design, design) / count, starts[:-1], -1)
        for sample, unit in np.argwhere((hat > _ALL) & (model.frequencies == 1)).tolist():
            x = design[:, sample % design.shape[1], starts[unit] : starts[unit + 1]]
            shares, axes = np.linalg.eigh(x @ x.T / count)
            for axis in axes.T[shares > _ALL]:
                direction = np.zeros(model.size)
                direction[span] = axis
                yield sample, unit, direction


def flat_parameters(model: Likelihood, theta: Array) -> Mask:
    """Mark (samples, k): the parameters of a curve that can move while it stays as it is."""
    if (
        not isinstance(model, Model)
        or model.component
        or not model.curve_size
        or not isinstance(curve := model.sources[0], Curve)
    ):
        return np.zeros((len(theta), 0), dtype=bool)
    size = model.curve_size
    fitted = curve.at(theta[:, :size], model.rows)
    jacobian = np.zeros((len(theta), max(model.rows.count, size), size))
    for k, slope in fitted.gradient.items():
        jacobian[:, : model.rows.count, k] = slope
    jacobian = np.nan_to_num(jacobian, posinf=0, neginf=0)
    lengths = np.linalg.norm(jacobian, axis=1, keepdims=True)
    _, values, axes = np.linalg.svd(
        jacobian / np.where(lengths > 0, lengths, 1), full_matrices=False
    )
    return np.asarray(((np.abs(axes) > _INVOLVED) & (values < _DEPENDENT)[..., None]).any(axis=1))
