"""Where to climb from: rough trends of the first parameter, completed by the family."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from jackfit.core.families.base import Trend
from jackfit.core.families.mixture import Mixture
from jackfit.core.model.curve import Curve
from jackfit.core.model.curve_starts import curve_starts
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.model.partitions import partitions
from jackfit.core.model.predictors import Known, Linked
from jackfit.core.model.rows import Problems, Rows
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.products import Design, crossed, linear, projected
from jackfit.core.numerics.summaries import Sample

if TYPE_CHECKING:
    from jackfit.core.model.independent import Model

PILOT_ROWS = 600
_SUBSETS = 40
_ROBUST_STARTS = 5
_PEAKS = 6


def starts(model: "Model", problems: Problems, most: int | None = None) -> Array:
    """Return (problems, starts, p), with NaN where a problem has fewer starts than another."""
    rows, weights = model.rows.of_samples(problems.sample), model.weights(problems)
    if isinstance(model.family, Mixture):
        residuals = mixture_residuals(model, problems)
        return of_shares(
            model, problems, partitions(residuals, model.family.count, rows.designs[0])
        )
    family, fixed = model.family, model.fixed(rows)
    pseudo = family.pseudo_response(rows.y, fixed)
    can_shift = any(predictor.leading and predictor.has_intercept for predictor in model.predictors)
    found = []
    for rank, (fitted, curve) in enumerate(islice(_trends(model, rows, pseudo, weights), most)):
        trend = Trend(rows.y, fitted, Sample(pseudo - fitted, weights), fixed, bool(rows.window))
        options = (
            [] if can_shift or len(fixed) == 1 else [(0.0, *family.starts(_mirrored(trend))[0][1:])]
        )
        if not options or not curve:
            options += family.starts(trend)
        for start in options[: 1 if rank else most]:
            values = (fitted + start[0], *start[1:])
            found.append(coordinates(model, rows, weights, values, curve, count=len(problems)))
    theta = np.stack(found, axis=1)
    if family.heavy_tailed and model.is_plain and can_shift and fixed[1] is not None and not most:
        return _peaks(model, problems, Sample(rows.y, weights), theta[:, 0])
    return theta


def highest(model: Likelihood, problems: Problems, options: Array, count: int = 1) -> Array:
    """Return (problems, count, p): the likeliest of each problem's options."""
    flat = options.reshape(len(problems) * options.shape[1], model.size)
    value = model.state(flat, problems.repeated(options.shape[1]), derivatives=False).value
    order = np.argsort(-value.reshape(len(problems), -1), axis=1, kind="stable")  # NaN comes last
    return np.take_along_axis(options, order[:, :count, None], axis=1)


def mixture_residuals(model: "Model", problems: Problems) -> Sample:
    """Return the residuals from one rough trend, by which rows are shared among components."""
    assert model.component is not None
    one = replace(model.component, rows=model.rows)
    rows, weights = model.rows.of_samples(problems.sample), model.weights(problems)
    pseudo = one.family.pseudo_response(rows.y, one.fixed(rows))
    residuals = pseudo - next(_trends(one, rows, pseudo, weights))[0]
    return Sample(np.broadcast_to(residuals, (len(problems), rows.count)), weights)


def of_shares(model: "Model", problems: Problems, shares: Array) -> Array:
    """Start each component as it would alone, on its share of the rows.

    Shares are (problems, starts, components, rows), and the result is (problems, starts, p).
    """
    assert model.component is not None
    assert isinstance(model.family, Mixture)
    one = replace(model.component, rows=model.rows)
    parts = Problems(
        problems.sample.repeat(shares.shape[1] * shares.shape[2]),
        weights=shares.reshape(-1, model.rows.count),
    )
    theta = starts(one, parts, most=1)[:, 0].reshape(*shares.shape[:3], one.size)
    for predictor in one.predictors:
        shared = np.ptp(model.family.layout[:, predictor.span.start]) == 0
        if (
            power := predictor.parameter.spread_power
        ) and not shared:  # well inside the least ratio
            spread = power * theta[..., predictor.span]
            least = spread.max(axis=2, keepdims=True) + 0.8 * model.constraints.levels[-1]
            theta[..., predictor.span] = np.maximum(spread, least) / power
    log_shares = np.log(shares.sum(axis=3))
    odds = log_shares[..., :-1] - log_shares[..., -1:]
    return np.concatenate([model.family.joined(theta), odds], axis=2)


