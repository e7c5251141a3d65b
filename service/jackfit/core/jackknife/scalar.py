"""Deletions where a row has one linear predictor: each is a problem in one number.

Row i's term changes only along its own whitened direction u_i. With z = s u_i + w,

    F_i(s) = phi_i(s) - l_i(eta_i + v_i s),   phi_i(s) = max over w of L(s u_i + w) - L(t)

where v_i is the standard error of eta_i. Along u_i, L is a polynomial in s. Across it, the cubic
term pulls with s^2 G_i, so w = s^2 G_i and phi gains s^4 |G_i|^2 / 2. The coefficients come from
the Taylor tables, or up to s^6 from the hat matrix, whose cost is n^2 p and not n p^4.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.result import Approximation, Deletions, iteration_tolerance
from jackfit.core.jackknife.taylor import Polynomial, expanded, is_single_index, row_directions
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.model.rows import Rows
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, Single, blocks, single
from jackfit.core.numerics.interpolation import basis
from jackfit.core.numerics.products import dot, pair_products

# These change only speed, since whatever the iteration leaves undone counts in the error.
_ITERATIONS = 8
_SETTLED = 1e-2  # the last step, relative to s
_LEAST_SQUARED_COSINE = np.float32(1e-8)  # below it, powers underflow, which is slow

# From some rows' directions: the gradient there of L's cubic term, and its terms of higher order.
_Expansion = Callable[[Single], tuple[Single, list[Single]]]


class _Lines(NamedTuple):
    """This is each deletion's problem, as (samples, units)."""

    fitted: Array  # eta
    spread: Array  # v
    phi: Array  # (powers from 1, samples, units)


def applies(model: Likelihood) -> bool:
    return is_single_index(model) and isinstance(model, Model) and model.data.groups is None


