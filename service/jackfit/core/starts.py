"""Where to climb from: rough trends of the first parameter, completed by the family."""

from dataclasses import replace
from functools import cache

import numpy as np

from jackfit.core.arrays import Array
from jackfit.core.families.base import Start, Trend
from jackfit.core.model import Model
from jackfit.core.predictors import Known, Linear
from jackfit.core.products import crossed, linear, projected
from jackfit.core.rows import Problems, Rows
from jackfit.core.samples import Sample

PILOT_ROWS = 600
_SUBSETS = 30
_ROBUST_STARTS = 5
_PEAKS = 6


def starts(model: Model, problems: Problems) -> Array:
    """(problems, starts, p), with NaN where a problem has fewer starts than another."""
    rows, weights = model.rows.of_samples(problems.sample), model.weights(problems)
    family, fixed = model.family, model.fixed(rows)
    pseudo = family.pseudo_response(rows.y, fixed)
    found = []
    for rank, fitted in enumerate(_trends(model, rows, pseudo, weights)):
        trend = Trend(rows.y, fitted, Sample(pseudo - fitted, weights), fixed)
        for start in family.starts(trend)[: 1 if rank else None]:
            found.append(_coordinates(model, rows, weights, (fitted + start[0], *start[1:])))
        if not rank and family.shifts and not _can_shift(model):
            start = family.starts(_mirrored(trend))[0]
            found.append(_coordinates(model, rows, weights, (fitted, *start[1:])))
    theta = np.empty((len(problems), len(found), model.size))
    for k, coordinates in enumerate(found):
        for span, part in zip(model.spans, coordinates, strict=True):
            theta[:, k, span] = part
    if family.heavy_tailed and model.is_plain and fixed[0] is None and fixed[1] is not None:
        return _peaks(model, problems, Sample(rows.y, weights), theta[:, 0])
    return theta


def _can_shift(model: Model) -> bool:
    if isinstance(model.predictors[0], Known):
        return False
    return model.channels[0].terms is None or model.channels[0].terms[:1] == ["(Intercept)"]


def _mirrored(trend: Trend) -> Trend:
    """Residuals and their negatives, whose spread is about the trend and not about their centre."""
    residuals = trend.residuals

    def twice(a: Array, sign: int = 1) -> Array:
        return a if a.shape[-1] == 1 else np.concatenate([a, sign * a], axis=-1)

    weights = None if residuals.weights is None else twice(residuals.weights)
    fixed = [value if value is None else twice(value) for value in trend.fixed]
    both = Sample(twice(residuals.values, -1), weights)
    return Trend(twice(trend.y), twice(trend.fitted), both, fixed)


def least_squares(design: Array, target: Array, weights: Array | None) -> Array:
    """(problems, columns). Without weights it relies on the design being orthonormal."""
    if target.shape[-1] == 1:
        target = target.repeat(design.shape[-1], axis=-1)
    if weights is None:
        return np.asarray(projected(design, target) / design.shape[-1])
    gram = crossed(design, weights, design)
    gram = gram + 1e-12 * weights.sum(-1)[:, None, None] * np.eye(len(design))
    sums = projected(design, np.where(weights > 0, weights * target, 0))
    return np.linalg.solve(gram, sums[..., None])[..., 0]


def _trends(model: Model, rows: Rows, pseudo: Array, weights: Array | None) -> list[Array]:
    leading = model.predictors[0]
    if isinstance(leading, Known):
        return [leading((), rows).value]
    design, flat = rows.designs[0], np.zeros((1, 1))
    if design is None:
        return [flat]
    on_working_scale = leading.link is leading.working
    offset = rows.offsets[0] if on_working_scale and rows.offsets[0] is not None else flat
    fitted = linear(design, least_squares(design, pseudo - offset, weights))
    trends = [fitted + offset]
    if not on_working_scale:  # under another link that trend may be out of range
        trends.append(flat)
    if model.family.heavy_tailed and len(design):
        trends += [offset + robust for robust in _robust(design, pseudo - offset, fitted, weights)]
    return trends


@cache
def _lottery(rows: int) -> Array:
    return np.random.default_rng(0).random((_SUBSETS, rows)).argsort(axis=1).astype(np.float64)


