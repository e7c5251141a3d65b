"""Maxima at a kink or a wall: by the quickest route that applies."""

from dataclasses import replace
from typing import cast

import numpy as np

from jackfit.core.families.base import NonRegular
from jackfit.core.fit import lad, walls
from jackfit.core.fit.barrier import sharpened
from jackfit.core.fit.result import REGULAR, Maxima, Status
from jackfit.core.fit.starts import coordinates
from jackfit.core.model.independent import Model
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks
from jackfit.core.numerics.summaries import LeftOneOut, Sample, Summaries

_OUT_OF_REACH = 40  # the loss in log-likelihood, roughly judged, beyond which an edge is not tried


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


def try_edges(model: Model, best: Maxima) -> None:
    """Replace each sample's maximum by the one on an edge, wherever that is higher."""
    shape, found = best.theta[:, -1:].sum(axis=1), best.found
    for k, edge in enumerate(model.edges):
        if edge is model.family or not isinstance(edge, NonRegular):
            wanted = ~found
        elif model.is_exact and not model.is_plain:
            # An exact regression's edge is costly, and its shape tells how far below that lies.
            wanted = ~found | (model.data.n * edge.distance(shape) < _OUT_OF_REACH)
        else:
            wanted = np.ones(model.samples, dtype=bool)
        if len(index := np.flatnonzero(wanted)):
            best.improve(index, edge_maxima(model, k, model.whole[index], best.value[index]))


def nearest_edge(model: Model, theta: Array) -> Indices:
    """Return the edge whose shape is nearest to each point's."""
    shapes = np.array([getattr(edge, "shape", None) or 0.0 for edge in model.edges])
    return np.asarray(np.abs(theta[:, -1:] - shapes).argmin(axis=1))


def beside_edge(
    model: Model, edge: int, problems: Problems, theta: Array, gap: float | None = None
) -> Array:
    """Return regular coordinates close to those on an edge: by default 1 / n inside in shape."""
    limit, rows = model.edges[edge], model.rows.of_samples(problems.sample)
    assert isinstance(limit, NonRegular)
    assert limit.shape is not None
    gap = gap or min(1 / model.data.n, 0.1)
    on_it = [parameter.value for parameter in model.parameters(theta, rows, derivatives=False)]
    working = model.family.beside(on_it, limit.shape - np.copysign(gap, limit.shape))
    return coordinates(model, rows, None, working, {0: theta[:, : model.curve_size]}, len(theta))


def edge_maxima(
    model: Model, edge: int, problems: Problems, to_beat: Array | None = None
) -> Maxima:
    """Return each problem's maximum on an edge. One far below `to_beat` may be given up."""
    model = on_edge(model, edge)
    maxima = _closed_form(model, problems)
    if maxima is None and lad.applies(model):
        maxima = lad.maxima(model, problems)
    if maxima is None:
        maxima, pending = Maxima.none(len(problems), model.size), np.arange(len(problems))
        if problems.are_deletions and len(problems) > 30 * model.samples and walls.applies(model):
            pending = _against_the_wall(model, problems, maxima)
        for part in blocks(len(pending), 16 * BLOCK // model.rows.count):
            index = pending[part]
            rivals = None if to_beat is None else to_beat[index]
            maxima.improve(index, sharpened(model, problems[index], to_beat=rivals))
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
        maxima.status[own[holds]] = Status.CLOSED_FORM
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
    maxima.status[:] = Status.CLOSED_FORM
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
    return first and second and Maxima.joined([first, second])
