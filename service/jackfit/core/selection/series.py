"""One candidate on many series. Those that are alike share a batch, whatever their lengths.

A shorter series is filled out with copies of its last row, which have the frequency 0.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from jackfit.core.families.custom import Custom
from jackfit.core.formula.frame import Column, Factor
from jackfit.core.inference.estimates import is_reparameterised
from jackfit.core.model.build import models
from jackfit.core.model.candidate import Candidate
from jackfit.core.model.data import Observations
from jackfit.core.model.rows import Bounds
from jackfit.core.numerics.arrays import Array, Indices
from jackfit.core.selection.criteria import CRITERIA
from jackfit.core.selection.scoring import Options, Outcome, outcomes, scored

_LONGEST = 2000  # rows; a longer series gains nothing from a batch


@np.errstate(all="ignore")
def over_series(
    candidate: Candidate, series: Sequence[Observations], wanted: Sequence[Options]
) -> list[Outcome]:
    """Return the candidate's outcome on each series, as it would be alone."""
    found: dict[int, Outcome] = {}
    kinds: dict[Hashable, list[int]] = defaultdict(list)
    if _can_share(candidate, wanted[0]):
        rows, units = zip(*map(candidate.own_rows, series), strict=True)
        size = candidate.width(rows[0])
        for k, data in enumerate(rows):
            kinds[_kind(candidate, data, size)].append(k)
    for kind, members in kinds.items():
        if kind is None or len(members) < 2:
            continue
        for samples, model in models(candidate, _stacked([rows[k] for k in members])):
            if model.has_closed_edges and not any(each.aliased for each in model.predictors):
                index = [members[sample] for sample in samples]
                each = [(rows[k], wanted[k]) for k in index]
                for k, outcome in zip(
                    index, scored([candidate] * len(index), model, wanted[0], each), strict=True
                ):
                    found[k] = outcome.on_units(units[k])
    return [
        found.get(k) or outcomes([candidate], data, wanted[k])[0] for k, data in enumerate(series)
    ]


def _can_share(candidate: Candidate, wanted: Options) -> bool:
    """Say whether a batch gives each series the fit that it would get alone."""
    family = candidate.family
    searched = candidate.curve or candidate.components > 1 or isinstance(family, Custom)
    searched = (
        searched
        or candidate.is_dependent
        or family.learns
        or (family.heavy_tailed and any(candidate.columns()))
    )
    resampled = wanted.goodness or any(CRITERIA[name].correction for name in wanted.criteria)
    learns = any(formula.learns for formula in candidate.formulas.values())
    return not (searched or resampled or learns or is_reparameterised(family)) and family.regular


def _kind(candidate: Candidate, data: Observations, size: int) -> Hashable:
    """Return what the series of one batch have in common, or None for one that must go alone."""
    if data.groups or data.truncation or data.y.shape[1] > _LONGEST:
        return None
    levels = tuple(getattr(column, "levels", None) for column in data.frame.values())
    size = candidate.width(data) if any(levels) else size
    bounds = tuple(
        candidate.family.narrowed(p, data.n, size).bounds for p in candidate.family.parameters
    )
    return (levels, bounds, data.resolution, not data.censoring) if data.n > size + 1 else None


def _stacked(series: list[Observations]) -> Observations:
    lengths = np.array([data.y.shape[1] for data in series])[:, None]
    place = np.arange(lengths.max())
    index = lengths.cumsum()[:, None] - lengths + np.minimum(place, lengths - 1)

    def gathered(part: Callable[[Observations], Array | Indices]) -> Array:
        return np.asarray(np.concatenate([part(data) for data in series], axis=None)[index])

    def column(name: str) -> Column:
        values = gathered(lambda data: data.designer.numbers_or_codes(name))
        first = series[0].frame[name]
        return Factor(values.astype(np.intp), first.levels) if isinstance(first, Factor) else values

    first = series[0]
    ends = (gathered(partial(_censored_end, k)) for k in (0, 1))
    return replace(
        first,
        y=gathered(lambda data: data.y),
        frame={name: column(name) for name in first.frame},
        row_numbers=place + 1,
        weights=gathered(lambda data: data.frequencies) * (place < lengths),
        censoring=first.censoring and Bounds(*ends),
    )


def _censored_end(k: int, data: Observations) -> Array:
    assert data.censoring is not None
    return data.censoring[k]
