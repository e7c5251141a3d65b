"""From a request's bytes to its plan, and the whole of an operation in one process."""

import numpy as np
from pydantic import BaseModel

from jackfit.limits import Limits
from jackfit.operations import select
from jackfit.operations.plan import Plan
from jackfit.schemas.base import validated
from jackfit.schemas.selections import SelectionRequest
from jackfit.tables.inline import InlineTable, parse_json


@np.errstate(all="ignore")
def plan(body: bytes, limits: Limits) -> Plan:
    request = validated(SelectionRequest, parse_json(body))
    return select.plan(request, InlineTable(request.data, limits), limits)


@np.errstate(all="ignore")
def complete(plan: Plan) -> BaseModel:
    return plan.merge(map(plan.run, range(len(plan.costs))))
