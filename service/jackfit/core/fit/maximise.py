"""The highest local maximum of each problem, interior or on a boundary, and its rivals."""

from dataclasses import dataclass

import numpy as np

from jackfit.core.families.base import NonRegular
from jackfit.core.fit.newton import PRECISION, Maxima, maximise
from jackfit.core.fit.nonregular import try_edges, within_reach
from jackfit.core.fit.starts import PILOT_ROWS, pilot, starts
from jackfit.core.model.independent import Model
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks


@dataclass(frozen=True)
class Fit:
    best: Maxima  # of each sample
    modes: list[Maxima]  # the distinct smooth maxima of each sample, highest first


def fit(model: Model, also_from: Array | None = None) -> Fit:
    """`also_from` is one more start for each sample."""
    if isinstance(model.family, NonRegular):
        modes = []
    else:
        theta = _large_sample_starts(model)
        if also_from is not None:
            theta = np.concatenate([theta, also_from[:, None]], axis=1)
        modes = climb(model, model.whole, theta)
    best = modes[0][model.whole.sample] if modes else Maxima.none(model.samples, model.size)
    if model.edges:
        try_edges(model, model.whole, best)
    if modes and model.edges and model.family.edges and not modes[0].found.all():
        # An edge below where a diverging climb began is no answer: GEV is never below Gumbel.
        begun = model.state(theta[:, 0], model.whole, derivatives=False).value
        best.value[~modes[0].found & (best.value < begun - 1e-6)] = -np.inf
    return Fit(best, modes)


def _large_sample_starts(model: Model) -> Array:
    """Search on a pilot, so that all the rows need only a step or two from each mode."""
    family, designed = model.family, any(design is not None for design in model.rows.designs)
    searches = not designed or family.heavy_tailed or model.component
    solved = family.least_squares and model.is_plain and model.is_exact
    if model.rows.count < 4 * PILOT_ROWS or model.size * 10 > PILOT_ROWS or solved or not searches:
        return starts(model, model.whole)
    small = pilot(model)
    modes = climb(small, model.whole, starts(small, model.whole))
    if not modes[0].found.all():
        return starts(model, model.whole)
    return np.stack([np.where(mode.found[:, None], mode.theta, np.nan) for mode in modes], axis=1)


def climb(model: Model, problems: Problems, theta: Array) -> list[Maxima]:
    """The distinct maxima reached from (problems, starts, p), highest first."""
    count, each, size = theta.shape
    reached = maximise(model, problems.repeated(each), theta.reshape(count * each, size))
    if each == 1:
        return [reached]
    value, first = reached.value.reshape(count, each).copy(), np.arange(count) * each
    ends = reached.theta.reshape(theta.shape)
    modes: list[Maxima] = []
    while not modes or (value > -np.inf).any():
        mode = reached[first + value.argmax(axis=1)]
        mode.value[:] = value.max(axis=1)
        modes.append(mode)
        apart = ends - mode.theta[:, None]
        distance = np.abs(np.vecdot(apart @ mode.hessian, apart))
        if model.plateau:  # a climb that stopped there found no rival
            distance[np.abs(ends[..., -1]) < model.plateau] = 0
        if model.component:  # the same mixture comes under every order of its components
            distance[value > mode.value[:, None] - 1e-7] = 0
        value[(distance < 1e-3) | ~np.isfinite(distance)] = -np.inf
    return modes


def refit(
    model: Model, problems: Problems, start: Array, fallback: Array, precision: float = PRECISION
) -> Maxima:
    """Smooth maxima of problems near a fitted one: from `start`, else `fallback`, else afresh."""
    maxima = maximise(model, problems, start, precision)
    if model.plateau:
        search(model, problems, maxima, np.flatnonzero(np.abs(maxima.theta[:, -1]) < model.plateau))
    if maxima.found.all():
        return maxima
    again = np.flatnonzero(~maxima.found & (start != fallback).any(axis=1))
    _replace(maxima, again, maximise(model, problems[again], fallback[again], precision))
    lost = ~maxima.found
    for edge in model.edges:  # a climb that ran into an edge is not lost
        if edge is not model.family:
            lost &= ~within_reach(model, edge, maxima.theta[:, -1], lost)
    search(model, problems, maxima, np.flatnonzero(lost))
    return maxima


def search(model: Model, problems: Problems, maxima: Maxima, wanted: Indices) -> None:
    """Improve on the maxima of some problems, from starts of their own."""
    for part in blocks(len(wanted), 16 * BLOCK // model.rows.count):
        some = problems[wanted[part]]
        maxima.improve(wanted[part], climb(model, some, starts(model, some))[0])


def _replace(maxima: Maxima, index: Indices, other: Maxima) -> None:
    maxima.theta[index] = other.theta
    maxima.improve(index, other)
