"""Laplace regression, which is least absolute deviations: a simplex method over a batch.

A solution passes through p rows, its basis. Each pivot swaps one of them for the row at the
weighted median along an edge (Barrodale and Roberts 1973).

It minimises sum_i w_i |y_i - x_i'b|. The design x is (samples or 1, rows, p), y is (samples, rows),
the weights w are (problems, rows), and the bases and coefficients b are (problems, p).
"""

from dataclasses import dataclass

import numpy as np

from jackfit.core.fit.result import Maxima, Status
from jackfit.core.model.independent import Model
from jackfit.core.model.predictors import Known, Linked
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, blocks

# These change answers.
# Tilted each way, a minimum that is not unique goes to each end; their mean is the midpoint.
_TILTS = (2e-7, -2e-7)
_SHAKE = 1e-11  # the relative size of the noise that breaks ties
_LEVEL_SLOPE = 1e-9  # a basis is optimal if no edge descends faster than this
_BASE_PIVOTS = 200  # the most pivots are this many
_PIVOTS_PER_COLUMN = 50  # and this many for each column

# These change only speed.
_MANY_ROWS_BASE = 60  # deletions use only the near rows if there are more rows than this
_MANY_ROWS_PER_COLUMN = 40  # and this many for each column
_NEAR_PER_COLUMN = 10  # near rows tried first, for each column and for one more
_NEAR_GROWTH = 3  # how the near rows multiply while deletions are unsolved
_FULL_CELLS = 8 * BLOCK  # problems times rows solved at once, on all the rows
_NEAR_CELLS = 4 * BLOCK  # and on the near rows


def applies(model: Model) -> bool:
    """Say whether this model's maximum is a least absolute deviations fit."""
    location, scale = model.sources[0], model.sources[-1]
    return (
        model.family.least_deviations
        and model.is_exact
        and isinstance(location, Linked)
        and location.link is location.working
        and (isinstance(scale, Known) or model.rows.designs[-1] is None)
    )


@dataclass(frozen=True)
class _Lines:
    """These are the rows over any known scale. The first p are made up, as a first basis."""

    x: Array  # (samples or 1, rows, p)
    y: Array  # (samples, rows)
    shaken: Array  # y moved by a hair, so that no more than p rows are ever on one line


def _lines(model: Model, log_scale: Array) -> _Lines:
    """Return the model's rows in the form that the simplex method takes."""
    rows, size = model.rows, model.spans[0].stop
    design = np.ones((1, 1, rows.count)) if rows.designs[0] is None else rows.designs[0]
    y = rows.y if rows.offsets[0] is None else rows.y - rows.offsets[0]
    x, y = (design * np.exp(-log_scale)).transpose(1, 2, 0), y * np.exp(-log_scale)
    x = np.concatenate([np.broadcast_to(np.eye(size), (len(x), size, size)), x], axis=1)
    y = np.pad(y, ((0, 0), (size, 0)))
    hair = _SHAKE * (np.abs(y) + np.abs(y).mean(axis=1, keepdims=True))
    return _Lines(x, y, y + hair * np.random.default_rng(0).random(y.shape[1]))


