"""Charts of a series: its values with their forecast, and its residuals' autocorrelation."""

import numpy as np

from jackfit.report.marks import array
from jackfit.report.parts import Axis, Chart, Json, Mark
from jackfit.report.wording import counted, level, sentences

_PAST_FOR_EACH_STEP, _LEAST_PAST = 10, 100  # with more, a short forecast is too small to read


def forecast_rows(predictions: Json | None) -> list[Json]:
    """Return the rows of some predictions if they are a forecast of numbers, or else none."""
    rows = predictions["rows"] if predictions else []
    return rows if rows and rows[0].get("forecast_limits") else []


def forecast_level(row: Json) -> str:
    lower, upper = (cell["probability"] for cell in row["forecast_limits"])
    return level(upper - lower)


def series(history: Json | None, predictions: Json | None, name: str, response: str) -> Chart:
    """Return the end of a series and one model's forecast, either of which may be absent."""
    rows, marks = forecast_rows(predictions), []
    axis, last, step, earlier = Axis("steps ahead", "whole"), 0.0, 1.0, 0
    if history:
        most = max(_PAST_FOR_EACH_STEP * len(rows), _LEAST_PAST) if rows else len(history["x"])
        x, y = (array(history[key])[-most:] for key in "xy")
        censored = np.array(history["censored"] or [False] * len(x))[-most:]
        marks.append(Mark("path", x, np.where(censored, np.nan, y), label="observed"))
        marks += [Mark("ticks", x[censored], y[censored], label="censored")] * int(censored.any())
        axis = Axis(history["label"] or "row", "date" if history["is_date"] else "linear")
        last, step = x[-1], np.ptp(x) / max(len(x) - 1, 1)
        earlier = history["earlier"] + len(history["x"]) - len(x)
    if rows:
        ahead = last + step * np.arange(1, len(rows) + 1)
        lower, upper = ([row["forecast_limits"][k]["estimate"] for row in rows] for k in (0, 1))
        means, label = [row["mean"]["estimate"] for row in rows], f"{forecast_level(rows[0])}limits"
        marks.append(Mark("line" if len(rows) > 12 else "joined", ahead, means, None, 0, name))
        marks.append(Mark("band" if len(rows) > 1 else "range", ahead, lower, upper, 0, label))
    caption = sentences(
        rows and "The limits are for the value itself, given the estimates.",
        earlier and f"Not drawn: {counted(earlier, 'earlier row')}.",
    )
    return Chart("Forecast" if rows else "The series", caption, axis, Axis(response), marks)


def autocorrelations(figure: Json) -> Chart:
    values, limit = figure["values"], figure["limit"]
    lags = np.arange(1, len(values) + 1)
    marks = [
        Mark("band", [0, len(values) + 1], [-limit] * 2, [limit] * 2),
        Mark("range", lags, 0 * lags, values, 0),
        Mark("dots", lags, values, style=0),
    ]
    caption = (
        f"Of the selected model's one-step errors in the last {figure['rows']:,} rows. If it has"
        " caught the dependence, about 95% lie in the band."
    )
    x = Axis("lag", "whole", (0, len(values) + 1))
    return Chart("Residual autocorrelation", caption, x, Axis("correlation"), marks)
