"""The search for every regular maximum: from the family's starts, and from its special cases.

A special case is the same likelihood with one coordinate held, as the Gumbel is the GEV at shape 0.
Its maximum is a floor under the fit. Censoring, truncation and rounding can hide most of a
distribution, so that moments give poor starts and a shape has several maxima. There the shape is
also held at trial values across its range, and released from each peak of that profile.
"""

from dataclasses import dataclass, replace
from typing import TypeGuard

import numpy as np

from jackfit.core.fit.kinks import finish_at_kinks
from jackfit.core.fit.newton import maximise
from jackfit.core.fit.result import Maxima
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.model.rows import Problems
from jackfit.core.model.starts import highest
from jackfit.core.numerics.arrays import Array, Indices, Mask

# These change answers.
SAME_VALUE = 1e-7  # two maxima this close in log-likelihood are as good as each other
_SAME_POINT = 1e-3  # in squared standard errors
_FEW_OBSERVATIONS = 200  # of exact data; with more, a start near a special case is as good as it
_WIDENINGS = (
    0,
    0.3,
    0.8,
    1.5,
    3,
)  # of the log spread, until a trial shape's support holds the data

# This changes only speed.
_PROFILE_PRECISION = 1e-2


@dataclass(frozen=True)
class Climbs:
    """Several climbs for each problem. The flat arrays of `maxima` run problem by problem."""

    maxima: Maxima
    each: int

    def table(self, values: Array) -> Array:
        """Reshape a field of `maxima` to (problems, climbs, ...)."""
        return values.reshape(len(values) // self.each, self.each, *values.shape[1:])

    def pick(self, climbs: Indices) -> Maxima:
        """Return one climb of each problem."""
        return self.maxima[np.arange(len(climbs)) * self.each + climbs]

    def columns(self, climbs: slice) -> "Climbs":
        index = np.arange(len(self.maxima.value)).reshape(-1, self.each)[:, climbs]
        return Climbs(self.maxima[index.ravel()], index.shape[1])

    def beside(self, other: "Climbs") -> "Climbs":
        first = np.arange(len(self.maxima.value)).reshape(-1, self.each)
        second = first.size + np.arange(len(other.maxima.value)).reshape(-1, other.each)
        both = Maxima.joined([self.maxima, other.maxima])
        return Climbs(both[np.hstack([first, second]).ravel()], self.each + other.each)


def climb(model: Likelihood, problems: Problems, theta: Array) -> Climbs:
    """Climb from each start of each problem. Theta is (problems, starts, p), and may hold NaN."""
    count, each, size = theta.shape
    problems = problems.repeated(each)
    maxima = maximise(model, problems, theta.reshape(count * each, size))
    finish_at_kinks(model, problems, maxima)
    return Climbs(maxima, each)


def distinct_modes(model: Likelihood, climbs: Climbs) -> list[Maxima]:
    """Return the distinct maxima, highest first. Among equals the earlier start wins."""
    if climbs.each == 1:
        return [climbs.maxima]
    value, ends = climbs.table(climbs.maxima.value).copy(), climbs.table(climbs.maxima.theta)
    modes: list[Maxima] = []
    while not modes or (value > -np.inf).any():
        top = value.max(axis=1, keepdims=True)
        mode = climbs.pick((value >= top - SAME_VALUE / 100).argmax(axis=1))
        mode.value[top[:, 0] == -np.inf] = -np.inf
        modes.append(mode)
        apart = ends - mode.theta[:, None]
        distance = np.abs(np.vecdot(apart @ mode.hessian, apart))
        distance[on_plateau(model, ends)] = 0
        # The same mixture, or sum of curves, comes under every order of its components.
        distance[value > top - SAME_VALUE] = 0
        value[(distance < _SAME_POINT) | ~np.isfinite(distance)] = -np.inf
    return modes


def on_plateau(model: Likelihood, theta: Array) -> Mask:
    """Mark the points where a climb can stop short of any maximum, as a skew-normal's does at 0."""
    if isinstance(model, Model) and model.family.plateau and model.shape_is_last:
        return np.abs(theta[..., -1]) < model.family.plateau
    return np.zeros(theta.shape[:-1], dtype=bool)


def is_profiled(model: Likelihood) -> TypeGuard[Model]:
    """Say whether the search holds the shape at trial values, as it does under a scheme."""
    if not isinstance(model, Model) or model.is_exact:
        return False
    return bool(model.family.trial_shapes) and model.shape_is_last


def search(model: Likelihood, problems: Problems) -> Maxima:
    """Return the highest maximum that each problem reaches from starts of its own."""
    return distinct_modes(model, climb(model, problems, model.starts(problems)))[0]


def explore(model: Likelihood, theta: Array, profiled: bool = True) -> tuple[Climbs, Climbs | None]:
    """Return the free climbs of each sample, and the maxima of its special cases if they matter.

    Theta holds the ordinary starts: (samples, starts, p).
    """
    cases, exact = model.special_cases, not isinstance(model, Model) or model.is_exact
    if not cases or (exact and model.n > _FEW_OBSERVATIONS):
        return climb(model, model.whole, theta), None
    # The special cases share the ordinary starts' batch, whose cost is mostly fixed.
    free = theta.shape[1]
    begun = theta[:, :1].repeat(len(cases), axis=1)
    held = np.zeros((free + len(cases), model.size, model.size))
    for k, (coordinate, value) in enumerate(cases):
        begun[:, k, coordinate], held[free + k, coordinate, coordinate] = value, 1
    problems = replace(model.whole.repeated(len(held)), held=np.tile(held, (model.samples, 1, 1)))
    every = np.concatenate([theta, begun], axis=1).reshape(-1, model.size)
    both = Climbs(maximise(model, problems, every), len(held))
    climbs, special = both.columns(slice(free)), both.columns(slice(free, None))
    finish_at_kinks(model, model.whole.repeated(free), climbs.maxima)

    released = special.table(special.maxima.theta).copy()
    if exact:
        best = climbs.table(climbs.maxima.value).max(axis=1, keepdims=True)
        released[special.table(special.maxima.height) < best + SAME_VALUE] = np.nan
    elif profiled and is_profiled(model):
        released = np.concatenate([released, _profile_peaks(model, special)], axis=1)
    if not np.isnan(released).all():
        climbs = climbs.beside(climb(model, model.whole, released))
    return climbs, special


def _profile_peaks(model: Model, special: Climbs) -> Array:
    """Return (samples, trial shapes, p): the peaks of the profile likelihood, and NaN between."""
    shapes = np.array(model.family.trial_shapes)
    centre = special.pick(special.table(special.maxima.height).argmax(axis=1)).theta
    options = np.tile(centre[:, None, None], (1, len(shapes), len(_WIDENINGS), 1))
    options[..., -1] = shapes[:, None]
    for predictor in model.predictors:
        if (power := predictor.parameter.spread_power) and predictor.has_intercept:
            options[..., predictor.span.start] += np.array(_WIDENINGS) / power
    problems = model.whole.repeated(len(shapes))
    held = np.zeros((len(problems), model.size, model.size))
    held[:, -1, -1] = 1
    start = highest(model, problems, options.reshape(len(problems), -1, model.size))[:, 0]
    profile = maximise(model, replace(problems, held=held), start, _PROFILE_PRECISION)
    height = profile.height.reshape(model.samples, len(shapes))
    bordered = np.pad(height, ((0, 0), (1, 1)), constant_values=-np.inf)
    peak = (height >= bordered[:, :-2]) & (height > bordered[:, 2:])
    return np.where(peak[..., None], profile.theta.reshape(*peak.shape, -1), np.nan)
