"""Lay out named estimates and their intervals along one axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from jackfit.report.parts import Bar, Cell, Forest
from jackfit.report.wording import number

_MARGIN = 7  # percent of the width, which leaves room for a tick's label
_TICK_CHARACTERS = 14  # that fit side by side on a phone
_LINEAR = 10  # up to here a compressed axis is linear


class Entry(NamedTuple):
    label: Cell
    value: Cell
    estimate: float | None
    ends: tuple[float | None, float | None] = (None, None)  # one that is None alone is open
    is_marked: bool = False


def forest(
    title: str,
    caption: str,
    entries: Sequence[Entry],
    reference: tuple[float, float] | None = None,
    compressed: bool = False,
) -> Forest:
    """Return the forest, on an axis that is logarithmic past 10 if it is `compressed`."""

    def scaled(value: float) -> float:
        if not compressed or value <= _LINEAR:
            return value
        return float(_LINEAR * (1 + np.log10(value / _LINEAR)))

    numbers = [v for e in entries for v in (e.estimate, *e.ends) if v is not None]
    numbers += reference or ()
    low, high = min(numbers, default=0), max(numbers, default=1)
    if high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2

    def place(value: float) -> float:
        share = (scaled(value) - scaled(low)) / (scaled(high) - scaled(low))
        return round(_MARGIN + (100 - 2 * _MARGIN) * share, 2)

    def bar(entry: Entry) -> Bar:
        (lower, upper), span = entry.ends, None
        if entry.ends != (None, None):
            span = 0 if lower is None else place(lower), 100 if upper is None else place(upper)
        point = None if entry.estimate is None else place(entry.estimate)
        return Bar(entry.label, entry.value, point, span, entry.is_marked)

    ticks = [(place(t), number(t, high - low)) for t in _ticks(low, high, compressed)]
    if sum(len(label) for _, label in ticks) > _TICK_CHARACTERS:
        ticks = ticks[::2]
    shaded = reference and (place(reference[0]), place(reference[1]))
    return Forest(title, caption, [bar(entry) for entry in entries], ticks, shaded)


def _ticks(low: float, high: float, compressed: bool) -> list[float]:
    """Return two to four round numbers, as few as fit on a phone."""
    if compressed:
        powers = np.arange(1, np.floor(np.log10(high)) + 1)
        return [0, *(10 ** powers[::-1][:: len(powers) // 3 + 1]).tolist()]
    ticks = MaxNLocator(3, steps=[1, 2, 5, 10], min_n_ticks=2).tick_values(low, high)
    return [float(tick) for tick in ticks if low <= tick <= high]
