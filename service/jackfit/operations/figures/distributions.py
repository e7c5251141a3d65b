"""Distributions without predictors, over the data: densities and return levels."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from jackfit.core.inference.nonparametric import kaplan_meier
from jackfit.core.inference.quantities import NewData
from jackfit.core.inference.scales import Scale
from jackfit.core.model.data import Observations
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.summaries import Sample
from jackfit.operations.answers import Answer
from jackfit.operations.figures.context import EXTREMES, USUAL_EXTREMES
from jackfit.operations.figures.drawn import Drawn, common_window, frequencies, typical_rows

_GRID = 200
_POINTS = 300
_FAR = 2  # times the range of the middle 90%, beyond which a value is left off the histogram
_HIGH = 0.98  # a quantile from which the caller is asking about the upper tail
_SHORTEST_PERIOD, _LEAST_REACH = 1.01, 200


def densities(data: Observations, shown: Sequence[Drawn]) -> Answer:
    """Return a histogram with the fitted densities. Any mass at zero is given apart."""
    y, weights, zeros = data.y[0], frequencies(data), None
    if any(each.model.family.support.atom for each in shown) and 0 < (y == 0).sum() < len(y):
        fitted = 1 - _over_rows(shown[0], "exceedance", np.zeros(1)).item()
        zeros = {"observed": weights[y == 0].sum() / data.n, "fitted": fitted}
        y, weights = y[y != 0], weights[y != 0]
    discrete = any(each.model.family.support.discrete for each in shown)
    edges = _edges(Sample(y[None], weights[None]), data.resolution, discrete)
    counts = np.histogram(y, edges, weights=weights)[0]
    if discrete:
        grid = (edges[1:] + edges[:-1]) / 2
        heights = [-np.diff(_over_rows(e, "exceedance", edges)) / np.diff(edges) for e in shown]
    else:
        grid = np.linspace(edges[0], edges[-1], _GRID)
        heights = [_over_rows(each, "density", grid) for each in shown]
    return {
        "kind": "densities",
        "edges": edges,
        "heights": counts / data.n / np.diff(edges),
        "beyond": int(weights.sum() - counts.sum()),
        "grid": grid,
        "lines": [[each.name, own] for each, own in zip(shown, heights, strict=True)],
        "discrete": discrete,
        "zeros": zeros,
    }


def _edges(sample: Sample, resolution: float | None, discrete: bool) -> Array:
    """Return the edges of a histogram's bars, which for rounded values lie between them."""
    least, greatest = sample.least().item(), sample.greatest().item()
    low, high = sample.quantile(0.05).item(), sample.quantile(0.95).item()
    if high > low:  # a few far values would squeeze all the rest into one bar
        reach = _FAR * (high - low)
        least, greatest = max(least, low - reach), min(greatest, high + reach)
    assert sample.weights is not None
    count = int(np.clip(2 * sample.weights.sum() ** 0.5, 6, 60))
    if not (step := resolution or float(discrete)):
        return np.histogram_bin_edges([least, greatest], count)
    width = step * np.ceil((greatest - least + step) / step / (2 * count))
    first = (np.floor(least) if discrete else least) - step / 2
    return np.asarray(first + width * np.arange((greatest - least) // width + 3))


def _over_rows(drawn: Drawn, function: str, grid: Array) -> Array:
    """Return a function of the distribution, averaged over rows that differ in known errors."""
    alike = not any(drawn.outcome.candidate.independent.columns())
    rows, shares = typical_rows(np.ones(1) if alike else frequencies(drawn.model.data))
    return np.asarray(getattr(drawn.of_own(rows), function)(grid[:, None]) @ shares)


def return_levels(
    data: Observations, shown: Sequence[Drawn], question: NewData | None
) -> Answer | None:
    """Return quantiles against return periods, if the winner or the question is about extremes."""
    asked = [q.argument for q in question.quantities if q.kind == "quantiles"] if question else []
    winner, highest = shown[0], max(asked, default=0)
    is_extreme = any(each.model.family.name in EXTREMES - USUAL_EXTREMES for each in shown)
    if not (is_extreme or winner.model.family.name in EXTREMES or highest >= _HIGH):
        return None
    if not all(each.model.is_plain for each in shown) or winner.model.family.support.discrete:
        return None
    weights = frequencies(data)
    values, above = kaplan_meier(data.y[0], weights, weights).plotting_positions()
    # Spread over the log of the rank from the top, which keeps each of the largest values.
    kept = len(values) - np.unique(np.geomspace(1, len(values), _POINTS).round().astype(np.intp))
    kept = np.arange(len(values)) if len(values) <= _POINTS else kept
    longest = max(_LEAST_REACH, 4 * data.n, 2 / (1 - highest))
    periods = np.geomspace(_SHORTEST_PERIOD, longest, _GRID // 2)
    each_at = [each.of_new({}, 1, common_window(data)) for each in shown]

    def levels(k: int, theta: Array) -> Array:
        return np.asarray(each_at[k](theta).quantile(1 - 1 / periods[None])[0])

    low, high = each_at[0](winner.theta).range
    return {
        "x": 1 / above[kept],
        "y": values[kept],
        "grid": periods,
        "lines": [[each.name, levels(k, each.theta)] for k, each in enumerate(shown)],
        "band": winner.band(partial(levels, 0), Scale(low[0], high[0])),
        "thinned": len(kept) < len(values),
    }
