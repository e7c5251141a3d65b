"""From each parameter of a candidate to its source, its linear predictors and their designs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from jackfit.core.families.base import Parameter
from jackfit.core.formula.design import Design
from jackfit.core.formula.expressions import evaluate
from jackfit.core.formula.formulas import Formula
from jackfit.core.formula.frame import Factor
from jackfit.core.model.candidate import Candidate, CurveSpec, allowed
from jackfit.core.model.curve import Curve
from jackfit.core.model.data import Observations
from jackfit.core.model.named_curves import NAMED_CURVES
from jackfit.core.model.predictors import Known, LinearPredictor, Linked, Source
from jackfit.core.model.refusals import Unbatchable, Uneven, refuse
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.numerics.levels import FEWEST_LEVELS, MOST_OTHERS, LevelDesign
from jackfit.core.numerics.links import Link
from jackfit.core.numerics.orthogonal import constant_first, orthogonalise
from jackfit.errors import Unfittable, quoted


@dataclass
class Parts:
    """What the parameters contribute to a model, gathered one after another."""

    data: Observations
    siblings: Sequence[Candidate]
    sources: list[Source] = field(default_factory=list)
    predictors: list[LinearPredictor] = field(default_factory=list)
    designs: list[Array | None] = field(default_factory=list)
    offsets: list[Array | None] = field(default_factory=list)
    columns: dict[str, Array] = field(default_factory=dict)
    levels: LevelDesign | None = None  # of the first design

    def add(self, candidate: Candidate, parameter: Parameter) -> None:
        first = not self.sources
        value = candidate.fixed.get(parameter.name, parameter.default)
        formula = candidate.formulas.get(parameter.name, Formula())
        if candidate.is_column(parameter):
            self._add_source(Known(parameter, parameter.name))
        elif value is not None:
            self._add_source(self._fixed(parameter, value))
        elif first and candidate.curve:
            self._add_source(self._curve(parameter, candidate.curve, candidate))
        elif first and self.siblings:
            self._side_by_side(parameter, candidate.link or parameter.link)
        elif formula.is_constant:
            self.sources.append(Linked(len(self.predictors), parameter.working, parameter.working))
            self._append(LinearPredictor(parameter, self._span(1), first))
        else:
            self._linear(parameter, formula, (first and candidate.link) or parameter.link, first)

    def _span(self, count: int) -> slice:
        start = self.predictors[-1].span.stop if self.predictors else 0
        return slice(start, start + count)

    def _append(
        self, predictor: LinearPredictor, design: Array | None = None, offset: Array | None = None
    ) -> None:
        self.predictors.append(predictor)
        self.designs.append(design)
        self.offsets.append(offset)

    def _add_source(self, source: Source) -> None:
        self.sources.append(source)
        self.columns.update(source.columns(self.data.designer))

    def _fixed(self, parameter: Parameter, value: float | str) -> Known:
        if not isinstance(value, str):
            return Known(parameter, parameter.working.forward(np.full((1, 1), float(value))))
        column = self.data.frame[value]
        if isinstance(column, Factor):
            raise Unfittable(f"Column {quoted(value)} holds words, not values of {parameter.name}.")
        reason = f"Column {quoted(value)} has a value that {parameter.name} cannot take"
        refuse(self.data, ~allowed(parameter, column), reason, column)
        return Known(parameter, value)

    def _curve(self, parameter: Parameter, spec: CurveSpec, candidate: Candidate) -> Curve:
        names = tuple(each.name for each in spec.parameters)
        levels = {name: getattr(self.data.frame[name], "levels", None) for name in spec.columns}
        curve = Curve(len(self.predictors), spec.expression, names, levels, parameter.working)
        links, taken = {}, {each.name for each in candidate.family.parameters}
        for k, each in enumerate(spec.parameters):
            formula = candidate.formulas.get(each.name, Formula())
            if each.name in taken or formula.is_constant:
                self._append(LinearPredictor(each, self._span(1)))
            elif self._add_predictor(each, formula, first=False):
                links[k] = each.link
            else:
                raise Unfittable(f"The formula of {each.name} needs an intercept or a term.")
        return replace(curve, links=links, trials=self._trials(spec, candidate))

    def _trials(self, spec: CurveSpec, candidate: Candidate) -> Array | None:
        """Return a named curve's starts, from the first sample."""
        if spec.named is None:
            return None
        x = evaluate(spec.named[1], self.data.frame).value
        refuse(self.data, ~np.isfinite(x), "The curve's argument is not finite")
        return NAMED_CURVES[spec.named[0]].options(x[0], self.data.y[0])

    def _linear(self, parameter: Parameter, formula: Formula, link: Link, first: bool) -> None:
        if self._add_predictor(parameter, formula, first):
            self.sources.append(Linked(len(self.predictors) - 1, link, parameter.working))
        else:  # as in y ~ 0 + offset(x)
            self._add_source(Known(parameter, formula, link))

    def _add_predictor(self, parameter: Parameter, formula: Formula, first: bool) -> bool:
        """Add a formula's linear predictor, and say whether it has any coefficient."""
        design = self.data.designer.design(formula)
        if not np.isfinite(design.columns).all():
            for name, column in zip(design.names, design.columns, strict=True):
                refuse(self.data, ~np.isfinite(column), f"The term {quoted(name)} is not finite")
        if design.offset is not None:
            refuse(self.data, ~np.isfinite(design.offset), "The offset is not finite")
        factor = _many_levels(design) if first else None
        basis = orthogonalise(design.columns, formula.intercept)
        kept = basis.kept[0]
        if (different := (basis.kept != kept).any(axis=1)).any():
            raise Uneven(different)
        terms = [name for name, keep in zip(design.names, kept, strict=True) if keep]
        aliased = [name for name, keep in zip(design.names, kept, strict=True) if not keep]
        columns, to_original = basis.columns, basis.to_original
        if aliased:
            columns, to_original = columns[kept], to_original[:, kept][:, :, kept]
        if not terms:
            return False
        turned = None if formula.intercept else constant_first(columns, to_original)
        columns, to_original = turned or (columns, to_original)
        has_intercept = formula.intercept or turned is not None
        predictor = LinearPredictor(
            parameter,
            self._span(len(terms)),
            first,
            formula,
            terms,
            to_original,
            aliased,
            has_intercept,
        )
        if aliased:  # the first design was overwritten
            dropped = self.data.designer.design(formula).columns[~kept, 0]
            predictor = replace(predictor, dependence=dropped @ columns[:, 0].T / columns.shape[2])
        elif factor and has_intercept:
            self.levels = LevelDesign.of(columns[:, 0], *factor)
        self._append(predictor, columns, design.offset)
        return True

    def _side_by_side(self, parameter: Parameter, link: Link) -> None:
        """Add each sibling's design as a sample of its own, padded with zeros to the widest."""
        formulas = [sibling.formula for sibling in self.siblings]
        design, picked = self.data.designer.shared(formulas)
        terms, offset = [[design.names[k] for k in own] for own in picked], design.offset
        width = max(map(len, picked))
        picks = np.array([own + [-1] * (width - len(own)) for own in picked])
        if not all(
            np.isfinite(part).all() for part in (design.columns, offset) if part is not None
        ):
            raise Unbatchable
        basis = orthogonalise(design.columns, True, picks)
        if not basis.kept.all():
            raise Unbatchable
        self.sources.append(Linked(0, link, parameter.working))
        predictor = LinearPredictor(
            parameter,
            self._span(width),
            True,
            formulas[0],
            terms[0],
            basis.to_original,
            siblings=list(zip(formulas, terms, strict=True)),
        )
        self._append(predictor, basis.columns, offset)


def _many_levels(design: Design) -> tuple[Indices, Array] | None:
    """Return the codes of a factor that makes most of a design, and the other columns."""
    if design.widest is None or design.columns.shape[1] > 1:
        return None
    factor, own = design.widest
    others = np.delete(np.arange(len(design.names)), own)
    others = others[1:] if design.names[0] == "(Intercept)" else others
    count = len(factor.levels)
    if (
        count < FEWEST_LEVELS
        or len(others) > MOST_OTHERS
        or count + len(others) != len(design.names)
    ):
        return None
    return factor.codes[0], design.columns[others, 0]
