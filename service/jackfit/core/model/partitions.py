"""Ways to share the rows among a mixture's components, from which its climbs begin."""

import numpy as np

from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.summaries import Sample

_LEAK = 1e-4  # so that no component starts on a single value
_WINDOWS = ((2, 0.0), (3, 0.05), (5, 0.15))  # each holds so many rows, or this share if it is more
_MOST_WINDOWS = 48  # of each width


def partitions(residuals: Sample, count: int, design: Array | None) -> Array:
    """Return (samples, partitions, components, rows): each row's weight in each component."""
    values, even = residuals.values, np.linspace(0, 1, count + 1)[None]
    if count == 2:
        along, outward = _two([0.5, 0.25, 0.75, 0.07, 0.93]), _two([0.5, 0.9])
    else:
        drawn = np.random.default_rng(0).dirichlet(np.full(count, 1.5), 4 * count).cumsum(axis=1)
        along, outward = np.vstack([even, np.pad(drawn, ((0, 0), (1, 0)))]), even
    found = [
        _bands(residuals, along),
        _bands(residuals.of(np.abs(values - residuals.median())), outward),
    ]
    if design is not None:  # lines that cross
        found += [_bands(residuals.of(values * column), even) for column in design[1:4]]
    if count == 2:  # a narrow component on the densest part of each third
        marks = np.hstack([residuals.quantile(k / 24) for k in range(1, 24)])
        widths = marks[:, 2:] - marks[:, :-2]
        for first in (0, 7, 14):
            densest = first + 1 + widths[:, first : first + 7].argmin(axis=1, keepdims=True)
            distance = np.abs(values - np.take_along_axis(marks, densest, 1))
            found.append(_bands(residuals.of(distance), _two([0.1])))
    weights = 1.0 if residuals.weights is None else residuals.weights[:, None, None]
    return np.asarray((np.concatenate(found, axis=1) + _LEAK) * weights)


def _two(cuts: list[float]) -> Array:
    return np.array([[0, cut, 1] for cut in cuts])


def _bands(key: Sample, cuts: Array) -> Array:
    """Return each row's share in each band of the key's ranks. Tied rows can so be split."""
    order = np.argsort(key.values)
    weights = np.broadcast_to(1.0 if key.weights is None else key.weights, order.shape)
    shares = (weights + 1e-12) / weights.sum(axis=1, keepdims=True)
    top = np.empty(order.shape)
    np.put_along_axis(top, order, np.take_along_axis(shares, order, 1).cumsum(axis=1), 1)
    below = np.clip(1 - (top[:, None, None] - cuts[..., None]) / shares[:, None, None], 0, 1)
    return np.asarray(np.diff(below, axis=2))


def refinements(residuals: Sample, shares: Array) -> tuple[Array, Array]:
    """Return ways to add a component to those that have `shares`, (samples, components, rows).

    The first result splits each component in two, side by side or one within the other. The second
    gives the new component a narrow window of ranks. Both are shaped like `partitions`.
    """
    weights = np.ones((1, 1)) if residuals.weights is None else residuals.weights
    splits = []
    for k in range(shares.shape[1]):
        component = Sample(residuals.values, weights * (shares[:, k] + 1e-12))
        distance = component.of(np.abs(component.values - component.median()))
        for key in (component, distance):
            halves = _bands(key, _two([0.5]))[:, 0] * shares[:, k, None]
            splits.append(np.concatenate([np.delete(shares, k, axis=1), halves], axis=1))
    single = 1 / (weights * np.ones(shares.shape[2])).sum(axis=1).max()
    cuts = []
    for width in {min(max(rows * single, share), 0.5) for rows, share in _WINDOWS}:
        count = min(round(2 / width), _MOST_WINDOWS)
        cuts += [[0, first, first + width, 1] for first in np.linspace(0, 1 - width, count)]
    windows = _bands(residuals, np.array(sorted(cuts)))[:, :, 1:2]
    insertions = np.concatenate([shares[:, None] * (1 - windows), windows], axis=2)
    weights = weights[:, None, None]
    return (np.stack(splits, axis=1) + _LEAK) * weights, (insertions + _LEAK) * weights
