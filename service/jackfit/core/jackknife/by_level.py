"""Deletions where one factor has many levels: each moves its own level and what all levels share.

    F_i(a, b) = P(b) + f(a) + u(a)'b + b'V(a)b / 2 - l_i

a is the shift of row i's level, and b holds the d coordinates that belong to no level, with every
level following to its best value. Both are whitened. P is the Taylor polynomial of L along b. The
rest is what a adds to the terms of the level's own rows: polynomials in a, through a few trial
shifts of all levels at once. So a deletion has 1 + d unknowns, however many levels there are.
z is (1, 1 + d, units), with a first.
"""

from dataclasses import dataclass, replace

import numpy as np

from jackfit.core.jackknife.influence import Influence
from jackfit.core.jackknife.secant import Evaluation, Neighbourhood
from jackfit.core.jackknife.taylor import Polynomial, expanded
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.model.rows import Rows
from jackfit.core.numerics.arrays import Array, Indices, single
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.levels import MOST_OTHERS, LevelDesign
from jackfit.core.numerics.products import linear

# These change answers, within the tolerance.
_NODES = np.sin(np.pi / 7 * np.array([3, -3, 2, -2, 1, -1]))  # Chebyshev's, as is 0
_BEYOND_FIRST_ORDER = 1.3  # the trial shifts reach this far past a level's largest first step
_REACH = (0.02, 0.75)  # their range, in standard errors
_SHARED = 1e-9  # the least singular value of a shared direction, relative to the largest
_TO_POWERS = np.linalg.inv(_NODES[:, None] ** np.arange(1, len(_NODES) + 1))

# These change only speed.
_FEW_SHARED = 6  # coordinates, whose fourth order costs next to nothing
_ROWS_FOR_A_CUBIC = 1500  # for each shared coordinate


def applies(model: Likelihood) -> bool:
    if type(model) is not Model or model.rows.levels is None or model.data.groups is not None:
        return False
    return model.size - model.rows.levels.count <= MOST_OTHERS and not model.component


@dataclass(frozen=True)
class _Rows:
    """These are the rows at the fit, and how their linear predictors follow a and b."""

    model: Model
    rows: Rows
    fitted: list[Array]  # of each predictor: (1, rows)
    along_level: Array  # (rows,): the first predictor's change for a = 1
    along_shared: Array  # (predictors, d, rows)

    def take(self, units: Indices | slice) -> "_Rows":
        fitted = [values[:, units] for values in self.fitted]
        along = self.along_level[units], self.along_shared[..., units]
        return _Rows(self.model, self.rows.take(units), fitted, *along)

    def terms(self, a: Array, b: Array | None = None) -> Jet:
        moved = [self.fitted[0] + a * self.along_level, *self.fitted[1:]]
        if b is not None:
            moved = [
                own + (along * b).sum(0)
                for own, along in zip(moved, self.along_shared, strict=True)
            ]
        return self.model.terms_at(moved, self.rows)

    def slopes(self, terms: Jet) -> Array:
        """Return (1 + d, rows): the gradient of each row's term in a and b."""
        shared = sum(slope * self.along_shared[k] for k, slope in terms.gradient.items())
        return np.vstack([terms.gradient.get(0, 0.0) * self.along_level, shared])

    def bends(self, terms: Jet) -> Array:
        """Return (d, d, rows): the Hessian of each row's term in b."""
        along = self.along_shared
        half = sum(
            (bend * along[k] * (0.5 if k == m else 1))[:, None] * along[m]
            for (k, m), bend in terms.hessian.items()
        )
        return np.asarray(half + np.swapaxes(half, 0, 1))


@dataclass(frozen=True)
class AroundLevels(Neighbourhood):
    scores: Array
    at_fit: _Rows
    codes: Indices
    centre: Array  # (p, 1): the fit
    level_axes: Array  # (p, L)
    shared_axes: Array  # (p, d)
    shared: Polynomial | None  # P, if d > 0
    reach: Array  # (L,): the unit in which the polynomials below take a
    slopes: Array  # (powers from 1, 1 + d, L): of f' and u
    bends: Array  # (powers 1 and 2, d, d, L): of V

    def at(self, z: Array, squared_step: Array, units: Indices | slice) -> Evaluation:
        a, b, codes, rows = z[0, 0], z[0, 1:], self.codes[units], self.at_fit.take(units)
        terms, reach = rows.terms(a, b), self.reach[codes]
        x = a / reach
        # Horner's rule gives the mean of f' from 0 to a, f' and u, and the derivative of u.
        mean, slope, tilt = 0 * a, 0 * z[0], 0 * b
        for power in range(len(self.slopes), 0, -1):
            own = self.slopes[power - 1].take(codes, axis=1)
            mean, tilt = (mean + own[0] / (power + 1)) * x, tilt * x + power * own[1:]
            slope = (slope + own) * x
        first, second = np.einsum("kjmu,mu->kju", self.bends.take(codes, axis=-1), b)
        bent = x * (first + x * second)
        rise = mean * a + ((slope[1:] + bent / 2) * b).sum(axis=0)
        slope[0] += ((tilt + first / 2 + x * second) * b).sum(axis=0) / reach
        slope[1:] += bent
        # Between the nodes, the last power counts only as much as its Chebyshev polynomial.
        highest = self.slopes[-1, 0, codes] * np.maximum(np.square(x * x * x) - 1, np.abs(x) / 16)
        last = np.square(highest) + np.square(x * x * second).sum(axis=0)
        if self.shared:
            more = self.shared(b[None], (b * b).sum(axis=0)[None])
            rise, last = rise + more[0][0], last + more[2][0]
            slope[1:] += more[1][0]
        return Evaluation(
            terms.value, rows.slopes(terms)[None], rise[None], slope[None], last[None]
        )

    def theta(self, z: Array, units: Indices | slice) -> Array:
        theta = self.level_axes.take(self.codes[units], axis=1)
        theta *= z[0, 0]
        theta += np.c_[self.centre, self.shared_axes] @ np.vstack([np.ones(z.shape[2]), z[0, 1:]])
        return theta[None]


