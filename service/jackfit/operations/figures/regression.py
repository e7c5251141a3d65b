"""A response against its predictors: curves with their bands, effects, and fitted values."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jackfit.core.formula.frame import Column, Factor, subset
from jackfit.core.inference.distribution import Distribution
from jackfit.core.inference.scales import Scale
from jackfit.core.model.data import Observations
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.operations.answers import Answer
from jackfit.operations.figures.drawn import Drawn, at_random, common_window, frequencies
from jackfit.operations.figures.predictors import (
    MOST_STRATA,
    as_factor,
    numbers,
    offsets_of,
    predictors_of,
    trials_of,
    typical,
)

_GRID = 80
_POINTS = 800
_MOST_EFFECTS = 4
_MOST_LEVELS = 30
_LOG_SPAN = 30  # the ratio of a skewed predictor's ends from which it gets a log axis
_SKEWED = 0.2  # the share of its range that lies below its median


def spread_over(x: Array) -> tuple[Array, bool]:
    """Return a grid over a predictor's range, and whether it is on a log scale, as doses are."""
    low, high = x.min(), x.max()
    if low > 0 and high > _LOG_SPAN * low and np.median(x) - low < _SKEWED * (high - low):
        return np.geomspace(low, high, _GRID), True
    return np.linspace(low, high, _GRID), False


