"""What several charts draw alike: the candidates' lines, their bands, and their limits."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jackfit.report.parts import Axis, Json, Mark, Values
from jackfit.report.wording import level

_PADDING = 0.05


def array(values: Values) -> NDArray[np.float64]:
    """Return numbers from JSON, with NaN for null."""
    return np.array(values, dtype=np.float64)


def lines(figure: Json) -> Iterator[Mark]:
    """Yield a figure's lines over its grid, with the first one's band or with each one's."""
    for k, (name, values) in enumerate(figure["lines"]):
        yield Mark("line", figure["grid"], values, style=k, label=name)
    for k, band in enumerate(bands_of(figure)):
        if band:
            yield Mark("band", figure["grid"], band["lower"], band["upper"], k)


def bands_of(figure: Json) -> list[Json | None]:
    return list(figure.get("bands") or [figure.get("band")])


def about_bands(figure: Json) -> str:
    if not (band := bands_of(figure)[0]):
        return ""
    whose = "Bands are" if len(bands_of(figure)) > 1 else "The band is the selected model's"
    plural = "s" * (len(bands_of(figure)) > 1)
    return f"{whose} pointwise {level(band['level'])}interval{plural}, by the delta method."


def predictor_axis(figure: Json) -> Axis:
    scale = figure.get("is_date"), figure.get("log")
    return Axis(figure["label"], "date" if scale[0] else "log" if scale[1] else "linear")


def limits(*each: Values) -> tuple[float | None, float | None]:
    """Return limits that hold these values, so that a wild band or rival cannot squeeze them."""
    values = np.concatenate([array(values).ravel() for values in each])
    values = values[np.isfinite(values)]
    if not len(values) or not (margin := _PADDING * np.ptp(values)):
        return None, None
    return values.min() - margin, values.max() + margin
