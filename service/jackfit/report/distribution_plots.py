"""Charts of fitted distributions: densities, survival curves, probability plots, return levels."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from jackfit.report.marks import about_bands, array, bands_of, limits, lines
from jackfit.report.parts import Axis, Chart, Json, Mark, Values
from jackfit.report.wording import counted, sentences

_FEW_COUNTS = 40  # up to here, each count's probability gets a dot
_PERCENTS = [1e-4, 1e-3, 0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 80, 90, 99, 99.9]
_TICK_SPACE = 0.07  # the least share of an axis between two labels


def densities(fit: Json, response: str) -> Chart:
    is_discrete = fit.get("discrete", False)
    marks = [Mark("bars", fit["edges"], fit["heights"], label="data")]
    if is_discrete and len(fit["grid"]) <= _FEW_COUNTS:
        marks += [Mark("joined", m.x, m.y, style=m.style, label=m.label) for m in lines(fit)]
    else:
        marks += lines(fit)
    zeros = fit.get("zeros")
    caption = sentences(
        "The best candidates over the data.",
        fit["beyond"] and f"Off the plot: {counted(fit['beyond'], 'far value')}.",
        zeros
        and f"Zeros are not drawn: they are {zeros['observed']:.1%} of the data, and"
        f" {zeros['fitted']:.1%} under the selected model.",
    )
    x = Axis(response, "whole" if is_discrete else "linear")
    y = Axis("probability" if is_discrete else "density", limits=(0, 1.35 * max(fit["heights"])))
    return Chart("Fitted densities", caption, x, y, marks)


def survival(fit: Json, response: str) -> Chart:
    estimate = "Turnbull's estimate" if fit.get("turnbull") else "Kaplan-Meier"
    paths = fit.get("strata") or [fit.get("seen") or _as_first_stored(fit)]
    by_level, marks = "strata" in fit, list(lines(fit))
    for k, path in enumerate(paths):
        style = k if by_level else None
        marks.append(Mark("path", path["x"], path["y"], None, style, estimate * (not by_level)))
        x, y = path["marks"]
        if len(x):
            marks.append(Mark("ticks", x, y, style=style, label="censored" * (k == 0)))
    caption = sentences(
        f"The selected model for each level, over {estimate} (the thin lines)."
        if by_level
        else "The best candidates over the data's own curve.",
        fit.get("averaged") and "Each is averaged over the rows' predictors.",
        fit.get("turnbull") and "Where that slopes, the data do not say just where it falls.",
        about_bands(fit),
        fit.get("sampled") and "The data's curve is from a weighted sample of the rows.",
        any(path.get("thinned") for path in paths) and "Only some steps and marks are drawn.",
    )
    # With few failures, all that there is to see is near the top.
    drawn = [*(path["y"] for path in paths), fit["lines"][0][1], [1]]
    drawn += [band["lower"] for band in bands_of(fit) if band]
    low, high = limits(*drawn)
    title = "share above the value" if fit.get("turnbull") else "share surviving"
    shares = Axis(title, "percent", (low and max(low, -0.02), high and min(high, 1.02)))
    times = Axis(response, limits=(fit["grid"][0], None))
    return Chart("Fitted survival", caption, times, shares, marks)


def _as_first_stored(fit: Json) -> Json:
    """Return the corners of a curve that an earlier release kept as the height after each step."""
    x, y = np.repeat(fit["x"], 2), np.repeat([1, *fit["y"]], 2)[1:-1]
    return {"x": x, "y": y, "marks": [[], []]}


def probability_plot(figure: Json, response: str) -> Chart:
    """Return the share at or below each value, on paper where a Weibull or a normal is straight."""
    is_weibull = figure["paper"] == "weibull"

    @np.errstate(all="ignore")
    def height(above: Values) -> Values:
        return np.log(-np.log(array(above))) if is_weibull else -special.ndtri(array(above))

    seen = height(figure["y"])
    marks = [Mark("dots", figure["x"], seen, label="observed")]
    marks += [Mark("line", m.x, height(m.y), style=m.style, label=m.label) for m in lines(figure)]
    low, high = seen.min() - 0.7, seen.max() + 0.7
    ticks = dict(_spaced(height(1 - array(_PERCENTS) / 100), _TICK_SPACE * (high - low)))
    caption = sentences(
        about_censored_points(figure["turnbull"]),
        f"On this paper a {'Weibull' if is_weibull else 'normal'} is a straight line.",
        figure["thinned"] and "Only some of the points are drawn.",
    )
    x = Axis(response, "log" if is_weibull else "linear")
    y = Axis("share at or below", limits=(low, high), ticks=ticks)
    return Chart("Probability plot", caption, x, y, marks)


def about_censored_points(is_turnbull: bool) -> str:
    if is_turnbull:
        return "The points are Turnbull's estimate, where the censored data determine it."
    return "Censored values get no point: they count only towards the ranks of the others."


def _spaced(places: Values, least: float) -> Iterator[tuple[float, str]]:
    last = -np.inf
    for place, percent in zip(places.tolist(), _PERCENTS, strict=True):
        if place - last >= least:
            yield (last := place), f"{percent:g}%"


def return_levels(figure: Json, response: str) -> Chart:
    marks = [Mark("dots", figure["x"], figure["y"], label="observed"), *lines(figure)]
    caption = sentences(
        "The level exceeded once in so many observations, which for annual maxima are years.",
        about_bands(figure),
        figure["thinned"] and "Of the smaller values, only some are drawn.",
    )
    winner = array(figure["lines"][0][1])
    headroom = winner[-1] + 0.3 * (winner[-1] - winner[0])
    y = Axis(response, limits=limits(figure["y"], winner, [headroom]))
    return Chart("Return levels", caption, Axis("return period", "log"), y, marks)
