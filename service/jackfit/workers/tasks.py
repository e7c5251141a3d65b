"""The steps of an operation, as workers run them. Imports are late to keep the server light."""

import gc
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from pydantic import BaseModel

from jackfit.errors import InvalidInput
from jackfit.limits import AS_A_JOB, Limits
from jackfit.schemas.jobs import Kind
from jackfit.workers.parcels import Parcel, Spool, content, opened, unpack

if TYPE_CHECKING:
    from jackfit.operations.plan import Plan

_NOT_WORTH_SHARING = 2.5e-3  # seconds


@dataclass(frozen=True)
class Order:
    """A request, still unparsed."""

    kind: Kind
    body: Parcel
    limits: Limits
    spare_seed: int = 0

    def plan(self) -> "Plan":
        from jackfit.operations import requests

        return requests.plan(content(self.body), self.limits, self.kind, self.spare_seed)


@dataclass(frozen=True)
class Planned:
    plan: Parcel
    costs: Sequence[float]
    units: Sequence[int]


def check(order: Order) -> tuple[int, str]:
    """Refuse a job that cannot work. Returns its units of progress and its request's digest."""
    with opened(order.body) as body:
        digest = hashlib.file_digest(body, "sha256").hexdigest()
    return sum(order.plan().units), digest


def plan(order: Order, spool: Spool) -> Planned:
    made = order.plan()
    return Planned(spool.pack([made]), made.costs, made.units)


def plan_or_answer(order: Order, spool: Spool) -> Planned | Parcel:
    """The answer itself, if sharing the work out would take longer than doing it."""
    from jackfit.operations import requests

    made = order.plan()
    if made.resampling_seconds > order.limits.request_seconds:
        raise InvalidInput(
            f"The resampling would take about {made.resampling_seconds:,.0f} seconds, and a request"
            f" has {order.limits.request_seconds:g} (JACKFIT_REQUEST_SECONDS). {AS_A_JOB}"
        )
    if sum(made.costs) < _NOT_WORTH_SHARING:
        return spool.parcel(requests.complete(made))
    return Planned(spool.pack([made]), made.costs, made.units)


def run(plan: Parcel, chunks: Sequence[int], spool: Spool) -> Parcel:
    return spool.pack(map(next(unpack(plan)).run, chunks))


def merge(plan: Parcel, results: Sequence[Parcel], spool: Spool) -> Parcel:
    from jackfit.operations import requests

    return spool.parcel(
        requests.merged(next(unpack(plan)), chain.from_iterable(map(unpack, results)))
    )


def catalogue(name: str) -> BaseModel:
    from jackfit.operations import catalogue

    listing: BaseModel = getattr(catalogue, name)()
    return listing


def warm() -> None:
    """Import and exercise the common paths, so that the first caller does not pay for it."""
    from jackfit.operations import requests
    from jackfit.schemas import selections, simulations

    worded = {"data": {"y": ["no", "yes", "yes"]}}
    for request in (selections.EXAMPLES[0], worded):
        requests.complete(Order("selection", json.dumps(request).encode(), Limits()).plan())
    Order("simulation", json.dumps(simulations.EXAMPLE).encode(), Limits()).plan()
    gc.freeze()
