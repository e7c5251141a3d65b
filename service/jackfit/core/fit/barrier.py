"""A maximum at a kink or a wall, as the limit of ever sharper smooth problems."""

from dataclasses import replace

import numpy as np

from jackfit.core.fit.newton import Maxima, maximise
from jackfit.core.fit.starts import starts
from jackfit.core.model import censoring
from jackfit.core.model.independent import Model
from jackfit.core.model.predictors import Linked
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import Array

_SOFTNESS = [10.0**-k for k in range(1, 10)]


def sharpened(model: Model, problems: Problems, near: Array | None = None) -> Maxima:
    """From the best of each problem's own starts, or else the maximum that is `near` a point."""
    # A strong barrier would push a wall out of sight, where nothing pulls it back.
    strongest = 1 if model.is_exact or model.family.least_deviations else 0.1 / model.data.n
    if near is not None:
        strongest = min(strongest, 1e-4)
    ladder = [own for own in _SOFTNESS if own < strongest] or _SOFTNESS[-1:]
    start = _best_start(replace(model, softness=ladder[0]), problems) if near is None else near
    theta = before = start
    kept, settled = Maxima.none(*theta.shape), np.zeros(len(theta), dtype=bool)
    for softness in ladder:
        soft = replace(model, softness=softness)
        # Near its end the path of maxima is straight, so look ahead along it.
        ahead = theta + (theta - before) / 10
        values = [soft.state(at, problems, derivatives=False).value for at in (ahead, theta)]
        start = np.where((values[0] > values[1])[:, None], ahead, theta)
        maxima = maximise(soft, problems, start, precision=softness / 100)
        before = theta if softness < ladder[0] else maxima.theta
        value = model.state(maxima.theta, problems, derivatives=False).value
        # Once the value has settled, only rounding can lose a path or throw it off a level top.
        settled |= maxima.found & ((np.abs(value - kept.value) < 1e-4) | (softness == ladder[-1]))
        going = (maxima.found | settled) & np.isfinite(value)
        kept.improve(np.arange(len(theta)), replace(maxima, value=np.where(going, value, -np.inf)))
        theta = np.where(going[:, None], maxima.theta, np.nan)
    kept.value[~settled] = -np.inf
    if (
        model.family.least_deviations
        and not model.is_exact
        and model.is_plain
        and isinstance(model.sources[0], Linked)
    ):
        _centre(model, problems, kept)
    return kept


def _best_start(model: Model, problems: Problems) -> Array:
    options = starts(model, problems)
    flat = options.reshape(len(problems) * options.shape[1], model.size)
    value = model.state(flat, problems.repeated(options.shape[1]), derivatives=False).value
    best = np.nan_to_num(value, nan=-np.inf).reshape(len(problems), -1).argmax(axis=1)
    return np.asarray(options[np.arange(len(problems)), best])


def _centre(model: Model, problems: Problems, maxima: Maxima) -> None:
    """Where the likelihood is level between two values, move the location to their midpoint."""
    rows, weights = model.rows.of_samples(problems.sample), model.weights(problems)
    ends = [rows.columns[key] for key in (censoring.LOWER, censoring.UPPER) if key in rows.columns]
    knots = np.stack([np.where(np.isnan(end), rows.y, end) for end in ends] or [rows.y])
    if weights is not None:
        knots = np.where(weights > 0, knots, np.nan)
    hair = 1e-7 * np.ptp(rows.y, axis=1, keepdims=True)
    for probe in (maxima.theta[:, :1] - hair, maxima.theta[:, :1] + hair):
        below = np.where(knots < probe, knots, -np.inf).max(axis=(0, 2))
        above = np.where(knots > probe, knots, np.inf).min(axis=(0, 2))
        theta = maxima.theta.copy()
        theta[:, 0] = (below + above) / 2
        value = model.state(theta, problems, derivatives=False).value
        level = maxima.found & (value > maxima.value - 1e-9)
        maxima.theta[level], maxima.value[level] = theta[level], value[level]
