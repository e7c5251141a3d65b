"""Deletions from a regression whose maximum rests against a wall, in O(n).

A few rows hold the wall, each with a force of order n, so deleting any other row rarely moves it.
Those deletions are then the closed form of the residuals. The forces show which they are.

With t_j the distance of row j from the wall and g its log-density, the forces f on the holding rows
H solve X_H f = -sum_j w_j g'(t_j) x_j, summed over the rows that remain. The wall stays if every
force is positive. X is (p, rows), and the forces are (holding rows, deletions).
"""

import numpy as np

from jackfit.core.families.limits import Exponential, PowerLaw
from jackfit.core.model.independent import Model
from jackfit.core.model.predictors import Linked
from jackfit.core.numerics.arrays import Array, Indices, Mask
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.summaries import LeftOneOut, Sample

# These change answers.
_HOLDING_DEPTH = 1e-8  # a row within this of the nearest to the wall helps to hold it


def applies(model: Model) -> bool:
    """Say whether this model's deletions can be found from its residuals."""
    leading = model.sources[0]
    return (
        isinstance(model.family, Exponential | PowerLaw)
        and model.family.has_closed_form
        and isinstance(leading, Linked)
        and leading.link is leading.working
        and model.predictors[0].has_intercept
        and model.rows.designs[0] is not None
        and all(design is None for design in model.rows.designs[1:])
        and not model.rows.columns
        and model.is_exact
        and model.data.groups is None
    )


def deletions(model: Model, sample: int, theta: Array, units: Indices) -> tuple[Array, Array, Mask]:
    """Return each deletion's theta and log-likelihood, and a mask of those that are valid."""
    family = model.family.base if isinstance(model.family, PowerLaw) else model.family
    rows, frequencies = model.rows.of_samples(np.array([sample])), model.data.frequencies
    assert isinstance(family, Exponential)
    assert rows.designs[0] is not None
    loc, log_scale, _ = (p.value for p in model.parameters(theta[None], rows, derivatives=False))
    residuals, x = rows.statistics[0] - loc, rows.designs[0][:, 0]
    depth = (family.side * residuals * np.exp(-log_scale) + family.depth)[0]
    holding = np.flatnonzero(depth < depth.min() + _HOLDING_DEPTH)
    push = -x * family.decay(Jet.variable(depth, 0)).gradient[0]
    share = np.linalg.pinv(x[:, holding])
    forces = share @ ((push @ frequencies)[:, None] - push[:, units])
    holds = (forces > 0).all(axis=0) & ~np.isin(units, holding)
    holds &= np.linalg.matrix_rank(x[:, holding]) == len(x)

    form = family.closed_form(LeftOneOut(residuals, rows.weights), model.fixed(rows))
    assert form is not None
    moved = np.tile(theta, (len(units), 1))
    moved[:, 0] += np.broadcast_to(form[0][0], residuals.shape)[0, units]
    if isinstance(model.sources[1], Linked):
        moved[:, model.spans[1].start] = np.asarray(form[0][1])[0, units]
    value = (model.data.n - 1) * form[1][0, units]
    if family is not model.family:  # the Jacobian of the log
        value -= rows.statistics[1][0] @ frequencies - rows.statistics[1][0, units]
    # The fit is a hair short of the wall, and that hair would count once for every row.
    whole = family.closed_form(Sample(residuals, rows.weights), model.fixed(rows))
    assert whole is not None
    short = (
        model.data.n * whole[1][0, 0]
        - family.log_density((residuals,), [Jet(0 * loc), Jet(log_scale)]).value[0] @ frequencies
    )
    return moved, value - short, holds
