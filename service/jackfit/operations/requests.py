"""From a request's bytes to its plan, and the whole of an operation in one process."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import orjson

from jackfit.limits import Limits
from jackfit.operations import select, simulate
from jackfit.operations.plan import Plan
from jackfit.schemas.base import validated
from jackfit.schemas.jobs import Kind
from jackfit.schemas.selections import SelectionRequest
from jackfit.schemas.simulations import SimulationRequest
from jackfit.tables.inline import InlineTable, parse_json


@np.errstate(all="ignore")
def plan(body: bytes, limits: Limits, kind: Kind = "selection", spare_seed: int = 0) -> Plan:
    """`spare_seed` serves a simulation that names none."""
    if kind == "simulation":
        return simulate.plan(validated(SimulationRequest, parse_json(body)), limits, spare_seed)
    request = validated(SelectionRequest, parse_json(body))
    return select.plan(request, InlineTable(request.data, limits), limits)


@np.errstate(all="ignore")
def merged(plan: Plan, results: Iterable[Any]) -> bytes:
    return orjson.dumps(plan.merge(results), option=orjson.OPT_SERIALIZE_NUMPY)


def complete(plan: Plan) -> bytes:
    return merged(plan, map(plan.run, range(len(plan.costs))))
