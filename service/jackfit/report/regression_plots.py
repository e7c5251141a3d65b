"""Charts of a response against predictors: curves, effects, fitted values and classes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jackfit.report import wording
from jackfit.report.forests import Entry, forest
from jackfit.report.marks import about_bands, array, bands_of, limits, lines, predictor_axis
from jackfit.report.parts import Axis, Cell, Chart, Forest, Json, Mark
from jackfit.report.wording import counted, sentences

_SHARES = Axis("probability", "percent", (-0.03, 1.03))
_MOST_BARS = 40
_HELD = "Other predictors are held at their median or their commonest level."


def _points(fit: Json) -> Iterator[Mark]:
    """Yield the rows. One that is censored is drawn as what is known of it."""
    x, y, censored = array(fit["x"]), array(fit["y"]), np.array(fit["censored"], dtype=bool)
    lower, upper = map(array, fit.get("bounds") or (y, y))
    strata = np.array(fit.get("strata", [-1] * len(x)))
    kinds = {
        "up": (np.isnan(upper), "censored: at least this"),
        "down": (np.isnan(lower), "censored: at most this"),
        "range": (lower < upper, "censored: within this range"),
        "ticks": (censored & (lower == upper), "censored"),  # an earlier release kept no bounds
    }
    labelled = set()
    for stratum in np.unique(strata).tolist():
        style, own = None if stratum < 0 else stratum, strata == stratum
        yield Mark("dots", x[own & ~censored], y[own & ~censored], style=style)
        for shape in ("up", "down", "range", "ticks"):
            if (rows := own & kinds[shape][0]).any():
                start = (lower if shape == "range" else y)[rows]
                label = "" if shape in labelled else kinds[shape][1]
                labelled.add(shape)
                yield Mark(shape, x[rows], start, upper[rows], style, label)


def _about_points(fit: Json) -> str:
    drawn, rows = len(fit["x"]), fit.get("rows", 0)
    return sentences(
        rows > drawn and f"{drawn:,} of {rows:,} rows are drawn, chosen at random.",
        fit.get("merged") and "A point may stand for several observations.",
    )


def _centre(fit: Json) -> str:
    names = {"median": "median", "mean": "mean", "share": "share of the trials"}
    return names.get(fit.get("centre", ""), "median, or a count's mean,")


def _of_a_group(fit: Json) -> str:
    return "It is for a group whose random effects are 0." if fit.get("random") else ""


def _response_axis(fit: Json, response: str) -> Axis:
    if fit.get("centre") == "share":
        return Axis(f"{response}, as a share of the trials", "percent")
    return Axis(response)


def curves(fit: Json, response: str) -> Chart:
    by_level = "strata" in fit
    whose = "The selected model's" if by_level or len(fit["lines"]) == 1 else "Each candidate's"
    caption = sentences(
        f"{whose} {_centre(fit)} over the data.",
        _of_a_group(fit),
        about_bands(fit),
        _about_points(fit),
    )
    kept = [values for _, values in fit["lines"][: None if by_level else 1]]
    y = replace(
        _response_axis(fit, response), limits=limits(fit["y"], fit.get("bounds") or [], *kept)
    )
    return Chart("Fitted curves", caption, predictor_axis(fit), y, [*lines(fit), *_points(fit)])


def fitted(fit: Json, response: str) -> Chart:
    caption = sentences(
        f"The selected model's {_centre(fit)} for each row.", _of_a_group(fit), _about_points(fit)
    )
    y = _response_axis(fit, response)
    x = Axis("fitted by the selected model", y.scale)
    return Chart("Observed against fitted", caption, x, y, list(_points(fit)), diagonal=True)


def effects(figure: Json, response: str) -> Iterator[Chart | Forest]:
    """Yield the selected model against each of its first predictors."""
    more = figure["more"] and f"There is no such plot of {wording.named(figure['more'])}."
    for each in figure["each"]:
        is_classes, label = each["kind"] == "classes", each["label"]
        what = "probabilities" if is_classes else f"{_centre(each)} of {response}"
        title = f"Class probabilities by {label}" if is_classes else f"Effect of {label}"
        caption = sentences(
            f"The selected model's {what}.",
            _of_a_group(each),
            each["held"] and _HELD,
            "seen" in each and "Dots are the shares seen in rows of similar values.",
            _more_classes(each),
            each is figure["each"][-1] and more,
        )
        if "levels" in each:
            yield _by_level(each, title, caption)
            continue
        marks = list(lines(each))
        marks += [Mark("dots", x, y, style=k) for k, (x, y) in enumerate(each.get("seen", ()))]
        y = _SHARES if is_classes else _response_axis(each, response)
        for k, (name, _) in enumerate(each["lines"]):
            marks[k] = replace(marks[k], label=f"{response} = {name}" if is_classes else "")
        yield Chart(title, sentences(caption, about_bands(each)), predictor_axis(each), y, marks)


def _more_classes(figure: Json) -> str:
    count = figure.get("more_classes", 0)
    return f"Not drawn: {counted(count, 'more class', 'more classes')}." if count else ""


def _by_level(figure: Json, title: str, caption: str) -> Forest:
    entries, bands = [], bands_of(figure)
    for k, level in enumerate(figure["levels"]):
        for (name, values), band in zip(figure["lines"], bands, strict=True):
            ends = (band["lower"][k], band["upper"][k]) if band else (None, None)
            label = Cell(level, f"P({name})" if figure["kind"] == "classes" else "")
            entries.append(Entry(label, Cell(wording.number(values[k])), values[k], ends))
    shown = max(_MOST_BARS // len(bands), 1)
    more = figure["more_levels"] + len(figure["levels"][shown:])
    caption = sentences(
        caption,
        bands[0] and f"Bars are {wording.level(bands[0]['level'])}intervals, by the delta method.",
        more and f"Not drawn: {counted(more, 'more level')}.",
    )
    return forest(title, caption, entries[: shown * len(bands)])


def calibration(fit: Json, response: str) -> Chart:
    marks = [
        Mark("joined", chances, shares, style=k, label=f"{response} = {level}")
        for k, (level, chances, shares) in enumerate(fit["lines"])
    ]
    caption = sentences(
        "Rows are binned by the selected model's probability. A model that fits keeps to the"
        " diagonal.",
        _more_classes(fit),
        fit["sampled"] and "This is from a random sample of the rows.",
    )
    x, y = (replace(_SHARES, title=title) for title in ("fitted probability", "share seen"))
    return Chart("Calibration", caption, x, y, marks, diagonal=True)
