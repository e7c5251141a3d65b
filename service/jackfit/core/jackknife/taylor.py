"""The log-likelihood in whitened coordinates z around its maximum, or its Taylor polynomial.

    P(z) = g'z - |z|^2 / 2 + T[z, z, z] / 6 + Q[z, z, z, z] / 24

g is all but zero, and order 3 leaves Q out. T and Q come from differences of the Hessian. They are
stored as tables over the pairs z_j z_k with j >= k, scaled so that a product gives the gradient of
their term. Building them takes a few passes over the rows; after that P costs nothing that grows
with n. z is (samples, p, units).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from jackfit.core.jackknife.influence import Influence
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood, StandIn
from jackfit.core.model.rows import Rows
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, Single, blocks, single
from jackfit.core.numerics.products import dot, pair_index, pair_products

# In place of an order: the likelihood itself, with no truncation. It ranks above the fourth order,
# and the indicators of error then only choose which few units to check by a refit.
WHOLE = 5
_WIDEST = 80  # parameters, past which the tables of the fourth order are too large
_DIFFERENCE = {3: 0.02, 4: 0.05}  # of a typical deletion, by order
_DIFFERENCE_RANGE = (1e-6, 0.01)  # in standard errors: above rounding, and well within quadratic

# From z, (samples, p, units), and |z|^2: the rise above the fit, its gradient, and the squared
# gradient of the polynomial's last term.
Surface = Callable[[Array, Array], tuple[Array, Array, Array]]


def surface(model: Likelihood, local: Influence, order: int) -> Surface:
    if local.stand_in:
        return partial(_standing_in, local.stand_in, local)
    return partial(_whole, model, local) if order == WHOLE else expanded(model, local, order)


def _standing_in(
    stand_in: StandIn, local: Influence, z: Array, squared_step: Array
) -> tuple[Array, Array, Array]:
    rise, *slopes = stand_in.rise(local.axes @ z + local.theta[..., None])
    gradient, last = (local.axes.swapaxes(1, 2) @ slope for slope in slopes)
    return rise, gradient, dot(last, last)


def hessian_cost(model: Likelihood) -> float:
    """Return the cost of a pass that takes the Hessian, over that of one that takes the density."""
    if isinstance(model, Model) and model.rows.levels:
        return 1 + (model.size - model.rows.levels.count) / 4 + model.size**3 / (40 * model.cost)
    return 1 + model.size**2 / 400


def passes(model: Likelihood, order: int) -> float:
    """Return what order 4 or WHOLE costs, in passes that take the Hessian over every row."""
    size, units = model.size, len(model.frequencies[0])
    hessian = hessian_cost(model)
    if order == WHOLE:
        return 4 * units * (1 + size / 100) / hessian
    differences = 3 + size if is_single_index(model) else size * (size + 3) / 2
    return differences + size**4 / 400 / hessian if size <= _WIDEST else np.inf


def _whole(
    model: Likelihood, local: Influence, z: Array, squared_step: Array
) -> tuple[Array, Array, Array]:
    samples, size, units = z.shape
    theta = (local.axes @ z).swapaxes(1, 2) + local.theta[:, None]
    value, gradient = model.slopes(theta.reshape(-1, size), model.whole.repeated(units))
    gradient = (gradient.reshape(theta.shape) @ local.axes).swapaxes(1, 2)
    return value.reshape(samples, units) - local.state.value[:, None], gradient, 0 * squared_step


@dataclass(frozen=True)
class Polynomial:
    """The last axis of each table runs over the pairs of z.

    They give small corrections, found by differences, so single precision loses nothing of them.
    """

    slope: Array  # (samples, 1, p): all but zero
    cubic: Single  # (samples, p, pairs)
    quartic: Single | None  # (samples, pairs, pairs)

    def __call__(self, z: Array, squared_step: Array) -> tuple[Array, Array, Array]:
        short = single(z)
        pairs = pair_products(short)
        gradient = (self.cubic @ pairs).astype(np.float64)
        value = dot(z, gradient) / 3 - squared_step / 2 + (self.slope @ z)[:, 0]
        if self.quartic is None:
            last = dot(gradient, gradient)
        else:
            bend = (self.quartic @ pairs).take(pair_index(z.shape[1]), axis=1)
            quartic = np.einsum("sjku,sku->sju", bend, short).astype(np.float64)
            value += dot(z, quartic) / 4
            gradient += quartic
            last = dot(quartic, quartic)
        gradient -= z
        gradient += self.slope.swapaxes(1, 2)
        return value, gradient, last


def is_single_index(model: Likelihood) -> bool:
    if type(model) is not Model:
        return False
    return len(model.predictors) == 1 and model.rows.designs[0] is not None


@lru_cache(maxsize=32)
def _stencil(size: int, order: int) -> tuple[Indices, Indices, Mask, Array]:
    """Return the pairs of axes, which are off the diagonal, and where to take the Hessian."""
    unit, (high, low) = np.eye(size), np.tril_indices(size)
    apart = high > low
    if order == 3:
        return high, low, apart, unit
    return high, low, apart, np.vstack([unit, -unit, unit[high[apart]] + unit[low[apart]]])


def expanded(
    model: Likelihood, local: Influence, order: int, rows: tuple[Single, Array] | None = None
) -> Polynomial:
    """Return the polynomial along `local.axes`, by differences over part of a typical deletion.

    `rows` is what `row_directions` returns, if that is known.
    """
    step = np.clip(local.typical_step * _DIFFERENCE[order], *_DIFFERENCE_RANGE)[:, None, None]
    if is_single_index(model):
        third, *fourth = _row_by_row(model, local, order, step, rows)
    else:
        third, *fourth = _axis_by_axis(model, local, order, step)
    twice = np.where(_stencil(local.axes.shape[2], order)[2], 2.0, 1.0)
    slope = local.state.gradient[:, None] @ local.axes
    return Polynomial(
        slope, single(third * twice / 2), single(fourth[0] * twice / 6) if fourth else None
    )


def _axis_by_axis(model: Likelihood, local: Influence, order: int, step: Array) -> list[Array]:
    """Return the third derivatives, and at order 4 the fourth, from a Hessian along each axis."""
    samples, coordinates, size = local.axes.shape
    high, low, apart, points = _stencil(size, order)
    axes = local.axes[:, None]
    theta = local.theta[:, None] + step * points @ local.axes.swapaxes(1, 2)
    problems = model.whole.repeated(len(points))
    hessian = model.state(theta.reshape(-1, coordinates), problems).hessian
    change = hessian.reshape(samples, -1, coordinates, coordinates) - local.state.hessian[:, None]
    change = (axes.swapaxes(2, 3) @ change @ axes)[:, :, high, low] / step
    if order == 3:
        return [change]
    forward, backward = change[:, :size], change[:, size : 2 * size]
    second = np.empty((samples, len(high), len(high)))
    second[:, ~apart] = forward + backward
    second[:, apart] = change[:, 2 * size :] - forward[:, high[apart]] - forward[:, low[apart]]
    return [(forward - backward) / 2, second.swapaxes(1, 2) / step]


def row_directions(rows: Rows, axes: Array) -> tuple[Single, Array]:
    """Return the unit vector along which each row's one predictor moves, and its standard error."""
    design = rows.designs[0]
    assert design is not None
    shape = len(axes), axes.shape[2], rows.count
    directions, spread = np.empty(shape, np.float32), np.empty(shape[::2])
    for span in blocks(rows.count, max(4 * BLOCK // (shape[0] * shape[1]), 512)):
        along = axes.swapaxes(1, 2) @ design[..., span].transpose(1, 0, 2)
        spread[:, span] = np.sqrt(dot(along, along) + 1e-300)
        np.multiply(
            along, 1 / spread[:, None, span], out=directions[..., span], casting="same_kind"
        )
    return directions, spread


def _row_by_row(
    model: Likelihood, local: Influence, order: int, step: Array, known: tuple[Single, Array] | None
) -> list[Array]:
    """Return the same where a row has one linear predictor, so that one difference serves all."""
    assert isinstance(model, Model)
    rows, (samples, _, size) = model.rows, local.axes.shape
    directions, spread = known or row_directions(rows, local.axes)
    fitted, pairs = (
        model.linear_predictors(local.theta, rows, False)[0].value,
        size * (size + 1) // 2,
    )
    tables = [np.zeros((samples, width, pairs)) for width in (size, pairs)[: order - 2]]
    moves = np.array([1, -1, 0][: order - 1])[:, None, None] * step[:, 0]
    for span in blocks(rows.count, max(8 * BLOCK // (samples * pairs), 512)):
        some, own, moved = rows.take(span), directions[..., span], moves * spread[:, span]
        bends = model.terms_at([fitted[:, span] + moved], some).hessian.get((0, 0), 0.0)
        variance = np.square(spread[:, span]) * (1 if some.weights is None else some.weights)
        bends, products = bends * variance * np.ones_like(moves), pair_products(own)
        third = single((bends[0] - bends[1]) / (2 * step[:, 0]))
        tables[0] += (own * third[:, None]) @ products.swapaxes(1, 2)
        if order == 4:
            fourth = single((bends[0] + bends[1] - 2 * bends[2]) / step[:, 0] ** 2)
            tables[1] += (products * fourth[:, None]) @ products.swapaxes(1, 2)
    return tables
