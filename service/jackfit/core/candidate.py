"""A candidate as the caller described it, and the model that it makes on some observations."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from jackfit.core.arrays import Array, Mask
from jackfit.core.families.base import Edge, Family, Parameter
from jackfit.core.frame import Factor, number_label
from jackfit.core.language.formulas import Formula
from jackfit.core.links import IDENTITY, Link
from jackfit.core.model import Model
from jackfit.core.observations import Observations
from jackfit.core.orthogonal import orthogonalise
from jackfit.core.predictors import Channel, Known, Linear, Predictor
from jackfit.core.region import Region
from jackfit.core.rows import Rows
from jackfit.errors import Unfittable, quoted


@dataclass(frozen=True)
class Candidate:
    name: str
    family: Family
    formulas: Mapping[str, Formula] = field(default_factory=dict)  # by parameter
    link: Link | None = None  # of the first parameter
    fixed: Mapping[str, float | str] = field(default_factory=dict)
    transform: str | None = None  # of the response

    def columns(self) -> Iterator[tuple[str, bool]]:
        """Each column that is read, and whether only as labels."""
        for formula in self.formulas.values():
            yield from formula.columns()
        yield from ((value, False) for value in self.fixed.values() if isinstance(value, str))

    def width(self, data: Observations) -> int:
        """The number of parameters, before any is found to be aliased."""
        return sum(
            data.designer.width(self.formulas.get(parameter.name, Formula()))
            for parameter in self.family.parameters
            if parameter.name not in self.fixed and parameter.default is None
        )


class Uneven(Exception):
    """The samples of a batch need different models: those marked, and the rest."""

    def __init__(self, marked: Mask):
        self.marked = marked


def refuse(data: Observations, rows: Mask, reason: str, values: Array | None = None) -> None:
    """Fail the samples that have a marked row, and name the first such row."""
    if not rows.any():
        return
    if not (samples := rows.any(axis=-1)).all():
        raise Uneven(np.asarray(samples))
    row, count = data.first_row(rows), int(rows[0].sum())
    if data.weights is not None:
        count = round(data.weights[0, rows[0]].sum())
    value = None if values is None else float(values[0, row])
    shown = "" if value is None else f" is {number_label(value) if value else 'zero'}"
    more = f", and {count - 1:,} more" if count > 1 else ""
    raise Unfittable(f"{reason} (row {data.row_numbers[row]}{shown}{more}).")


def allowed(parameter: Parameter, value: Array) -> Mask:
    """Which values, on its own scale, a parameter can be fixed at."""
    if parameter.default is not None:
        return np.asarray((value >= 1) & (value == np.floor(value)))
    low, high = parameter.bounds
    working = parameter.working.forward(value)
    inside = (value > parameter.link.low) & (value < parameter.link.high)
    return inside & (working >= low) & (working <= high)


def transformed(y: Array, transform: str | None) -> tuple[Array, Array | None]:
    """The response that the family models, and the log of the Jacobian."""
    match transform:
        case "log":
            return np.log(y), -np.log(y)
        case "log1p":
            return np.log1p(y), -np.log1p(y)
        case "sqrt":
            return np.sqrt(y), -np.log(4 * y) / 2
    return y, None


@dataclass
class _Parts:
    """What the parameters contribute to a model, gathered one after another."""

    data: Observations
    predictors: list[Predictor] = field(default_factory=list)
    channels: list[Channel] = field(default_factory=list)
    designs: list[Array | None] = field(default_factory=list)
    offsets: list[Array | None] = field(default_factory=list)
    columns: dict[str, Array] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.channels[-1].span.stop if self.channels else 0

    def add_fixed(self, parameter: Parameter, value: float | str) -> None:
        if not isinstance(value, str):
            self.predictors.append(Known(parameter.working.forward(np.full((1, 1), float(value)))))
            return
        column = self.data.frame[value]
        if isinstance(column, Factor):
            raise Unfittable(f"Column {quoted(value)} holds words, not values of {parameter.name}.")
        reason = f"Column {quoted(value)} has a value that {parameter.name} cannot take"
        refuse(self.data, ~allowed(parameter, column), reason, column)
        self.columns["`" + parameter.name] = parameter.working.forward(column)
        self.predictors.append(Known("`" + parameter.name))

    def add_constant(self, parameter: Parameter) -> None:
        self.predictors.append(Linear(len(self.channels), parameter.working, parameter.working))
        self.channels.append(Channel(parameter, slice(self.size, self.size + 1)))
        self.designs.append(None)
        self.offsets.append(None)

    def add_linear(self, parameter: Parameter, formula: Formula, link: Link) -> None:
        design = self.data.designer.design(formula)
        if not np.isfinite(design.columns).all():
            for name, column in zip(design.names, design.columns, strict=True):
                refuse(self.data, ~np.isfinite(column), f"The term {quoted(name)} is not finite")
        if design.offset is not None:
            refuse(self.data, ~np.isfinite(design.offset), "The offset is not finite")
        if design.names:
            basis = orthogonalise(design.columns, formula.intercept)
            kept = basis.kept[0]
            if (different := (basis.kept != kept).any(axis=1)).any():
                raise Uneven(different)
            columns = basis.columns if kept.all() else basis.columns[kept]
            to_original = basis.to_original[:, kept][:, :, kept]
        else:
            kept, columns, to_original = np.zeros(0, bool), design.columns, np.zeros((1, 0, 0))
        terms = [name for name, keep in zip(design.names, kept, strict=True) if keep]
        aliased = [name for name, keep in zip(design.names, kept, strict=True) if not keep]
        span = slice(self.size, self.size + len(terms))
        self.predictors.append(Linear(len(self.channels), link, parameter.working))
        self.channels.append(Channel(parameter, span, terms, to_original, aliased))
        self.designs.append(columns)
        self.offsets.append(design.offset)


def _needs(family: Family) -> str:
    return f"The {family.name} family needs {family.support.description}"


def check_support(candidate: Candidate, data: Observations) -> None:
    y, _ = transformed(data.y, candidate.transform)
    if np.isfinite(y).all():
        refuse(data, candidate.family.support.excludes(y), _needs(candidate.family), y)


def build(candidate: Candidate, data: Observations) -> Model:
    family, parts = candidate.family, _Parts(data)
    y, jacobian = transformed(data.y, candidate.transform)
    if jacobian is not None:
        reason = f"The response has a value whose {candidate.transform} has no density"
        refuse(data, ~np.isfinite(jacobian), reason, data.y)
    first = family.parameters[0]
    for parameter in family.parameters:
        value = candidate.fixed.get(parameter.name, parameter.default)
        formula = candidate.formulas.get(parameter.name, Formula())
        if value is not None:
            parts.add_fixed(parameter, value)
        elif formula.is_constant:
            parts.add_constant(parameter)
        else:
            link = candidate.link if parameter is first else None
            parts.add_linear(parameter, formula, link or parameter.link)
    if data.n <= parts.size:
        raise Unfittable(f"Too few rows: {data.n} for {parts.size} parameters.")

    rows = Rows(y, (), tuple(parts.designs), tuple(parts.offsets), parts.columns, data.weights)
    fixed = [p((), rows).value if isinstance(p, Known) else None for p in parts.predictors]
    refuse(data, family.excludes(y, fixed), _needs(family), y)

    leading, origin = parts.predictors[0], np.zeros((len(y), 1))
    spans_constants = candidate.formulas.get(first.name, Formula()).intercept
    if (
        family.shifts
        and isinstance(leading, Linear)
        and leading.link is IDENTITY
        and spans_constants
    ):
        spaced = y[:, :: max(y.shape[1] // 64, 1)]
        origin = np.sort(spaced)[:, spaced.shape[1] // 2, None]
    centred = y - origin
    statistics = family.statistics(centred, fixed)
    rows = Rows(centred, statistics, rows.designs, rows.offsets, rows.columns, rows.weights)
    family, edges = _edges(family, parts, fixed[-1])
    region = _region(parts, edges, y)
    predictors, channels = tuple(parts.predictors), tuple(parts.channels)
    return Model(family, predictors, channels, rows, region, data, origin, jacobian, edges)


def _edges(family: Family, parts: _Parts, shape: Array | None) -> tuple[Family, tuple[Family, ...]]:
    """The family to climb, and the likelihoods whose maxima a climb cannot reach."""
    for edge in family.edges:
        if shape is not None and (shape == edge.shape).all():
            family = edge
    if isinstance(family, Edge):
        return family, (family,)
    if family.edges and shape is None and parts.designs[-1] is None:
        return family, family.edges
    leading, own = parts.predictors[0], family.parameters[0].link
    if isinstance(leading, Linear) and (leading.link.low < own.low or leading.link.high > own.high):
        return family, (family,) if family.support.discrete else ()
    return family, ()


def _region(parts: _Parts, edges: tuple[Family, ...], y: Array) -> Region:
    shape = (len(y), parts.size)
    lower, upper, reach = np.full(shape, -np.inf), np.full(shape, np.inf), np.empty(shape)
    # A high quantile: rounding in a regression follows the large values, but not one outlier.
    sizes = np.sort(np.abs(y[:, :: max(y.shape[1] // 256, 1)]))
    magnitude = sizes[:, int(0.85 * (sizes.shape[1] - 1))]
    magnitude = np.where(magnitude > 0, magnitude, np.abs(y).max(-1))
    magnitude = np.log(np.where(magnitude > 0, magnitude, 1))
    walls = {edge.shape for edge in edges if isinstance(edge, Edge)}
    normals, levels, approach = [], [], []
    for channel in parts.channels:
        parameter, k = channel.parameter, channel.span.start
        reach[:, channel.span] = parameter.reach
        if channel.terms is not None:
            continue
        shift = magnitude if parameter.in_units else 0
        lower[:, k], upper[:, k] = parameter.limits[0] + shift, parameter.limits[1] + shift
        for sign, bound, limit in zip((1, -1), parameter.bounds, (lower, upper), strict=True):
            if np.isfinite(bound):
                normals.append(sign * np.eye(parts.size)[k])
                levels.append(sign * bound)
                approach.append(0.7 if bound in walls else 1.0)
                if bound in walls:  # no maximum this near to an edge is higher than the edge
                    limit[:, k] = bound + sign * 0.25 / parts.data.n
    leading = parts.predictors[0]
    if isinstance(leading, Linear) and leading.link.low < 0:  # it may be in the response's units
        reach[:, parts.channels[0].span] = np.inf
    constraints = np.array(normals).reshape(len(levels), parts.size)
    return Region(constraints, np.array(levels), np.array(approach), lower, upper, reach)
