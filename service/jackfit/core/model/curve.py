"""A curve: the first parameter as an expression in columns and in parameters of its own.

In `a * exp(b * year)` a small change of b must be met by a huge change of a, so the likelihood is a
thin, bent valley. Such an amplitude is *anchored*: the coordinate that is estimated is its term's
value at one row, here a exp(b year_0), in which the valley is straight.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from jackfit.core.formula.design import Designer
from jackfit.core.formula.expressions import evaluate, switch_arguments
from jackfit.core.formula.frame import Factor
from jackfit.core.formula.syntax import Node
from jackfit.core.model.rows import Rows
from jackfit.core.numerics.arrays import Array, Mask
from jackfit.core.numerics.jet import Jet, constant
from jackfit.core.numerics.links import Link


@dataclass(frozen=True)
class Curve:
    """Each of its k parameters is a linear predictor. Theta is (problems, k), for constants."""

    index: int  # of the first of those predictors
    expression: Node
    names: tuple[str, ...]
    levels: Mapping[str, tuple[str, ...] | None]  # of each column that it reads, if words
    working: Link
    anchors: Mapping[int, Rows] = field(default_factory=dict)  # one row for each such amplitude
    links: Mapping[int, Link] = field(default_factory=dict)  # of the parameters with predictors
    trials: Array | None = None  # (options, k): a named curve's starts

    def __call__(self, predictors: Sequence[Jet], rows: Rows) -> Jet:
        return self.working.lifted(self._value(self.parameters(self.own(predictors)), rows))

    def own(self, predictors: Sequence[Jet]) -> list[Jet]:
        """Return its coordinates, from all of a model's linear predictors."""
        own = enumerate(predictors[self.index : self.index + len(self.names)])
        return [self.links[k].inverse(each) if k in self.links else each for k, each in own]

    def columns(self, designer: Designer) -> dict[str, Array]:
        """Return what must travel with the rows."""
        return {name: designer.numbers_or_codes(name) for name in self.levels}

    def at(self, theta: Array, rows: Rows) -> Jet:
        """Return the curve itself, with its derivatives in the coordinates."""
        return self._value(self.parameters(variables(theta)), rows)

    def _values(self, parameters: Sequence[Jet], rows: Rows) -> dict[str, Jet | Array | Factor]:
        values: dict[str, Jet | Array | Factor] = dict(zip(self.names, parameters, strict=True))
        for name, levels in self.levels.items():
            column = rows.columns[name]
            values[name] = Factor(column.astype(np.intp), levels) if levels else column
        return values

    def _value(self, parameters: Sequence[Jet], rows: Rows) -> Jet:
        return evaluate(self.expression, self._values(parameters, rows))

    def basis(self, k: int, parameters: Sequence[Jet], rows: Rows) -> Jet:
        """Return what the linear parameter k multiplies."""
        linear = self.linear(rows)
        without = [constant(0) if linear[m] else jet for m, jet in enumerate(parameters)]
        alone = [constant(1) if m == k else jet for m, jet in enumerate(without)]
        return self._value(alone, rows) - self._value(without, rows)

    def parameters(self, coordinates: Sequence[Jet]) -> list[Jet]:
        """Return the caller's parameters, given the coordinates."""
        return [
            jet / self.basis(k, coordinates, self.anchors[k]) if k in self.anchors else jet
            for k, jet in enumerate(coordinates)
        ]

    def coordinates(self, parameters: Array) -> Array:
        """Return the coordinates, given the caller's parameters."""
        theta, given = parameters.copy(), [Jet(values[:, None]) for values in parameters.T]
        for k, row in self.anchors.items():
            theta[:, k] *= self.basis(k, given, row).value[:, 0]
        return theta

    def linear(self, rows: Rows) -> Mask:
        """Mark a set of parameters in which the curve is jointly linear."""
        if "linear" not in self._structure:
            # Which derivatives exist does not depend on the values, so any will do.
            shape = self._value(self._anywhere(), _first_row(rows))
            linear, kinked = np.zeros(len(self.names), dtype=bool), self.kinked(rows)
            for k in sorted(shape.gradient):
                bent = any((m, k) in shape.hessian for m in (k, *np.flatnonzero(linear)))
                linear[k] = not bent and not kinked[k]
            self._structure["linear"] = linear
        return self._structure["linear"]

    def kinked(self, rows: Rows) -> Mask:
        """Mark the parameters that move a kink or a jump."""
        if "kinked" not in self._structure:
            moving = {k for argument in self._any_switches(rows) for k in argument.gradient}
            self._structure["kinked"] = np.isin(np.arange(len(self.names)), list(moving))
        return self._structure["kinked"]

    def switches(self, theta: Array, rows: Rows) -> Iterator[Jet]:
        """Yield each quantity at whose zero the curve has a kink or a jump."""
        values = self._values(self.parameters(variables(theta)), rows)
        return (evaluate(node, values) for node in switch_arguments(self.expression))

    def _any_switches(self, rows: Rows) -> Iterator[Jet]:
        values = self._values(self._anywhere(), _first_row(rows))
        return (evaluate(node, values) for node in switch_arguments(self.expression))

    def _anywhere(self) -> list[Jet]:
        return variables(np.ones((1, len(self.names))))

    @cached_property
    def _structure(self) -> dict[str, Mask]:
        return {}


def variables(theta: Array) -> list[Jet]:
    return [Jet.variable(values[:, None], k) for k, values in enumerate(theta.T)]


def _first_row(rows: Rows) -> Rows:
    return rows.map(lambda values: values[..., :1, :1])
