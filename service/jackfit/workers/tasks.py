"""The steps of an operation, as workers run them. Imports are late to keep the server light."""

import gc
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from pydantic import BaseModel

from jackfit.limits import Limits
from jackfit.workers.parcels import Parcel, Spool, content, unpack

_NOT_WORTH_SHARING = 2.5e-3  # seconds


@dataclass(frozen=True)
class Planned:
    plan: Parcel
    costs: Sequence[float]


def plan_or_answer(body: Parcel, limits: Limits, spool: Spool) -> Planned | Parcel:
    """The answer itself, if sharing the work out would take longer than doing it."""
    from jackfit.operations import requests

    plan = requests.plan(content(body), limits)
    if sum(plan.costs) < _NOT_WORTH_SHARING:
        return spool.parcel(requests.complete(plan).model_dump_json().encode())
    return Planned(spool.pack([plan]), plan.costs)


def run(plan: Parcel, chunks: Sequence[int], spool: Spool) -> Parcel:
    return spool.pack(map(next(unpack(plan)).run, chunks))


def merge(plan: Parcel, results: Sequence[Parcel], spool: Spool) -> Parcel:
    answer = next(unpack(plan)).merge(chain.from_iterable(map(unpack, results)))
    return spool.parcel(answer.model_dump_json().encode())


def catalogue(name: str) -> BaseModel:
    from jackfit.operations import catalogue

    listing: BaseModel = getattr(catalogue, name)()
    return listing


def warm() -> None:
    """Import and exercise the common path, so that the first caller does not pay for it."""
    from jackfit.operations import requests
    from jackfit.schemas.selections import EXAMPLES

    requests.complete(requests.plan(json.dumps(EXAMPLES[0]).encode(), Limits()))
    gc.freeze()
