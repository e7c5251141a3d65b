"""The likelihood around a smooth maximum: whitened axes, and each unit's pull and leverage."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jackfit.core.model.independent import Model, State
from jackfit.core.model.rows import Rows
from jackfit.core.numerics.arrays import BLOCK, Array, Mask, blocks
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.products import dot

_FLAT = 1e-7
_CURVE_FLAT = 1e-11


@dataclass(frozen=True)
class Influence:
    theta: Array  # (samples, p)
    state: State
    held: Mask  # (samples, constraints): those that bind
    axes: Array  # (samples, p, p): columns of one standard error each; zero where held or flat
    flat: Array  # (samples, p, p): columns along which the likelihood does not change, or zero
    pointwise: Array  # (samples, units)
    pulls: Array  # (samples, p, units): the scores along the axes
    presses: Array  # (samples, constraints, units): the scores across the held ones, if any
    leverage: Array  # (samples, units)

    @property
    def covariance(self) -> Array:
        return self.axes @ self.axes.swapaxes(1, 2)

    @cached_property
    def pull(self) -> Array:
        """(samples, units): the squared length of each unit's pull."""
        return dot(self.pulls, self.pulls)

    @cached_property
    def stride(self) -> Array:
        """A deletion moves the estimate against the unit's pull, by about this multiple of it."""
        return np.asarray(1 / (1 - np.minimum(np.maximum(self.leverage, -1), 0.9)))

    @property
    def reach(self) -> Array:
        """The squared length of that move."""
        return np.asarray(self.pull * np.square(self.stride))


def curvature(model: Model, theta: Array) -> Influence:
    samples, size = theta.shape
    state, parts = State.zeros(samples, size), []
    for span in blocks(model.rows.count, max(BLOCK // samples, 512)):
        terms = model.terms(theta, rows := model.rows.take(span))
        model.accumulate(terms, rows, rows.weights, state, slice(None))
        parts.append((span, rows, terms))
    state, held = model.padded(state, model.whole), model.constraints.touching(theta)
    if held.any():
        held = model.constraints.binding(held, state.gradient)
    axes, flat = principal_axes(model, state.hessian, held)
    covariance = axes @ axes.swapaxes(1, 2)
    directions = (
        np.concatenate([axes, model.constraints.duals(held)], axis=2) if held.any() else axes
    )
    scores = np.empty((samples, directions.shape[2], model.rows.count))
    pointwise, leverage = np.empty((2, samples, model.rows.count))
    for span, rows, terms in parts:
        pointwise[:, span], leverage[:, span] = (
            terms.value,
            _leverage(model, terms, rows, covariance),
        )
        own = model.row_scores(terms, rows, samples)
        np.matmul(directions.swapaxes(1, 2), own, out=scores[..., span])
    pointwise, scores, leverage = map(model.by_unit, (pointwise, scores, leverage))
    pulls, presses = scores[:, :size], scores[:, size:]
    return Influence(theta, state, held, axes, flat, pointwise, pulls, presses, leverage)


def principal_axes(model: Model, hessian: Array, held: Mask) -> tuple[Array, Array]:
    """The whitened axes and the flat ones."""
    n, size = model.data.n, model.size
    information = -np.where(np.isfinite(hessian), hessian, 0)
    free = None
    if held.any():
        free = model.constraints.projector(held)
        information = free @ information @ free + n * (np.eye(size) - free)
    # A log or a logit has a scale of its own, on which flat means something. A location has none.
    firsts = [span.start for span in model.spans]
    widths = np.array([span.stop - span.start for span in model.spans], dtype=np.intp)
    diagonal = np.abs(information.reshape(len(hessian), -1)[:, :: size + 1])
    typical = (np.add.reduceat(diagonal, firsts, axis=1) / (n * widths)).repeat(widths, axis=1)
    excess = np.where(model.constraints.in_units, typical, np.maximum(typical / 1e4, 1))
    # A curve's parameters can be all but collinear and still be determined, as two decay rates are.
    excess[:, : model.curve_size] *= _CURVE_FLAT / _FLAT
    unit = np.where(excess > 0, excess, 1) ** -0.5
    values, vectors = np.linalg.eigh(information * unit[:, :, None] * unit[:, None, :])
    vectors = vectors * unit[:, :, None]
    is_flat = (values < np.maximum(_FLAT, 1e-14 * values[:, -1:]))[:, None]
    axes = np.where(is_flat, 0, vectors / np.sqrt(values)[:, None])
    return axes if free is None else free @ axes, vectors * is_flat


def _leverage(model: Model, terms: Jet, rows: Rows, covariance: Array) -> Array:
    """Each row's share of the information: the trace of the covariance times its own."""
    leverage = np.zeros((len(covariance), rows.count))
    for (k, m), bend in terms.hessian.items():
        block = covariance[:, model.spans[k], model.spans[m]] * (1 if k == m else 2)
        left, right = rows.designs[k], rows.designs[m]
        spread = block if right is None else block @ right.transpose(1, 0, 2)
        leverage -= bend * (
            spread[:, 0] if left is None else np.einsum("psr,spr->sr", left, spread)
        )
    # Other parameters can hide a row that alone determines a coefficient. Its design cannot.
    for design in rows.designs:
        if design is not None:
            hat = np.einsum("psr,psr->sr", design, design) / model.rows.count
            leverage = np.where(
                hat > 0.5,
                np.maximum(leverage, hat if rows.weights is None else hat / rows.weights),
                leverage,
            )
    return leverage
