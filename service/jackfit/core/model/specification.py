"""A model apart from its rows: what turns coordinates and a frame into a distribution for each row.

It holds the family, each parameter's source, the terms, the levels and knots that were learnt from
the fit, and the map back to the caller's coordinates. Its size does not grow with the rows.
"""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jackfit.core.families.base import Family, Fixed
from jackfit.core.formula.design import Designer, Learnt
from jackfit.core.formula.frame import Frame
from jackfit.core.model import censoring
from jackfit.core.model.curve import Curve, variables
from jackfit.core.model.dependence import Dependence
from jackfit.core.model.predictors import LinearPredictor, Source, fixed_values
from jackfit.core.model.rows import Bounds, Rows
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.products import linear


class Lesson(NamedTuple):
    """This is what a family learnt from the rows of the fit, as model/adapted.py describes."""

    numbers: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Specification:
    family: Family
    sources: tuple[Source, ...]  # of each of the family's parameters
    predictors: tuple[LinearPredictor, ...]
    origin: Array  # (samples, 1), taken from y so that a far location keeps its digits
    transform: str | None  # of the response
    resolution: float | None
    learnt: Learnt
    lesson: Lesson = field(default=Lesson(), kw_only=True)
    dependence: Dependence | None = field(default=None, kw_only=True)

    @cached_property
    def size(self) -> int:
        size = self.predictors[-1].span.stop if self.predictors else 0
        return size + (self.dependence.size if self.dependence else 0)

    @property
    def curve_size(self) -> int:
        """Return the number of a curve's own coordinates, which come first, if none varies."""
        curve = self.sources[0]
        return len(curve.names) if isinstance(curve, Curve) and not curve.links else 0

    def without_rows(self) -> "Specification":
        return Specification(
            **{each.name: getattr(self, each.name) for each in fields(Specification)}
        )

    def at_fit(self, theta: Array) -> "Specification":
        """Return this model without its rows, but with what they tell of later ones."""
        return self.without_rows()

    def predicting(self, random: str | None) -> "Specification":
        """Return this model with the caller's choice of what to do with random effects."""
        if self.dependence is None:
            return self
        return replace(self.without_rows(), dependence=self.dependence.predicting(random))

    def design(self, frame: Frame, count: int, window: Bounds | None = None) -> Rows:
        """Return any rows of predictors in this model's coordinates, seen through a window."""
        designer = Designer(frame, count, learnt=self.learnt)
        parts = [predictor.design(designer) for predictor in self.predictors]
        columns = {key: c for source in self.sources for key, c in source.columns(designer).items()}
        if self.dependence:
            columns |= self.dependence.columns(designer)
        if window is not None:
            window = censoring.modelled(
                window, self.resolution, self.transform, self.family.support
            )
            window = window.map(lambda end: end - self.origin)
        designs, offsets = (tuple(part[k] for part in parts) for k in (0, 1))
        return Rows(np.zeros((1, count)), (), designs, offsets, columns, None, window=window)

    def fixed(self, rows: Rows) -> Fixed:
        return fixed_values(self.sources, rows)

    def parameters(self, theta: Array, rows: Rows, derivatives: bool = True) -> list[Jet]:
        """Return the family's working parameters, with derivatives in the linear predictors.

        Theta is (problems, p), or (samples, p, rows) to give each row its own.
        """
        predictors = self.linear_predictors(theta, rows, derivatives)
        return [source(predictors, rows) for source in self.sources]

    def curve_values(self, theta: Array, rows: Rows) -> list[list[Array]]:
        """Return the coordinates of each curve, as a value for each row where they vary."""
        predictors = self.linear_predictors(theta, rows, derivatives=False)
        curves = (source for source in self.sources if isinstance(source, Curve))
        return [[each.value for each in curve.own(predictors)] for curve in curves]

    def linear_predictors(self, theta: Array, rows: Rows, derivatives: bool) -> list[Jet]:
        predictors = []
        for k, predictor in enumerate(self.predictors):
            design, offset, coefficients = (
                rows.designs[k],
                rows.offsets[k],
                theta[:, predictor.span],
            )
            if design is None:
                value = coefficients if theta.ndim == 2 else coefficients[:, 0]
            elif theta.ndim == 2:
                value = linear(design if k or not rows.levels else rows.levels, coefficients)
            else:
                value = np.einsum("psr,spr->sr", design, coefficients)
            if offset is not None:
                value = value + offset
            predictors.append(Jet.variable(value, k) if derivatives else Jet(value))
        return predictors

    def unanchored(self, theta: Array) -> tuple[Array, Array]:
        """Return (points, p) in a curve's own parameters, and the first point's Jacobian."""
        curve, jacobian = self.sources[0], np.eye(self.size)
        if isinstance(curve, Curve) and curve.anchors:
            given, theta = curve.parameters(variables(theta[:, : self.curve_size])), theta.copy()
            for k, parameter in enumerate(given):
                theta[:, k] = parameter.value[:, 0]
                for m, slope in parameter.gradient.items():
                    jacobian[k, m] = np.ravel(slope)[0]
        return theta, jacobian
