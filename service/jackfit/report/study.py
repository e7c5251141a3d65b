"""The report of a study: its truth, how often each criterion finds it, and the trials lost."""

from collections.abc import Iterator

import numpy as np

from jackfit.report import selection, wording
from jackfit.report.parts import (
    Axis,
    Card,
    Cell,
    Chart,
    Facts,
    Json,
    Mark,
    Notes,
    Part,
    Plots,
    Report,
    Table,
    cells,
)
from jackfit.report.wording import given, sentences
from jackfit.schemas import tabular

_MOST_PLOTS = 8
_MOST_COLUMNS = 30
_MOST_CANDIDATES = 500
_MOST_TICKS = 7
_DODGE = 0.35  # of the step between sizes, over which the criteria are set apart
_STANDINGS = {
    "smallest": "the true model",
    "contains": "true, with more parameters",
    "lacks": "lacks part of the truth",
    "same_terms": "the true terms, in another family",
    "other_family": "another family",
    "unknown": "",
}


def report(answer: Json, figures: Json) -> Report:
    standings = figures.get("standings", {})
    names = _ranked(answer, standings)
    drawn = [name for name in names if _count(answer, name) > 0 or _is_target(standings, name)]
    charts = [rates(answer, name, standings.get(name, "unknown")) for name in drawn[:_MOST_PLOTS]]
    total = answer["trials"] * len(answer["results"])
    unchosen = [name for name in names if name not in drawn and _failures(answer, name) < total]
    undrawn = sentences(
        drawn[_MOST_PLOTS:]
        and f"Chosen less often, and not drawn: {wording.named(drawn[_MOST_PLOTS:])}.",
        unchosen and f"Fitted, but never chosen: {wording.named(unchosen)}.",
    )
    parts: list[Part] = [
        Notes(tabular.remarks(answer)),
        Card("The truth", [Facts(list(_design(answer))), _about_standings(standings)]),
        Plots(charts),
        undrawn,
        Card("Selection rates", list(_rates_table(answer, names, standings))),
        Card("Candidates", list(_candidates(answer, names, standings))),
        Card("The criteria", list(selection.criteria(list(answer["results"][0]["counts"])))),
    ]
    return Report(answer.get("name"), _verdict(answer, standings), parts)


def _is_target(standings: Json, name: str) -> bool:
    return standings.get(name) in ("smallest", "same_terms")


def _count(answer: Json, name: str) -> int:
    return sum(counts[name] for result in answer["results"] for counts in result["counts"].values())


def _failures(answer: Json, name: str) -> int:
    return sum(result["failed"][name] for result in answer["results"])


def _ranked(answer: Json, standings: Json) -> list[str]:
    """Return the candidates: any that is right, and then the most chosen."""
    names = answer["results"][0]["failed"]
    return sorted(names, key=lambda name: (not _is_target(standings, name), -_count(answer, name)))


def _verdict(answer: Json, standings: Json) -> str:
    right = [name for name, standing in standings.items() if standing == "smallest"]
    if len(right) != 1:
        return tabular.verdict(answer)
    result, trials = max(answer["results"], key=lambda result: result["n"]), answer["trials"]
    counts = {criterion: own[right[0]] for criterion, own in result["counts"].items()}

    def rate(count: int) -> str:
        criteria = [criterion for criterion, own in counts.items() if own == count]
        whose = "every criterion" if len(criteria) == len(counts) > 1 else ", ".join(criteria)
        return f"{tabular.percent(count, trials)} ({whose})"

    ends = dict.fromkeys((min(counts.values()), max(counts.values())))
    return (
        f"At n = {result['n']:,}, the true model “{right[0]}” was chosen in"
        f" {' to '.join(map(rate, ends))} of {wording.counted(trials, 'trial')}."
    )


def _distribution(spec: Json) -> str:
    parameters = ", ".join(f"{name} = {given(value)}" for name, value in spec["parameters"].items())
    details = [
        f"a random intercept of sd {sd:g} by {name}" for name, sd in spec.get("random", {}).items()
    ]
    if spec.get("per"):
        details.append(f"one value for each {spec['per']}")
    for key, values in ({"knots": spec.get("knots")} | (spec.get("arma") or {})).items():
        details += [f"{key} ({', '.join(map(given, values))})"] if values else []
    return f"{spec['family']}({parameters})" + (
        f", with {' and '.join(details)}" if details else ""
    )


