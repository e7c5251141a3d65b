"""What can be predicted for new rows. Each quantity is one small function of a distribution.

A table of them is (quantities, columns). Its columns are the new rows, and then the contrasts
between rows. Standard errors, intervals and averages treat every cell alike.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jackfit.core.formula.frame import Factor, Frame
from jackfit.core.inference.distribution import Distribution
from jackfit.core.inference.scales import Scale
from jackfit.core.model.rows import Bounds, Rows
from jackfit.core.model.specification import Specification
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks

# These change answers.
_SECANT_STEPS = 80
_SOLVED = 1e-12  # the last step, relative to the solution

# By the field of the answer that lists them.
_FUNCTIONS: dict[str, Callable[[Distribution, Array], Array]] = {
    "mean": lambda distribution, _: distribution.mean(),
    "quantiles": Distribution.smooth_quantile,
    "forecast_limits": Distribution.quantile,
    "exceedances": Distribution.exceedance,
    "probabilities": Distribution.density,
    "hazards": Distribution.hazard,
    "restricted_means": Distribution.restricted_mean,
    "tail_means": Distribution.tail_mean,
}


class Quantity(NamedTuple):
    kind: str  # a key of _FUNCTIONS, or "solutions"
    argument: float = 0  # a probability, a time, a threshold, or the mean to solve for
    label: str = ""  # the column to solve for, or the level whose probability it is


class Contrast(NamedTuple):
    first: int
    second: int
    is_ratio: bool

    def of(self, first: Array, second: Array) -> Array:
        return first / second if self.is_ratio else first - second


@dataclass(frozen=True)
class NewData:
    frame: Frame
    count: int  # of rows
    window: Bounds | None  # of truncation, if the answer is to be conditional on it
    quantities: list[Quantity]  # the mean comes first
    contrasts: list[Contrast] = field(default_factory=list)
    in_words: bool = False  # the response's codes have no mean
    random: str | None = None  # what to do with random effects: marginal, zero or group

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.quantities), self.count + len(self.contrasts)

    def of_kind(self, kind: str) -> Indices:
        return np.flatnonzero([quantity.kind == kind for quantity in self.quantities])


@dataclass(frozen=True)
class Quantities:
    """The table that one model gives, as a function of its coordinates.

    A count's quantiles are interpolated here, so that they are smooth. `whole` makes them whole.
    """

    model: Specification
    question: NewData

    @cached_property
    def rows(self) -> Rows:
        return self.model.design(self.question.frame, self.question.count, self.question.window)

    def table(self, theta: Array) -> Array:
        """Return (points, quantities, columns), for theta of (points, p)."""
        count, values = self.question.count, np.empty((len(theta), *self.question.shape))
        for part in blocks(len(theta), BLOCK // count):
            distribution = Distribution.of(self.model, theta[part], self.rows)
            for k, quantity in enumerate(self.question.quantities):
                values[part, k, :count] = self._value(quantity, theta[part], distribution, None)
        for k, contrast in enumerate(self.question.contrasts, count):
            values[..., k] = contrast.of(values[..., contrast.first], values[..., contrast.second])
        return values

    def cells(self, theta: Array, cells: Indices) -> Array:
        """Return (cells, points): some cells of the flattened table, each at points of its own."""
        values, count = np.empty(theta.shape[:2]), self.question.count
        quantities, columns = np.divmod(cells, self.question.shape[1])
        # Each kind of cell is one quantity, either of a row or of one contrast.
        kinds = quantities * self.question.shape[1] + np.maximum(columns, count - 1)
        for kind in np.unique(kinds).tolist():
            index, (k, column) = np.flatnonzero(kinds == kind), divmod(kind, self.question.shape[1])
            quantity, points = self.question.quantities[k], theta[index]
            if column < count:
                values[index] = self._at_rows(quantity, points, columns[index])
            else:
                contrast = self.question.contrasts[column - count]
                pair = (np.full(len(index), row) for row in contrast[:2])
                values[index] = contrast.of(*(self._at_rows(quantity, points, r) for r in pair))
        return values

    def _at_rows(self, quantity: Quantity, theta: Array, row: Indices) -> Array:
        picked = row.repeat(theta.shape[1])[:, None]
        points = theta.reshape(len(picked), theta.shape[2])
        rows = self.rows if self.rows.count == 1 else self.rows.pick(0 * picked, picked)
        values = self._value(quantity, points, Distribution.of(self.model, points, rows), picked)
        return np.broadcast_to(values, picked.shape).reshape(theta.shape[:2])

    def _value(
        self, quantity: Quantity, theta: Array, distribution: Distribution, picked: Indices | None
    ) -> Array:
        if quantity.kind == "solutions":
            return self._solved(quantity, theta, picked)
        value = _FUNCTIONS[quantity.kind](distribution, np.full((1, 1), quantity.argument))
        return np.where(distribution.is_valid, value, np.nan)

    def _solved(self, quantity: Quantity, theta: Array, picked: Indices | None) -> Array:
        """Return the value of a column at which the mean is as asked, by the secant method."""
        frame, window = dict(self.question.frame), self.question.window
        if picked is not None:
            for name, column in frame.items():
                is_factor = isinstance(column, Factor)
                values = (column.codes if isinstance(column, Factor) else column)[0][picked]
                frame[name] = Factor(values, getattr(column, "levels", ())) if is_factor else values
            window = window and window.map(lambda end: end[0][picked])
        start = frame[quantity.label]
        assert not isinstance(start, Factor)

        def miss(x: Array) -> Array:
            rows = self.model.design(frame | {quantity.label: x}, start.shape[1], window)
            distribution = Distribution.of(self.model, theta, rows)
            # On this scale the mean is usually close to linear in the column.
            scale = Scale(*distribution.range)
            return scale.forward(distribution.mean()) - scale.forward(np.array(quantity.argument))

        x = start + np.zeros((len(theta), 1))
        missed, step = miss(x) + 0 * x, 1e-2 * np.where(x != 0, x, 1)
        for _ in range(_SECANT_STEPS):
            if not (going := np.abs(step) > _SOLVED * np.abs(x)).any():
                break
            there = miss(x + step)
            moves = going & np.isfinite(there)  # else the step left the model's range
            secant = np.where(there == 0, 0, step * there / (missed - there))
            x, missed = np.where(moves, x + step, x), np.where(moves, there, missed)
            step = np.where(moves, np.where(np.isfinite(secant), secant, 0), going * step / 2)
        return np.where(np.abs(missed) < 1e-6 * (1 + abs(quantity.argument)), x, np.nan)

    def whole(self, table: Array) -> Array:
        """Return a table with a count's quantiles, and their contrasts, as whole numbers."""
        if not self.model.family.support.discrete:
            return table
        table, count, index = table.copy(), self.question.count, self.question.of_kind("quantiles")
        table[index] = rounded = rounded_up(table[index])
        for k, contrast in enumerate(self.question.contrasts, count):
            table[index, k] = contrast.of(rounded[:, contrast.first], rounded[:, contrast.second])
        return table

    def scale(self, theta: Array) -> Scale:
        """Return the range of each cell, within which its interval must stay."""
        low, high = np.full(self.question.shape, -np.inf), np.full(self.question.shape, np.inf)
        response, count = Distribution.of(self.model, theta, self.rows).range, self.question.count
        ranges = {
            "exceedances": (0, 1),
            "probabilities": (0, 1),
            "hazards": (0, np.inf),
            "solutions": (-np.inf, np.inf),
        }
        for k, quantity in enumerate(self.question.quantities):
            low[k, :count], high[k, :count] = ranges.get(quantity.kind, response)
            if quantity.kind == "quantiles" and self.model.family.support.discrete:
                low[k, :count] -= 1  # where the interpolation begins
            if quantity.kind == "restricted_means":
                high[k, :count] = np.minimum(high[k, :count], quantity.argument)
        for k, contrast in enumerate(self.question.contrasts, count):
            positive = (low[:, contrast.first] >= 0) & contrast.is_ratio
            low[:, k] = np.where(positive, 0, -np.inf)
        return Scale(low, high)


def rounded_up(interpolated: Array) -> Array:
    """Return the quantile of a count, given its interpolation."""
    return np.ceil(interpolated - 1e-9) + 0.0
