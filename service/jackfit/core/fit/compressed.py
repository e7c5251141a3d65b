"""Many refits of one distribution to a large sample, each on a few hundred weighted rows.

    sum_j w_j l(y_j; theta)  =  sum_k v_k l(y_k; theta),   to rounding, for every theta

Without predictors a row's term is a smooth function of its value alone. So the sorted values are
cut into panels, and each panel keeps a few rows, with weights v that sum any polynomial of low
degree as all its rows do. Unlike a Taylor polynomial in theta this holds however far a deletion
moves, as it does along the ridge of a mixture whose components are hardly apart.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, TypeGuard

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from scipy import special

from jackfit.core.fit.newton import maximise
from jackfit.core.fit.result import Maxima
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import Array, Indices, blocks

_SHARE_OF_TOLERANCE = 0.01  # by which the rules may differ, summed over all deletions

# These change only speed, since each result is checked against a finer rule.
_NODES = 8  # in a panel
_FEWEST_PANELS, _GROWTH = 20, 3
_FEWEST_ROWS, _FEWEST_DELETIONS = 2000, 40
_AT_ONCE = 96  # deletions, whose own rows all join the rule's


class _Rule(NamedTuple):
    rows: Indices
    weights: Array


def applies(model: Likelihood, problems: Problems) -> TypeGuard[Model]:
    """Say whether these are deletions that can be refitted this way, and enough to repay it."""
    if type(model) is not Model or not problems.are_deletions or len(problems) < _FEWEST_DELETIONS:
        return False
    is_simple = model.is_plain and model.is_exact and model.is_smooth and model.data.groups is None
    return is_simple and model.samples == 1 and model.units >= _FEWEST_ROWS


def deletions(
    model: Model, problems: Problems, start: Array, precision: float, tolerance: float
) -> Maxima:
    """Climb from each start. A deletion on which two rules differ is returned with no maximum."""
    assert problems.left_out is not None
    maxima, pending = Maxima.none(*start.shape), np.arange(len(problems))
    allowed = _SHARE_OF_TOLERANCE * tolerance / model.n
    allowed += model.rounding(model.terms(start[:1], model.rows, derivatives=False).value)[0]
    order, panels = np.argsort(model.rows.y[0]), _FEWEST_PANELS
    rule = _rule(model, order, panels)
    while len(pending) and (panels := panels * _GROWTH) * _NODES < model.units:
        finer = _rule(model, order, panels)
        for part in blocks(len(pending), _AT_ONCE):
            index = pending[part]
            coarse, fine = (
                _without(model, own, problems.left_out[index, 0]) for own in (rule, finer)
            )
            found = maximise(*coarse, start[index], precision)
            values = [on.state(found.theta, some, False).value for on, some in (coarse, fine)]
            found.value[~(np.abs(values[0] - values[1]) < allowed)] = -np.inf
            maxima.assign(index, found)
        rule, pending = finer, pending[~maxima.found[pending]]
    return maxima


def _without(model: Model, rule: _Rule, units: Indices) -> tuple[Model, Problems]:
    """Return the rule's rows and these units', and the problems that take each unit away."""
    weights = np.hstack([np.tile(rule.weights, (len(units), 1)), -np.eye(len(units))])
    rows = model.rows.take(np.r_[rule.rows, units])
    return replace(model, rows=rows), Problems(0 * units, weights=weights)


def _rule(model: Model, order: Indices, panels: int) -> _Rule:
    """Return the rule for so many panels, which would be equally wide for a normal sample."""
    y, frequencies, reach = model.rows.y[0], model.frequencies[0], -special.ndtri(1 / len(order))
    cuts = special.ndtr(np.linspace(-reach, reach, panels + 1)[1:-1]) * len(order)
    parts = []
    for first, last in pairwise(np.unique([0, *cuts.astype(np.intp), len(order)])):
        rows = order[first:last]
        if len(rows) <= 2 * _NODES or y[rows[0]] == y[rows[-1]]:
            parts.append((rows, frequencies[rows]))
            continue
        x = np.interp(y[rows], y[rows[[0, -1]]], [-1, 1])
        nodes = np.unique(np.searchsorted(x, chebpts1(_NODES)))
        powers = chebvander(x, len(nodes) - 1)
        parts.append((rows[nodes], np.linalg.solve(powers[nodes].T, frequencies[rows] @ powers)))
    return _Rule(*map(np.concatenate, zip(*parts, strict=True)))
