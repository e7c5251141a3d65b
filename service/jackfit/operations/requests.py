"""From a request's bytes to its plan, and from its chunks' results to the answer's bytes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import orjson

from jackfit.errors import DatasetNeeded, InvalidInput
from jackfit.json_text import parse_json
from jackfit.limits import Limits
from jackfit.operations import select, simulate
from jackfit.operations.plan import Plan
from jackfit.schemas.base import validated
from jackfit.schemas.jobs import Kind
from jackfit.schemas.selections import SelectionRequest
from jackfit.schemas.simulations import SimulationRequest
from jackfit.tables.columns import Table
from jackfit.tables.inline import InlineTable


def plan(
    body: bytes,
    limits: Limits,
    kind: Kind = "selection",
    spare_seed: int = 0,
    dataset: Table | None = None,
) -> Plan:
    """Plan the request in a body of JSON."""
    return planned(parse_json(body), limits, kind, spare_seed, dataset)


@np.errstate(all="ignore")
def planned(
    content: object,
    limits: Limits,
    kind: Kind = "selection",
    spare_seed: int = 0,
    dataset: Table | None = None,
) -> Plan:
    """Plan a request. `spare_seed` is for a simulation without one; `dataset` is the one named."""
    if kind == "simulation":
        return simulate.plan(validated(SimulationRequest, content), limits, spare_seed)
    request = validated(SelectionRequest, content)
    if (request.data is None) == (request.dataset is None):
        raise InvalidInput("Give either data or dataset.", "/data")
    if request.dataset and dataset is None:
        raise DatasetNeeded(request.dataset)
    return select.plan(request, dataset or InlineTable(request.data, limits), limits)


@np.errstate(all="ignore")
def merged(plan: Plan, results: Iterable[Any], drawn: bool) -> tuple[bytes, bytes]:
    """The answer and, if it is to be drawn, the data for its plots."""
    answer, figures = (
        orjson.dumps(part, option=orjson.OPT_SERIALIZE_NUMPY) for part in plan.merge(results, drawn)
    )
    return answer, figures


def complete(plan: Plan, drawn: bool = False) -> tuple[bytes, bytes]:
    return merged(plan, map(plan.run, range(len(plan.costs))), drawn)
