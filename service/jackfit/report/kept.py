"""The report of predictions from a kept fit."""

from collections.abc import Iterator

from jackfit.report import predictions, series_plots, wording
from jackfit.report.forests import Entry, forest
from jackfit.report.marks import array
from jackfit.report.parts import Axis, Chart, Facts, Forest, Json, Mark, Notes, Part, Plots, Report
from jackfit.report.predictions import Asked, Quantity
from jackfit.schemas import tabular

_MOST_PLOTS = 2
_MOST_BARS = 20
_LEAST_FOR_A_CURVE = 5  # rows


def report(answer: Json, figures: Json) -> Report:
    asked, about = Asked(answer["predictions"], figures), figures.get("about", {})
    sources = predictions.sources(answer, [model["weight"] for model in answer["models"]])
    facts = [("Response", about["response"]), ("Weights by", about["select_by"])] if about else []
    facts.append(
        ("Steps" if asked.is_forecast else "New rows", f"{len(asked.predictions['rows']):,}")
    )
    warnings = [
        f"{model['name']}: {warning['message']}"
        for model in answer["models"]
        for warning in model["warnings"]
    ]
    name = "average" if len(sources) > 1 else sources[0].title.text
    parts: list[Part] = [Facts(facts), Notes([*tabular.remarks(answer), *warnings])]
    plots = Plots(list(_plots(asked, name, about.get("response", "response"))))
    return Report(
        None, tabular.verdict(answer), [*parts, *predictions.parts(asked, sources), plots]
    )


def _plots(asked: Asked, name: str, response: str) -> Iterator[Chart | Forest]:
    """Yield the average's forecast, or its first quantities over the rows."""
    count = len(asked.predictions["rows"])
    if asked.is_forecast:
        yield series_plots.series(None, asked.predictions, name, response)
        return
    if not 1 < count <= tabular.MOST_NEW_ROWS:
        return
    columns = asked.figures.get("new_rows", {}).get("columns", {})
    varying = [(label, values) for label, values in columns.items() if len(set(values)) > 1]
    is_curve = len(varying) == 1 and not isinstance(varying[0][1][0], str)
    quantities = list(zip(*asked.table(asked.predictions)[:count], strict=True))
    for over_rows in quantities[:_MOST_PLOTS]:
        caption = wording.sentences(
            "The average of the models." if name == "average" else f"By “{name}”.",
            "With its intervals." if "lower" in over_rows[0].cell else "With two standard errors.",
            len(quantities) > _MOST_PLOTS and f"Only the first {_MOST_PLOTS} quantities are drawn.",
        )
        title = f"Predicted {over_rows[0].title}"
        if is_curve and count >= _LEAST_FOR_A_CURVE:
            yield _curve(title, caption, *varying[0], over_rows)
        elif count <= _MOST_BARS:
            entries = [
                Entry(label, wording.estimate(q.cell), q.cell["estimate"], wording.ends(q.cell))
                for label, q in zip(asked.labels(), over_rows, strict=False)
            ]
            yield forest(title, caption, entries)


def _curve(
    title: str, caption: str, label: str, values: list[float], over_rows: tuple[Quantity, ...]
) -> Chart:
    order = array(values).argsort()
    numbers = array([(each.cell["estimate"], *wording.ends(each.cell)) for each in over_rows])
    x, (estimates, lower, upper) = array(values)[order], numbers[order].T
    marks = [Mark("joined", x, estimates, style=0), Mark("band", x, lower, upper, 0)]
    return Chart(title, caption, Axis(label), Axis(over_rows[0].title), marks)
