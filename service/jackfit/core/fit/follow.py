"""The maximum of reweighted data that continues the fit's own.

A deletion or a resample is where a climb from the fit ends. It stops on a boundary if it runs into
one, and leaves a boundary if the data no longer hold it there. It never jumps to a rival maximum:
the higher of two maxima is not a smooth statistic, so its jackknife would be wild.
"""

import numpy as np

from jackfit.core.families.base import NonRegular
from jackfit.core.fit.barrier import sharpened
from jackfit.core.fit.kinks import finish_at_kinks
from jackfit.core.fit.newton import PRECISION, maximise
from jackfit.core.fit.nonregular import beside_edge, edge_maxima, nearest_edge, on_edge
from jackfit.core.fit.result import REGULAR, Maxima
from jackfit.core.fit.search import search
from jackfit.core.model.independent import Model
from jackfit.core.model.rows import Problems
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, Mask, blocks

_SHORT_OF_THE_CLIMB = 1e-2  # how far below the end of a lost climb its maximum may be


def follow(model: Model, problems: Problems, best: Maxima, guess: Array) -> Maxima:
    """Follow each sample's fit, `best`, to the maximum of each problem. `guess` is near it."""
    maxima, regime = Maxima.none(len(problems), model.size), best.regime[problems.sample]
    fitted = best.found[problems.sample]
    for edge in np.unique(regime[fitted]).tolist():
        index = np.flatnonzero(fitted & (regime == edge))
        some, centre = problems[index], best.theta[problems.sample[index]]
        if edge == REGULAR:
            found = from_regular(model, some, model.constraints.snapped(guess[index]), centre)
        else:
            found = along_edge(model, edge, some, centre)
            leave_edge(model, edge, some, centre, found, np.arange(len(some)))
        maxima.assign(index, found)
    return maxima


def from_regular(
    model: Model, problems: Problems, start: Array, centre: Array, precision: float = PRECISION
) -> Maxima:
    """Climb from `start`, a guess at each maximum, or else from the fit itself, `centre`."""
    maxima = maximise(model, problems, start, precision)
    if model.plateau:
        level = np.abs(maxima.theta[:, -1]) < model.plateau
        search_afresh(model, problems, maxima, np.flatnonzero(level))
    if maxima.found.all():
        return maxima
    finish_at_kinks(model, problems, maxima)
    again = np.flatnonzero(~maxima.found & (start != centre).any(axis=1))
    maxima.assign(again, maximise(model, problems[again], centre[again], precision))
    finish_at_kinks(model, problems, maxima)
    if model.edges:
        _stop_on_edges(model, problems, maxima, ~maxima.found)
    # A climb that is stuck has not shown where it ends. Other starts may, if they get as high.
    stuck = np.flatnonzero(maxima.stuck)
    passed = maxima.reached[stuck]
    search_afresh(model, problems, maxima, stuck)
    maxima.value[stuck[maxima.value[stuck] < passed - _SHORT_OF_THE_CLIMB]] = -np.inf
    return maxima


def _stop_on_edges(model: Model, problems: Problems, maxima: Maxima, lost: Mask) -> None:
    """Give each lost climb the maximum of the edge that it ran into, if it did."""
    nearest = nearest_edge(model, maxima.theta)
    for edge in np.unique(nearest[lost]).tolist():
        index = np.flatnonzero(lost & (nearest == edge))
        found = edge_maxima(model, edge, problems[index])
        found.value[found.value < maxima.reached[index] - _SHORT_OF_THE_CLIMB] = -np.inf
        maxima.improve(index, found)


def along_edge(model: Model, edge: int, problems: Problems, centre: Array) -> Maxima:
    """Return each problem's maximum on the edge that holds its fit, `centre`."""
    if model.is_exact:  # the maximum is then unique
        return edge_maxima(model, edge, problems)
    maxima = Maxima.none(len(problems), model.size)
    for part in blocks(len(problems), 16 * BLOCK // model.rows.count):
        index = np.arange(part.start, part.stop)
        maxima.assign(index, sharpened(on_edge(model, edge), problems[part], centre[part]))
    maxima.regime[:] = edge
    # A resample can put a row beyond the fit's wall, where no climb can begin.
    if len(lost := np.flatnonzero(~maxima.found)):
        maxima.assign(lost, edge_maxima(model, edge, problems[lost]))
    return maxima


def leave_edge(
    model: Model, edge: int, problems: Problems, centre: Array, maxima: Maxima, index: Indices
) -> None:
    """Climb inward from beside the edge for some problems, and keep whatever is higher."""
    if isinstance(model.family, NonRegular) or not len(index):
        return
    some = problems[index]
    if model.edges[edge] is model.family:  # an end of the first parameter's range
        start = centre[index]
    else:
        on_it = np.where(maxima.found[index, None], maxima.theta[index], centre[index])
        start = beside_edge(model, edge, some, on_it)
    maxima.improve(index, maximise(model, some, start))


def search_afresh(model: Model, problems: Problems, maxima: Maxima, index: Indices) -> None:
    """Improve some problems' maxima from starts of their own, where no climb can leave the fit."""
    for part in blocks(len(index), 16 * BLOCK // model.rows.count):
        maxima.improve(index[part], search(model, problems[index[part]]))
