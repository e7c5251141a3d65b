"""An answer as a sentence and as its main table, for reports, CSV, terminals and notebooks."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

Cell = str | int | float | None
TableName = Literal["scores", "estimates", "predictions"]
# The lists in a row of predictions, each with the field that tells its items apart.
ARGUMENTS = {
    "quantiles": "probability",
    "forecast_limits": "probability",
    "exceedances": "threshold",
    "probabilities": "level",
    "hazards": "time",
    "restricted_means": "time",
    "tail_means": "probability",
    "solutions": "mean",
}
_TITLES = {
    "quantiles": "quantile {probability:g}",
    "forecast_limits": "forecast limit {probability:g}",
    "exceedances": "P(above {threshold:g})",
    "probabilities": "P({level})",
    "hazards": "hazard at {time:g}",
    "restricted_means": "mean up to {time:g}",
    "tail_means": "mean above quantile {probability:g}",
    "solutions": "{for} at mean {mean:g}",
}
# How much a report shows, and so how much its figures describe.
MOST_NEW_ROWS, MOST_ESTIMATED, MOST_SERIES = 200, 6, 24
_TERMINAL_ROWS = 50
_LOST = ["failed", "unscored", "undecided"]
_NUMBERS = ["estimate", "std_error", "lower", "upper"]


@dataclass(frozen=True)
class Tabular:
    header: list[str]
    rows: list[list[Cell]]

    def shown(self) -> list[list[str]]:
        return [[shown(cell) for cell in row] for row in self.rows]

    def as_csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(map(_inert, self.header))
        writer.writerows(map(_inert, row) for row in self.rows)
        return text.getvalue()

    def as_html(self) -> str:
        def line(tag: str, cells: Iterable[str]) -> str:
            # A notebook would set what is between dollar signs as mathematics.
            own = (escape(cell).replace("$", "<span>$</span>") for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in own) + "</tr>"

        body = "".join(line("td", row) for row in self.shown())
        return f"<table>{line('th', self.header)}{body}</table>"


def shown(cell: Cell) -> str:
    return "–" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)


def _inert(cell: Cell) -> Cell:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip()[:1] in set("=+-@") else cell


def verdict(answer: Mapping[str, Any]) -> str:
    if "by" in answer:
        chosen = Counter(result.get("selected") for result in answer["results"])
        name, count = next(((k, n) for k, n in chosen.most_common() if k), (None, 0))
        total = f"{len(answer['results']):,} series"
        return (
            f"“{name}” is the best model of {count:,} of {total}."
            if name
            else f"No model was selected for any of {total}."
        )
    if "select_by" not in answer and "predictions" in answer:
        first, *others = answer["models"]
        if not others:
            return f"Predictions from “{first['name']}”."
        return f"Predictions from {len(answer['models']):,} models, averaged by weight."
    if "results" in answer:
        return (
            f"How often each criterion chose each candidate, in {answer['trials']:,} trials with"
            f" seed {answer['seed']}."
        )
    by, models = answer["select_by"], answer["models"]
    if answer["selected"] is None:
        return f"No candidate could be scored by {by}."
    best = f"The best model of {answer['response']} by {by} is “{answer['selected']}”"
    if close := answer["close_calls"]:
        others = f" and {len(close) - 1:,} more" if len(close) > 1 else ""
        return f"{best}, but it is a close call with “{close[0]}”{others}."
    if len(models) > 1 and (lead := models[1]["deltas"][by]) is not None:
        return f"{best}, {lead:.1f} ahead of “{models[1]['name']}”."
    return f"{best}."


def brief_table(answer: Mapping[str, Any]) -> Tabular:
    """Return what fits on a screen."""
    if "by" in answer:
        return Tabular(
            [*answer["by"], "n", "selected", "close calls"],
            [
                [
                    *each["key"].values(),
                    each.get("n"),
                    each.get("selected") or each.get("error", {}).get("detail"),
                    ", ".join(each.get("close_calls", ())),
                ]
                for each in answer["results"]
            ],
        )
    if "select_by" not in answer and (predictions := predictions_table(answer)):
        return predictions
    if "results" in answer:
        return rates_table(answer, list(answer["results"][0]["failed"]))
    by = answer["select_by"]
    others = [name for name in ("aic", "cv1") if name != by and name in answer["winners"]]
    return Tabular(
        ["model", "p", by, "delta", "s.e.", "weight", *others],
        [
            [model["name"], model["n_parameters"]]
            + [model[field][by] for field in ("scores", "deltas", "delta_std_errors", "weights")]
            + [model["scores"][name] for name in others]
            for model in answer["models"]
        ],
    )


def percent(count: int, total: int) -> str:
    """Return a share that reads as none or all only if it is."""
    text = f"{count / total:.1%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text) if 0 < count < total else text


def rates_table(answer: Mapping[str, Any], names: list[str]) -> Tabular:
    """Return how often a study chose these candidates, and how often it could choose none."""
    trials, rows = answer["trials"], list[list[Cell]]()
    undecided = any(any(result["undecided"].values()) for result in answer["results"])
    for result in answer["results"]:
        for criterion, counts in result["counts"].items():
            rows.append([result["n"], criterion])
            for name in names:
                failed, unscored = result["failed"][name], result["unscored"][criterion][name]
                absent = "never fitted" if failed == trials else "never scored"
                competed = failed + unscored < trials
                rows[-1].append(percent(counts[name], trials) if competed else absent)
            rows[-1] += [percent(result["undecided"][criterion], trials)] * undecided
    return Tabular(["n", "criterion", *names, *["undecided"] * undecided], rows)


def full_table(answer: Mapping[str, Any], name: TableName | None = None) -> Tabular:
    """Return one tidy table of an answer: by default its scores, or whatever else it is about."""
    if "by" in answer:
        return _of_each_series(answer, name)
    if "results" not in answer and (name == "predictions" or "select_by" not in answer):
        return Tabular(["model", "row", "quantity", "at", *_NUMBERS], list(_predictions(answer)))
    if "results" not in answer and name == "estimates":
        fields = ["name", "term", "component", *_NUMBERS, "jackknife_std_error"]
        rows = [[m["name"], *map(p.get, fields)] for m in answer["models"] for p in m["parameters"]]
        rows += [["average", *map(p.get, fields)] for p in answer.get("averaged_parameters") or ()]
        return Tabular(["model", "parameter", *fields[1:]], rows)
    if "results" in answer:
        return Tabular(
            ["n", "criterion", "model", "count", "share", "low", "high", *_LOST],
            [
                [
                    result["n"],
                    criterion,
                    name,
                    count,
                    count / answer["trials"],
                    *result["intervals"][criterion][name],
                    result["failed"][name],
                    result["unscored"][criterion][name],
                    result["undecided"][criterion],
                ]
                for result in answer["results"]
                for criterion, counts in result["counts"].items()
                for name, count in counts.items()
            ],
        )
    fields, by = ["name", "family", "status", "n_parameters", "log_likelihood"], answer["select_by"]
    return Tabular(
        [*fields, *answer["winners"], "delta", "delta_std_error", "weight", "reason"],
        [
            [model[field] for field in fields]
            + list(model["scores"].values())
            + [model[field][by] for field in ("deltas", "delta_std_errors", "weights")]
            + [model["reason"]]
            for model in answer["models"]
        ],
    )


def _of_each_series(answer: Mapping[str, Any], name: TableName | None) -> Tabular:
    tables = [None if "error" in each else full_table(each, name) for each in answer["results"]]
    header = next((table.header for table in tables if table), [])
    rows: list[list[Cell]] = []
    for each, table in zip(answer["results"], tables, strict=True):
        key, error = each["key"].values(), each.get("error", {}).get("detail")
        rows += ([*key, *row, error] for row in (table.rows if table else [[None] * len(header)]))
    return Tabular([*answer["by"], *header, "error"], rows)


def singular(kind: str) -> str:
    return kind.replace("ities", "ity").removesuffix("s")


def labelled_rows(predictions: Mapping[str, Any]) -> Iterator[tuple[Cell, Mapping[str, Any]]]:
    """Yield each new row and each contrast, with its label."""
    yield from enumerate(predictions["rows"], 1)
    for contrast in predictions.get("contrasts", ()):
        word = " over " if contrast["type"] == "ratio" else " less "
        yield word.join(map(str, contrast["rows"])), contrast


def quantities_of(row: Mapping[str, Any]) -> Iterator[tuple[str, str, Mapping[str, Any]]]:
    """Yield each quantity of a row of predictions: its kind, its title and its numbers."""
    yield "mean", "mean", row["mean"]
    for kind, title in _TITLES.items():
        yield from ((kind, title.format_map(cell), cell) for cell in row.get(kind, ()))


def _predictions(answer: Mapping[str, Any]) -> Iterator[list[Cell]]:
    for model in ({"name": "average", **answer}, *answer["models"]):
        for label, row in labelled_rows(model.get("predictions") or {"rows": []}):
            for kind, _, cell in quantities_of(row):
                quantity = cell.get("for") or singular(kind)
                yield [
                    model["name"],
                    label,
                    quantity,
                    cell.get(ARGUMENTS.get(kind, "")),
                    *map(cell.get, _NUMBERS),
                ]


def with_uncertainty(cell: Mapping[str, Any]) -> Cell:
    """Return an estimate with its interval, or else with its standard error."""
    if (value := cell["estimate"]) is None:
        return None
    if "lower" in cell:
        lower, upper = ("?" if cell[end] is None else f"{cell[end]:.5g}" for end in _NUMBERS[2:])
        return f"{value:.5g} ({lower} to {upper})"
    return f"{value:.5g}" + (f" ± {cell['std_error']:.5g}" if cell["std_error"] else "")


def predictions_table(answer: Mapping[str, Any]) -> Tabular | None:
    """Return the first rows of the average, and every contrast."""
    if not (predictions := answer.get("predictions")):
        return None
    titles = [title for _, title, _ in quantities_of(predictions["rows"][0])]
    rows: list[list[Cell]] = [
        [label, *(with_uncertainty(cell) for _, _, cell in quantities_of(row))]
        for label, row in labelled_rows(
            {**predictions, "rows": predictions["rows"][:_TERMINAL_ROWS]}
        )
    ]
    if hidden := len(predictions["rows"][_TERMINAL_ROWS:]):
        rows.insert(_TERMINAL_ROWS, [f"and {hidden:,} more", *[""] * len(titles)])
    return Tabular(["row", *titles], rows)


def remarks(answer: Mapping[str, Any]) -> list[str]:
    """What the verdict leaves out: warnings, and why any candidate failed."""
    found = [own["message"] for own in answer["warnings"] if own["code"] != "close_call"]
    if "trials" in answer:
        found += _failures(answer)
    for model in answer.get("models", ()):
        if model.get("reason"):
            found.append(f"{model['name']} failed. {model['reason']}")
        elif model["name"] == answer.get("selected"):
            found += [f"{model['name']}: {warning['message']}" for warning in model["warnings"]]
    return found


def _failures(study: Mapping[str, Any]) -> Iterator[str]:
    total = study["trials"] * len(study["results"])
    for name in study["results"][0]["failed"]:
        if count := sum(result["failed"][name] for result in study["results"]):
            some = "any" if count == total else f"{count:,}"
            yield f"{name} could not be fitted in {some} of the {total:,} trials."


def notebook_html(answer: Mapping[str, Any]) -> str:
    first, *rest = (
        f"<p>{escape(text).replace('$', '<span>$</span>')}</p>"
        for text in (verdict(answer), *remarks(answer))
    )
    return first + brief_table(answer).as_html() + "".join(rest)
