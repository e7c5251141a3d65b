"""Datasets. One that is deleted is hidden at once, and goes when no unfinished job needs it."""

import os
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from jackfit.errors import NotFound
from jackfit.limits import Limits
from jackfit.schemas.datasets import Contents, Dataset, Datasets, Source
from jackfit.schemas.jobs import UNFINISHED
from jackfit.store import blobs, quota
from jackfit.store.database import Database, new_id
from jackfit.store.tables import datasets, jobs
from jackfit.workers.parcels import Parcel, Spool, size

_TABLE, _FILE, _SOURCE = "table", "file", "source"
_UNREAD_SECONDS = 3600  # for which a file that could not be read waits for its options
_CACHE_BYTES = 2 * 2**30


class Original(NamedTuple):
    """This is a file as it came to the page, which can read it again with other options."""

    source: Source
    file: Parcel


def printable(name: str | None) -> str | None:
    """Return a name as lists may show it."""
    return name and "".join(filter(str.isprintable, name))[:255]


def _values(original: Original) -> dict[str, Parcel]:
    return {_SOURCE: original.source.model_dump_json().encode(), _FILE: original.file}


def _dataset(row: sa.Row[Any]) -> Dataset:
    contents = dict(Contents.model_validate_json(row.contents))
    return Dataset(id=row.id, name=row.name, created_at=row.created_at, **contents)


def visible(connection: sa.Connection, owner: str, dataset_id: str) -> sa.Row[Any]:
    query = datasets.select().where(
        datasets.c.id == dataset_id, datasets.c.owner == owner, ~datasets.c.deleted
    )
    if not dataset_id.isalnum() or (row := connection.execute(query).first()) is None:
        raise NotFound("There is no such dataset.")
    return row


def sweep(connection: sa.Connection) -> None:
    needed = sa.exists().where(jobs.c.dataset_id == datasets.c.id, jobs.c.status.in_(UNFINISHED))
    waits = (datasets.c.contents == "") & (datasets.c.created_at > time.time() - _UNREAD_SECONDS)
    gone = datasets.delete().where(datasets.c.deleted, ~needed, ~waits).returning(datasets.c.id)
    for dataset_id in connection.scalars(gone).all():
        blobs.delete(connection, dataset_id)


@dataclass(frozen=True)
class Cache:
    """Local copies for workers to map. It can be lost at any time."""

    database: Database
    folder: Path
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def lend(self, dataset_id: str, spool: Spool) -> Path:
        """Give a link of the borrower's own, which outlives the cache's."""
        own = spool.new_file()
        try:
            os.link(self.folder / dataset_id, own)
            own.touch()
        except FileNotFoundError:
            with self.database.reading() as connection, own.open("wb") as file:
                file.writelines(blobs.pieces(connection, dataset_id, _TABLE))
            if not own.stat().st_size:
                raise NotFound("There is no such dataset.") from None
            self.keep(dataset_id, own)
        return own

    def keep(self, dataset_id: str, path: Path) -> None:
        with self._lock:
            self.folder.mkdir(exist_ok=True)
            if not (self.folder / dataset_id).exists():
                os.link(path, self.folder / dataset_id)
            held = 0
            for copy in sorted(self.folder.iterdir(), key=lambda own: -own.stat().st_mtime):
                if (held := held + copy.stat().st_size) > _CACHE_BYTES:
                    copy.unlink()

    def forget(self, dataset_id: str) -> None:
        with self._lock:
            (self.folder / dataset_id).unlink(missing_ok=True)


