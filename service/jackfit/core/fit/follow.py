"""The maximum of reweighted data that continues the fit's own: one driver for every refit.

A deletion or a resample is where a climb from the fit ends. It stops on a boundary if it runs into
one, and leaves a boundary if the data no longer hold it there. It looks for no rival maximum: the
higher of two maxima is not a smooth statistic, so its jackknife would be wild. Fresh starts are
used only where no climb from the fit can tell: on a plateau, at infinity, or when it gets stuck.
"""

import numpy as np

from jackfit.core.fit import compressed, condensed
from jackfit.core.fit.kinks import finish_at_kinks
from jackfit.core.fit.newton import PRECISION, maximise
from jackfit.core.fit.nonregular import along_edge, beside_edges, stop_on_edges
from jackfit.core.fit.result import Maxima, Status
from jackfit.core.fit.search import on_plateau, search
from jackfit.core.model.independent import Model
from jackfit.core.model.likelihood import Likelihood
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks

# These change answers.
_SHORT_OF_THE_CLIMB = 1e-2  # how far below the end of a lost climb its maximum may be
FEW_UNITS = 200  # with more, only a few deletions can take a fit off its boundary
_MOST_INFLUENTIAL = 3  # those few


def follow(
    model: Likelihood,
    problems: Problems,
    best: Maxima,
    guess: Array,
    precision: float = PRECISION,
    tolerance: float = 0,
) -> Maxima:
    """Follow each sample's fit, `best`, to the maximum of each problem. `guess` is near that.

    Deletions from a kink or a wall may put a score off by `tolerance`.
    """
    if (
        problems.are_deletions
        and isinstance(model, Model)
        and model.has_kinks
        and best.regular.all()
    ):
        maxima = condensed.deletions(model, problems, best.theta[problems.sample], tolerance)
    elif tolerance and compressed.applies(model, problems) and best.smooth.all():
        start = model.constraints.snapped(guess)
        maxima = compressed.deletions(model, problems, start, precision, tolerance)
        maxima.value[on_plateau(model, maxima.theta)] = -np.inf
    elif (best.found & best.regular).all():
        return _from_regular(model, problems, guess, best.theta[problems.sample], precision)
    else:
        maxima = Maxima.none(len(problems), model.size)
    found, regular = best.found[problems.sample], best.regular[problems.sample]
    if len(index := np.flatnonzero(found & regular & ~maxima.found)):
        centre = best.theta[problems.sample[index]]
        maxima.assign(index, _from_regular(model, problems[index], guess[index], centre, precision))
    if len(index := np.flatnonzero(found & ~regular)):
        assert isinstance(model, Model)
        fits = best[problems.sample[index]]
        maxima.assign(index, _from_edge(model, problems[index], fits, tolerance))
    return maxima


def _from_regular(
    model: Likelihood, problems: Problems, guess: Array, centre: Array, precision: float
) -> Maxima:
    """Climb from the guess, or if that finds nothing from the fit itself, `centre`."""
    # Kinks make many small maxima, and a guess can lie on the slope of a lower one.
    start = model.constraints.snapped(guess if model.is_smooth else centre)
    maxima = maximise(model, problems, start, precision)
    search_afresh(model, problems, maxima, np.flatnonzero(on_plateau(model, maxima.theta)))
    if maxima.found.all():
        return maxima
    finish_at_kinks(model, problems, maxima)
    again = np.flatnonzero(~maxima.found & (start != centre).any(axis=1))
    maxima.assign(again, maximise(model, problems[again], centre[again], precision))
    finish_at_kinks(model, problems, maxima)
    passed = maxima.reached.copy()
    stop_on_edges(model, problems, maxima, passed - _SHORT_OF_THE_CLIMB)
    # A climb that is stuck has not shown where it ends. Other starts may, if they get as high.
    stuck = np.flatnonzero(maxima.stuck)
    search_afresh(model, problems, maxima, stuck)
    maxima.value[stuck[maxima.value[stuck] < passed[stuck] - _SHORT_OF_THE_CLIMB]] = -np.inf
    return maxima


def _from_edge(model: Model, problems: Problems, fits: Maxima, tolerance: float) -> Maxima:
    """Maximise on each fit's edge, then climb inward from beside it and keep what is higher."""
    maxima = along_edge(model, problems, fits, tolerance)
    if not model.family.regular:
        return maxima
    leaving = np.arange(len(problems))
    if problems.are_deletions and model.units > FEW_UNITS:
        # The rows that hold a wall are those without which the estimate moves most.
        shift = np.where(maxima.found[:, None], maxima.theta - fits.theta, np.inf)
        distance = (np.abs(shift) / (np.nanmedian(np.abs(shift), axis=0) + 1e-12)).max(axis=1)
        order = np.lexsort([-distance, problems.sample])
        rank = leaving - np.searchsorted(problems.sample[order], problems.sample[order])
        leaving = np.union1d(order[rank < _MOST_INFLUENTIAL], np.flatnonzero(~maxima.found))
    # A close call between the edge and the inside needs both values in full.
    rough = leaving[maxima.status[leaving] == Status.CONDENSED]
    maxima.assign(rough, along_edge(model, problems[rough], fits[rough], 0))
    on_edge = fits[leaving]
    on_edge.theta[maxima.found[leaving]] = maxima.theta[leaving[maxima.found[leaving]]]
    start = beside_edges(model, problems[leaving], on_edge)
    maxima.improve(leaving, maximise(model, problems[leaving], start))
    return maxima


def can_return(model: Likelihood) -> bool:
    """Say whether other weights can bring a supremum at infinity back to a finite maximum."""
    return isinstance(model, Model) and len(model.family.parameters) > 1 and not model.component


def search_afresh(model: Likelihood, problems: Problems, maxima: Maxima, index: Indices) -> None:
    """Improve some problems' maxima from starts of their own, where no climb can leave the fit."""
    for part in blocks(len(index), 16 * BLOCK // model.cost):
        maxima.improve(index[part], search(model, problems[index[part]]))
