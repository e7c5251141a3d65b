"""A chart as SVG, whose colours are the page's variables and so follow its colour scheme.

Titles and legends are left to the page, where a long name wraps and stays text.
"""

import io
import re
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jackfit.report.parts import Axis, Chart, Mark

# The light values of the variables in style.css.
COLOURS = ["#0b62a4", "#d55e00", "#00875a", "#a4508b", "#9a7700", "#3f97cf", "#6b4fbb", "#8c564b"]
_DATA, _TEXT, _RULE = "#7d8894", "#55616e", "#d9dfe5"
_VARIABLES = {colour: f"--series-{k}" for k, colour in enumerate(COLOURS)}
_VARIABLES |= {_DATA: "--edge", _TEXT: "--soft", _RULE: "--line"}
# With 8 colours, 7 dashes and 5 markers, no two of the first 56 styles are alike.
_DASHES = [(), (5, 2), (1, 1.6), (6, 2, 1, 2), (2.5, 2.5), (9, 2.5), (4, 1.5, 1, 1.5, 1, 1.5)]
_MARKERS = {
    "o": "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "s": "M-3-3h6v6h-6z",
    "D": "M0-4.5L4.5 0 0 4.5-4.5 0z",
    "X": "M-4-2.5L-2.5-4 0-1.5 2.5-4 4-2.5 1.5 0 4 2.5 2.5 4 0 1.5-2.5 4-4 2.5-1.5 0z",
    "P": "M-1.3-4h2.6v2.7H4v2.6H1.3V4h-2.6V1.3H-4v-2.6h2.7z",
}
_CENSORED = {
    "up": ("^", "M0-4L4 3.5H-4z"),
    "down": ("v", "M0 4L4-3.5H-4z"),
    "ticks": ("|", "M0-5V5"),
}
_SIZE = 4.6, 3.0  # inches, at which the text is still legible on a phone
_CHARACTER = 0.0195  # of that width
_FEW_DOTS = 150
_STYLE: Any = {
    "text.parse_math": False,  # a name such as $x$ is text
    "svg.fonttype": "none",
    "font.family": "sans-serif",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _DATA,
    "axes.formatter.limits": (-4, 7),
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": _RULE,
    "grid.linewidth": 0.5,
    **dict.fromkeys(("xtick.color", "ytick.color", "axes.labelcolor", "text.color"), _TEXT),
}


def svg(chart: Chart, alone: bool = False) -> str:
    """Return the chart for a report, or `alone` with its own titles, legend and colours."""
    salt = repr((chart.title, chart.x.title, chart.caption))
    with matplotlib.rc_context({**_STYLE, "svg.hashsalt": salt}), np.errstate(all="ignore"):
        figure = Figure(figsize=_SIZE, layout="constrained" if alone else None)
        axes = figure.add_subplot()
        for mark in chart.marks:
            _draw(axes, mark)
        _set_axis(axes, "x", chart.x)
        _set_axis(axes, "y", chart.y)
        if chart.diagonal:
            ends = max(axes.get_xlim()[0], axes.get_ylim()[0]), axes.get_xlim()[1]
            axes.plot(ends, ends, color=_DATA, linewidth=1, scalex=False, scaley=False, zorder=1)
        if alone:
            axes.set(xlabel=chart.x.title, ylabel=chart.y.title)
            figure.legend(loc="outside right center", frameon=False)
        else:
            widest = max((len(label.get_text()) for label in axes.get_yticklabels()), default=0)
            bottom = 0.14 if axes.get_xticklabels() and _has_offset(axes) else 0.09
            figure.subplots_adjust(0.03 + _CHARACTER * widest, bottom, 0.96, 0.945)
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(text := io.StringIO(), format="svg", transparent=True, metadata=metadata)
    drawn = "<svg" + text.getvalue().partition("<svg")[2]
    return drawn if alone else _for_a_page(drawn)


def _has_offset(axes: Axes) -> bool:
    return bool(axes.xaxis.get_major_formatter().get_offset())


def _for_a_page(drawn: str) -> str:
    """Drop what would clash between charts or leak into the page, and name the colours."""
    drawn = re.sub(r'<style.*?</style>|(?<=<g) id="[^"]*"|(?<=>)\s+(?=<)', "", drawn)
    drawn = re.sub(r"font: [^;\"]*|font-family: [^;\"]*", "font-size: 10px", drawn)
    drawn = re.sub(r"(?<=\d\.\d\d)\d+(?![^<>]*</text>)", "", drawn)
    return re.sub("|".join(_VARIABLES), lambda found: f"var({_VARIABLES[found[0]]})", drawn)


