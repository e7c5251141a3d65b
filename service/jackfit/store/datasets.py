"""Datasets. One that is deleted is hidden at once, and goes when no unfinished job needs it."""

import os
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from jackfit.errors import NotFound
from jackfit.limits import Limits
from jackfit.schemas.datasets import Contents, Dataset, Datasets
from jackfit.schemas.jobs import UNFINISHED
from jackfit.store import blobs, quota
from jackfit.store.database import Database, new_id
from jackfit.store.tables import datasets, jobs
from jackfit.workers.parcels import Spool

_TABLE = "table"
_CACHE_BYTES = 2 * 2**30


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
    gone = datasets.delete().where(datasets.c.deleted, ~needed).returning(datasets.c.id)
    for dataset_id in connection.scalars(gone).all():
        blobs.delete(connection, dataset_id)


@dataclass(frozen=True)
class Cache:
    """Local copies for workers to map. It can be lost at any time."""

    database: Database
    folder: Path
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def lend(self, dataset_id: str, spool: Spool) -> Path:
        """A link of the borrower's own, which outlives the cache's."""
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

    def create(self, contents: Contents, name: str | None, table: Path) -> Dataset:
        dataset_id = new_id()
        row = {
            "id": dataset_id,
            "owner": self.owner,
            "name": name and "".join(filter(str.isprintable, name))[:255],
            "contents": contents.model_dump_json(),
            "created_at": self.database.now,
            "deleted": False,
            "size": table.stat().st_size,
        }
        with self.database.writing(alone=True) as connection:
            self.database.check_room(table.stat().st_size)
            quota.check(connection, self.owner, table.stat().st_size, self.limits)
            connection.execute(datasets.insert().values(row))
            blobs.write(connection, dataset_id, _TABLE, table)
            created = _dataset(visible(connection, self.owner, dataset_id))
        self.cache.keep(dataset_id, table)
        return created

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
