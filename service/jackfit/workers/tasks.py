"""The steps of an operation, as workers run them. Imports are late to keep the server light."""

import gc
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from jackfit.errors import InvalidInput
from jackfit.json_text import parse_json
from jackfit.limits import AS_A_JOB, Limits
from jackfit.report.documents import Form, rendered
from jackfit.schemas.datasets import Contents, ReadOptions
from jackfit.schemas.jobs import Operation
from jackfit.workers.parcels import Parcel, Spool, content, unpack

if TYPE_CHECKING:
    from jackfit.operations.plan import Plan

HEAVY_SECONDS = 0.3  # as estimated
_NOT_WORTH_SHARING = 2.5e-3


@dataclass(frozen=True)
class Order:
    """A request, still unparsed."""

    kind: Operation
    body: Parcel
    limits: Limits
    spare_seed: int = 0
    dataset: Path | None = None

    def plan(self) -> "Plan":
        return self.planned(parse_json(content(self.body)))

    def planned(self, request: object) -> "Plan":
        from jackfit.operations import requests

        table = None
        if self.dataset:
            from jackfit.operations.stored import StoredTable

            table = StoredTable(self.dataset)
        return requests.planned(request, self.limits, self.kind, self.spare_seed, table)


@dataclass(frozen=True)
class Planned:
    plan: Parcel
    costs: Sequence[float]
    units: Sequence[int]
    seconds: float  # in all, as estimated

    @staticmethod
    def of(made: "Plan", spool: Spool) -> "Planned":
        return Planned(
            spool.pack([made]), made.costs, made.units, sum(made.costs) + made.resampling_seconds
        )


class Result(NamedTuple):
    answer: Parcel
    figures: Parcel


def check(order: Order) -> tuple[int, str | None]:
    """Refuse a job that cannot work. Return its units of progress, and its name."""
    request: Any = parse_json(content(order.body))
    return sum(order.planned(request).units), request.get("name")


def plan(order: Order, spool: Spool) -> Planned:
    return Planned.of(order.plan(), spool)


def plan_or_answer(order: Order, drawn: bool, spool: Spool) -> Planned | Result:
    """The answer itself, if sharing the work out would take longer than doing it."""
    from jackfit.operations import requests

    made = order.plan()
    if made.resampling_seconds > order.limits.request_seconds:
        raise InvalidInput(
            f"The resampling would take about {made.resampling_seconds:,.0f} seconds, and a request"
            f" has {order.limits.request_seconds:g} (JACKFIT_REQUEST_SECONDS). {AS_A_JOB}"
        )
    seconds = sum(made.costs) + made.resampling_seconds
    if seconds < (HEAVY_SECONDS if len(made.costs) == 1 else _NOT_WORTH_SHARING):
        return Result(*map(spool.parcel, requests.complete(made, drawn)))
    return Planned.of(made, spool)


def run(plan: Parcel, chunks: Sequence[int], spool: Spool) -> Parcel:
    return spool.pack(map(next(unpack(plan)).run, chunks))


def merge(plan: Parcel, results: Sequence[Parcel], drawn: bool, spool: Spool) -> Result:
    from jackfit.operations import requests

    each = chain.from_iterable(map(unpack, results))
    return Result(*map(spool.parcel, requests.merged(next(unpack(plan)), each, drawn)))


def render(result: Result, form: Form, spool: Spool) -> Parcel:
    return spool.parcel(rendered(content(result.answer), content(result.figures), form))


def convert(
    body: Parcel, media_type: str, options: ReadOptions, limits: Limits, target: Path
) -> tuple[Contents, str | None]:
    from jackfit.operations import datasets

    return datasets.convert(content(body), media_type, options, limits, target)


def catalogue(name: str) -> BaseModel:
    from jackfit.operations import catalogue

    listing: BaseModel = getattr(catalogue, name)()
    return listing


def warm() -> None:
    """Import and exercise the common paths, so that the first caller does not pay for it."""
    from jackfit.operations import requests
    from jackfit.schemas import selections

    for request in (selections.EXAMPLES[0], {"data": ["no", "yes", "yes"]}):
        requests.complete(Order("selection", json.dumps(request).encode(), Limits()).plan())
    gc.freeze()
