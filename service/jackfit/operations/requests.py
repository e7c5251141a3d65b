"""From a request's bytes to its plan, and from its chunks' results to the answer's bytes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from jackfit.errors import DatasetNeeded, InvalidInput
from jackfit.json_text import parse_json, written
from jackfit.limits import Limits
from jackfit.operations import many, predict, select, simulate
from jackfit.operations.plan import Plan
from jackfit.schemas.base import validated
from jackfit.schemas.jobs import Operation
from jackfit.schemas.selections import PredictionRequest, SelectionRequest
from jackfit.schemas.simulations import SimulationRequest
from jackfit.tables.columns import Table
from jackfit.tables.inline import InlineTable


def plan(
    body: bytes,
    limits: Limits,
    kind: Operation = "selection",
    spare_seed: int = 0,
    dataset: Table | None = None,
) -> Plan:
    """Plan the request in a body of JSON."""
    return planned(parse_json(body), limits, kind, spare_seed, dataset)


@np.errstate(all="ignore")
def planned(
    content: object,
    limits: Limits,
    kind: Operation = "selection",
    spare_seed: int = 0,
    dataset: Table | None = None,
) -> Plan:
    """Plan a request. `spare_seed` is for a simulation without one; `dataset` is the one named."""
    if kind == "simulation":
        return simulate.plan(validated(SimulationRequest, content), limits, spare_seed)
    if kind == "prediction":
        asked = validated(PredictionRequest, content)
        return predict.plan(asked, _table(asked, dataset, limits), limits)
    request = validated(SelectionRequest, content)
    if (table := _table(request, dataset, limits)) is None:
        raise InvalidInput("Give either data or dataset.", "/data")
    if not request.by:
        return select.plan(request, table, limits)
    new = request.predict and request.predict.data
    new_rows = None if new is None else InlineTable(new, limits, "/predict/data")
    return many.plan(request, table, new_rows, limits)


def _table(
    request: SelectionRequest | PredictionRequest, dataset: Table | None, limits: Limits
) -> Table | None:
    if request.data is not None and request.dataset is not None:
        raise InvalidInput("Give either data or dataset.", "/data")
    if request.dataset and dataset is None:
        raise DatasetNeeded(request.dataset)
    return dataset if request.data is None else InlineTable(request.data, limits)


@np.errstate(all="ignore")
def merged(plan: Plan, results: Iterable[Any], drawn: bool) -> tuple[bytes, bytes]:
    """The answer and, if it is to be drawn, the data for its plots."""
    answer, figures = map(written, plan.merge(results, drawn))
    return answer, figures


def complete(plan: Plan, drawn: bool = False) -> tuple[bytes, bytes]:
    return merged(plan, map(plan.run, range(len(plan.costs))), drawn)
