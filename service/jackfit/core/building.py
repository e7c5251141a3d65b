"""The model that a candidate makes on some observations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from jackfit.core import scheme
from jackfit.core.arrays import Array, Indices, Mask
from jackfit.core.candidate import Candidate, CurveSpec, allowed
from jackfit.core.custom import Custom
from jackfit.core.families.base import Edge, Family, Fixed, Parameter
from jackfit.core.families.one_sided import PowerLaw
from jackfit.core.frame import Factor, number_label
from jackfit.core.language.formulas import Formula
from jackfit.core.links import IDENTITY, Link
from jackfit.core.mixtures import WEIGHT, Mixture
from jackfit.core.model import Model
from jackfit.core.observations import Observations
from jackfit.core.orthogonal import orthogonalise
from jackfit.core.predictors import Channel, Curve, Known, Linear, Predictor
from jackfit.core.region import region_of
from jackfit.core.rows import Rows
from jackfit.errors import Unfittable, quoted


class Uneven(Exception):
    """The samples of a batch need different models: those marked, and the rest."""

    def __init__(self, marked: Mask):
        self.marked = marked


def models(candidate: Candidate, data: Observations) -> Iterator[tuple[Indices, Model]]:
    """Models that between them cover every sample that the candidate can be fitted to."""
    try:
        yield np.arange(len(data.y)), build(candidate, data)
    except Unfittable:
        return
    except Uneven as uneven:
        for part in (np.flatnonzero(uneven.marked), np.flatnonzero(~uneven.marked)):
            for samples, model in models(candidate, data.of_samples(part)):
                yield part[samples], model


def refuse(data: Observations, rows: Mask, reason: str, values: Array | None = None) -> None:
    """Fail the samples that have a marked row, and name the first such row."""
    if not rows.any():
        return
    if not (samples := np.asarray(rows.any(axis=-1))).all():
        raise Uneven(samples)
    row = data.first_row(rows[:1])
    count = int(rows[0].sum() if data.weights is None else data.weights[0, rows[0]].sum())
    value = None if values is None else float(values[0, row])
    shown = "" if value is None else f" is {number_label(value) if value else 'zero'}"
    more = f", and {count - 1:,} more" if count > 1 else ""
    raise Unfittable(f"{reason} (row {data.row_numbers[row]}{shown}{more}).")


def seen_response(
    candidate: Candidate, data: Observations, fixed: Fixed | None = None
) -> scheme.Response:
    """Fails the candidate if the response is outside its support."""
    family = candidate.family
    seen = scheme.response(data, candidate.transform, family.support)
    if seen.jacobian is not None:
        reason = f"The response has a value whose {candidate.transform} has no density"
        refuse(data, ~np.isfinite(seen.jacobian + seen.y), reason, data.y)
    outside = family.support.excludes(seen.y) if fixed is None else family.excludes(seen.y, fixed)
    reason = f"The {family.name} family needs {family.support.description}"
    if candidate.transform:
        reason += f", after the {candidate.transform}"
    refuse(data, outside, reason, data.y)
    if data.truncation:
        reason = "An interval has no room within the support and the truncation"
    refuse(data, seen.impossible, reason, data.y)
    return seen


@dataclass
class _Parts:
    """What the parameters contribute to a model, gathered one after another."""

    data: Observations
    siblings: Sequence[Candidate]
    predictors: list[Predictor] = field(default_factory=list)
    channels: list[Channel] = field(default_factory=list)
    designs: list[Array | None] = field(default_factory=list)
    offsets: list[Array | None] = field(default_factory=list)
    columns: dict[str, Array] = field(default_factory=dict)

    def add(self, candidate: Candidate, parameter: Parameter) -> None:
        first = not self.predictors
        value = candidate.fixed.get(parameter.name, parameter.default)
        formula = candidate.formulas.get(parameter.name, Formula())
        if candidate.is_column(parameter):
            self._column(parameter.name)
            self.predictors.append(Known(parameter.name))
        elif value is not None:
            self.predictors.append(self._fixed(parameter, value))
        elif first and candidate.curve:
            self.predictors.append(self._curve(parameter, candidate.curve))
        elif formula.is_constant:
            self.predictors.append(Linear(len(self.channels), parameter.working, parameter.working))
            self._channel(Channel(parameter, self._span(1), first))
        else:
            self._linear(parameter, formula, (first and candidate.link) or parameter.link, first)

    def _span(self, count: int) -> slice:
        start = self.channels[-1].span.stop if self.channels else 0
        return slice(start, start + count)

    def _channel(
        self, channel: Channel, design: Array | None = None, offset: Array | None = None
    ) -> None:
        self.channels.append(channel)
        self.designs.append(design)
        self.offsets.append(offset)

    def _column(self, name: str) -> tuple[str, ...] | None:
        """Carry a column along with the rows. Returns its levels, if it has any."""
        column = self.data.frame[name]
        self.columns[name] = (
            column.codes.astype(np.float64) if isinstance(column, Factor) else column
        )
        return column.levels if isinstance(column, Factor) else None

    def _fixed(self, parameter: Parameter, value: float | str) -> Known:
        if not isinstance(value, str):
            return Known(parameter.working.forward(np.full((1, 1), float(value))))
        column, key = self.data.frame[value], f"`fixed {parameter.name}"
        if isinstance(column, Factor):
            raise Unfittable(f"Column {quoted(value)} holds words, not values of {parameter.name}.")
        reason = f"Column {quoted(value)} has a value that {parameter.name} cannot take"
        refuse(self.data, ~allowed(parameter, column), reason, column)
        self.columns[key] = parameter.working.forward(column)
        return Known(key)

    def _curve(self, parameter: Parameter, spec: CurveSpec) -> Curve:
        names, levels = (
            tuple(p.name for p in spec.parameters),
            {c: self._column(c) for c in spec.columns},
        )
        curve = Curve(len(self.channels), spec.expression, names, levels, parameter.working)
        for own in spec.parameters:
            self._channel(Channel(own, self._span(1)))
        return curve

    def _linear(self, parameter: Parameter, formula: Formula, link: Link, first: bool) -> None:
        formulas = [own.formula for own in self.siblings] if first and self.siblings else [formula]
        designs = [self.data.designer.design(own) for own in formulas]
        design = designs[0]
        if len(designs) > 1:
            design = replace(
                design, columns=np.concatenate([own.columns for own in designs], axis=1)
            )
        if not np.isfinite(design.columns).all():
            for name, column in zip(design.names, design.columns, strict=True):
                refuse(self.data, ~np.isfinite(column), f"The term {quoted(name)} is not finite")
        if design.offset is not None:
            refuse(self.data, ~np.isfinite(design.offset), "The offset is not finite")
        basis = orthogonalise(design.columns, formula.intercept)
        kept = basis.kept[0]
        if (different := (basis.kept != kept).any(axis=1)).any():
            raise Uneven(different)
        terms = [name for name, keep in zip(design.names, kept, strict=True) if keep]
        aliased = [name for name, keep in zip(design.names, kept, strict=True) if not keep]
        columns, to_original = basis.columns, basis.to_original
        if aliased:
            columns, to_original = columns[kept], to_original[:, kept][:, :, kept]
        self.predictors.append(Linear(len(self.channels), link, parameter.working))
        channel = Channel(parameter, self._span(len(terms)), first, terms, to_original, aliased)
        if len(designs) > 1:
            channel = replace(
                channel, sibling_terms=[list(compress(own.names, kept)) for own in designs]
            )
        self._channel(channel, columns, design.offset)


def build(candidate: Candidate, data: Observations, siblings: Sequence[Candidate] = ()) -> Model:
    """With `siblings`, the one sample is repeated, each time with another's formula."""
    family, parts = candidate.family, _Parts(data, siblings)
    for parameter in family.parameters:
        parts.add(candidate, parameter)
    rows = Rows(data.y, (), tuple(parts.designs), tuple(parts.offsets), parts.columns, data.weights)
    fixed = [p((), rows).value if isinstance(p, Known) else None for p in parts.predictors]
    seen = seen_response(candidate, data, fixed)

    leading, origin = parts.predictors[0], np.zeros((len(seen.y), 1))
    if isinstance(leading, Linear) and parts.channels[0].has_intercept:
        if family.shifts and leading.link is IDENTITY:
            spaced = seen.y[:, :: max(seen.y.shape[1] // 64, 1)]
            origin = np.sort(spaced)[:, spaced.shape[1] // 2, None]
        if (
            leading.link is leading.working
            and not parts.columns
            and all(d is None for d in parts.designs[1:])
        ):
            family = family.absorbing()
    if isinstance(family, Custom):
        family = family.on(seen.y, data.frame)
    for keys, bounds in (
        ((scheme.LOWER, scheme.UPPER), seen.intervals),
        ((scheme.FROM, scheme.TO), seen.window),
    ):
        parts.columns.update(zip(keys, (end - origin for end in bounds or ()), strict=False))
    y = seen.y - origin
    statistics = family.statistics(y, fixed)
    rows = replace(
        rows, y=y.repeat(len(siblings), axis=0) if siblings else y, statistics=statistics
    )

    family, edges = _edges(family, parts, fixed)
    walls = [edge.shape for edge in edges if isinstance(edge, Edge) and edge is not family]
    unitless = not isinstance(leading, Linear) or leading.link.low == 0
    region = region_of(
        parts.channels, np.broadcast_to(seen.y, rows.y.shape), data.n, walls, unitless
    )
    predictors, channels = tuple(parts.predictors), tuple(parts.channels)
    model = Model(family, predictors, channels, rows, region, data, origin, seen.jacobian, edges)
    if candidate.components > 1:
        model = _mixed(model, candidate.components, candidate.min_scale_ratio)
    if data.n <= model.size:
        raise Unfittable(f"Too few rows: {data.n} for {model.size} parameters.")
    return model


def _edges(family: Family, parts: _Parts, fixed: Fixed) -> tuple[Family, tuple[Family, ...]]:
    """The family to climb, and the likelihoods whose maxima a climb cannot reach."""
    for edge in family.edges:
        if fixed[-1] is not None and (fixed[-1] == edge.shape).all():
            family = edge
    if isinstance(family, Edge):
        return family, (family,)
    if family.edges and fixed[-1] is None and parts.designs[-1] is None:
        return family, tuple(
            e for e in family.edges if fixed[1] is None or not isinstance(e, PowerLaw)
        )
    leading, own = parts.predictors[0], family.parameters[0].link
    strays = isinstance(leading, Linear) and (
        leading.link.low < own.low or leading.link.high > own.high
    )
    return family, (family,) if strays and family.support.discrete and not isinstance(
        family, Custom
    ) else ()


def _mixed(one: Model, count: int, ratio: float) -> Model:
    """Copies of one component side by side, and then the log odds of their weights."""
    size, each = one.size, len(one.channels)
    predictors: list[Predictor] = []
    channels = []
    for k in range(count):
        predictors += [
            p if isinstance(p, Known) else replace(p, channel=p.channel + k * each)
            for p in one.predictors
        ]
        for channel in one.channels:
            span = slice(channel.span.start + k * size, channel.span.stop + k * size)
            channels.append(
                replace(channel, parameter=replace(channel.parameter, component=k), span=span)
            )
    for k in range(count - 1):
        predictors.append(Linear(len(channels), IDENTITY, IDENTITY))
        channels.append(Channel(WEIGHT, slice(count * size + k, count * size + k + 1)))
    constants = (None,) * (count - 1)
    rows = replace(
        one.rows,
        designs=one.rows.designs * count + constants,
        offsets=one.rows.offsets * count + constants,
    )
    spreads = {
        c.span.start: c.parameter.spread_power for c in one.channels if c.parameter.spread_power
    }
    return replace(
        one,
        family=Mixture(one.family, count),
        predictors=tuple(predictors),
        channels=tuple(channels),
        rows=rows,
        region=one.region.mixed(count, spreads, ratio),
        edges=(),
        component=one,
    )