def solve(
    model: Likelihood, local: Influence, order: int | None, out: Deletions, tolerance: float
) -> Approximation:
    """Solve all deletions by the tables of this order, or without one by the hat matrix."""
    assert isinstance(model, Model)
    samples, size, count = local.scores.shape
    directions, spread = row_directions(model.rows, local.axes)
    fitted, rows = model.linear_predictors(local.theta, model.rows, False)[0].value, model.rows
    expansion: _Expansion
    if order:
        expansion = partial(_by_tables, expanded(model, local, order, (directions, spread)))
    else:
        expansion = partial(_by_hat, directions, _row_terms(model, local, fitted, spread))
    slope = single(local.state.gradient[:, None] @ local.axes)
    table, enough = np.empty((5, samples, count)), iteration_tolerance(model, tolerance)
    for units in blocks(count, max(6 * BLOCK // (samples * (size + 1)), 256)):
        u = directions[..., units]
        pull, higher = expansion(u)
        cubic = dot(u, pull)
        pull -= u * cubic[:, None]
        across = single(dot(pull, pull) / 2)
        # The last term kept, times its power. The hat matrix leaves out s^5 of the pull alone.
        phi = np.array([(slope @ u)[:, 0], 0 * cubic - 0.5, cubic / 3, across, *higher[1:]], float)
        phi[3] += higher[0] if higher else 0
        score = local.squared_score[:, units] ** 0.5
        start = -np.copysign(score, dot(u, single(local.scores[..., units])))
        lines = _Lines(fitted[:, units], spread[:, units], phi)
        own = rows.without_designs().take(units)
        s, table[[0, 1, 4], :, units], settled = _maximise(
            model, own, lines, start * local.inflation[:, units], enough
        )
        square = s * s
        table[0, :, units] += local.pointwise[:, units]
        table[2, :, units] = np.where(settled, square, np.nan)
        table[3, :, units] = _last_term(cubic, across, higher, np.abs(s))
        pull *= single(square)[:, None]
        pull += u * single(s)[:, None]
        out.place(local.axes @ pull + local.theta[..., None], units)
    return Approximation(*table)


def _last_term(cubic: Single, across: Single, higher: list[Single], s: Array) -> Array:
    """Return what the last terms that were kept do to the held-out likelihood."""
    cube = s * s * s
    if not higher:
        return np.asarray(np.sqrt(cubic * cubic + 2 * across) * cube)
    along = 4 * np.abs(higher[0]) if len(higher) == 1 else 6 * np.abs(higher[-1]) * s * s
    return np.asarray((along + 4 * across) * cube * s)


def _maximise(
    model: Model, rows: Rows, lines: _Lines, s: Array, enough: float
) -> tuple[Array, Array, Mask]:
    """Return s by Newton's method; F, l_i and what is left undone of it; and where it settled."""
    found, steps = np.empty((3, *s.shape)), s.copy()
    index: slice | Indices = slice(0, s.shape[1])
    for _ in range(_ITERATIONS):
        (fitted, v, phi), at = (part[..., index] for part in lines), s[:, index]
        terms = model.terms_at([fitted + v * at], rows.take(index))
        score, bend = terms.gradient.get(0, 0.0) * v, terms.hessian.get((0, 0), 0.0) * v * v
        rise, slope, curvature = _with_derivatives(phi, at)
        slope -= score
        step = slope / (bend - curvature)
        # Newton's error is the squared step times a constant, which the step before reveals.
        size = np.abs(step)
        left = np.minimum(
            size, size * size * (1 + 4 * size / (np.square(steps[:, index]) + 1e-300))
        )
        found[0][:, index] = rise - terms.value + slope * step / 2
        found[1][:, index] = terms.value + step * (score + bend * step / 2)
        found[2][:, index] = np.where(np.abs(at) < 1, left * (np.abs(score) + size), 0)
        s[:, index], steps[:, index] = at + step, np.where(bend > curvature, step, np.nan)
        if not len(index := np.flatnonzero((found[2] > enough).any(axis=0))):
            break
    return s, found, np.abs(steps) <= _SETTLED * np.abs(s) + 1e-10


def _with_derivatives(coefficients: Array, x: Array) -> tuple[Array, Array, Array]:
    """Return a polynomial with no constant, and its two derivatives, by Horner's rule."""
    value, slope, half_bend = coefficients[-1] * x + coefficients[-2], coefficients[-1], 0 * x
    for coefficient in (*coefficients[-3::-1], 0):
        value, slope, half_bend = value * x + coefficient, slope * x + value, half_bend * x + slope
    return value, slope, 2 * half_bend


def _by_tables(polynomial: Polynomial, u: Single) -> tuple[Single, list[Single]]:
    pairs = pair_products(u)
    if polynomial.quartic is None:
        return polynomial.cubic @ pairs, []
    high, low = np.tril_indices(u.shape[1])
    quartic = polynomial.quartic * single(np.where(high > low, 0.5, 0.25))[:, None]
    return polynomial.cubic @ pairs, [dot(pairs, quartic @ pairs)]


def _row_terms(model: Model, local: Influence, fitted: Array, spread: Array) -> Single:
    """Return (4, samples, rows): the coefficients of s^3 to s^6 in each row's own term."""
    step, points, powers = local.typical_step[:, None] / 2, basis(1, 4), np.arange(3, 7)
    moved = fitted + points.nodes[..., None] * step * spread
    bends = model.terms_at([moved], model.rows).hessian.get((0, 0), 0.0) * np.ones_like(moved)
    bends *= spread * spread * (1 if model.rows.weights is None else model.rows.weights)
    powers = powers[:, None, None]
    terms = np.tensordot(points.from_values[1:], bends, 1) / step ** (powers - 2)
    return single(terms / (powers * (powers - 1)))


def _by_hat(every: Single, terms: Single, u: Single) -> tuple[Single, list[Single]]:
    """Sum the rows' terms, each times a power of its cosine with u: the hat matrix, scaled."""
    pull, higher = np.zeros_like(u), np.zeros((3, len(u), 1, u.shape[2]), np.float32)
    for rows in blocks(every.shape[2], max(4 * BLOCK // (len(u) * u.shape[2]), 64)):
        others, own = every[..., rows], terms[:, :, None, rows]
        cosine = others.swapaxes(1, 2) @ u
        square = np.maximum(cosine * cosine, _LEAST_SQUARED_COSINE)
        pull += (3 * own[0] * others) @ square
        fourth = square * square
        cosine *= fourth
        square *= fourth
        for total, term, power in zip(higher, own[1:], (fourth, cosine, square), strict=True):
            total += term @ power
    return pull, list(higher[:, :, 0])
