"""Maxima on an edge: at a kink, or with a row against an end of the support (a wall).

Newton's method does not apply there. Each of a model's edges is a separate likelihood, such as the
GEV at shape -1, and is maximised by the quickest route that applies: a closed form, the simplex
method, or the barrier method. A maximum's *regime* says which edge it lies on, if any.

A maximum on a linear constraint, such as a t at an infinite df, is on a boundary too, but it is
regular: the likelihood is smooth there, and Newton's method runs along the constraint.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from jackfit.core.families.base import NonRegular
from jackfit.core.fit import condensed, lad, walls
from jackfit.core.fit.barrier import sharpened
from jackfit.core.fit.result import REGULAR, Maxima, Status
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.model.rows import Problems
from jackfit.core.model.starts import coordinates
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks
from jackfit.core.numerics.summaries import LeftOneOut, Sample, Summaries

AnyModel = TypeVar("AnyModel", bound=Likelihood)
_EXTENDED_FROM = 20_000  # observations, past which a closed form's gains need extended precision
_FEW_DELETIONS = 30  # which are refitted; this changes only speed
_OUT_OF_REACH = 40  # the loss in log-likelihood, roughly judged, beyond which an edge is not tried


def by_regime(model: AnyModel, regime: Indices) -> Iterator[tuple[AnyModel, Indices | slice]]:
    """Yield the likelihood of each regime that occurs, and which of these points are in it."""
    if (regime == REGULAR).all():
        yield model, slice(None)
        return
    for edge in np.unique(regime).tolist():
        yield on_edge(model, edge), np.flatnonzero(regime == edge)


def on_edge(model: AnyModel, edge: int) -> AnyModel:
    """Return the model whose likelihood holds on one of this one's edges."""
    if edge == REGULAR:
        return model
    assert isinstance(model, Model)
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


def try_edges(model: Likelihood, best: Maxima) -> None:
    """Replace each sample's maximum by the one on an edge, wherever that is higher."""
    if not isinstance(model, Model) or not model.edges:
        return
    shape, found = best.theta[:, -1:].sum(axis=1), best.found
    for k, edge in enumerate(model.edges):
        if edge is model.family or not isinstance(edge, NonRegular):
            wanted = ~found
        elif model.is_exact and not (model.is_plain and edge.has_closed_form):
            # An edge with no closed form is costly, and the shape tells how far below that lies.
            wanted = ~found | (model.data.n * edge.distance(shape) < _OUT_OF_REACH)
        else:
            wanted = np.ones(model.samples, dtype=bool)
        if len(index := np.flatnonzero(wanted)):
            best.improve(index, edge_maxima(model, k, model.whole[index], best.value[index]))


def stop_on_edges(model: Likelihood, problems: Problems, maxima: Maxima, least: Array) -> None:
    """Give each lost climb the maximum of its nearest edge, if that is at least so high."""
    if not isinstance(model, Model) or not model.edges:
        return
    shapes = np.array([getattr(edge, "shape", None) or 0.0 for edge in model.edges])
    nearest, lost = np.abs(maxima.theta[:, -1:] - shapes).argmin(axis=1), ~maxima.found
    for edge in np.unique(nearest[lost]).tolist():
        index = np.flatnonzero(lost & (nearest == edge))
        found = edge_maxima(model, edge, problems[index])
        found.value[found.value < least[index]] = -np.inf
        maxima.improve(index, found)


