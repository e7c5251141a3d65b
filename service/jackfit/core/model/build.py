"""The model that a candidate makes on some observations."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from jackfit.core.families.base import Family, Fixed, NonRegular
from jackfit.core.families.categorical import Categorical
from jackfit.core.families.custom import Custom
from jackfit.core.families.limits import PowerLaw
from jackfit.core.families.ordinal import Ordinal
from jackfit.core.model import censoring
from jackfit.core.model.adapted import adapted, learn
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.constraints import constraints_of
from jackfit.core.model.curve import Curve
from jackfit.core.model.data import Observations
from jackfit.core.model.dependent.build import dependent
from jackfit.core.model.independent import Model
from jackfit.core.model.mixtures import mixed
from jackfit.core.model.parts import Parts
from jackfit.core.model.predictors import Linked, fixed_values
from jackfit.core.model.refusals import Uneven, seen_response
from jackfit.core.model.rows import Rows
from jackfit.core.model.specification import Lesson
from jackfit.core.numerics.arrays import Indices
from jackfit.core.numerics.links import IDENTITY
from jackfit.errors import Unfittable


def models(candidate: Candidate, data: Observations) -> Iterator[tuple[Indices, Model]]:
    """Yield models that between them cover every sample that the candidate can be fitted to."""
    try:
        if (candidate.is_dependent or candidate.family.learns) and len(data.y) > 1:  # one at a time
            raise Uneven(np.arange(len(data.y)) < len(data.y) // 2)
        yield np.arange(len(data.y)), build(candidate, data)
    except Unfittable:
        return
    except Uneven as uneven:
        for part in (np.flatnonzero(uneven.marked), np.flatnonzero(~uneven.marked)):
            for samples, model in models(candidate, data.of_samples(part)):
                yield part[samples], model


def build(candidate: Candidate, data: Observations, siblings: Sequence[Candidate] = ()) -> Model:
    """Return the model. With `siblings`, the one sample is repeated with each one's formula."""
    asked, lesson = candidate, Lesson()
    if candidate.family.learns:
        candidate = adapted(candidate, lesson := learn(candidate, data))
    if (threshold := censoring.least_visible(data, candidate.transform)) is not None:
        candidate = replace(candidate, family=candidate.family.above(threshold))
    family, parts = candidate.family, Parts(data, siblings)
    for parameter in family.parameters:
        parts.add(candidate, parameter)
    rows = Rows(data.y, (), tuple(parts.designs), tuple(parts.offsets), parts.columns, data.weights)
    fixed = fixed_values(parts.sources, rows)
    seen = seen_response(candidate, data, fixed)

    leading, origin = parts.sources[0], np.zeros((len(seen.y), 1))
    if isinstance(leading, Curve) and leading.links and leading.kinked(rows).any():
        raise Unfittable("A curve whose parameters move a kink takes no vary. Use by instead.")
    if isinstance(leading, Linked) and parts.predictors[0].has_intercept:
        if family.shifts and leading.link is IDENTITY:
            spaced = seen.y[:, :: max(seen.y.shape[1] // 64, 1)]
            origin = np.sort(spaced)[:, spaced.shape[1] // 2, None]
        absorbs = leading.link is leading.working or parts.offsets[0] is None
        constant = not parts.columns and all(design is None for design in parts.designs[1:])
        if absorbs and constant:
            family = family.absorbing()
    if isinstance(family, Custom):
        family = family.on(seen.y, data.frame)
    intervals, window = (
        bounds and bounds.map(lambda end: end - origin) for bounds in (seen.intervals, seen.window)
    )
    y = seen.y - origin
    statistics = family.statistics(y, fixed)
    y = y.repeat(len(siblings), axis=0) if siblings else y
    levels = parts.levels if len(y) == 1 else None
    rows = Rows(
        y,
        statistics,
        rows.designs,
        rows.offsets,
        rows.columns,
        rows.weights,
        intervals,
        window,
        levels,
    )

    family, edges = _edges(family, parts, fixed, intervals is not None)
    walls = [edge.shape for edge in edges if isinstance(edge, NonRegular) and edge is not family]
    unitless = not isinstance(leading, Linked) or leading.link.low == 0
    size = parts.predictors[-1].span.stop if parts.predictors else 0
    narrowed = ((p, family.narrowed(p.parameter, data.n, size)) for p in parts.predictors)
    predictors = tuple(
        p if own is p.parameter else replace(p, parameter=own) for p, own in narrowed
    )
    values = np.broadcast_to(seen.y, y.shape) if siblings else seen.y
    constraints = constraints_of(predictors, values, data.n, walls, unitless)
    if isinstance(family, Ordinal):  # a deletion can empty a level, whose thresholds then meet
        constraints = constraints.rising(predictors[0].span.stop)
    model = Model(
        family,
        tuple(parts.sources),
        predictors,
        origin,
        candidate.transform,
        data.resolution,
        data.designer.learnt,
        rows,
        constraints,
        data,
        seen.jacobian,
        edges,
        lesson=lesson,
    )
    if candidate.components > 1:
        model = mixed(model, candidate.components, candidate.min_scale_ratio, candidate.shared)
    _check_rows(model)
    if nested := tuple(_nested(asked.independent, model, siblings)):
        model = replace(model, nested=nested)
    if candidate.is_dependent:
        _check_rows(model := dependent(candidate, model))
    return model


def _check_rows(model: Model) -> None:
    if model.data.n <= model.size:
        raise Unfittable(f"Too few rows: {model.data.n} for {model.size} parameters.")


def _nested(candidate: Candidate, model: Model, siblings: Sequence[Candidate]) -> Iterator[Model]:
    """Yield the model with a component fewer, and those with one varying parameter constant."""
    if candidate.components > 1:
        yield build(replace(candidate, components=candidate.components - 1), model.data)
    for predictor in (model.component or model).predictors:
        name = predictor.parameter.name
        varies = predictor.terms is not None and not predictor.leading
        varies &= not isinstance(model.family, Categorical)  # whose formula is every level's
        if varies and predictor.has_intercept and not candidate.formulas[name].offsets:
            formulas = {key: value for key, value in candidate.formulas.items() if key != name}
            yield build(replace(candidate, formulas=formulas), model.data, siblings)


def _edges(
    family: Family, parts: Parts, fixed: Fixed, inexact: bool
) -> tuple[Family, tuple[Family, ...]]:
    """Return the family to climb, and the likelihoods whose maxima a climb cannot reach."""
    for edge in family.edges:
        if fixed[-1] is not None and (fixed[-1] == edge.shape).all():
            family = edge
    if isinstance(family, NonRegular):
        return family, (family,)
    if family.edges and fixed[-1] is None and parts.designs[-1] is None:
        return family, tuple(
            e for e in family.edges if fixed[1] is None or not isinstance(e, PowerLaw)
        )
    leading, natural = parts.sources[0], family.parameters[0].link
    strays = isinstance(leading, Linked) and (
        leading.link.low < natural.low or leading.link.high > natural.high
    )
    # Only a probability, of a count or of an interval, stays finite at the end of the range.
    finite = family.support.discrete or inexact
    return family, (family,) if strays and finite and not isinstance(family, Custom) else ()
