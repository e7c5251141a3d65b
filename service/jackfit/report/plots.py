"""The plots of a selection, in order. The figures of an earlier release lack many keys."""

from collections.abc import Iterator

from jackfit.report import distribution_plots, regression_plots, series_plots, wording
from jackfit.report.estimates import coefficients
from jackfit.report.forests import Entry, forest
from jackfit.report.parts import Axis, Cell, Chart, Forest, Json, Mark
from jackfit.report.wording import sentences
from jackfit.schemas.tabular import shown

_RANKED = 15
_CLOSE = 2  # a delta
_WIDE = 60  # a delta from which the ranking's axis is compressed
_FITS = {
    "densities": distribution_plots.densities,
    "survival": distribution_plots.survival,
    "curves": regression_plots.curves,
    "fitted": regression_plots.fitted,
    "calibration": regression_plots.calibration,
}


def over_the_data(answer: Json, figures: Json) -> Iterator[Chart]:
    """Yield the series with any forecast, and the fit over the data."""
    response, winner = answer["response"], answer["models"][0]
    history, predictions = figures.get("history"), winner.get("predictions")
    if history or series_plots.forecast_rows(predictions):
        yield series_plots.series(history, predictions, winner["name"], response)
    for key in ("fit", "fitted"):
        if fit := figures.get(key):
            yield _FITS[fit["kind"]](fit, response)


def selection_plots(answer: Json, figures: Json) -> Iterator[Chart | Forest]:
    response, about = answer["response"], figures.get("about", {})
    yield from _ranking(answer, about)
    yield from over_the_data(answer, figures)
    if figure := figures.get("returns"):
        yield distribution_plots.return_levels(figure, response)
    if figure := figures.get("effects"):
        yield from regression_plots.effects(figure, response)
    yield from coefficients(answer["models"][0], figures)
    if figure := figures.get("random_effects"):
        yield from _random_effects(figure)
    if figure := figures.get("probability"):
        yield distribution_plots.probability_plot(figure, response)
    # An earlier release drew a random point for each censored value, which shows nothing.
    if figures.get("qq") and ("residuals" in figures or not _is_censored(answer)):
        yield _qq(answer, figures)
    if figure := figures.get("autocorrelations"):
        yield series_plots.autocorrelations(figure)
    if rows := figures.get("influence"):
        yield _influence(rows, "group" if answer.get("n_groups") else "row")


def _is_censored(answer: Json) -> bool:
    return bool(answer.get("censoring")) and answer["censoring"]["exact"] < answer["n"]


def _ranking(answer: Json, about: Json) -> Iterator[Forest]:
    by, entries = answer["select_by"], []
    scored = [model for model in answer["models"] if model["deltas"][by] is not None]
    for model in scored[:_RANKED]:
        delta, error = model["deltas"][by], model["delta_std_errors"][by]
        ends = (max(delta - 2 * error, 0), delta + 2 * error) if error else (None, None)
        is_selected = model["name"] == answer["selected"]
        entries.append(Entry(Cell(model["name"]), Cell(shown(delta)), delta, ends, is_selected))
    if len(entries) > 1:
        is_wide = scored[len(entries) - 1]["deltas"][by] > _WIDE
        total = about.get("candidates", len(answer["models"]))
        is_cut = len(entries) < len(scored) or len(answer["models"]) < total
        caption = sentences(
            f"How far each {by} is above the best, with two standard errors either side.",
            f"The shaded band is a delta under {_CLOSE}.",
            is_wide and "Past 10 the scale is logarithmic.",
            is_cut and f"These are the best {len(entries)} of {total:,} candidates.",
        )
        yield forest("Ranking", caption, entries, (0, _CLOSE), is_wide)


def _qq(answer: Json, figures: Json) -> Chart:
    about, kinds = figures.get("residuals", {}), answer.get("censoring") or {}
    marks = [Mark("dots", x, y, None, k, name) for k, (name, x, y) in enumerate(figures["qq"])]
    caption = sentences(
        "A model that fits keeps to the diagonal.",
        _is_censored(answer)
        and distribution_plots.about_censored_points(bool(kinds["left"] or kinds["interval"])),
        about.get("randomised")
        and "A count, a zero or a rounded value gets a random residual within its step.",
        about.get("sampled") and "The residuals may be of a sample of the rows.",
    )
    x, y = Axis("normal quantile"), Axis("quantile residual")
    return Chart("QQ plot", caption, x, y, marks, diagonal=True)


def _random_effects(figure: Json) -> Iterator[Forest]:
    for each in figure["each"]:
        entries = [
            Entry(
                Cell(group),
                Cell(wording.number(value)),
                value,
                wording.ends({"estimate": value, "std_error": error}),
            )
            for group, value, error in each["rows"]
        ]
        caption = sentences(
            "Each group's most likely effect on the link scale, with two standard errors.",
            len(entries) < each["groups"]
            and f"These are the {len(entries) // 2} highest and lowest of {each['groups']:,}.",
            each is figure["each"][-1]
            and figure["more"]
            and f"There is no such plot of {wording.named(figure['more'])}.",
        )
        yield forest(f"Random effects: {each['term']}", caption, entries, (0, 0))


def _influence(rows: list[tuple[str, float | None]], unit: str) -> Forest:
    entries = [
        Entry(Cell(name), Cell(wording.number(gain)), gain, (0, gain) if gain else (None, None))
        for name, gain in rows
    ]
    caption = (
        f"The {len(rows)} that pull the selected model most, by what the other {unit}s'"
        " log-likelihood gains from a refit without each."
    )
    return forest(f"Influential {unit}s", caption, entries, (0, 0))
