"""A bounded amount of plot data, kept with a selection so that its report needs nothing else."""

from dataclasses import replace

import numpy as np

from jackfit.core.inference.distribution import Distribution
from jackfit.core.inference.goodness_of_fit import goodness
from jackfit.core.model.data import Observations
from jackfit.core.model.independent import Model
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.numerics.summaries import Sample
from jackfit.core.selection.comparison import Comparison
from jackfit.core.selection.scoring import ScoredModel
from jackfit.errors import Unfittable
from jackfit.operations.answers import Answer

_SHOWN = 4
_RESIDUALS = 20_000
_POINTS = 800
_MEDIAN = np.full((1, 1), 0.5)


def figures(comparison: Comparison) -> Answer:
    data, winner = comparison.data, comparison.selected
    if winner is None:
        return {}
    rng, shown = (
        np.random.default_rng(0),
        [comparison.outcomes[k] for k in comparison.order[:_SHOWN]],
    )
    fitted = [(outcome, outcome.model(data)) for outcome in shown]
    top = np.argsort(-np.nan_to_num(winner.gain, neginf=0))[:10].tolist()
    found: Answer = {
        "influence": [[data.unit_name(unit), float(winner.gain[unit])] for unit in top],
        "qq": [],
    }
    try:
        for outcome, model in fitted:
            residuals = goodness(_thinned(model, _RESIDUALS, rng), outcome.theta, 0)
            found["qq"].append([outcome.candidate.name, residuals.expected, residuals.observed])
        found["fit"] = _fit(data, fitted, rng)
    except Unfittable:  # a custom family too costly to sum: the ranking still stands
        pass
    return found


def _thinned(model: Model, most: int, rng: np.random.Generator) -> Model:
    """At most this many observations, drawn at random."""
    if model.data.n <= most:
        return model
    weights = model.rows.weights
    rows = rng.choice(
        model.rows.count,
        most,
        weights is not None,
        None if weights is None else weights[0] / weights.sum(),
    )
    return replace(model, rows=replace(model.rows.take(rows), weights=None))


def _points(data: Observations, rng: np.random.Generator) -> tuple[Indices, Answer]:
    """Return a random choice of rows to draw, and their responses."""
    rows = np.sort(rng.permutation(data.y.shape[1])[:_POINTS])
    censored = (
        np.less(*data.censoring)[0, rows] if data.censoring else np.zeros(len(rows), dtype=bool)
    )
    return rows, {"y": data.y[0, rows], "censored": censored}


def _fit(
    data: Observations, fitted: list[tuple[ScoredModel, Model]], rng: np.random.Generator
) -> Answer | None:
    columns = {name for outcome, _ in fitted for name, _ in outcome.candidate.columns()}
    uneven = data.truncation and any((end != end[0, 0]).any() for end in data.truncation)
    if not columns and not uneven:
        if data.censoring is None:
            return _densities(data, fitted)
        if (np.equal(*data.censoring) | np.isinf(data.censoring.upper)).all():
            return _survival(data, fitted)
        return None
    rows, points = _points(data, rng)
    if (
        len(columns) == 1
        and isinstance(x := data.frame[name := next(iter(columns))], np.ndarray)
        and not data.truncation
    ):
        grid = np.linspace(x.min(), x.max(), 120)
        if all(not labels for outcome, _ in fitted for _, labels in outcome.candidate.columns()):
            lines = [
                [
                    o.candidate.name,
                    _centre(
                        Distribution.of(m, o.theta, m.design({name: grid[None]}, len(grid))),
                        grid,
                    ),
                ]
                for o, m in fitted
            ]
            return {
                "kind": "curves",
                "label": name,
                "x": x[0, rows],
                "grid": grid,
                "lines": lines,
                **points,
            }
    outcome, model = fitted[0]
    rows, points = _points(model.data, rng)
    own = Distribution.of(model, outcome.theta, model.rows.take(rows))
    return {
        "kind": "fitted",
        "label": outcome.candidate.name,
        "x": _centre(own, points["y"]),
        **points,
    }


def _centre(distribution: Distribution, like: Array) -> Array:
    """The median, which always exists; or the mean of a count, whose median moves in steps."""
    values = (
        distribution.mean()
        if distribution.family.support.discrete
        else distribution.quantile(_MEDIAN)
    )
    return np.asarray(values[0] + np.zeros(len(like)))


def _plain(outcome: ScoredModel, model: Model) -> Distribution:
    return Distribution.of(model, outcome.theta, model.rows.take(np.arange(1)))


def _densities(data: Observations, fitted: list[tuple[ScoredModel, Model]]) -> Answer:
    sample = Sample(data.y, data.weights)
    least, low, high, greatest = (
        sample.quantile(share).item() for share in (0, 0.05, 0.95, 1 - 1e-15)
    )
    if high > low:  # a few far values would squeeze all the rest into one bar
        least, greatest = max(least, low - 2 * (high - low)), min(greatest, high + 2 * (high - low))
    count = int(np.clip(2 * data.n**0.5, 6, 60))
    discrete = any(model.family.support.discrete for _, model in fitted)
    if step := data.resolution or float(discrete):
        width = step * np.ceil((greatest - least + step) / step / (2 * count))
        edges = (
            np.floor(least) * discrete
            + least * (not discrete)
            - step / 2
            + width * np.arange((greatest - least) // width + 3)
        )
    else:
        edges = np.histogram_bin_edges([least, greatest], count)
    counts = np.histogram(
        data.y[0], edges, weights=None if data.weights is None else data.weights[0]
    )[0]
    if discrete:
        grid = (edges[1:] + edges[:-1]) / 2
        heights = [
            -np.diff(_plain(*own).exceedance(edges[None])[0]) / np.diff(edges) for own in fitted
        ]
    else:
        grid = np.linspace(edges[0], edges[-1], 200)
        heights = [_plain(*own).density(grid[None])[0] for own in fitted]
    return {
        "kind": "densities",
        "edges": edges,
        "heights": counts / data.n / np.diff(edges),
        "beyond": data.n - int(counts.sum()),
        "grid": grid,
        "lines": [
            [outcome.candidate.name, own] for (outcome, _), own in zip(fitted, heights, strict=True)
        ],
    }


def _survival(data: Observations, fitted: list[tuple[ScoredModel, Model]]) -> Answer:
    """Kaplan and Meier's curve."""
    assert data.censoring is not None
    weights = np.ones(data.y.shape[1]) if data.weights is None else data.weights[0]
    times, index = np.unique(data.y[0], return_inverse=True)
    at_risk = np.bincount(index, weights)[::-1].cumsum()[::-1]
    survival = np.cumprod(1 - np.bincount(index, weights * np.equal(*data.censoring)[0]) / at_risk)
    kept, grid = slice(None, None, len(times) // _POINTS + 1), np.linspace(times[0], times[-1], 200)
    lines = [
        [outcome.candidate.name, _plain(outcome, model).exceedance(grid[None])[0]]
        for outcome, model in fitted
    ]
    return {
        "kind": "survival",
        "x": times[kept].copy(),
        "y": survival[kept].copy(),
        "grid": grid,
        "lines": lines,
    }