@dataclass(frozen=True)
class Regression:
    data: Observations
    shown: Sequence[Drawn]  # the winner first
    dates: Collection[str]

    @property
    def winner(self) -> Drawn:
        return self.shown[0]

    @cached_property
    def centre(self) -> str:
        """Return what is drawn: the median, which always exists, unless it moves in steps."""
        support = self.winner.model.family.support
        return "share" if trials_of(self.winner) else "mean" if support.holds_lower else "median"

    def _centre(self, distribution: Distribution) -> Array:
        if self.centre == "median":
            return np.asarray(distribution.quantile(np.full((1, 1), 0.5))[0])
        return np.asarray(distribution.mean()[0])

    def at(
        self, drawn: Drawn, given: Mapping[str, Column], count: int
    ) -> Callable[[Array], Distribution]:
        """Return the distribution with some columns given and the rest at typical values."""
        frame: dict[str, Column] = {}
        for name, _ in drawn.outcome.candidate.columns():
            column = given[name] if name in given else typical(self.data, name)
            size = (column.codes if isinstance(column, Factor) else column).shape[1]
            frame[name] = subset(column, (slice(None), np.arange(count) % size))
        if self.centre == "share" and (trials := trials_of(drawn)):
            frame[trials] = np.ones((1, count))
        return drawn.of_new(frame, count, common_window(self.data))

    def _line(self, drawn: Drawn, given: Mapping[str, Column], count: int) -> Array:
        return self._centre(self.at(drawn, given, count)(drawn.theta)) + np.zeros(count)

    def _band(self, given: Mapping[str, Column], count: int) -> Answer | None:
        at = self.at(self.winner, given, count)
        scale = Scale(*(end[0] for end in at(self.winner.theta).range))
        return self.winner.band(lambda theta: self._centre(at(theta)) + np.zeros(count), scale)

    def _about(self, kind: str) -> Answer:
        is_random = bool(self.winner.outcome.candidate.formula.random)
        return {"kind": kind, "centre": self.centre, "random": is_random}

    def _points(self, rows: Indices) -> Answer:
        """Return some rows' responses, with the bounds of those that are censored."""
        data, trials = self.data, trials_of(self.winner)
        size = numbers(data, trials)[rows] if trials else 1
        lower, upper = (end[0, rows] / size for end in data.censoring or (data.y, data.y))
        return {
            "y": data.y[0, rows] / size,
            "censored": lower < upper,
            "bounds": [lower, upper] if data.censoring else None,
            "rows": data.y.shape[1],
            "merged": bool((frequencies(data)[rows] > 1).any()),
        }

    def curves(self) -> Answer | None:
        """Return the data against their one numeric predictor, and any factor of a few levels."""
        own = predictors_of(self.winner)
        own = own or next((names for each in self.shown if (names := predictors_of(each))), [])
        factors = {name: f for name in own if (f := as_factor(self.winner, name))}
        numeric = [name for name in own if name not in factors]
        if len(numeric) != 1 or len(factors) > 1:
            return None
        if any(len(factor.levels) > MOST_STRATA for factor in factors.values()):
            return None
        x, rows = numbers(self.data, name := numeric[0]), at_random(self.data.y.shape[1], _POINTS)
        grid, is_log = spread_over(x)
        found = self._about("curves") | self._points(rows) | {"x": x[rows], "grid": grid}
        found |= {"label": name, "log": is_log, "is_date": name in self.dates}
        given: dict[str, Column] = {name: grid[None]}
        if not factors:
            rivals = [
                each
                for each in self.shown
                if set(predictors_of(each)) <= {name} and not as_factor(each, name)
            ]
            lines = [[each.name, self._line(each, given, _GRID)] for each in rivals]
            return found | {"lines": lines, "band": self._band(given, _GRID)}
        ((by, factor),) = factors.items()
        codes, firsts = np.unique(factor.codes[0], return_index=True)
        settings = [
            given | {by: subset(self.data.frame[by], (slice(None), k))} for k in firsts[:, None]
        ]
        return found | {
            "lines": [
                [f"{by} = {factor.levels[code]}", self._line(self.winner, setting, _GRID)]
                for code, setting in zip(codes, settings, strict=True)
            ],
            "bands": [self._band(setting, _GRID) for setting in settings],
            "strata": np.searchsorted(codes, factor.codes[0, rows]),
        }

    def fitted(self) -> Answer | None:
        """Return the data against the winner's fitted values, if those differ."""
        rows = at_random(self.data.y.shape[1], _POINTS)
        some = self.data.of_rows(rows)
        frame = dict(some.frame)
        if trials := trials_of(self.winner):
            frame[trials] = np.ones((1, len(rows)))
        at = self.winner.of_new(frame, len(rows), some.truncation)
        x = self._centre(at(self.winner.theta)) + np.zeros(len(rows))
        if len(np.unique(x[np.isfinite(x)])) < 2:
            return None
        return self._about("fitted") | self._points(rows) | {"label": self.winner.name, "x": x}

    def settings(self, name: str) -> tuple[Column, int, Answer]:
        """Return values of one predictor to draw at, their number, and a figure's keys for them."""
        others = [other for other in predictors_of(self.winner) if other != name]
        about: Answer = {"label": name, "held": bool(others)}
        if (factor := as_factor(self.winner, name)) is None:
            grid, is_log = spread_over(numbers(self.data, name))
            return (
                grid[None],
                _GRID,
                about | {"grid": grid, "log": is_log, "is_date": name in self.dates},
            )
        codes, firsts = np.unique(factor.codes[0], return_index=True)
        about["levels"] = [factor.levels[code] for code in codes[:_MOST_LEVELS]]
        column = subset(self.data.frame[name], (slice(None), firsts[:_MOST_LEVELS]))
        return column, len(about["levels"]), about | {"more_levels": len(codes[_MOST_LEVELS:])}

    def effects(self, effect: Callable[[str], Answer] | None = None) -> Answer | None:
        """Return the winner against each of its first predictors in turn."""
        if any(predictor.aliased for predictor in self.winner.model.predictors):
            return None  # the data do not say what one predictor does while another is held
        offsets = offsets_of(self.winner)
        names = [name for name in predictors_of(self.winner) if name not in offsets]
        each = [(effect or self._effect)(name) for name in names[:_MOST_EFFECTS]]
        return {"each": each, "more": names[_MOST_EFFECTS:]} if each else None

    def _effect(self, name: str) -> Answer:
        column, count, about = self.settings(name)
        line = [self.winner.name, self._line(self.winner, {name: column}, count)]
        band = self._band({name: column}, count)
        return self._about("effect") | about | {"lines": [line], "band": band}
