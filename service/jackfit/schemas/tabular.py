"""An answer as a sentence and as its main table, for reports, CSV, terminals and notebooks."""

import csv
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

Cell = str | int | float | None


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
    return f"{best}, the only candidate with a score."


def brief_table(answer: Mapping[str, Any]) -> Tabular:
    """What fits on a screen."""
    if "results" in answer:
        names = list(answer["results"][0]["failed"])
        rows: list[list[Cell]] = [
            [result["n"], criterion, *(f"{counts[name] / answer['trials']:.1%}" for name in names)]
            for result in answer["results"]
            for criterion, counts in result["counts"].items()
        ]
        return Tabular(["n", "criterion", *names], rows)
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


def full_table(answer: Mapping[str, Any]) -> Tabular:
    if "results" in answer:
        return Tabular(
            ["n", "criterion", "model", "count", "share", "low", "high"],
            [
                [
                    result["n"],
                    criterion,
                    name,
                    count,
                    count / answer["trials"],
                    *result["intervals"][criterion][name],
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


def predictions_table(answer: Mapping[str, Any]) -> Tabular | None:
    """The first rows of the average, each with its standard error."""

    def cell(own: Mapping[str, float | None]) -> Cell:
        value, error = own["estimate"], own["std_error"]
        return None if value is None else f"{value:.5g}" + (f" ± {error:.5g}" if error else "")

    if not (predictions := answer.get("predictions")):
        return None
    first = predictions["rows"][0]
    header = [f"quantile {own['probability']}" for own in first["quantiles"]]
    header += [f"P(above {own['threshold']:g})" for own in first["exceedances"]]
    return Tabular(
        ["row", "mean", *header],
        [
            [k, *map(cell, [row["mean"], *row["quantiles"], *row["exceedances"]])]
            for k, row in enumerate(predictions["rows"][:50], 1)
        ],
    )


def remarks(answer: Mapping[str, Any]) -> list[str]:
    """What the verdict leaves out: warnings, and why any candidate failed."""
    found = [own["message"] for own in answer["warnings"] if own["code"] != "close_call"]
    for model in answer.get("models", ()):
        if model["reason"]:
            found.append(f"{model['name']} failed. {model['reason']}")
        elif model["name"] == answer["selected"]:
            found += [f"{model['name']}: {warning['message']}" for warning in model["warnings"]]
    return found


def notebook_html(answer: Mapping[str, Any]) -> str:
    first, *rest = (
        f"<p>{escape(text).replace('$', '<span>$</span>')}</p>"
        for text in (verdict(answer), *remarks(answer))
    )
    return first + brief_table(answer).as_html() + "".join(rest)
