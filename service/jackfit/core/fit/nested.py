"""Starts from the fit of a nested model: one with a parameter constant, or a component fewer."""

import numpy as np

from jackfit.core.families.mixture import Mixture
from jackfit.core.fit.nonregular import beside_edges
from jackfit.core.fit.result import Maxima
from jackfit.core.model.independent import Model
from jackfit.core.model.partitions import refinements
from jackfit.core.model.starts import coordinates, highest, mixture_residuals, of_shares
from jackfit.core.numerics.arrays import Array

# These change which maxima are found.
_INSIDE_BOUNDS = 1e-12  # a link puts a parameter's bound at infinity
_NEARLY_AT_THE_EDGE = 1e-7
_TILT = 1.0  # in reaches of a varying parameter, for one standard deviation of a predictor
_MOST_TILTS = 4
_MOST_REFINEMENTS = 10


def embedded(model: Model, inner: Model, nested: Maxima) -> Array:
    """Return (samples, p): the coordinates at which `model` is the nested fit, or NaN."""
    theta = beside_edges(inner, inner.whole, nested, _NEARLY_AT_THE_EDGE)
    if _count(inner) < _count(model):
        theta = _duplicated(model, inner, theta)
    else:
        theta = inner.constraints.inside(theta, _INSIDE_BOUNDS)
        at = inner.family.reported(inner.parameters(theta, inner.rows, derivatives=False))
        values = [parameter.value for parameter in at]
        curves = inner.curve_values(theta, inner.rows)
        theta = coordinates(model, model.rows, None, values, curves, farthest=40)
    return np.where(nested.found[:, None], theta, np.nan)


def _count(model: Model) -> int:
    return model.family.count if isinstance(model.family, Mixture) else 1


def _duplicated(model: Model, inner: Model, fewer: Array) -> Array:
    """Share the last component's weight equally between it and a copy."""
    assert isinstance(model.family, Mixture)
    layout = (
        inner.family.layout if isinstance(inner.family, Mixture) else np.arange(inner.size)[None]
    )
    components, odds = fewer[:, np.vstack([layout, layout[-1]])], fewer[:, layout.max() + 1 :]
    return np.hstack([model.family.joined(components), odds + np.log(2), np.zeros((len(fewer), 1))])


def around(model: Model, inner: Model, theta: Array) -> Array:
    """Return (samples, starts, p): the embedded fit, and ways to use what the nested one lacks."""
    if _count(inner) < _count(model):
        return np.concatenate([theta[:, None], _refined(model, theta)], axis=1)
    options = [theta]
    for ours, theirs in zip(model.predictors, inner.predictors, strict=True):
        if ours.terms is None or theirs.terms is not None:
            continue
        # Far out on its link a parameter's slopes have no effect, so come back first.
        level, first = theta.copy(), ours.span.start
        if ours.parameter.bounds != (-np.inf, np.inf):
            level[:, first] = np.clip(level[:, first], -3, 3)
        options.append(level)
        tilts = _MOST_TILTS if np.isfinite(ours.parameter.reach) else 0
        for slope in range(first + 1, ours.span.stop)[:tilts]:
            step = _TILT * ours.parameter.reach * np.eye(model.size)[slope]
            options += [level + step, level - step]
    return np.stack(options, axis=1)


def _refined(model: Model, theta: Array) -> Array:
    """Split each component of the smaller mixture, or add a narrow one; keep the likeliest."""
    assert isinstance(model.family, Mixture)
    at = model.parameters(theta, model.rows, derivatives=False)
    shares = model.family.responsibilities(model.rows.statistics, at)
    shares = np.concatenate([shares[:, :-2], shares[:, -2:].sum(axis=1, keepdims=True)], axis=1)
    splits, insertions = refinements(mixture_residuals(model, model.whole), shares)
    inserted = of_shares(model, model.whole, insertions)
    best = highest(model, model.whole, inserted, _MOST_REFINEMENTS)
    return np.concatenate([of_shares(model, model.whole, splits), best], axis=1)