def around_levels(model: Likelihood, local: Influence) -> AroundLevels:
    assert isinstance(model, Model)
    levels = model.rows.levels
    assert levels is not None
    level_axes, sizes, shared_axes = _axes(model, levels, local)
    rows = _at_fit(model, local, sizes[levels.codes], shared_axes)
    weights = 1.0 if model.rows.weights is None else model.rows.weights[0]
    terms = rows.terms(np.zeros(1))
    scores, bends = rows.slopes(terms), rows.bends(terms)

    reach = np.zeros(levels.count)
    np.maximum.at(reach, levels.codes, np.abs(scores[0]) * local.inflation[0])
    reach = np.clip(_BEYOND_FIRST_ORDER * reach, *_REACH)
    slopes: list[Array] = []
    ends: list[Array] = []
    for node in _NODES:
        terms = rows.terms(node * reach[levels.codes])
        slopes.append(levels.summed((rows.slopes(terms) - scores) * weights))
        if len(ends) < 2:  # V is taken as a parabola through the outer two
            ends.append(levels.summed((rows.bends(terms) - bends) * weights))
    of_bends = np.array([(ends[0] - ends[1]) / _NODES[0], (ends[0] + ends[1]) / _NODES[0] ** 2]) / 2
    return AroundLevels(
        scores[None],
        rows,
        levels.codes,
        local.theta.T,
        level_axes,
        shared_axes,
        _shared(model, replace(local, axes=shared_axes[None]), of_bends[0] / reach),
        reach,
        np.tensordot(_TO_POWERS, np.array(slopes), 1),
        of_bends,
    )


def _axes(model: Model, levels: LevelDesign, local: Influence) -> tuple[Array, Array, Array]:
    """Return the move of theta for each level's a = 1, that shift's size, and the moves for b."""
    to_levels, axes, count = np.eye(model.size), local.axes[0], levels.count
    to_levels[model.spans[0], model.spans[0]] = levels.basis
    whitened, single_levels = to_levels @ axes, np.linalg.inv(to_levels)[:, :count]
    lengths = np.linalg.norm(whitened[count:], axis=1, keepdims=True)
    _, values, turn = np.linalg.svd(whitened[count:] / (lengths + 1e-300), full_matrices=False)
    turn = turn[values > _SHARED * values[:1]].T
    # A level at infinity, such as one with no success, has no variance left and does not move.
    variance = np.square(whitened[:count] - whitened[:count] @ turn @ turn.T).sum(axis=1)
    information = -(single_levels * (local.state.hessian[0] @ single_levels)).sum(axis=0)
    sizes = np.where(variance * information > 0.5, np.abs(information) ** -0.5, 0)
    return single_levels * sizes, sizes, axes @ turn


def _at_fit(model: Model, local: Influence, along_level: Array, shared_axes: Array) -> _Rows:
    rows, ones = model.rows, np.ones(model.rows.count)
    fitted = [each.value * ones for each in model.linear_predictors(local.theta, rows, False)]
    along = [
        shared_axes[span].T * ones if design is None else linear(design, shared_axes[span].T)
        for span, design in zip(model.spans, rows.quickest_designs, strict=True)
    ]
    return _Rows(model, rows.without_designs(), fitted, along_level, np.array(along))


def _shared(model: Model, along: Influence, pulls: Array) -> Polynomial | None:
    """Return P. `pulls` is V'(0), by which b draws each level away from where it was best."""
    if not (size := len(pulls)):
        return None
    order = 3 if size > _FEW_SHARED and model.units > _ROWS_FOR_A_CUBIC * size else 4
    polynomial = expanded(model, along, order)
    if polynomial.quartic is None:
        return polynomial
    high, low = np.tril_indices(size)
    regained = pulls[high, low] @ pulls[high, low].T * np.where(high > low, 1, 0.5)
    return replace(polynomial, quartic=polynomial.quartic + single(regained))
