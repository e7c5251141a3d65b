"""The fit: the highest local maximum of each sample, whether regular or on an edge.

It is never below a special case, a limit or a nested model. If a higher point is known and leads
to no maximum, the sample has no fit, so that a lower point is never called the maximum.
"""

from dataclasses import dataclass, replace

import numpy as np

from jackfit.core.fit.nested import around, embedded
from jackfit.core.fit.nonregular import on_edge, reaches_edges, try_edges
from jackfit.core.fit.result import Maxima, Status
from jackfit.core.fit.search import Climbs, climb, distinct_modes, explore, is_profiled
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.model.starts import PILOT_ROWS, pilot
from jackfit.core.numerics.arrays import Array, Mask

# These change answers.
_BELOW_FLOOR = 1e-5  # the error of a supremum or of a barrier method is far less
_STILL_RISING = 1e-4  # how far above the best maximum a climb that found none may end
_SPIKE = 3  # the rise in one row's log-density that marks a climb into a singularity


@dataclass(frozen=True)
class Fit:
    best: Maxima  # of each sample; without a maximum, the climb that got highest
    modes: list[Maxima]  # the distinct regular maxima of each sample, highest first
    outdone: Mask  # the samples whose every maximum lies below a point that is none

    def of_sample(self, sample: int, coordinates: Mask) -> "Fit":
        best, *modes = (each.of_sample(sample, coordinates) for each in (self.best, *self.modes))
        return Fit(best, modes, self.outdone[sample : sample + 1])

    def without(self, samples: Mask) -> "Fit":
        """Return this fit, less the maxima of samples in which a higher point has turned up."""
        value = np.where(samples, -np.inf, self.best.value)
        return Fit(replace(self.best, value=value), self.modes, self.outdone | samples)


def fit(model: Likelihood, also_from: Array | None = None) -> Fit:
    """Fit each sample. `also_from` is one more start for each."""
    if isinstance(model, Model) and not model.family.regular:
        best = Maxima.none(model.samples, model.size)
        try_edges(model, best)
        return Fit(best, [], np.zeros(model.samples, dtype=bool))

    floor, seeds = np.full(model.samples, -np.inf), []
    if isinstance(model, Model):
        for inner in model.nested:
            nested = fit(inner).best
            # A shape with predictors only approaches an edge, so it must beat one.
            unreachable = ~nested.regular & (not reaches_edges(model))
            floor = np.maximum(floor, nested.value + 10 * _BELOW_FLOOR * unreachable)
            seeds.append((inner, embedded(model, inner, nested)))
    climbs, special_floor = _climbs(model, seeds)
    floor = np.maximum(floor, special_floor)
    if also_from is not None:
        climbs = climb(model, model.whole, also_from[:, None]).beside(climbs)
    modes = distinct_modes(model, climbs)
    best = modes[0][model.whole.sample]
    try_edges(model, best)

    outdone = best.value < floor - _BELOW_FLOOR
    if not climbs.maxima.found.all():
        outdone |= _still_rising(model, climbs, best)
    outdone &= best.found
    if len(failed := np.flatnonzero(outdone | ~best.found)):
        height = climbs.table(climbs.maxima.height)
        best.assign(failed, climbs.pick(height.argmax(axis=1))[failed])
        best.value[failed] = -np.inf
    return Fit(best, modes, outdone)


def _climbs(model: Likelihood, seeds: list[tuple[Model, Array]]) -> tuple[Climbs, Array | float]:
    """Return every climb on all the rows, and the highest value of a special case."""
    if not isinstance(model, Model):
        return _with_floor(*explore(model, model.starts(model.whole)))

    def begun(on: Model) -> Array:
        near_nested = [around(on, inner, theta) for inner, theta in seeds]
        return np.concatenate([on.starts(model.whole), *near_nested], axis=1)

    if _needs_pilot(model):
        small = pilot(model)
        modes = distinct_modes(small, explore(small, begun(small))[0])
        if modes[0].found.all():
            found = [np.where(mode.found[:, None], mode.theta, np.nan) for mode in modes]
            theta = np.stack(found + [theta for _, theta in seeds], axis=1)
            if model.is_exact:
                return climb(model, model.whole, theta), -np.inf
            # The pilot stands poorly for censored rows, so the special cases are fitted in full.
            return _with_floor(*explore(model, theta, profiled=False))
    return _with_floor(*explore(model, begun(model)))


def _with_floor(climbs: Climbs, special: Climbs | None) -> tuple[Climbs, Array | float]:
    return climbs, special.table(special.maxima.value).max(axis=1) if special else -np.inf


def _needs_pilot(model: Model) -> bool:
    """Say whether to search on a few rows, so that all need only a step or two from each mode."""
    family, designed = model.family, any(design is not None for design in model.rows.designs)
    profiled = is_profiled(model)
    searches = not designed or family.heavy_tailed or model.component is not None or profiled
    solved = family.least_squares and model.is_plain and model.is_exact
    large = model.rows.count >= 4 * PILOT_ROWS and model.size * 10 <= PILOT_ROWS
    return large and searches and not solved and type(model) is Model


def _still_rising(model: Likelihood, climbs: Climbs, best: Maxima) -> Mask:
    """Mark the samples in which a climb passed the best maximum and found none.

    A spike does not count: some likelihoods are unbounded where they close in on single rows.
    """
    lost = climbs.maxima
    samples = np.arange(model.samples).repeat(climbs.each)
    above = ~lost.found & best.found[samples] & (lost.reached > best.value[samples] + _STILL_RISING)
    # A climb that ran into an edge is answered by that edge's maximum.
    above &= ~((lost.status == Status.DIVERGED) & model.constraints.at_an_edge(lost.theta, samples))
    rising = np.zeros(model.samples, dtype=bool)
    for k in np.flatnonzero(above).tolist():
        sample = samples[k]
        there = _highest_term(model, lost.theta[k], sample)
        here = _highest_term(on_edge(model, int(best.regime[sample])), best.theta[sample], sample)
        rising[sample] |= not there > here + _SPIKE
    return rising


def _highest_term(model: Likelihood, theta: Array, sample: int) -> float:
    """Return the largest l_i of one sample at one point."""
    units, points = np.arange(model.units), theta[None, :, None].repeat(model.units, axis=2)
    return float(model.left_out(points, units, np.full(model.units, sample), False)[0].max())
