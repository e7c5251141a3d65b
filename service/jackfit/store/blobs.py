"""Large values, stored in parts under a holder (a job or a dataset) and a name."""

from collections.abc import Iterator
from functools import partial

import sqlalchemy as sa

from jackfit.store.tables import parts
from jackfit.workers.parcels import Parcel, Spool, opened

_PART = 2**20


def write(connection: sa.Connection, holder: str, name: str, parcel: Parcel) -> None:
    with opened(parcel) as stream:
        for position, content in enumerate(iter(partial(stream.read, _PART), b"")):
            row = {"holder": holder, "name": name, "position": position, "content": content}
            connection.execute(parts.insert(), row)


def _named(holder: str, prefix: str) -> sa.ColumnElement[bool]:
    return (parts.c.holder == holder) & parts.c.name.startswith(prefix)


def pieces(connection: sa.Connection, holder: str, prefix: str) -> Iterator[bytes]:
    """Yield the pieces of every value whose name begins so, in order."""
    query = sa.select(parts.c.content).where(_named(holder, prefix))
    query = query.order_by(parts.c.name, parts.c.position)
    with connection.execute(query, execution_options={"yield_per": 8}) as rows:
        yield from rows.scalars()


def read(connection: sa.Connection, holder: str, prefix: str, spool: Spool) -> Parcel:
    return spool.joined(pieces(connection, holder, prefix))


def names(connection: sa.Connection, holder: str, prefix: str) -> list[str]:
    query = sa.select(parts.c.name).where(_named(holder, prefix), parts.c.position == 0)
    return list(connection.scalars(query))


def delete(connection: sa.Connection, holder: str, prefix: str = "") -> None:
    connection.execute(parts.delete().where(_named(holder, prefix)))
