"""Maxima at a kink or a wall: by the quickest route that applies."""

from dataclasses import replace
from typing import cast

import numpy as np

from jackfit.core.families.base import Family, NonRegular
from jackfit.core.fit import lad, walls
from jackfit.core.fit.barrier import sharpened
from jackfit.core.fit.newton import REGULAR, Maxima
from jackfit.core.model import censoring
from jackfit.core.model.independent import Model
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, blocks
from jackfit.core.numerics.summaries import LeftOneOut, Sample, Summaries

_RIVAL = 15  # the loss in log-likelihood, roughly judged, beyond which an edge is not tried


def on_edge(model: Model, edge: int) -> Model:
    """The model whose likelihood holds on one of this one's edges."""
    if edge == REGULAR:
        return model
    constraints = model.constraints
    if getattr(model.edges[edge], "shape", None) is not None and len(constraints.levels):
        walls = constraints.approach < 1
        free = ~constraints.normals[walls].any(axis=0)
        constraints = replace(
            constraints,
            normals=constraints.normals[~walls],
            levels=constraints.levels[~walls],
            approach=constraints.approach[~walls],
            lower=np.where(free, constraints.lower, -np.inf),
            upper=np.where(free, constraints.upper, np.inf),
            _faces={},
        )
    return replace(model, family=model.edges[edge], constraints=constraints)


def within_reach(model: Model, edge: Family, last: Array, found: Mask) -> Mask:
    """Whether an edge could beat climbs whose last coordinate, the shape, ended at these values."""
    if edge is model.family or not isinstance(edge, NonRegular):
        return ~found
    return ~found | (model.data.n * edge.distance(last) < _RIVAL)


def try_edges(model: Model, problems: Problems, best: Maxima) -> None:
    """Replace each problem's maximum by the one on an edge, wherever that is higher."""
    last, found = best.theta[:, -1:].sum(axis=1), best.found
    # Truncation can hide a wall, so that a far shape is no sign of a far likelihood.
    truncated = censoring.FROM in model.rows.columns
    hidden = truncated and bool(model.family.edges) and problems is model.whole
    for k, edge in enumerate(model.edges):
        wanted = np.flatnonzero(within_reach(model, edge, last, found) | hidden)
        if len(wanted):
            best.improve(wanted, edge_maxima(model, k, problems[wanted]))


def edge_maxima(model: Model, edge: int, problems: Problems) -> Maxima:
    model = on_edge(model, edge)
    maxima = _closed_form(model, problems)
    if maxima is None and lad.applies(model):
        maxima = lad.maxima(model, problems)
    if maxima is None:
        maxima, pending = Maxima.none(len(problems), model.size), np.arange(len(problems))
        if problems.are_deletions and len(problems) > 30 * model.samples and walls.applies(model):
            pending = _against_the_wall(model, problems, maxima)
        for part in blocks(len(pending), 16 * BLOCK // model.rows.count):
            maxima.improve(pending[part], sharpened(model, problems[pending[part]]))
    maxima.regime[:] = edge
    return maxima


def _against_the_wall(model: Model, problems: Problems, maxima: Maxima) -> Indices:
    """Fill in the deletions that leave the wall where it is. Returns the others."""
    assert problems.left_out is not None
    whole = sharpened(model, model.whole)
    for sample in np.flatnonzero(whole.found).tolist():
        own = np.flatnonzero(problems.sample == sample)
        theta, value, holds = walls.deletions(
            model, sample, whole.theta[sample], problems.left_out[own, 0]
        )
        maxima.theta[own[holds]], maxima.value[own[holds]] = theta[holds], value[holds]
    return np.flatnonzero(~maxima.found)


def _closed_form(model: Model, problems: Problems) -> Maxima | None:
    if not isinstance(model.family, NonRegular) or not (model.is_plain and model.is_exact):
        return None
    # A deletion's gain is a difference of two totals, so in a large sample they need more digits.
    y = model.rows.statistics[0]
    if model.data.n > 20_000:
        y = cast(Array, y.astype(np.longdouble))
    summaries: Summaries
    index: tuple[Indices, Indices | int]
    left_out = problems.left_out
    if left_out is not None and problems.are_deletions and model.data.groups is None:
        summaries = LeftOneOut(y, model.rows.weights)
        count: Array | int = model.data.n - 1
        index, shape = (problems.sample, left_out[:, 0]), model.rows.y.shape
    elif len(problems) > 1 and len(problems) * model.rows.count > 32 * BLOCK:
        return _in_halves(model, problems)
    else:
        weights = model.weights(problems)
        summaries = Sample(y if len(y) == 1 else y[problems.sample], weights)
        count = model.data.n if weights is None else weights.sum(axis=1)
        index, shape = (np.arange(len(problems)), 0), (len(problems), 1)
    fixed = model.fixed(model.rows)
    form = model.family.closed_form(summaries, fixed)
    if form is None:
        return None
    maxima = Maxima.none(len(problems), model.size)
    free = [value for value, known in zip(form[0], fixed, strict=True) if known is None]
    for k, value in enumerate(free):
        maxima.theta[:, k] = np.broadcast_to(value, shape)[index]
    total = count * np.broadcast_to(form[1], shape)[index]
    lower, upper = (
        model.constraints.lower[problems.sample],
        model.constraints.upper[problems.sample],
    )
    inside = ((maxima.theta > lower) & (maxima.theta < upper)).all(axis=1)
    return replace(maxima, value=np.where(np.isfinite(total) & inside, total, -np.inf))


def _in_halves(model: Model, problems: Problems) -> Maxima | None:
    middle = len(problems) // 2
    first, second = _closed_form(model, problems[:middle]), _closed_form(model, problems[middle:])
    pairs = first and second and zip(vars(first).values(), vars(second).values(), strict=True)
    return Maxima(*map(np.concatenate, pairs)) if pairs else None
