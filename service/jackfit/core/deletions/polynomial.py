"""The Taylor polynomial of the log-likelihood, in whitened coordinates z around its maximum."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from jackfit.core.arrays import BLOCK, Array, Indices, Mask, Single, blocks, single
from jackfit.core.curvature import Curvature
from jackfit.core.model import Model
from jackfit.core.products import pair_index, pair_products


@dataclass(frozen=True)
class Polynomial:
    """The terms beyond -|z|^2 / 2. The last axis of each table runs over the pairs of z.

    They are small corrections found by differences, so single precision loses nothing of them.
    """

    cubic: Single  # (samples, p, pairs)
    quartic: Single | None  # (samples, pairs, pairs)

    def gradients(self, z: Array) -> tuple[Single, Single | None]:
        """Of the cubic and the quartic term, at (samples, p, units)."""
        short = single(z)
        pairs = pair_products(short)
        if self.quartic is None:
            return self.cubic @ pairs, None
        bend = (self.quartic @ pairs).take(pair_index(z.shape[1]), axis=1)
        return self.cubic @ pairs, np.einsum("sjku,sku->sju", bend, short)


def passes(model: Model) -> float:
    """What the fourth order costs, in passes over every row."""
    size = model.size
    return (3 + size if _is_single_index(model) else size * (size + 3) / 2) + size**4 / 600


def _is_single_index(model: Model) -> bool:
    return len(model.channels) == 1 and model.rows.designs[0] is not None


@lru_cache(maxsize=32)
def _stencil(size: int, order: int) -> tuple[Indices, Indices, Mask, Array]:
    """The pairs of axes, which of them are two different ones, and where to take the Hessian."""
    unit, (high, low) = np.eye(size), np.tril_indices(size)
    apart = high > low
    if order == 3:
        return high, low, apart, unit
    return high, low, apart, np.vstack([unit, -unit, unit[high[apart]] + unit[low[apart]]])


def expand(model: Model, local: Curvature, order: int, typical: Array) -> Polynomial:
    """By differencing the Hessian, over a small part of each sample's typical deletion."""
    step = np.clip(typical * (0.02 if order == 3 else 0.05), 1e-6, 0.01)[:, None, None]
    differenced = _row_by_row if _is_single_index(model) else _axis_by_axis
    third, *fourth = differenced(model, local, order, step)
    twice = np.where(_stencil(model.size, order)[2], 2.0, 1.0)
    return Polynomial(single(third * twice / 2), single(fourth[0] * twice / 6) if fourth else None)


def _axis_by_axis(model: Model, local: Curvature, order: int, step: Array) -> list[Array]:
    """The third derivatives, and at order 4 the fourth, in the shapes of a `Polynomial`."""
    samples, size = local.theta.shape
    high, low, apart, points = _stencil(size, order)
    axes = local.axes[:, None]
    theta = local.theta[:, None] + step * points @ local.axes.swapaxes(1, 2)
    problems = model.whole.repeated(len(points))
    hessian = model.state(theta.reshape(-1, size), problems).hessian
    change = hessian.reshape(samples, -1, size, size) - local.state.hessian[:, None]
    change = (axes.swapaxes(2, 3) @ change @ axes)[:, :, high, low] / step
    if order == 3:
        return [change]
    forward, backward = change[:, :size], change[:, size : 2 * size]
    second = np.empty((samples, len(high), len(high)))
    second[:, ~apart] = forward + backward
    second[:, apart] = change[:, 2 * size :] - forward[:, high[apart]] - forward[:, low[apart]]
    return [(forward - backward) / 2, second.swapaxes(1, 2) / step]


def _row_by_row(model: Model, local: Curvature, order: int, step: Array) -> list[Array]:
    """The same where a row depends on one linear predictor: one difference serves all axes."""
    samples, size = local.theta.shape
    pairs = size * (size + 1) // 2
    tables = [np.zeros((samples, width, pairs)) for width in (size, pairs)[: order - 2]]
    moves = np.array([1, -1, 0][: order - 1])[:, None, None] * step[:, 0]
    for span in blocks(model.rows.count, max(8 * BLOCK // (samples * pairs), 512)):
        rows = model.rows.take(span)
        (design,), (offset,) = rows.designs, rows.offsets
        assert design is not None
        along = local.axes.swapaxes(1, 2) @ design.transpose(1, 0, 2)
        variance = np.einsum("spr,spr->sr", along, along) + 1e-300
        spread = np.sqrt(variance)
        moved = replace(rows, offsets=(moves * spread + (0.0 if offset is None else offset),))
        bends = model.terms(local.theta, moved).hessian.get((0, 0), 0.0) * np.ones_like(moves)
        if rows.weights is not None:
            variance = variance * rows.weights
        directions = single(along / spread[:, None])
        products = pair_products(directions)
        third = single((bends[0] - bends[1]) * variance / (2 * step[:, 0]))
        tables[0] += (directions * third[:, None]) @ products.swapaxes(1, 2)
        if order == 4:
            fourth = single((bends[0] + bends[1] - 2 * bends[2]) * variance / step[:, 0] ** 2)
            tables[1] += (products * fourth[:, None]) @ products.swapaxes(1, 2)
    return tables
