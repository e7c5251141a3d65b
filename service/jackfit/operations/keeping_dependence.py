"""Random effects and ARMA errors in a kept fit."""

from typing import Any

import numpy as np

from jackfit.core.formula.frame import Frame
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.dependence import Dependence
from jackfit.core.model.dependent.arma import Arma
from jackfit.core.model.dependent.effects import Block, Level, RandomEffects
from jackfit.core.model.specification import Specification
from jackfit.core.numerics.arrays import Array
from jackfit.errors import InvalidInput, quoted
from jackfit.schemas.fits import KeptModel


def matrix(numbers: list[list[float]], rows: int, columns: int, what: str) -> Array:
    if len(numbers) != rows or any(len(row) != columns for row in numbers):
        raise InvalidInput(f"The fit's {what} should be {rows} by {columns} for this candidate.")
    return np.array(numbers, dtype=np.float64).reshape(rows, columns)


def kept_dependence(dependence: Dependence | None) -> dict[str, Any]:
    """Return the fields of schemas.fits.KeptModel that describe it."""
    if isinstance(dependence, Arma) and dependence.ahead is not None:
        return {"ahead": dependence.ahead.tolist()}
    if not isinstance(dependence, RandomEffects):
        return {}
    terms = [
        {"group": list(term.group), "terms": names, "to_original": mapping.tolist()}
        for term, names, mapping in dependence.blocks
    ]
    factors = [
        {
            "groups": level.groups,
            **{
                field: getattr(level, field).reshape(len(level.groups), -1).tolist()
                for field in ("effects", "slopes", "doubt")
            },
        }
        for level in dependence.levels
    ]
    return {"random": {"terms": terms, "factors": factors, "sharpness": dependence.sharpness}}


def restored_dependence(
    candidate: Candidate, kept: KeptModel, alone: Specification, frame: Frame
) -> Dependence | None:
    size = len(kept.coordinates)
    if candidate.arma:
        steps = max(candidate.arma)
        ahead = None if kept.ahead is None else matrix(kept.ahead, steps, size + 1, "ahead")
        return Arma(*candidate.arma, ahead)
    if not candidate.formula.random:
        return None
    if kept.random is None or len(kept.random.terms) != len(candidate.formula.random):
        raise InvalidInput("The fit's random terms are not those of its formula.")
    named = {
        (term.group, *alone.learnt.names(term.formula, frame)): term
        for term in candidate.formula.random
    }
    blocks = []
    for each in kept.random.terms:
        if (term := named.pop((tuple(each.group), *each.terms), None)) is None:
            raise InvalidInput(f"The formula has no random term {quoted(' + '.join(each.terms))}.")
        width = len(each.terms)
        blocks.append(
            Block(term, each.terms, matrix(each.to_original, width, width, "to_original"))
        )
    spans = RandomEffects(tuple(blocks)).factors.values()
    if len(kept.random.factors) != len(spans):
        raise InvalidInput("The fit's grouping factors are not those of its formula.")
    levels = []
    for factor, span in zip(kept.random.factors, spans, strict=True):
        count, width = len(factor.groups), span.stop - span.start
        effects, slopes, doubt = (
            matrix(getattr(factor, field), count, width * each, field).reshape(count, width, each)
            for field, each in (("effects", 1), ("slopes", size), ("doubt", width))
        )
        levels.append(Level(list(map(tuple, factor.groups)), effects[..., 0], slopes, doubt))
    centre = np.array(kept.coordinates)
    return RandomEffects(tuple(blocks), kept.random.sharpness, tuple(levels), centre)