def _colour(mark: Mark) -> str:
    if mark.style is None:
        return _DATA if mark.shape in ("bars", "band") else _TEXT
    return COLOURS[mark.style % len(COLOURS)]


def _dashes(mark: Mark) -> tuple[float, ...]:
    return () if mark.shape == "path" else _DASHES[(mark.style or 0) % len(_DASHES)]


def _marker(mark: Mark) -> str:
    return list(_MARKERS)[(mark.style or 0) % len(_MARKERS)]


def _draw(axes: Axes, mark: Mark) -> None:
    x, y, upper = (np.array(each, dtype=np.float64) for each in (mark.x, mark.y, mark.upper))
    # The first fit lies over the others, and over the data unless those are a few points.
    is_few = len(x) <= _FEW_DOTS
    order = 9 - mark.style / 99 if mark.style is not None else 2
    if mark.style is None and mark.shape not in ("path", "bars") and is_few:
        order = 10
    style: dict[str, Any] = {"color": _colour(mark), "zorder": order, "label": mark.label}
    dashes = (0, _dashes(mark) or None)
    size = 4.2 if is_few else 2.8
    match mark.shape:
        case "line":
            axes.plot(x, y, linestyle=dashes, linewidth=1.7, **style)
        case "path":
            axes.plot(x, y, linewidth=1.2 if mark.style is None else 0.9, **style)
        case "joined":
            axes.plot(x, y, marker=_marker(mark), markersize=size, linestyle=dashes, **style)
        case "dots":
            axes.plot(x, y, _marker(mark), markersize=size, markeredgewidth=0, alpha=0.8, **style)
        case "band":
            axes.fill_between(x, y, upper, alpha=0.17, linewidth=0, **style).set_zorder(1)
        case "range":
            gaps = np.full(len(x), np.nan)
            ends = np.column_stack([y, upper, gaps]).ravel()
            axes.plot(x.repeat(3), ends, linewidth=1, **style)
        case "bars":  # x holds their edges
            axes.stairs(y, x, fill=True, alpha=0.35, linewidth=0, **style)
        case _:
            size = 8 if mark.shape == "ticks" else size
            axes.plot(x, y, _CENSORED[mark.shape][0], markersize=size, fillstyle="none", **style)


def _set_axis(axes: Axes, which: str, axis: Axis) -> None:
    own = getattr(axes, f"{which}axis")
    if axis.scale == "log":
        axes.set(**{f"{which}scale": "log"})
    if axis.limits != (None, None):
        axes.set(**{f"{which}lim": axis.limits})
    low, high = own.get_view_interval()
    if axis.ticks:
        seen = {place: text for place, text in axis.ticks.items() if low <= place <= high}
        own.set_ticks(list(seen), list(seen.values()))
    elif axis.scale == "date":
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        own.set_major_locator(locator)
        own.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif axis.scale == "log" and high > 5 * low:
        own.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        own.set_major_formatter("{x:g}")
    else:
        whole = axis.scale == "whole"
        own.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole))
        is_share = axis.scale == "percent"
        own.set_major_formatter(_percent if is_share else ticker.ScalarFormatter())
    own.set_minor_locator(ticker.NullLocator())


def _percent(share: float, _: int) -> str:
    return f"{100 * share:.6g}%"


def swatch(mark: Mark) -> str:
    """Return a sample of a mark, for its legend."""
    colour, shapes = f"var({_VARIABLES[_colour(mark)]})", ""
    if mark.shape in ("line", "path", "joined"):
        dashes = " ".join(str(1.5 * length) for length in _dashes(mark)) or "none"
        shapes += f'<path d="M-15 0h30" stroke-width="2" stroke-dasharray="{dashes}"/>'
    if mark.shape in ("dots", "joined"):
        shapes += f'<path d="{_MARKERS[_marker(mark)]}" stroke="none"/>'
    if mark.shape in ("band", "bars"):
        shapes += '<path d="M-12-6h24v12h-24z" stroke="none" opacity=".3"/>'
    if mark.shape in (*_CENSORED, "range"):
        shapes += f'<path d="{_CENSORED.get(mark.shape, _CENSORED["ticks"])[1]}" fill="none"/>'
    style = f"fill: {colour}; stroke: {colour}"
    return f'<svg viewBox="-15 -7 30 14" aria-hidden="true" style="{style}">{shapes}</svg>'
