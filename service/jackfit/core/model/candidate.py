"""A candidate as the caller described it."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from jackfit.core.families.base import Family, Parameter
from jackfit.core.families.custom import Custom
from jackfit.core.formula.formulas import Formula
from jackfit.core.formula.syntax import Node
from jackfit.core.model.data import Observations
from jackfit.core.numerics.arrays import Array, Indices, Mask
from jackfit.core.numerics.links import Link

_CONSTANT = Formula()


@dataclass(frozen=True)
class CurveSpec:
    expression: Node
    parameters: tuple[Parameter, ...]
    columns: tuple[str, ...]
    named: tuple[str, Node] | None = None  # a named curve, and its argument


@dataclass(frozen=True)
class Candidate:
    name: str
    family: Family
    formulas: Mapping[str, Formula] = field(default_factory=dict)  # by parameter
    link: Link | None = None  # of the first parameter
    fixed: Mapping[str, float | str] = field(default_factory=dict)
    transform: str | None = None  # of the response
    curve: CurveSpec | None = None  # in place of the first parameter
    components: int = 1
    min_scale_ratio: float = 0.1
    shared: tuple[str, ...] = ()  # by a mixture's components
    arma: tuple[int, int] | None = None  # the orders of its errors

    @property
    def is_dependent(self) -> bool:
        return bool(self.arma or self.formula.random)

    @property
    def formula(self) -> Formula:
        """Return the first parameter's formula."""
        return self.formulas.get(self.family.parameters[0].name, _CONSTANT)

    @property
    def independent(self) -> "Candidate":
        """Return this candidate without any random terms or ARMA errors."""
        if not self.is_dependent:
            return self
        formula = replace(self.formula, random=(), keeps_intercept=bool(self.formula.random))
        return replace(
            self, formulas={**self.formulas, self.family.parameters[0].name: formula}, arma=None
        )

    @property
    def kin(self) -> Hashable | None:
        """Return a key for siblings, which differ only in their terms and share a batch."""
        family, formula = self.family, self.formula
        special = not family.always_regular or isinstance(family, Custom) or self.components > 1
        # Where there may be several maxima, the one that is found must not depend on the batch.
        if (
            special
            or self.is_dependent
            or family.learns
            or family.heavy_tailed
            or not (formula.terms and formula.intercept)
        ):
            return None
        varying = tuple(item for item in self.formulas.items() if item[1] is not formula)
        rest = formula.offsets, varying, tuple(self.fixed.items())
        return family.name, *family.details, self.link, self.transform, *rest

    def own_rows(self, data: Observations) -> tuple[Observations, Indices | slice]:
        """Return the data as they would be with no other candidate, and where each unit went.

        Which rows are merged, and their order, can decide a search or a resample.
        """
        names = {name for name, _ in self.columns()}
        if self.arma or (names == data.frame.keys() and not data.ordered):
            return data, slice(None)
        alone = replace(data, frame={name: data.frame[name] for name in sorted(names)})
        condensed, units = alone.condensed()
        if condensed is alone:
            return data, slice(None)
        return condensed, slice(None) if data.groups else units

    def is_column(self, parameter: Parameter) -> bool:
        return isinstance(self.family, Custom) and parameter.start is None

    def columns(self) -> Iterator[tuple[str, bool]]:
        """Yield each column that is read, and whether only as labels."""
        for formula in self.formulas.values():
            yield from formula.columns()
        plain = [value for value in self.fixed.values() if isinstance(value, str)]
        plain += [p.name for p in self.family.parameters if self.is_column(p)]
        yield from ((name, False) for name in (*plain, *(self.curve.columns if self.curve else ())))

    def width(self, data: Observations) -> int:
        """Return the number of parameters, before any is found to be aliased."""
        each = sum(
            data.designer.width(self.formulas.get(p.name, _CONSTANT))
            for p in self.family.parameters
            if p.name not in self.fixed and p.default is None and not self.is_column(p)
        )
        if self.curve:
            own = (self.formulas.get(p.name, _CONSTANT) for p in self.curve.parameters)
            each += sum(map(data.designer.width, own)) - 1
        effects = (data.designer.width(term.formula) for term in self.formula.random)
        each += sum(count * (count + 1) // 2 for count in effects) + sum(self.arma or ())
        return self.components * (each + 1) - 1


def allowed(parameter: Parameter, value: Array) -> Mask:
    """Mark the values, on its own scale, that a parameter can be given."""
    if parameter.default is not None:
        return np.asarray((value >= 1) & (value == np.floor(value)) & np.isfinite(value))
    low, high = parameter.bounds
    working = parameter.working.forward(value)
    inside = (value > parameter.link.low) & (value < parameter.link.high)
    return np.asarray(
        (inside | (value == low) & (working == low))
        & (working >= low)
        & (working <= high)
        & np.isfinite(value)
    )
