"""One sample of a batch, as the model that it would have alone."""

from dataclasses import replace

import numpy as np

from jackfit.core.model.data import Observations
from jackfit.core.model.independent import Model


def of_sample(model: Model, sample: int, data: Observations | None = None) -> Model:
    """Return one sample's model, in the coordinates that `real_coordinates` marks.

    `data` are the sample's own rows, if the batch filled them out to its length.
    """
    if model.samples == 1 and data is None:
        return model
    index, real = np.array([sample]), model.real_coordinates(sample)
    rows, before = model.rows.of_samples(index), np.r_[0, real.cumsum()].tolist()
    if data is None:
        data = model.data.of_samples(index) if len(model.data.y) > 1 else model.data
    rows = rows.take(length := slice(0, data.y.shape[1]))
    predictors, designs = [], []
    for predictor, design in zip(model.predictors, rows.designs, strict=True):
        span = slice(before[predictor.span.start], before[predictor.span.stop])
        width, predictor = span.stop - span.start, replace(predictor, span=span)
        if predictor.siblings:
            formula, terms = predictor.siblings[sample]
            predictor = replace(predictor, formula=formula, terms=terms, siblings=())
        if (mapping := predictor.to_original) is not None:
            predictor = replace(
                predictor, to_original=mapping[index % len(mapping), :width, :width]
            )
        predictors.append(predictor)
        designs.append(design if design is None else design[:width])
    limits, jacobian = model.constraints, model.log_jacobian
    constraints = replace(
        limits,
        normals=limits.normals[:, real],
        lower=limits.lower[index][:, real],
        upper=limits.upper[index][:, real],
        reach=limits.reach[index][:, real],
        in_units=limits.in_units[real],
        _faces={},
    )
    return replace(
        model,
        predictors=tuple(predictors),
        origin=model.origin[index % len(model.origin)],
        rows=replace(rows, designs=tuple(designs)),
        constraints=constraints,
        data=data,
        log_jacobian=jacobian if jacobian is None else jacobian[index % len(jacobian), length],
        nested=(),
    )
