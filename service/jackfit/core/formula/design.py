"""From a formula's terms to the columns of its design matrix, with R's treatment contrasts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from math import prod

import numpy as np
from numpy.typing import NDArray

from jackfit.core.formula import bases
from jackfit.core.formula.expressions import evaluate, is_comparison
from jackfit.core.formula.formulas import FACTORS, Formula, Term, operand
from jackfit.core.formula.frame import Factor, Frame, combined_codes
from jackfit.core.formula.syntax import Call, Name, Node, rewritten, show
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.numerics.summaries import Sample
from jackfit.errors import InvalidInput, quoted, unknown

_MOST_NAMES = 100_000
_KEPT_CELLS = 50_000_000
Labelled = list[tuple[str, Array]]


@dataclass(frozen=True)
class Design:
    names: list[str]
    columns: Array  # (columns, samples, rows)
    offset: Array | None
    widest: tuple[Factor, slice] | None = None  # the factor with the most columns, and those


@dataclass(frozen=True)
class Learnt:
    """What the variables of formulas took from the rows of the fit, and new rows must share."""

    levels: dict[Node, tuple[str, ...]] = field(default_factory=dict)
    bases: "dict[Node, bases.Basis]" = field(default_factory=dict)

    def names(self, formula: Formula, frame: Frame) -> list[str]:
        """Return the names of a formula's columns, given one row that shows the frame's kinds."""
        designer = Designer(frame, 1, learnt=self)
        for node, levels in self.levels.items():
            designer._variables[node] = Factor(np.zeros((1, 1), dtype=np.intp), levels)
        for node, basis in self.bases.items():
            if isinstance(node, Call) and node.function in bases.BASES:
                designer._variables[node] = _numbered(node, basis(np.ones((1, 1))))
        if designer.width(formula) > _MOST_NAMES:
            raise InvalidInput("The formula has too many columns.")
        return designer.design(formula).names


_Coded = tuple[tuple[Node, bool], ...]  # a term's variables, each with whether it has every level


def _numbered(node: Node, columns: list[Array]) -> Labelled:
    return [(f"{show(node)}[{k}]", column) for k, column in enumerate(columns, 1)]


class Designer:
    """Builds designs on one frame, and shares each variable between the formulas that use it."""

    def __init__(
        self, frame: Frame, rows: int, weights: Array | None = None, learnt: Learnt | None = None
    ):
        """With `learnt`, the frame holds new rows. Without, they are the rows to learn from."""
        self._frame, self.rows, self._weights = frame, rows, weights
        self.learnt, self._is_new = learnt or Learnt(), learnt is not None
        self._variables: dict[Node, Labelled | Factor] = {}
        self._widths: dict[_Coded, int] = {}

    def numbers_or_codes(self, name: str) -> Array:
        column = self._frame[name]
        return column.codes.astype(np.float64) if isinstance(column, Factor) else column

    def has(self, name: str) -> bool:
        return name in self._frame

    def _factor(self, name: str) -> Factor:
        column = self._frame[name]
        return column if isinstance(column, Factor) else Factor.of_numbers(column[:1])

    def labels(self, name: str) -> NDArray[np.object_]:
        """Return a column's cells as text."""
        factor = self._factor(name)
        return np.asarray(np.array(factor.levels, dtype=object)[factor.codes[0]])

    def combined(self, names: Iterable[str]) -> Indices:
        """Return a code for each row, the same where all these columns are."""
        return combined_codes(self._factor(name).codes[0] for name in names)

    def width(self, formula: Formula) -> int:
        """Return the number of columns, found without making them."""
        return formula.intercept + sum(map(self._term_width, self._codings(formula)))

    def design(self, formula: Formula) -> Design:
        return self._of_terms(formula, self._codings(formula))

    def shared(self, formulas: Sequence[Formula]) -> tuple[Design, list[list[int]]]:
        """Return one design with the columns of all these formulas, and the places of each one's.

        They must all have an intercept, and the same offsets.
        """
        codings = [self._codings(formula) for formula in formulas]
        places, start = {}, 1
        for coded in dict.fromkeys(chain.from_iterable(codings)):
            places[coded] = range(start, start := start + self._term_width(coded))
        picked = [[0, *(k for coded in own for k in places[coded])] for own in codings]
        return self._of_terms(formulas[0], places), picked

    def _of_terms(self, formula: Formula, terms: Iterable[_Coded]) -> Design:
        """Return the design of these terms, with the formula's intercept and offsets."""
        labelled: Labelled = [("(Intercept)", np.ones((1, 1)))] if formula.intercept else []
        factors = []
        for coded in terms:
            if len(coded) == 1 and isinstance(alone := self._variable(coded[0][0]), Factor):
                factors.append(
                    (alone, slice(len(labelled), len(labelled) + self._width(*coded[0])))
                )
            for parts in product(*(self._columns(*each) for each in reversed(coded))):
                values = parts[0][1]
                for _, other in parts[1:]:
                    values = values * other
                labelled.append((":".join(name for name, _ in reversed(parts)), values))
        samples = max((len(values) for _, values in labelled), default=1)
        columns = np.empty((len(labelled), samples, self.rows))
        for column, (_, values) in zip(columns, labelled, strict=True):
            column[:] = values
        offsets = [self._numbers(operand(offset)) for offset in formula.offsets]
        offset = sum(offsets[1:], offsets[0]) if offsets else None
        widest = max(factors, key=lambda factor: len(factor[0].levels), default=None)
        return Design([name for name, _ in labelled], columns, offset, widest)

    def _codings(self, formula: Formula) -> list[_Coded]:
        """Return each term's variables, and whether each factor needs a column for every level."""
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
            codings.append(tuple(coding))
        return codings

    def _term_width(self, coded: _Coded) -> int:
        if (width := self._widths.get(coded)) is None:
            width = self._widths[coded] = prod(self._width(*each) for each in coded)
        return width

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
            if len(self._variables) * self.rows > _KEPT_CELLS:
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
        if node not in self.learnt.bases:
            sample = Sample(values, self._weights)
            self.learnt.bases[node] = bases.BASES[node.function](sample, bases.options(node))
        return _numbered(node, self.learnt.bases[node](values))

    def _numbers(self, node: Node) -> Array:
        scaled: dict[str, Array] = {}

        originals: dict[Node, Node] = {}

        def standardised(call: Node) -> Node:
            if not isinstance(call, Call) or call.function != "scale":
                return call
            x = evaluate(call.arguments[0], {**self._frame, **scaled}).value
            written = rewritten(call, lambda inner: originals.get(inner, inner))
            if written not in self.learnt.bases:
                self.learnt.bases[written] = bases.Standardised(Sample(x, self._weights))
            scaled[key := f"`{len(scaled)}"] = self.learnt.bases[written](x)[0]
            originals[Name(key)] = written
            return Name(key)

        node = rewritten(node, standardised)
        values = evaluate(node, {**self._frame, **scaled}).value
        return values if values.shape[-1] == self.rows else np.repeat(values, self.rows, -1)

    def _levelled(self, node: Node, factor: Factor) -> Factor:
        if not self._is_new:
            self.learnt.levels[node] = factor.levels
            return factor
        if (levels := self.learnt.levels.get(node)) is None:
            raise InvalidInput(f"Column {quoted(_label(node))} must hold numbers, as in the data.")
        codes = {level: code for code, level in enumerate(levels)}
        for code in np.unique(factor.codes):
            if factor.levels[code] not in codes:
                kind = f"level of {quoted(_label(node))}:"
                raise InvalidInput(unknown(kind, factor.levels[code], levels))
        recoded = np.array([codes.get(level, 0) for level in factor.levels])[factor.codes]
        return Factor(recoded, levels)


def _label(node: Node) -> str:
    return node.name if isinstance(node, Name) else show(node)