@dataclass(frozen=True)
class DatasetStore:
    database: Database
    cache: Cache
    limits: Limits
    owner: str

    def create(
        self, contents: Contents, name: str | None, table: Path, original: Original | None = None
    ) -> Dataset:
        values: dict[str, Parcel] = {_TABLE: table, **(_values(original) if original else {})}
        with self.database.writing(alone=True) as connection:
            dataset_id = self._insert(connection, name, contents.model_dump_json(), values)
            created = _dataset(visible(connection, self.owner, dataset_id))
        self.cache.keep(dataset_id, table)
        return created

    def hold(self, original: Original) -> str:
        """Keep a file that could not be read for a while, as a hidden dataset with no contents."""
        with self.database.writing(alone=True) as connection:
            sweep(connection)
            return self._insert(connection, original.source.name, "", _values(original))

    def _insert(
        self, connection: sa.Connection, name: str | None, contents: str, values: dict[str, Parcel]
    ) -> str:
        dataset_id, total = new_id(), sum(map(size, values.values()))
        self.database.check_room(total)
        quota.check(connection, self.owner, total, self.limits)
        row = {
            "id": dataset_id,
            "owner": self.owner,
            "name": printable(name),
            "contents": contents,
            "created_at": self.database.now,
            "deleted": not contents,
            "size": total,
        }
        connection.execute(datasets.insert().values(row))
        for part, value in values.items():
            blobs.write(connection, dataset_id, part, value)
        return dataset_id

    def _own(self, dataset_id: str) -> sa.ColumnElement[bool]:
        """Match a dataset of this owner, or a file that is held for them."""
        there = ~datasets.c.deleted | (datasets.c.contents == "")
        known = datasets.c.id == dataset_id if dataset_id.isalnum() else sa.false()
        return known & (datasets.c.owner == self.owner) & there

    def source(self, dataset_id: str) -> Source | None:
        """Say how a dataset was read, if its file was kept."""
        with self.database.reading() as connection:
            if not connection.scalar(sa.select(datasets.c.id).where(self._own(dataset_id))):
                return None
            text = b"".join(blobs.pieces(connection, dataset_id, _SOURCE))
        return Source.model_validate_json(text) if text else None

    def original(self, dataset_id: str, spool: Spool) -> Original:
        if (source := self.source(dataset_id)) is None:
            raise NotFound("That file is no longer here. Upload it again.")
        with self.database.reading() as connection:
            return Original(source, blobs.read(connection, dataset_id, _FILE, spool))

    def discard(self, dataset_id: str) -> None:
        """Delete a reading that another has replaced, unless a job was made from it."""
        unused = ~sa.exists().where(jobs.c.dataset_id == datasets.c.id)
        with self.database.deleting(alone=True) as connection:
            replaced = datasets.update().where(self._own(dataset_id), unused)
            connection.execute(replaced.values(deleted=True, created_at=0))  # so it waits no more
            sweep(connection)
        self.cache.forget(dataset_id)

    def named(self, name: str) -> list[str]:
        """Return the ids of the datasets of one name, newest first."""
        own = datasets.c.owner == self.owner, datasets.c.name == name, ~datasets.c.deleted
        with self.database.reading() as connection:
            query = sa.select(datasets.c.id).where(*own).order_by(datasets.c.id.desc())
            return list(connection.scalars(query))

    def get(self, dataset_id: str) -> Dataset:
        with self.database.reading() as connection:
            return _dataset(visible(connection, self.owner, dataset_id))

    def lend(self, dataset_id: str, spool: Spool) -> Path:
        with self.database.reading() as connection:
            visible(connection, self.owner, dataset_id)
        return self.cache.lend(dataset_id, spool)

    def page(self, limit: int, after: str | None) -> Datasets:
        query = datasets.select().where(datasets.c.owner == self.owner, ~datasets.c.deleted)
        rows, following = self.database.page(query, datasets.c.id, limit, after)
        return Datasets(datasets=list(map(_dataset, rows)), next=following)

    def delete(self, dataset_id: str) -> None:
        with self.database.deleting(alone=True) as connection:
            visible(connection, self.owner, dataset_id)
            self.cache.forget(dataset_id)  # first, in case the disk is full
            connection.execute(
                datasets.update().where(datasets.c.id == dataset_id).values(deleted=True)
            )
            sweep(connection)
        self.cache.forget(dataset_id)