def _design(answer: Json) -> Iterator[tuple[str, str]]:
    """Yield how the data were drawn. A result of an earlier release has no request."""
    request = answer.get("request") or {}
    yield "y", _distribution(request["truth"]) if request else "not kept with this result"
    yield from ((name, _distribution(spec)) for name, spec in request.get("covariates", {}).items())
    yield from (
        (name, f"groups of {size:,} rows") for name, size in request.get("groups", {}).items()
    )
    if request.get("data") is not None:
        yield "Design", "fixed columns, the same in each trial"
    if ends := {
        side: end for side, end in (request.get("censoring") or {}).items() if end is not None
    }:
        yield "Censored", " and ".join(f"{side} {given(end)}" for side, end in ends.items())
    yield "Trials", f"{answer['trials']:,} at each size, with seed {answer['seed']}"
    yield "Sizes", "; ".join(f"{result['n']:,}" for result in answer["results"])


def _about_standings(standings: Json) -> str:
    def those(word: str) -> str:
        return wording.named([name for name, standing in standings.items() if standing == word])

    if not standings:
        return "Which candidate is right was not worked out for this result."
    unknown = those("unknown")
    return sentences(
        f"The true model is {those('smallest')}: the smallest candidate of the truth's family"
        " that contains it."
        if those("smallest")
        else f"No {'other ' * bool(unknown)}candidate has both the truth's family and its terms.",
        those("same_terms") and f"The true terms are those of {those('same_terms')}.",
        unknown and f"Whether {unknown} can give the truth was not worked out.",
    )


def rates(answer: Json, name: str, standing: str = "unknown") -> Chart:
    """Return the share of trials that chose one candidate, by criterion and sample size."""
    results, marks = sorted(answer["results"], key=lambda result: result["n"]), []
    criteria, places = list(results[0]["counts"]), np.arange(len(results))
    for k, criterion in enumerate(criteria):
        x = places + ((k + 0.5) / len(criteria) - 0.5) * _DODGE
        shares = [result["counts"][criterion][name] / answer["trials"] for result in results]
        lower, upper = zip(
            *(result["intervals"][criterion][name] for result in results), strict=True
        )
        marks += [Mark("joined", x, shares, None, k, criterion), Mark("range", x, lower, upper, k)]
    every = -(-len(results) // _MOST_TICKS)
    ticks = {float(k): f"{results[k]['n']:,}" for k in range(0, len(results), every)}
    failed = _failures(answer, name)
    caption = sentences(
        "Bars are 95% Monte Carlo intervals.",
        failed
        and f"It could not be fitted in {wording.counted(failed, 'trial')}, which count here.",
    )
    title = ": ".join(filter(None, (name, _STANDINGS[standing])))
    axes = Axis("sample size", ticks=ticks), Axis("trials that chose it", "percent")
    return Chart(title, caption, *axes, marks)


def _rates_table(answer: Json, names: list[str], standings: Json) -> Iterator[Part]:
    table = tabular.rates_table(answer, shown := names[:_MOST_COLUMNS])
    header = [Cell("criterion"), *(Cell(n, _STANDINGS[standings.get(n, "unknown")]) for n in shown)]
    header += cells(*table.header[len(shown) + 2 :])
    rows = [[Cell(f"{criterion}, n = {n}"), *cells(*rest)] for n, criterion, *rest in table.shown()]
    yield Table("Selection rates", header, rows)
    yield sentences(
        "Each is a share of all trials, including any in which a candidate could not be fitted.",
        len(header) > len(shown) + 1 and "A trial is undecided if no candidate had a score.",
        wording.the_first(len(shown), len(names), "candidates"),
    )


def _candidates(answer: Json, names: list[str], standings: Json) -> Iterator[Part]:
    results, rows = sorted(answer["results"], key=lambda result: result["n"]), []
    for name in names[:_MOST_CANDIDATES]:
        failed = [f"{r['failed'][name]:,} at n = {r['n']:,}" for r in results if r["failed"][name]]
        unscored = {c: sum(r["unscored"][c][name] for r in results) for c in results[0]["unscored"]}
        lacking = [f"{count:,} by {criterion}" for criterion, count in unscored.items() if count]
        label = Cell(name, _STANDINGS[standings.get(name, "unknown")])
        rows.append([label, *cells("; ".join(failed) or "0", "; ".join(lacking) or "0")])
    yield Table(
        "Candidates", cells("candidate", "failed trials", "fitted, with no score"), rows, (1, 2)
    )
    yield wording.the_first(len(rows), len(names), "candidates")
