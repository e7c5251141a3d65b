"""From the model of one component to that of a mixture, whose components may share parameters."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

import numpy as np

from jackfit.core.families.mixture import WEIGHT, Mixture
from jackfit.core.model.curve import Curve
from jackfit.core.model.independent import Model
from jackfit.core.model.predictors import Known, LinearPredictor, Linked, Source
from jackfit.core.model.specification import Specification
from jackfit.core.numerics.links import IDENTITY

AnySpecification = TypeVar("AnySpecification", bound=Specification)


def mixed_specification(
    one: AnySpecification, count: int, shared: Collection[str]
) -> AnySpecification:
    """Return one component, then what each other has of its own, then the weights' log odds."""
    common = _common(one, shared)
    sources: list[Source] = []
    predictors: list[LinearPredictor] = []
    layout = np.tile(np.arange(one.size), (count, 1))
    for k in range(count):
        places = list(range(len(one.predictors)))
        for index, predictor in enumerate(one.predictors):
            if k and index in common:
                continue
            start, places[index] = predictors[-1].span.stop if predictors else 0, len(predictors)
            layout[k, predictor.span] += start - predictor.span.start
            span = slice(start, start + predictor.span.stop - predictor.span.start)
            parameter = replace(predictor.parameter, component=None if index in common else k)
            predictors.append(replace(predictor, parameter=parameter, span=span))
        sources += [
            s if isinstance(s, Known) else replace(s, index=places[s.index]) for s in one.sources
        ]
    for _ in range(count - 1):
        sources.append(Linked(len(predictors), IDENTITY, IDENTITY))
        start = predictors[-1].span.stop
        predictors.append(LinearPredictor(WEIGHT, slice(start, start + 1)))
    family = Mixture(one.family, layout)
    return replace(one, family=family, sources=tuple(sources), predictors=tuple(predictors))


def _common(one: Specification, shared: Collection[str]) -> set[int]:
    """Return the places of the linear predictors that give the shared parameters."""
    common: set[int] = set()
    for parameter, source in zip(one.family.parameters, one.sources, strict=True):
        if parameter.name in shared and not isinstance(source, Known):
            common.update(
                range(
                    source.index,
                    source.index + (len(source.names) if isinstance(source, Curve) else 1),
                )
            )
    return common


def mixed(one: Model, count: int, ratio: float, shared: Collection[str]) -> Model:
    mixture, common = mixed_specification(one, count, shared), _common(one, shared)
    assert isinstance(mixture.family, Mixture)
    own = [k for k in range(len(one.predictors)) if k not in common] * (count - 1)
    designs, offsets = (
        (*each, *(each[k] for k in own), *[None] * (count - 1))
        for each in (one.rows.designs, one.rows.offsets)
    )
    spreads = {
        c.span.start: c.parameter.spread_power for c in one.predictors if c.parameter.spread_power
    }
    return replace(
        mixture,
        rows=replace(one.rows, designs=designs, offsets=offsets),
        constraints=one.constraints.mixed(mixture.family.layout, spreads, ratio),
        edges=(),
        component=one,
    )
