"""The likelihood around a regular maximum t, in whitened coordinates z.

    theta = t + A z,   with A' (-H) A = I

so that z counts standard errors and L is about L(t) - |z|^2 / 2. Unit i has the whitened score
s_i = A' grad l_i and the leverage h_i, its share of the information. To first order, deleting it
moves the estimate to z = -s_i / (1 - h_i).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood, StandIn, State
from jackfit.core.numerics.arrays import Array, Indices, Mask
from jackfit.core.numerics.products import dot

# These change answers: with less information than this, a direction counts as undetermined.
_FLAT = 1e-7  # on a log or a logit scale, or relative to one row's information
_CURVE_FLAT = 1e-11  # the same for a curve, whose decay rates can be all but collinear
_ROUNDING = 1e-14  # relative to the largest eigenvalue
_SHARP = 1e4  # the information in one row, past which even a log scale is judged relatively

LEVERAGE_ONE = 0.99  # a unit with more may alone determine a coefficient

# This changes only speed.
_MOST_INFLATION = 10


@dataclass(frozen=True)
class Influence:
    theta: Array  # (samples, p): t
    state: State
    active: Mask  # (samples, constraints): those that hold the fit on a boundary
    axes: Array  # (samples, p, p): A, with a column of zeros for each direction that is not free
    flat: Array  # (samples, p, p): columns along which the likelihood does not change, or zero
    pointwise: Array  # (samples, units): l_i
    scores: Array  # (samples, p, units): s_i
    multipliers: Array  # (samples, constraints, units): each unit's part of the active ones'
    leverage: Array  # (samples, units): h_i
    stand_in: StandIn | None = None  # the likelihood's own, in place of a Taylor polynomial

    @property
    def covariance(self) -> Array:
        return self.axes @ self.axes.swapaxes(1, 2)

    @cached_property
    def squared_score(self) -> Array:
        """Return |s_i|^2, whose sum is Takeuchi's trace."""
        return dot(self.scores, self.scores)

    @cached_property
    def inflation(self) -> Array:
        """Return 1 / (1 - h_i), kept within what is safe for a first step."""
        return np.asarray(1 / (1 - np.clip(self.leverage, -1, 1 - 1 / _MOST_INFLATION)))

    def first_order(self, units: Indices | slice = slice(None)) -> Array:
        """Return (samples, p, units): the estimate without each unit, to first order."""
        steps = self.scores[..., units] * self.inflation[:, None, units]
        return np.asarray(self.theta[..., None] - self.axes @ steps)

    @property
    def squared_step(self) -> Array:
        """Return |z|^2 of each deletion, to first order."""
        return np.asarray(self.squared_score * np.square(self.inflation))

    @property
    def typical_step(self) -> Array:
        """Return the root mean square of |z| in each sample."""
        return np.asarray(np.sqrt(np.minimum(self.squared_step, 1).mean(axis=1)))


def influence(model: Likelihood, theta: Array) -> Influence:
    state, unit_terms = model.expansion(theta)
    active = model.constraints.touching(theta)
    if active.any():
        active = model.constraints.binding(active, state.gradient)
    axes, flat = principal_axes(model, state.hessian, active)
    across = [model.constraints.duals(active)] if active.any() else []
    units = unit_terms(np.concatenate([axes, *across], axis=2), axes @ axes.swapaxes(1, 2))
    scores, multipliers = units.scores[:, : model.size], units.scores[:, model.size :]
    return Influence(
        theta, state, active, axes, flat, units.values, scores, multipliers, units.leverage
    )


def principal_axes(model: Likelihood, hessian: Array, active: Mask) -> tuple[Array, Array]:
    """Return the whitened axes along the active constraints, and the flat directions."""
    n, size = model.n, model.size
    information = -np.where(np.isfinite(hessian), hessian, 0)
    free = None
    if active.any():
        free = model.constraints.projector(active)
        information = free @ information @ free + n * (np.eye(size) - free)
    # A log or a logit has a scale of its own, on which flat means something. A location has none,
    # so it is measured against what one row tells about it. That measure is its yardstick.
    firsts = [span.start for span in model.spans]
    widths = np.array([span.stop - span.start for span in model.spans], dtype=np.intp)
    diagonal = np.abs(information.reshape(len(hessian), -1)[:, :: size + 1])
    per_row = (np.add.reduceat(diagonal, firsts, axis=1) / (n * widths)).repeat(widths, axis=1)
    yardstick = np.where(model.constraints.in_units, per_row, np.maximum(per_row / _SHARP, 1))
    if isinstance(model, Model):
        yardstick[:, : model.curve_size] *= _CURVE_FLAT / _FLAT
    scale = np.where(yardstick > 0, yardstick, 1) ** -0.5
    values, vectors = np.linalg.eigh(information * scale[:, :, None] * scale[:, None, :])
    vectors = vectors * scale[:, :, None]
    is_flat = (values < np.maximum(_FLAT, _ROUNDING * values[:, -1:]))[:, None]
    axes = np.where(is_flat, 0, vectors / np.sqrt(values)[:, None])
    return axes if free is None else free @ axes, vectors * is_flat