def along_edge(model: Model, problems: Problems, fits: Maxima, tolerance: float) -> Maxima:
    """Return each problem's maximum on the edge that holds its fit."""
    maxima = Maxima.none(len(problems), model.size)
    for edge in np.unique(fits.regime).tolist():
        index, there = np.flatnonzero(fits.regime == edge), on_edge(model, edge)
        if problems.are_deletions and not _is_solved_directly(there):
            maxima.assign(index, _near_the_edge(there, problems[index], fits[index], tolerance))
            index = index[~maxima.found[index]]
        # With exact data and one spread, an edge has one maximum. Otherwise take the fit's own.
        has_one = model.is_exact and all(design is None for design in model.rows.designs[1:])
        for part in () if has_one else blocks(len(index), 16 * BLOCK // model.cost):
            some = index[part]
            maxima.assign(some, sharpened(there, problems[some], fits.theta[some]))
        # A resample can also put a row beyond the fit's wall, where no climb can begin.
        if len(rest := index[~maxima.found[index]]):
            maxima.assign(rest, edge_maxima(model, edge, problems[rest]))
    maxima.regime[:] = fits.regime
    return maxima


def _is_solved_directly(model: Model) -> bool:
    """Say whether a closed form or the simplex method finds all deletions in linear time."""
    closed = getattr(model.family, "has_closed_form", False) and model.is_plain and model.is_exact
    return lad.applies(model) or (closed and model.data.groups is None)


def _near_the_edge(model: Model, problems: Problems, fits: Maxima, tolerance: float) -> Maxima:
    """Return the deletions that need only the rows near the edge. The rest have no maximum yet."""
    assert problems.left_out is not None
    maxima = Maxima.none(len(problems), model.size)
    for sample in np.unique(problems.sample).tolist() if walls.applies(model) else ():
        index = np.flatnonzero(problems.sample == sample)
        if len(index) > _FEW_DELETIONS:
            units = problems.left_out[index, 0]
            theta, value, holds = walls.deletions(model, sample, fits.theta[index[0]], units)
            maxima.theta[index[holds]], maxima.value[index[holds]] = theta[holds], value[holds]
            maxima.status[index[holds]] = Status.CLOSED_FORM
    rest = np.flatnonzero(~maxima.found)
    maxima.assign(rest, condensed.deletions(model, problems[rest], fits.theta[rest], tolerance))
    return maxima


def beside_edges(
    model: Model, problems: Problems, maxima: Maxima, gap: float | None = None
) -> Array:
    """Return regular coordinates close to each maximum: by default 1 / n inside a shape's end."""
    theta, gap = maxima.theta.copy(), gap or min(1 / model.n, 0.1)
    for edge, index in by_regime(model, maxima.regime):
        limit = edge.family
        if isinstance(limit, NonRegular) and limit.shape is not None:
            on_it, rows = theta[index], model.rows.of_samples(problems.sample[index])
            at = [parameter.value for parameter in model.parameters(on_it, rows, False)]
            working = model.family.beside(at, limit.shape - np.copysign(gap, limit.shape))
            curves = model.curve_values(on_it, rows)
            theta[index] = coordinates(model, rows, None, working, curves, len(on_it))
    return theta


def reaches_edges(model: Model) -> bool:
    """Say whether any maximum of this model can be on an edge."""
    return bool(model.edges)


def edge_in_words(model: Model, edge: int) -> str | None:
    """Say where a maximum on an edge lies, unless the family has no other kind of maximum."""
    if model.edges[edge] is not model.family:
        shape = model.family.parameters[-1]
        return f"The maximum is on a boundary: {shape.name} {shape.at_bound}."
    first = model.family.parameters[0].name
    message = f"The maximum puts some rows' {first} at the end of its range."
    return message if model.family.regular else None


def edge_maxima(
    model: Model, edge: int, problems: Problems, to_beat: Array | None = None
) -> Maxima:
    """Return each problem's maximum on an edge. One far below `to_beat` may be given up."""
    model = on_edge(model, edge)
    # A closed form goes through every row for each group that is left out.
    by_groups = problems.are_deletions and model.data.groups is not None and lad.applies(model)
    maxima = None if by_groups else _closed_form(model, problems)
    if maxima is None and lad.applies(model):
        maxima = lad.maxima(model, problems)
    if maxima is None:
        maxima = Maxima.none(len(problems), model.size)
        for part in blocks(len(problems), 16 * BLOCK // model.rows.count):
            rivals = None if to_beat is None else to_beat[part]
            found = sharpened(model, problems[part], to_beat=rivals)
            maxima.improve(np.arange(part.start, part.stop), found)
    maxima.regime[:] = edge
    return maxima


def _closed_form(model: Model, problems: Problems) -> Maxima | None:
    if not isinstance(model.family, NonRegular) or not (model.is_plain and model.is_exact):
        return None
    # A deletion's gain is a difference of two totals, so in a large sample they need more digits.
    y = model.rows.statistics[0]
    if model.n > _EXTENDED_FROM:
        y = cast(Array, y.astype(np.longdouble))
    summaries: Summaries
    index: tuple[Indices, Indices | int]
    left_out = problems.left_out
    if left_out is not None and problems.are_deletions and model.data.groups is None:
        summaries = LeftOneOut(y, model.rows.weights)
        count = model.counts[problems.sample] - 1
        index, shape = (problems.sample, left_out[:, 0]), model.rows.y.shape
    elif len(problems) > 1 and len(problems) * model.rows.count > 32 * BLOCK:
        return _in_halves(model, problems)
    else:
        weights = model.weights(problems)
        summaries = Sample(y if len(y) == 1 else y[problems.sample], weights)
        count = model.counts[problems.sample] if weights is None else weights.sum(axis=1)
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
