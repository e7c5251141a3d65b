"""Where each of a family's parameters comes from: fixed, linear through a link, or a curve.

The estimated coordinates fall into linear predictors, each of which gives one number for each row.
A constant is the simplest. A row's log-density is a function of its predictors alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jackfit.core.families.base import Fixed, Parameter
from jackfit.core.model.curve import Curve
from jackfit.core.model.rows import Rows
from jackfit.core.numerics.arrays import Array, Mask
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import Link


@dataclass(frozen=True)
class LinearPredictor:
    parameter: Parameter
    span: slice
    leading: bool = False  # it gives the first parameter, from which the origin was taken
    terms: list[str] | None = None  # of the coefficients; None for a constant
    to_original: Array | None = None  # (samples, terms, terms)
    aliased: Sequence[str] = ()
    has_intercept: bool = True  # whether the first coordinate moves every row alike
    sibling_terms: Sequence[list[str]] = ()  # where each sample has a formula of its own

    def terms_of(self, sample: int) -> Sequence[str | None]:
        """Without any padding. A constant has one, with no name."""
        return self.sibling_terms[sample] if self.sibling_terms else self.terms or [None]


def padding_of(sibling_terms: Sequence[list[str]]) -> Mask:
    """(siblings, coordinates): those of the widest that each one lacks."""
    widths = np.array([len(own) for own in sibling_terms])
    return np.asarray(np.arange(widths.max()) >= widths[:, None])


@dataclass(frozen=True)
class Known:
    """A fixed number, or the key of a column of them, on the working scale."""

    value: Array | str

    def __call__(self, predictors: Sequence[Jet], rows: Rows) -> Jet:
        return Jet(rows.columns[self.value] if isinstance(self.value, str) else self.value)


@dataclass(frozen=True)
class Linked:
    index: int  # of its linear predictor
    link: Link
    working: Link

    def __call__(self, predictors: Sequence[Jet], rows: Rows) -> Jet:
        return self.link.convert(predictors[self.index], self.working)

    def on_link_scale(self, working: Array) -> Array:
        if self.link is self.working:
            return working
        return self.link.forward(self.working.natural(working))


Source = Known | Linked | Curve


def fixed_values(sources: Sequence[Source], rows: Rows) -> Fixed:
    return [p((), rows).value if isinstance(p, Known) else None for p in sources]
