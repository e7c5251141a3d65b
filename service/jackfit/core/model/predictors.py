"""Where each of a family's parameters comes from: known, linear through a link, or a curve.

The estimated coordinates fall into linear predictors, each of which gives one number for each row.
A constant is the simplest. A row's log-density is a function of its predictors alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jackfit.core.families.base import Fixed, Parameter
from jackfit.core.formula.design import Designer
from jackfit.core.formula.formulas import Formula
from jackfit.core.model.candidate import allowed
from jackfit.core.model.curve import Curve
from jackfit.core.model.rows import Rows
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import Link


@dataclass(frozen=True)
class LinearPredictor:
    parameter: Parameter
    span: slice  # of its coordinates
    leading: bool = False  # it gives the first parameter, from which the origin was taken
    formula: Formula | None = None  # None for a constant
    terms: list[str] | None = None  # of the coefficients
    to_original: Array | None = None  # (samples, terms, terms): from coordinates to coefficients
    aliased: Sequence[str] = ()
    has_intercept: bool = True  # whether the first coordinate moves every row alike
    dependence: Array | None = None  # (aliased, terms): how the design gives each aliased column
    siblings: Sequence[tuple[Formula, list[str]]] = ()  # where each sample has its own terms

    def terms_of(self, sample: int) -> Sequence[str | None]:
        """Return the names of one sample's coefficients. A constant has one, with no name."""
        return self.siblings[sample][1] if self.siblings else self.terms or [None]

    def design(self, designer: Designer) -> tuple[Array | None, Array | None]:
        """Return the columns that multiply the coordinates, and the offset, for any rows."""
        if self.formula is None or self.terms is None or self.to_original is None:
            return None, None
        design = designer.design(self.formula)
        kept = design.columns[[design.names.index(term) for term in self.terms]]
        return (self.to_original.swapaxes(1, 2) @ kept.swapaxes(0, 1)).swapaxes(0, 1), design.offset


@dataclass(frozen=True)
class Known:
    """A parameter that is not estimated: a number, a column, or a formula with only an offset."""

    parameter: Parameter
    value: Array | str | Formula  # a number is on the working scale
    link: Link | None = None  # of an offset

    def __call__(self, predictors: Sequence[Jet], rows: Rows) -> Jet:
        return Jet(self.value if isinstance(self.value, np.ndarray) else rows.columns[self._key])

    @property
    def _key(self) -> str:
        return f"`{self.parameter.name}"  # no column that an expression can name has a backtick

    def columns(self, designer: Designer) -> dict[str, Array]:
        """Return what must travel with the rows: the working values, or NaN where there is none."""
        working = self.parameter.working
        if isinstance(self.value, Formula):
            assert self.link is not None
            offset = designer.design(self.value).offset
            linked = np.zeros((1, designer.rows)) if offset is None else offset
            return {self._key: self.link.convert(Jet(linked), working).value}
        if isinstance(self.value, str):
            column = designer.numbers_or_codes(self.value)
            usable = np.where(allowed(self.parameter, column), column, np.nan)
            return {self._key: working.forward(usable)}
        return {}


@dataclass(frozen=True)
class Linked:
    """A parameter that is a linear predictor, through a link."""

    index: int  # of its linear predictor
    link: Link
    working: Link

    def __call__(self, predictors: Sequence[Jet], rows: Rows) -> Jet:
        return self.link.convert(predictors[self.index], self.working)

    def columns(self, designer: Designer) -> dict[str, Array]:
        return {}

    def on_link_scale(self, working: Array) -> Array:
        if self.link is self.working:
            return working
        return self.link.forward(self.working.natural(working))


Source = Known | Linked | Curve


def fixed_values(sources: Sequence[Source], rows: Rows) -> Fixed:
    """Return the working value of each parameter that is known, and None for the others."""
    return [source((), rows).value if isinstance(source, Known) else None for source in sources]
