"""The report of one selection."""

from collections import defaultdict
from collections.abc import Iterator

from jackfit.core.selection.criteria import CRITERIA
from jackfit.report import estimates, predictions, wording
from jackfit.report.parts import Card, Cell, Facts, Fold, Json, Notes, Part, Plots, Report, Table
from jackfit.report.plots import selection_plots
from jackfit.report.wording import counted, given, sentences
from jackfit.schemas import tabular

_MOST_SCORES = 500
_MOST_SKIPPED = 30


def report(answer: Json, figures: Json) -> Report:
    found = Report(answer.get("name"), tabular.verdict(answer))
    parts, by = found.parts, answer["select_by"]
    parts += [Facts(list(facts(answer, figures))), Notes(tabular.remarks(answer))]
    if answer.get("predictions"):
        sources = predictions.sources(answer, [model["weights"][by] for model in answer["models"]])
        parts += predictions.parts(asked(answer, figures), sources)
    if answer["selected"]:
        parts.append(Plots(list(selection_plots(answer, figures))))
    if failed := figures.get("failed"):
        parts.append(f"Could not be drawn for this fit: {', '.join(failed).replace('_', ' ')}.")
    parts.append(Card("Scores", [*scores(answer, figures), *_about_scores(answer)]))
    if answer.get("term_weights"):
        parts.append(Card("Terms", list(estimates.averaged(answer))))
    if answer["selected"]:
        parts.append(Card("Estimates", list(_estimates(answer, figures))))
    return found


def asked(answer: Json, figures: Json) -> predictions.Asked:
    is_lifetime = bool((answer.get("censoring") or {}).get("right"))
    return predictions.Asked(answer["predictions"], figures, is_lifetime)


def facts(answer: Json, figures: Json) -> Iterator[tuple[str, str]]:
    """Yield what was fitted."""
    yield "Response", answer["response"]
    yield "Observations", f"{answer['n']:,}"
    if kinds := answer.get("censoring"):
        sides = {"right": "on the right", "left": "on the left", "interval": "within intervals"}
        counts = ", ".join(f"{kinds[kind]:,} {side}" for kind, side in sides.items() if kinds[kind])
        yield "Censored", f"{counts or 'none'}; {kinds['exact']:,} observed exactly"
    if answer["dropped_rows"]:
        yield "Dropped", counted(answer["dropped_rows"], "row")
    about = figures.get("about", {})
    if answer.get("n_groups"):
        yield (
            "Groups",
            f"{answer['n_groups']:,}" + (f", by {about['groups']}" if about.get("groups") else ""),
        )
    yield from choices(about)
    if answer.get("resolution"):
        yield "Rounded to", given(answer["resolution"])


def choices(about: Json) -> Iterator[tuple[str, str]]:
    """Yield the request's columns that describe the rows."""
    for key, title in (("weights", "Weights"), ("order", "In order of")):
        if about.get(key):
            yield title, about[key]
    if ends := about.get("truncation"):
        pairs = zip(("below", "above"), ends, strict=True)
        yield (
            "Truncated",
            " and ".join(f"{side} {given(end)}" for side, end in pairs if end is not None),
        )


def scores(answer: Json, figures: Json, most: int = _MOST_SCORES) -> Iterator[Part]:
    """Yield the main table, with the numbers that decide next to the names."""
    table, models = tabular.brief_table(answer), answer["models"]
    first = [table.header.index(title) for title in ("model", "delta", "weight", "s.e.")]
    order = list(dict.fromkeys([*first, *range(len(table.header))]))
    rows = [[Cell(tabular.shown(row[k])) for k in order] for row in table.rows[:most]]
    for row, model in zip(rows, models, strict=False):
        row[0] = Cell(model["name"], "failed" * (model["status"] == "failed"))
    header = [Cell(table.header[k].replace("s.e.", "s.e. of delta")) for k in order]
    yield Table("Scores", header, rows)
    total = figures.get("about", {}).get("candidates", 0)
    yield sentences(
        wording.the_first(most, len(models), "candidates"),
        total > len(models) and f"The request kept only the best {len(models):,} of {total:,}.",
    )


def _about_scores(answer: Json) -> Iterator[Part]:
    yield (
        f"Lower is better. The delta is how far {answer['select_by']} is above the best, and p"
        " counts parameters. Weights are not probabilities of being right."
    )
    chosen = defaultdict(list)
    for criterion, name in answer["winners"].items():
        chosen[name].append(criterion)
    titles = {name: "Best by" if name else "No score by" for name in chosen}
    yield Facts([(f"{titles[n]} {', '.join(c)}", n or "any candidate") for n, c in chosen.items()])
    yield Fold("What the criteria are", list(criteria(list(answer["winners"]))))
    if skipped := answer.get("skipped"):
        reasons = Facts([(each["name"], each["reason"]) for each in skipped[:_MOST_SKIPPED]])
        note = wording.the_first(_MOST_SKIPPED, len(skipped), "candidates", "The JSON")
        yield Fold(f"Not tried: {counted(len(skipped), 'member')} of a set", [reasons, note])


def criteria(names: list[str]) -> Iterator[Part]:
    known = [CRITERIA[name] for name in names if name in CRITERIA]
    rows = [[Cell(each.name, each.title), Cell(each.formula)] for each in known]
    yield Table("Criteria", [Cell("criterion"), Cell("formula")], rows, (1,))
    yield (
        "L is the log-likelihood, p the number of parameters and n that of observations. J is the"
        " jackknife log-likelihood: L less the sum of what each deletion gains by a refit, d. Each"
        " criterion chooses the candidate with its lowest value."
    )


def _estimates(answer: Json, figures: Json) -> Iterator[Part]:
    fitted = [model for model in answer["models"] if model["status"] == "ok"]
    for k, model in enumerate(fitted[: tabular.MOST_ESTIMATED]):
        # The winner's warnings are at the top of the report.
        warnings = Notes([warning["message"] for warning in model["warnings"] if k])
        yield Fold(model["name"], [*estimates.estimates(model, figures), warnings], k == 0)
    yield wording.the_first(
        tabular.MOST_ESTIMATED, len(fitted), "models", "The CSV of the estimates"
    )