def _robust(design: Array, target: Array, fitted: Array, weights: Array | None) -> list[Array]:
    """Trends that outliers do not drag: lines through a few rows, refined by Cauchy weights."""
    count, size = fitted.shape
    own = np.ones((1, size)) if weights is None else np.minimum(weights, 1e6)
    # The lottery goes by the rank of the residual, so that the order of the rows does not matter.
    rank = np.argsort(np.argsort(target - fitted))
    chosen = _lottery(size)[:, rank] < len(design) + 1
    chosen[0] = True
    if design.shape[1] > 1:
        design = np.tile(design, (1, _SUBSETS, 1))
    target, own = (np.tile(np.broadcast_to(a, (count, size)), (_SUBSETS, 1)) for a in (target, own))
    pull = own * np.where(chosen.reshape(-1, size), 1, 1e-6)
    for _ in range(4):
        trend = linear(design, least_squares(design, target, pull))
        square = np.square(target - trend)
        middle = min((size + len(design)) // 2, size - 1)
        scale = np.partition(square, middle)[:, middle, None] + 1e-300
        pull = own / (1 + square / scale)
    loss = np.vecdot(own, np.log1p(square / scale) + np.log(scale) / 2).reshape(_SUBSETS, count)
    best = np.argsort(loss, axis=0)[: _ROBUST_STARTS if size < 200 else 2]
    return list(trend.reshape(_SUBSETS, count, size)[best, np.arange(count)])


def _coordinates(model: Model, rows: Rows, weights: Array | None, start: Start) -> list[Array]:
    """Each channel's coordinates that come nearest to giving these working values."""
    parts = []
    for predictor, value in zip(model.predictors, start, strict=True):
        if not isinstance(predictor, Linear):
            continue
        design, offset = rows.designs[predictor.channel], rows.offsets[predictor.channel]
        target = np.asarray(value)
        if design is not None:
            target = predictor.on_link_scale(np.atleast_2d(target))
            target = least_squares(design, target if offset is None else target - offset, weights)
        parts.append(target)
    return parts


def _peaks(model: Model, problems: Problems, sample: Sample, start: Array) -> Array:
    """With a fixed scale there can be a maximum at every cluster, so scan along the data."""
    ranked = np.sort(sample.values)
    points = ranked[:, :: -(-ranked.shape[1] // max(64, 400_000 // ranked.shape[1]))]
    count = points.shape[1]
    theta = start[:, None].repeat(count, axis=1)
    theta[..., 0] = points
    flat = theta.reshape(-1, model.size)
    value = model.state(flat, problems.repeated(count), derivatives=False).value.reshape(-1, count)
    padded = np.pad(value, ((0, 0), (1, 1)), constant_values=-np.inf)
    height = np.where((value >= padded[:, :-2]) & (value > padded[:, 2:]), value, -np.inf)
    best = np.argsort(-height)[:, :_PEAKS]
    each = np.arange(len(theta))[:, None]
    # One row's term spans about 2 log(range / scale), so a peak far below cannot overtake.
    near = height[each, best] > height.max(axis=1, keepdims=True) - 15
    return np.where(near[..., None], theta[each, best], np.nan)


def pilot(model: Model) -> Model:
    """A few weighted rows that stand for all: the extreme ones, and evenly spaced ranks between."""
    rows = model.rows
    key = model.family.pseudo_response(rows.y, model.fixed(rows))
    if rows.designs and (design := rows.designs[0]) is not None:
        key = key - linear(design, least_squares(design, key, None))
    order = np.argsort(key)
    # Bins narrow towards both ends, where single rows matter.
    edges = (1 - np.cos(np.linspace(0, np.pi, PILOT_ROWS))) / 2
    cuts = np.unique(
        np.r_[np.round(edges * edges * (3 - 2 * edges) * rows.count), 1, rows.count - 1]
    )
    cuts = cuts.astype(np.intp)
    own = np.broadcast_to(1.0 if rows.weights is None else rows.weights, order.shape)
    weights = np.add.reduceat(np.take_along_axis(own, order, -1), cuts[:-1], axis=-1)
    some = rows.pick(np.arange(len(order))[:, None], order[:, (cuts[:-1] + cuts[1:] - 1) // 2])
    return replace(model, rows=replace(some, weights=weights))
