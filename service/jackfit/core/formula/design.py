"""From a formula's terms to the columns of its design matrix, with R's treatment contrasts."""

from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from jackfit.core.formula import bases
from jackfit.core.formula.expressions import evaluate, is_comparison
from jackfit.core.formula.formulas import FACTORS, Formula, Term, operand
from jackfit.core.formula.frame import Factor, Frame
from jackfit.core.formula.syntax import Call, Name, Node, rewritten, show
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.summaries import Sample
from jackfit.errors import InvalidInput, quoted, unknown

_KEPT_CELLS = 50_000_000
Labelled = list[tuple[str, Array]]


@dataclass(frozen=True)
class Design:
    names: list[str]
    columns: Array  # (columns, samples, rows)
    offset: Array | None


class Designer:
    """Builds designs on one frame, and shares each variable between the formulas that use it."""

    def __init__(
        self, frame: Frame, rows: int, weights: Array | None = None, fit: "Designer | None" = None
    ):
        """With `fit`, the frame holds new rows, which take that designer's levels and bases."""
        self._frame, self._rows, self._weights, self._fit = frame, rows, weights, fit
        self._variables: dict[Node, Labelled | Factor] = {}
        self._bases: dict[Node, bases.Basis] = fit._bases if fit else {}

    def width(self, formula: Formula) -> int:
        """The number of columns, found without making them."""
        return formula.intercept + sum(
            prod(self._width(variable, full) for variable, full in coded)
            for coded in self._codings(formula)
        )

    def design(self, formula: Formula) -> Design:
        labelled: Labelled = [("(Intercept)", np.ones((1, 1)))] if formula.intercept else []
        for coded in self._codings(formula):
            for parts in product(*(self._columns(*each) for each in reversed(coded))):
                values = parts[0][1]
                for _, other in parts[1:]:
                    values = values * other
                labelled.append((":".join(name for name, _ in reversed(parts)), values))
        samples = max((len(values) for _, values in labelled), default=1)
        columns = np.empty((len(labelled), samples, self._rows))
        for column, (_, values) in zip(columns, labelled, strict=True):
            column[:] = values
        offsets = [self._numbers(operand(offset)) for offset in formula.offsets]
        offset = sum(offsets[1:], offsets[0]) if offsets else None
        return Design([name for name, _ in labelled], columns, offset)

    def _codings(self, formula: Formula) -> list[list[tuple[Node, bool]]]:
        """For each term its variables, and whether each factor needs a column for every level."""
        present = {frozenset(term) for term in formula.terms}
        spanned = formula.intercept
        codings = []
        for term in formula.terms:
            coding = []
            for variable in term:
                if not isinstance(self._variable(variable), Factor):
                    coding.append((variable, False))
                    continue
                rest: Term = tuple(other for other in term if other != variable)
                full = frozenset(rest) not in present if rest else not spanned
                spanned |= not rest
                coding.append((variable, full))
            codings.append(coding)
        return codings

    def _width(self, variable: Node, full: bool) -> int:
        values = self._variable(variable)
        return (
            max(len(values.levels) - (not full), 1) if isinstance(values, Factor) else len(values)
        )

    def _columns(self, variable: Node, full: bool) -> Labelled:
        values = self._variable(variable)
        if not isinstance(values, Factor):
            return values
        # A lone level keeps its column, which is then reported as aliased.
        first = 0 if full or len(values.levels) == 1 else 1
        return [
            (f"{_label(variable)}[{level}]", (values.codes == code).astype(np.float64))
            for code, level in enumerate(values.levels)
            if code >= first
        ]

    def _variable(self, node: Node) -> Labelled | Factor:
        if (known := self._variables.get(node)) is None:
            if len(self._variables) * self._rows > _KEPT_CELLS:
                self._variables.clear()
            known = self._variables[node] = self._compute(node)
        return known

    def _compute(self, node: Node) -> Labelled | Factor:
        inner, function = operand(node), node.function if isinstance(node, Call) else None
        column = self._frame.get(inner.name) if isinstance(inner, Name) else None
        if isinstance(column, Factor) and function in (None, *FACTORS):
            return self._levelled(node, column)
        values = self._numbers(inner)
        if function == "I" and is_comparison(inner):  # in R, a logical is a factor
            return Factor(values.astype(np.intp), ("FALSE", "TRUE"))
        if function in FACTORS and np.isfinite(values).all():
            return self._levelled(node, Factor.of_numbers(values))
        if not isinstance(node, Call) or function not in bases.BASES:
            return [(_label(node), values)]
        if not np.isfinite(values).all():  # the caller names the row
            return [(_label(inner), values)]
        if node not in self._bases:
            sample = Sample(values, self._weights)
            self._bases[node] = bases.BASES[node.function](sample, bases.options(node))
        columns = self._bases[node](values)
        return [(f"{show(node)}[{k}]", column) for k, column in enumerate(columns, 1)]

    def _numbers(self, node: Node) -> Array:
        scaled: dict[str, Array] = {}

        def standardised(call: Node) -> Node:
            if not isinstance(call, Call) or call.function != "scale":
                return call
            x = evaluate(call.arguments[0], {**self._frame, **scaled}).value
            if call not in self._bases:
                self._bases[call] = bases.Standardised(Sample(x, self._weights))
            scaled[key := f"`{show(call)}"] = self._bases[call](x)[0]
            return Name(key)

        node = rewritten(node, standardised)
        values = evaluate(node, {**self._frame, **scaled}).value
        return values if values.shape[-1] == self._rows else np.repeat(values, self._rows, -1)

    def _levelled(self, node: Node, factor: Factor) -> Factor:
        if self._fit is None:
            return factor
        fitted = self._fit._variable(node)
        if not isinstance(fitted, Factor):
            raise InvalidInput(f"Column {quoted(_label(node))} must hold numbers, as in the data.")
        codes = {level: code for code, level in enumerate(fitted.levels)}
        for code in np.unique(factor.codes):
            if factor.levels[code] not in codes:
                kind = f"level of {quoted(_label(node))}:"
                raise InvalidInput(unknown(kind, factor.levels[code], fitted.levels))
        recoded = np.array([codes.get(level, 0) for level in factor.levels])[factor.codes]
        return Factor(recoded, fitted.levels)


def _label(node: Node) -> str:
    return node.name if isinstance(node, Name) else show(node)
