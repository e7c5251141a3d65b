"""Censored or unevenly truncated values: their nonparametric curve, under the fitted ones."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jackfit.core.formula.frame import Factor
from jackfit.core.inference.nonparametric import SurvivalCurve, needs_turnbull, survival_curve
from jackfit.core.model.data import Observations
from jackfit.core.model.rows import Bounds
from jackfit.core.numerics.arrays import Array, Indices, Mask
from jackfit.operations.answers import Answer
from jackfit.operations.figures.drawn import (
    SHARES,
    Drawn,
    at_random,
    common_window,
    evenly,
    frequencies,
    is_unevenly_truncated,
    typical_rows,
)
from jackfit.operations.figures.predictors import MOST_STRATA, predictors_of

_GRID = 100
_STEPS = 400
_MARKS = 150
# Rows of each kind, observed and censored, from which an estimate is made.
_KAPLAN_MEIER_ROWS, TURNBULL_ROWS = 100_000, 1000


def stratified(data: Observations, within: Mask, most: int) -> tuple[Indices, Array]:
    """Return some rows, with weights by which they stand for all.

    Each kind is sampled apart, so that a few failures among a million units are all kept.
    """
    lower, upper = (end[0] for end in data.censoring or (data.y, data.y))
    kinds = (lower == upper) + 2 * np.isinf(lower) + 3 * np.isinf(upper)
    weights, rows, shares = frequencies(data), [], []
    for kind in np.unique(kinds[within]):
        (members,) = np.nonzero(within & (kinds == kind))
        rows.append(some := members[at_random(len(members), most)])
        shares.append(weights[some] * (weights[members].sum() / weights[some].sum()))
    return np.concatenate(rows), np.concatenate(shares)


class _Seen:
    """This holds the values of all rows, as the nonparametric estimates take them."""

    def __init__(self, data: Observations, discrete: bool):
        lower, upper = (end[0] for end in data.censoring or (data.y, data.y))
        # A count's bounds are closed: censored at 5, it is above 4.
        self.data, self.values = data, Bounds(lower - (discrete & (lower < upper)), upper)
        self.window = None
        if data.truncation and is_unevenly_truncated(data):
            self.window = Bounds(data.truncation.lower[0] - discrete, data.truncation.upper[0])
        self.is_turnbull = needs_turnbull(self.values, self.window)
        self.sampled = False

    def curve(self, within: Mask) -> SurvivalCurve:
        most = TURNBULL_ROWS if self.is_turnbull else _KAPLAN_MEIER_ROWS
        rows, weights = stratified(self.data, within, most)
        self.sampled |= bool(len(rows) < within.sum())
        window = self.window and self.window.map(lambda end: end[rows])
        return survival_curve(self.values.map(lambda end: end[rows]), weights, window)

    def path(self, within: Mask, start: float) -> Answer:
        """Return the corners of some rows' curve, and a mark for each open censored value."""
        curve, (lower, upper) = self.curve(within), self.values.map(lambda end: end[within])
        falls = evenly(len(curve.ends), _STEPS)
        x = np.column_stack([curve.starts, curve.ends])[falls].ravel()
        y = np.column_stack([curve.before, curve.after])[falls].ravel()
        if not np.isneginf(x).any():  # else nothing is known of the values below the first limit
            x, y = np.r_[start, x], np.r_[1, y]
        if np.isfinite(lower.max()) and lower.max() > x[-1]:
            x, y = np.r_[x, lower.max()], np.r_[y, y[-1]]
        limits = np.unique(np.r_[lower[np.isinf(upper)], upper[np.isinf(lower)]])
        marks, known = limits[evenly(len(limits), _MARKS)], np.isfinite(x)
        return {
            "x": x[known],
            "y": y[known],
            "marks": [marks, np.interp(marks, x[known], y[known])]
            if self.is_turnbull
            else [marks, curve.at(marks)],
            "thinned": len(marks) < len(limits) or len(falls) < len(curve.ends),
        }


def survival(data: Observations, shown: Sequence[Drawn]) -> Answer:
    """Return the best candidates' curves, or the winner's for each level of its one factor."""
    winner = shown[0]
    seen = _Seen(data, winner.model.family.support.discrete)
    ends = np.concatenate(seen.values)
    least, greatest = ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max()
    start = (
        min(least, 0) if least < greatest / 2 or winner.model.family.support.lower == 0 else least
    )
    if (window := common_window(data)) and np.isfinite(window.lower.item()):
        start = min(window.lower.item(), least)
    grid, strata = np.linspace(start, greatest, _GRID), dict(_strata(data, winner))
    found: Answer = {"kind": "survival", "grid": grid}
    if strata:
        fitted = [_fitted(winner, within, grid)(winner.theta) for within in strata.values()]
        found["lines"] = [list(pair) for pair in zip(strata, fitted, strict=True)]
        found["strata"] = [seen.path(within, start) for within in strata.values()]
    else:
        every = np.ones(data.y.shape[1], dtype=bool)
        curves = [_fitted(each, every, grid) for each in shown]
        found["lines"] = [[e.name, curve(e.theta)] for e, curve in zip(shown, curves, strict=True)]
        found["band"] = winner.band(curves[0], SHARES)
        found["seen"] = seen.path(every, start)
    return found | {
        "turnbull": seen.is_turnbull,
        "sampled": seen.sampled,
        "averaged": not strata and any(predictors_of(each) for each in shown),
    }


def _strata(data: Observations, winner: Drawn) -> Iterator[tuple[str, Mask]]:
    """Yield the rows of each value of the winner's only predictor, if it has few."""
    if len(names := predictors_of(winner)) == 1:
        column = data.frame[names[0]]
        factor = column if isinstance(column, Factor) else Factor.of_numbers(column)
        for code, level in enumerate(factor.levels if len(factor.levels) <= MOST_STRATA else ()):
            if (within := factor.codes[0] == code).any():
                yield f"{names[0]} = {level}", within


def _fitted(drawn: Drawn, within: Mask, grid: Array) -> Callable[[Array], Array]:
    """Return the mean of some rows' survival functions, as a function of the coordinates."""
    alike = not any(drawn.outcome.candidate.independent.columns())
    rows, shares = typical_rows(np.ones(1) if alike else frequencies(drawn.data) * within)
    frame, window = drawn.data.of_rows(rows).frame, common_window(drawn.data)
    at = drawn.of_new(frame, len(rows), window, "marginal")
    return lambda theta: at(theta).exceedance(grid[:, None]) * np.ones(len(rows)) @ shares


def probability_plot(data: Observations, shown: Sequence[Drawn]) -> Answer | None:
    """Return the share above each value that was seen, and each candidate's, with no predictors."""
    seen = _Seen(data, shown[0].model.family.support.discrete)
    every = np.ones(data.y.shape[1], dtype=bool)
    values, above = seen.curve(every).plotting_positions()
    if not len(values):
        return None
    kept, last = evenly(len(values), _STEPS), data.y.max()
    is_lifetime = values[0] > 0 and shown[0].model.family.support.lower == 0
    if is_lifetime:
        grid = np.geomspace(values[0] / 1.5, max(last, values[-1]) * 1.2, _GRID)
    else:
        grid = np.linspace(values[0], max(last, values[-1]), _GRID)
    return {
        "turnbull": seen.is_turnbull,
        "paper": "weibull" if is_lifetime else "normal",
        "x": values[kept],
        "y": above[kept],
        "grid": grid,
        "lines": [[each.name, _fitted(each, every, grid)(each.theta)] for each in shown],
        "thinned": seen.sampled or len(kept) < len(values),
    }