def _mirrored(trend: Trend) -> Trend:
    """Residuals and their negatives, whose spread is about the trend and not about their centre."""
    residuals = trend.residuals

    def twice(a: Array, sign: int = 1) -> Array:
        return a if a.shape[-1] == 1 else np.concatenate([a, sign * a], axis=-1)

    weights = None if residuals.weights is None else twice(residuals.weights)
    fixed = [value if value is None else twice(value) for value in trend.fixed]
    both = Sample(twice(residuals.values, -1), weights)
    return Trend(twice(trend.y), twice(trend.fitted), both, fixed)


def least_squares(design: Design, target: Array, weights: Array | None) -> Array:
    """Return (problems, columns). Without weights it relies on the design being orthonormal."""
    size, count = design.shape[0], design.shape[-1]
    if target.shape[-1] == 1:
        target = target.repeat(count, axis=-1)
    if weights is None:
        return np.asarray(projected(design, target) / count)
    gram = crossed(design, weights, design)
    gram = gram + 1e-12 * weights.sum(-1)[:, None, None] * np.eye(size)
    sums = projected(design, np.where(weights > 0, weights * target, 0))
    return np.linalg.solve(gram, sums[..., None])[..., 0]


def _trends(
    model: "Model", rows: Rows, pseudo: Array, weights: Array | None
) -> Iterator[tuple[Array, list[list[Array]]]]:
    """Yield rough fits of the first parameter, each with the coordinates of any curve."""
    leading, flat = model.sources[0], np.zeros((1, 1))
    if isinstance(leading, Known):
        yield leading((), rows).value, []
    elif isinstance(leading, Curve):
        for theta in curve_starts(model, rows, pseudo, weights):
            own = list(theta.T[..., None])
            yield replace(leading, links={})(list(map(Jet, own)), rows).value, [own]
    elif (design := rows.quickest_designs[0]) is None or model.predictors[
        0
    ].parameter.start is not None:
        yield flat, []
    else:
        on_working_scale = leading.link is leading.working
        offset = rows.offsets[0] if on_working_scale and rows.offsets[0] is not None else flat
        fitted = linear(design, least_squares(design, pseudo - offset, weights))
        yield fitted + offset, []
        if not on_working_scale:  # under another link that trend may be out of range
            yield flat, []
        if model.family.heavy_tailed and design.shape[0]:
            for robust in _robust(design, pseudo - offset, fitted, weights, model.fixed(rows)[1]):
                yield offset + robust, []


@lru_cache(maxsize=2)
def _lottery(rows: int) -> Array:
    return np.random.default_rng(0).random((_SUBSETS, rows)).argsort(axis=1).astype(np.float64)


