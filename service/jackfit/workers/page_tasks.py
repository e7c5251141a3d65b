"""The small tasks that the page asks of workers. Imports are late to keep the server light."""

from pathlib import Path

from jackfit.limits import Limits
from jackfit.schemas.datasets import Offer, Source
from jackfit.workers.parcels import Parcel, Spool, content


def unwrap(body: Parcel, media_type: str, limits: Limits, spool: Spool) -> tuple[Source, Parcel]:
    from jackfit.operations import offering

    source, file = offering.unwrapped(content(body), media_type, limits)
    return source, spool.parcel(file)


def offer(dataset: Parcel) -> Offer:
    from jackfit.operations import offering
    from jackfit.operations.stored import StoredTable

    assert isinstance(dataset, Path)
    return offering.offer(StoredTable(dataset))


def typed_rows(text: Parcel, limits: Limits) -> dict[str, list[float | str | None]]:
    from jackfit.operations import offering

    return offering.typed_rows(content(text), limits)


def kept_fit(answer: Parcel) -> bytes:
    from jackfit.operations import offering

    return offering.kept_fit(content(answer))
