"""How much one owner may keep."""

import sqlalchemy as sa

from jackfit.errors import StoreFull
from jackfit.limits import Limits
from jackfit.store.tables import datasets, jobs


def check(connection: sa.Connection, owner: str, more: int, limits: Limits) -> None:
    totals = (
        sa.select(sa.func.sum(own.c.size)).where(own.c.owner == owner) for own in (jobs, datasets)
    )
    if more + sum(connection.scalar(total) or 0 for total in totals) > limits.max_stored_bytes:
        raise StoreFull(
            limits.refusal("max_stored_bytes", "What you have stored, in bytes,")
            + " Delete jobs or datasets."
        )
