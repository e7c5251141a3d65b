"""The figures of one selection for each series: a little about each of the first ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import orjson

from jackfit.core.selection.scoring import Options, ScoredModel, outcomes
from jackfit.operations.answers import Answer
from jackfit.operations.figures.attempts import attempted
from jackfit.operations.figures.context import new_rows
from jackfit.operations.figures.scales import scales
from jackfit.operations.figures.selection import Figures
from jackfit.schemas.tabular import MOST_SERIES

if TYPE_CHECKING:
    from jackfit.operations.select import SelectionPlan

# The fits were not kept, so a plot costs its winner's fit once more.
_DRAWN = 6
_MOST_SECONDS = 0.25  # that a series' dearest candidate is expected to take


def of_series(
    answers: Sequence[bytes], plan_of: Callable[[int], "SelectionPlan"], same_rows: bool
) -> Answer:
    """Return the figures of the first series, given each one's answer and a way to plan it.

    `others` has what holds for the rest too, which with `same_rows` includes the new rows.
    """
    each: list[Answer] = []
    for k, text in enumerate(answers[:MOST_SERIES]):
        answer = orjson.loads(text)
        makers = {} if "error" in answer else {"own": partial(_of_one, plan_of, k, answer)}
        each.append(attempted(makers).get("own", {}))
    first, shared = next(filter(None, each), {}), ["about", *["new_rows"] * same_rows]
    return {"series": each, "others": {key: first[key] for key in shared if key in first}}


def _of_one(plan_of: Callable[[int], "SelectionPlan"], k: int, answer: Answer) -> Answer:
    plan = plan_of(k)
    data, context, question = plan.observed.data, plan.context, plan.wanted.question
    found: Answer = {"about": context.about | {"candidates": len(plan.entries)}}
    if question:
        found["new_rows"] = new_rows(question, plan.observed.end, context.dates)
    winner = [e.candidate for e in plan.entries if e.candidate.name == answer["selected"]]
    found["scales"] = {candidate.name: scales(candidate, data) for candidate in winner}
    if k >= _DRAWN or not winner:
        return found
    bare = Options(["aic"], float("inf"), plan.wanted.resampling)  # no deletion need be exact
    fitted = []
    if not context.history and max(replace(plan, wanted=bare).costs) <= _MOST_SECONDS:
        fitted = [each for each in outcomes(winner, data, bare) if isinstance(each, ScoredModel)]
    return found | Figures(fitted, plan.observed, context, None).main()
