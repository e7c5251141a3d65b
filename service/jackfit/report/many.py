"""The report of one selection for each series."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from jackfit.report import estimates, predictions, selection, wording
from jackfit.report.forests import Entry, forest
from jackfit.report.parts import (
    Card,
    Cell,
    Chart,
    Facts,
    Fold,
    Forest,
    Json,
    Notes,
    Part,
    Plots,
    Report,
    Table,
    cells,
)
from jackfit.report.plots import over_the_data
from jackfit.report.wording import NONE, counted, sentences
from jackfit.schemas import tabular

_MOST_LISTED = 1000
_MOST_WINNERS = 15
_MOST_PREDICTED = 1000  # lines, over all series
_SCORES_OF_EACH = 10


def report(answer: Json, figures: Json) -> Report:
    results, known = answer["results"], figures.get("series", [])
    others = figures.get("others", {})
    pairs = [(each, known[k] if k < len(known) else others) for k, each in enumerate(results)]
    chosen = [(each, own) for each, own in pairs if each.get("selected")]
    notes = tabular.remarks(answer)
    if lacking := [_name(each) for each in results if not each.get("selected")]:
        notes.append(
            f"No model for {counted(len(lacking), 'series', 'series')}: {wording.named(lacking)}."
        )
    parts: list[Part] = [Facts(list(_facts(answer, known))), Notes(notes)]
    if chosen:
        parts.append(Plots([_winners([each for each, _ in chosen]), *_fits(chosen)]))
    if predicted := [(each, own) for each, own in chosen if each.get("predictions")]:
        parts.append(Card("Predictions", list(_predictions(predicted))))
    parts.append(Card("Every series", list(_listed(answer))))
    details: list[Part] = [
        _details(*pair) for pair in pairs[: tabular.MOST_SERIES] if "n" in pair[0]
    ]
    if details:
        note = wording.the_first(tabular.MOST_SERIES, len(results), "series")
        parts.append(Card("Series by series", [*details, note]))
    return Report(answer.get("name"), tabular.verdict(answer), parts)


def _name(result: Json) -> str:
    return ", ".join(f"{column} = {value}" for column, value in result["key"].items())


def _key(result: Json) -> str:
    return ", ".join(map(str, result["key"].values()))


def _facts(answer: Json, known: list[Json]) -> Iterator[tuple[str, str]]:
    fitted = [each for each in answer["results"] if "error" not in each]
    yield "Series", f"{len(answer['results']):,}, by {', '.join(answer['by'])}"
    if fitted:
        sizes = [each["n"] for each in fitted]
        each_size = " to ".join(f"{n:,}" for n in dict.fromkeys((min(sizes), max(sizes))))
        yield "Response", fitted[0]["response"]
        yield "Observations", f"{sum(sizes):,}, with {each_size} in each"
        kinds = [each["censoring"] | {"n": each["n"]} for each in fitted if each.get("censoring")]
        if kinds:
            yield "Censored", f"{sum(each['n'] - each['exact'] for each in kinds):,}"
        yield "Chosen by", fitted[0]["select_by"]
    yield from selection.choices(next((own["about"] for own in known if own), {}))


def _winners(results: list[Json]) -> Forest:
    counts = Counter(each["selected"] for each in results)
    close = Counter(each["selected"] for each in results if each["close_calls"])
    entries = [
        Entry(Cell(name), Cell(f"{count:,}", f"{close[name]:,} close"), count, (0, count), k == 0)
        for k, (name, count) in enumerate(counts.most_common(_MOST_WINNERS))
    ]
    caption = sentences(
        "The series that each candidate won, and how many of those were close calls.",
        wording.the_first(_MOST_WINNERS, len(counts), "winners"),
    )
    return forest("Winners", caption, entries, (0, 0))


def _fits(chosen: list[tuple[Json, Json]]) -> list[Chart]:
    drawn = [(each, own) for each, own in chosen if "fit" in own or "history" in own]
    charts = [replace(next(over_the_data(each, own)), title=_name(each)) for each, own in drawn]
    if charts and len(charts) < len(chosen):
        note = f"Only {len(charts)} of the {len(chosen):,} series are drawn."
        charts[-1] = replace(charts[-1], caption=sentences(charts[-1].caption, note))
    return charts


def _listed(answer: Json) -> Iterator[Part]:
    rows = []
    for each in answer["results"][:_MOST_LISTED]:
        if not each.get("selected"):
            reason = each["error"]["detail"] if "error" in each else tabular.verdict(each)
            rows.append([Cell(_key(each)), Cell("none", reason), *cells(NONE, NONE, NONE)])
            continue
        close, warnings = each["close_calls"], tabular.remarks(each)
        winner = Cell(each["selected"], f"close: {wording.named(close, 2)}" if close else "")
        weight = tabular.shown(each["models"][0]["weights"][each["select_by"]])
        rows.append(
            [Cell(_key(each)), winner, *cells(weight, f"{each['n']:,}", f"{len(warnings)}")]
        )
    header = cells(", ".join(answer["by"]), "selected", "weight", "n", "warnings")
    yield Table("Every series", header, rows, (1,))
    yield wording.the_first(_MOST_LISTED, len(answer["results"]), "series")


def _predictions(predicted: list[tuple[Json, Json]]) -> Iterator[Part]:
    """Yield each series' winner's predictions. Series with other levels get another table."""
    tables: dict[tuple[Cell, ...], list[list[Cell]]] = {}
    shown = lines = 0
    for each, own in predicted:
        if lines >= _MOST_PREDICTED:
            break
        asked = selection.asked(each, own)
        labels = asked.labels()
        header, rows = predictions.across_quantities(
            labels, asked.table(each["models"][0]["predictions"])
        )
        for row in rows:
            label = (
                ", ".join(filter(None, reversed(row[0]))) if len(rows) > 1 or row[0].detail else ""
            )
            tables.setdefault(tuple(header), []).append([Cell(_key(each), label), *row[1:]])
        shown, lines = shown + 1, lines + len(rows)
    corner = Cell(", ".join(predicted[0][0]["key"]))
    yield from (Table("Predictions", [corner, *header], rows) for header, rows in tables.items())
    every = [selection.asked(*pair) for pair in predicted[:shown]]
    longest = max(every, key=lambda each: len(each.predictions["rows"]))
    yield sentences(
        "Each is by its series' selected model.",
        every[0].uncertainty(),
        longest.notes(),
        wording.the_first(shown, len(predicted), "series", predictions.WHERE_ALL),
    )


def _details(result: Json, figures: Json) -> Fold:
    parts: list[Part] = [tabular.verdict(result), Notes(tabular.remarks(result))]
    parts += selection.scores(result, figures, _SCORES_OF_EACH)
    if result["selected"]:
        parts += estimates.estimates(result["models"][0], figures)
    return Fold(_name(result), parts)