def _robust(
    design: Design, target: Array, fitted: Array, weights: Array | None, log_scale: Array | None
) -> list[Array]:
    """Return trends that outliers do not drag: lines through a few rows, then reweighted."""
    count, size = fitted.shape
    counts = np.ones((1, size)) if weights is None else np.minimum(weights, 1e6)
    # The lottery goes by the rank of the residual, so that the order of the rows does not matter.
    rank = np.argsort(np.argsort(target - fitted))
    chosen = _lottery(size)[:, rank] < design.shape[0] + 1
    chosen[0] = True
    if isinstance(design, np.ndarray) and design.shape[1] > 1:
        design = np.tile(design, (1, _SUBSETS, 1))
    target, counts = (
        np.tile(np.broadcast_to(a, (count, size)), (_SUBSETS, 1)) for a in (target, counts)
    )
    pull = counts * np.where(chosen.reshape(-1, size), 1, 1e-6)
    for _ in range(4):
        trend = linear(design, least_squares(design, target, pull))
        square = np.square(target - trend)
        middle = min((size + design.shape[0]) // 2, size - 1)
        scale = np.partition(square, middle)[:, middle, None] + 1e-300
        if log_scale is not None:
            scale = np.tile(np.broadcast_to(np.exp(2 * log_scale), (count, size)), (_SUBSETS, 1))
        pull = counts / (1 + square / scale)
    loss = np.vecdot(counts, np.log1p(square / scale) + np.log(scale) / 2).reshape(_SUBSETS, count)
    order = np.argsort(loss, axis=0)
    repeats = np.diff(np.take_along_axis(loss, order, 0), axis=0, prepend=-np.inf) < 0.02
    distinct = np.take_along_axis(order, np.argsort(repeats, axis=0, kind="stable"), 0)
    best = distinct[: _ROBUST_STARTS if size < 200 else 2]
    return list(trend.reshape(_SUBSETS, count, size)[best, np.arange(count)])


def coordinates(
    model: "Model",
    rows: Rows,
    weights: Array | None,
    working: Sequence[Array | float],
    curves: Sequence[Sequence[Array]],
    count: int | None = None,
    farthest: float = 3,
) -> Array:
    """Return (problems, p): the coordinates that come nearest to giving these working values.

    `curves` holds each curve's own coordinates, in order. A value that a link puts at infinity,
    as it does a bound, is put at `farthest`.
    """
    theta, each_curve = np.empty((count or model.samples, model.size)), iter(curves)
    for source, value in zip(model.sources, working, strict=True):
        if isinstance(source, Curve):
            for k, own in enumerate(next(each_curve)):
                if (design := rows.designs[source.index + k]) is not None:
                    own = least_squares(design, source.links[k].forward(own), weights)
                theta[:, model.spans[source.index + k]] = own
        elif isinstance(source, Linked):
            design, offset = rows.designs[source.index], rows.offsets[source.index]
            target = np.atleast_2d(value)
            if design is not None:
                target = source.on_link_scale(target)
                if not model.predictors[source.index].leading:
                    target = np.where(np.isinf(target), np.copysign(farthest, target), target)
                target = least_squares(
                    design, target if offset is None else target - offset, weights
                )
            theta[:, model.spans[source.index]] = target
    return theta


def _peaks(model: "Model", problems: Problems, sample: Sample, start: Array) -> Array:
    """With a fixed scale there can be a maximum at every cluster, so scan along the data."""
    ranked = np.sort(sample.values)
    points = ranked[:, :: -(-ranked.shape[1] // max(64, 400_000 // ranked.shape[1]))]
    count = points.shape[1]
    theta = start[:, None].repeat(count, axis=1)
    theta[..., 0] = points
    flat = theta.reshape(-1, model.size)
    value = model.state(flat, problems.repeated(count), derivatives=False).value.reshape(-1, count)
    bordered = np.pad(value, ((0, 0), (1, 1)), constant_values=-np.inf)
    height = np.where((value >= bordered[:, :-2]) & (value > bordered[:, 2:]), value, -np.inf)
    best = np.argsort(-height)[:, :_PEAKS]
    each = np.arange(len(theta))[:, None]
    # One row's term spans about 2 log(range / scale), so a peak far below cannot overtake.
    near = height[each, best] > height.max(axis=1, keepdims=True) - 15
    return np.where(near[..., None], theta[each, best], np.nan)


def pilot(model: "Model") -> "Model":
    """Keep a few weighted rows that stand for all: the extremes, and evenly spaced ranks."""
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
    counts = np.broadcast_to(1.0 if rows.weights is None else rows.weights, order.shape)
    weights = np.add.reduceat(np.take_along_axis(counts, order, -1), cuts[:-1], axis=-1)
    some = rows.pick(np.arange(len(order))[:, None], order[:, (cuts[:-1] + cuts[1:] - 1) // 2])
    return replace(model, rows=replace(some, weights=weights))
