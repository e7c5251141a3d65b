"""Which candidates are fitted together. On few rows a fit is mostly overhead, which they share."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from math import ceil

from jackfit.core.model.candidate import Candidate
from jackfit.core.selection.criteria import CRITERIA
from jackfit.core.selection.scoring import Options
from jackfit.operations import costs

_SECONDS = 4e-3  # of arithmetic in a batch: enough to repay the overhead


def batches(
    candidates: list[Candidate], widths: list[int], rows: int, wanted: Options
) -> Iterator[tuple[list[Candidate], int]]:
    """Yield each batch with its greatest width."""
    width = {own.name: count for own, count in zip(candidates, widths, strict=True)}
    resampled = any(CRITERIA[name].correction for name in wanted.criteria)
    alone = resampled or wanted.goodness
    kinds: dict[Hashable, list[Candidate]] = defaultdict(list)
    for own in sorted(candidates, key=lambda own: (width[own.name], own.name)):
        kinds[own.name if alone else _kind(own, width[own.name])].append(own)
    for siblings in kinds.values():
        each = [
            costs.per_sample(siblings[0], width[own.name], rows, wanted.tolerance)
            for own in siblings
        ]
        for part in _equal_parts(each):
            yield siblings[part], width[siblings[part][-1].name]


def _kind(candidate: Candidate, width: int) -> Hashable:
    if (kin := candidate.kin) is None:
        return candidate.name
    return kin, (width // 16).bit_length()  # all are padded to the widest


def _equal_parts(seconds: list[float]) -> list[slice]:
    """One part if the work is little, else an even number, which two workers can share."""
    total, spent = sum(seconds), 0.0
    count = 1 if total < _SECONDS / 2 else 2 * ceil(total / _SECONDS / 2)
    firsts: dict[int, int] = {}
    for k, own in enumerate(seconds):
        firsts.setdefault(int((spent + own / 2) / total * count), k)
        spent += own
    return list(map(slice, firsts.values(), [*list(firsts.values())[1:], len(seconds)]))