def maxima(model: Model, problems: Problems) -> Maxima:
    """Return the maximum of the Laplace likelihood for each problem."""
    known = model.fixed(model.rows)[1]
    log_scale = np.zeros((1, 1)) if known is None else known
    lines, size = _lines(model, log_scale), model.spans[0].stop
    result = Maxima.none(len(problems), model.size)
    result.status[:] = Status.CLOSED_FORM
    loss, count, constant = np.zeros((3, len(problems)))
    pending, basis = np.arange(len(problems)), np.tile(np.arange(size), (model.samples, 1))
    if problems.left_out is not None:
        basis = _weighted(model, lines, model.whole, basis)[2]
    left_out = problems.left_out
    if (
        left_out is not None
        and problems.are_deletions
        and model.rows.count > _MANY_ROWS_PER_COLUMN * size + _MANY_ROWS_BASE
    ):
        pending = np.zeros(0, dtype=np.intp)
        for sample in np.unique(problems.sample):
            of_sample = np.flatnonzero(problems.sample == sample)
            units = left_out[of_sample, 0]
            result.theta[of_sample, :size], loss[of_sample], solved = _nearby(
                model, lines, sample, basis[sample], units
            )
            scales = np.broadcast_to(log_scale, model.rows.y.shape)[sample]
            for total, values in ((count, np.ones_like(scales)), (constant, scales)):
                each = model.by_unit(values[None])[0]
                total[of_sample] = each @ model.data.frequencies - each[units]
            pending = np.r_[pending, of_sample[~solved]]
    for part in blocks(len(pending), _FULL_CELLS // model.rows.count):
        index, some = pending[part], problems[pending[part]]
        result.theta[index, :size], loss[index], ends, weights = _weighted(
            model, lines, some, basis[some.sample]
        )
        count[index] = weights.sum(axis=1)
        constant[index] = (
            weights[:, size:] * (log_scale if len(log_scale) == 1 else log_scale[some.sample])
        ).sum(axis=1)
        # A row of no weight stays in the basis only if the others leave a direction free.
        result.status[index] = np.where(
            (np.take_along_axis(weights, ends, 1) == 0).any(axis=1),
            Status.UNIDENTIFIED,
            Status.CONVERGED,
        )
    if known is None:
        result.theta[:, -1] = np.log(loss / count)
        value = -count * (np.log(2 * loss / count) + 1)
        inside = result.theta[:, -1] > model.constraints.lower[problems.sample, -1]
        result.value[:] = np.where(inside, value, -np.inf)
    else:
        result.value[:] = -loss - constant - count * np.log(2)
    return result


def _weighted(
    model: Model, lines: _Lines, problems: Problems, basis: Indices
) -> tuple[Array, Array, Indices, Array]:
    """Return each problem's coefficients, loss, basis and weights, from all the rows."""
    row_weights = model.weights(problems)
    weights = np.zeros((len(problems), lines.y.shape[1]))
    weights[:, basis.shape[1] :] = 1.0 if row_weights is None else row_weights
    x, y = lines.x if len(lines.x) == 1 else lines.x[problems.sample], lines.y[problems.sample]
    found = _Lines(x, y, lines.shaken[problems.sample])
    coefficients, basis, _ = _solve(found, weights, np.zeros((2, *basis.shape)), basis)
    residuals = y - (x @ coefficients[..., None])[..., 0]
    return coefficients, np.vecdot(weights, np.abs(residuals)), basis, weights


def _nearby(
    model: Model, lines: _Lines, sample: int, basis: Indices, units: Indices
) -> tuple[Array, Array, Mask]:
    """Return each deletion's coefficients and loss, and whether it was solved.

    Only the rows near the fitted line are used, which is exact if the far ones keep their sides.
    """
    size = len(basis)
    x, y, shaken = lines.x[min(sample, len(lines.x) - 1)], lines.y[sample], lines.shaken[sample]
    own = np.ones(model.rows.count) if model.rows.weights is None else model.rows.weights[0]
    weights = np.r_[np.zeros(size), own]
    centre = np.linalg.solve(x[basis], shaken[basis])
    residuals = shaken - x @ centre
    distance = np.abs(residuals) / np.linalg.norm(x, axis=1)
    distance[:size], distance[basis] = np.inf, -1
    order, side = np.argsort(distance), np.sign(residuals)
    coefficients, loss = np.zeros((len(units), size)), np.zeros(len(units))
    solved, near_count = np.zeros(len(units), dtype=bool), _NEAR_PER_COLUMN * (size + 1)
    while near_count < len(y) / 2 and not solved.all():
        near = order[:near_count]
        far = np.isin(np.arange(len(y)), near, invert=True)
        sums = np.vstack([side * x.T, x.T, side * y]) * far
        each, totals = model.by_unit(sums[:, size:]).T, sums @ weights
        pending = np.flatnonzero(~solved)
        for part in blocks(len(pending), _NEAR_CELLS // near_count):
            index = pending[part]
            near_weights = model.weights_without(units[index], near - size) * (near >= size)
            rest = totals - each[units[index]]
            far_sums = np.array([rest[:, :size], rest[:, size:-1]])
            found, ends, bounded = _solve(
                _Lines(x[None, near], y[None, near], shaken[None, near]),
                near_weights,
                far_sums,
                np.tile(np.arange(size), (len(index), 1)),
            )
            far_loss = rest[:, -1] - np.vecdot(far_sums[0], found)
            near_loss = np.vecdot(near_weights, np.abs(y[near] - found @ x[near].T))
            coefficients[index], loss[index] = found, near_loss + far_loss
            stayed = 2 * np.linalg.norm(found - centre, axis=1) < distance[order[near_count]]
            solved[index] = bounded & stayed & np.take_along_axis(near_weights, ends, 1).all(axis=1)
        near_count *= _NEAR_GROWTH
    return coefficients, loss, solved


def _solve(
    lines: _Lines, weights: Array, far_sums: Array, basis: Indices
) -> tuple[Array, Indices, Mask]:
    """Return the coefficients, the final bases, and whether each problem has a minimum.

    `far_sums` holds the far rows' weighted sums of x: with their residuals' signs, and without.
    """
    coefficients, bounded = np.zeros(basis.shape), np.ones(len(basis), dtype=bool)
    each = np.arange(len(basis))[:, None]
    for tilt in _TILTS:
        basis = basis.copy()
        bounded &= _pivot(lines, weights, far_sums[0] + tilt * far_sums[1], basis, tilt)
        x, y = lines.x[each % len(lines.x), basis], lines.y[each % len(lines.y), basis]
        coefficients += np.linalg.solve(x, y[..., None])[..., 0] / len(_TILTS)
    return coefficients, basis, bounded


def _pivot(lines: _Lines, weights: Array, far_sum: Array, basis: Indices, tilt: float) -> Mask:
    """Move each basis, in place, to its minimum, and return a mask of those that have one."""
    live, settled = np.arange(len(basis)), np.zeros(len(basis), dtype=bool)
    for _ in range(_BASE_PIVOTS + _PIVOTS_PER_COLUMN * basis.shape[1]):
        each, live_basis, w = np.arange(len(live))[:, None], basis[live], weights[live]
        x, y = (array if len(array) == 1 else array[live] for array in (lines.x, lines.shaken))
        inverse = np.linalg.inv(x[each % len(x), live_basis])
        residuals = y - (x @ (inverse @ y[each % len(y), live_basis][..., None]))[..., 0]
        force = w * (np.sign(residuals) + tilt)
        force[each, live_basis], residuals[each, live_basis] = tilt * w[each, live_basis], 0
        push = ((force[:, None] @ x + far_sum[live, None]) @ inverse)[:, 0]
        excess = np.abs(push) - w[each, live_basis]
        leaving = excess.argmax(axis=1, keepdims=True)
        slope = excess[each, leaving]
        edge = inverse[each[:, 0], :, leaving[:, 0]] * np.sign(push[each, leaving])
        rates = (x @ edge[..., None])[..., 0]
        times = residuals / rates
        order = np.argsort(np.where(times > 0, times, np.inf))
        crossed = (2 * w * np.abs(rates) * (times > 0))[each, order].cumsum(axis=1) >= slope
        done = slope[:, 0] < _LEVEL_SLOPE
        going = ~done & crossed[:, -1]
        settled[live[done]] = True
        entering = order[each[:, 0], crossed.argmax(axis=1)]
        basis[live[going], leaving[going, 0]] = entering[going]
        if not len(live := live[going]):
            break
    return settled
