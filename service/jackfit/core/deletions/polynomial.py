"""The Taylor polynomial of the log-likelihood, in whitened coordinates z around its maximum."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from jackfit.core.arrays import Array, Indices, Mask
from jackfit.core.curvature import Curvature
from jackfit.core.model import Model
from jackfit.core.products import pair_index, pair_products


@dataclass(frozen=True)
class Polynomial:
    """The terms beyond -|z|^2 / 2. The last axis of each table runs over the pairs of z."""

    cubic: Array  # (samples, p, pairs)
    quartic: Array | None  # (samples, p * p, pairs)

    def gradients(self, z: Array) -> tuple[Array, Array | None]:
        """Of the cubic and the quartic term, at (samples, p, units)."""
        pairs = pair_products(z)
        if self.quartic is None:
            return self.cubic @ pairs, None
        samples, size, units = z.shape
        bend = (self.quartic @ pairs).reshape(samples, size, size, units)
        return self.cubic @ pairs, np.einsum("sjku,sku->sju", bend, z)


def passes(size: int, order: int) -> int:
    """How many times `expand` reads every row."""
    return size if order == 3 else size * (size + 3) // 2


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
    samples, size = local.theta.shape
    high, low, apart, points = _stencil(size, order)
    step = np.clip(typical * (0.02 if order == 3 else 0.05), 1e-6, 0.01)[:, None, None]
    axes = local.axes[:, None]
    theta = local.theta[:, None] + step * points @ local.axes.swapaxes(1, 2)
    problems = model.whole.repeated(len(points))
    hessian = model.state(theta.reshape(-1, size), problems).hessian
    change = hessian.reshape(samples, -1, size, size) - local.state.hessian[:, None]
    change = axes.swapaxes(2, 3) @ change @ axes / step[..., None]
    twice = np.where(apart, 2.0, 1.0)
    if order == 3:
        return Polynomial(change[:, :, high, low] * (twice / 2), None)
    forward, backward = change[:, :size], change[:, size : 2 * size]
    second = np.empty((samples, len(high), size, size))
    second[:, np.diagonal(pair_index(size))] = forward + backward
    second[:, apart] = change[:, 2 * size :] - forward[:, high[apart]] - forward[:, low[apart]]
    quartic = second.reshape(samples, len(high), -1).swapaxes(1, 2) * (twice / 6 / step)
    return Polynomial((forward - backward)[:, :, high, low] * (twice / 4), quartic)
