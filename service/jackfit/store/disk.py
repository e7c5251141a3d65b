"""The disk under SQLite: room kept back so that a full one can be cleared, and room given back."""

import os
import shutil
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

from jackfit.errors import DISK_FULL, StoreFull

_RESERVE_BYTES = 8 * 2**20  # a deletion is itself a write
_PAGES_AT_ONCE = 1000  # which must fit in the reserve
_INCREMENTAL = 2


class Disk:
    def __init__(self, database: Path, writer: threading.Lock):
        self._database, self._writer = database, writer
        self._reserve = database.with_name("reserve")

    def _connection(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self._database, timeout=1, isolation_level=None))

    def prepare(self) -> None:
        """Let the file shrink, which one that was made without that setting needs a rebuild for."""
        with suppress(sqlite3.OperationalError), self._connection() as connection:
            if connection.execute("PRAGMA auto_vacuum").fetchone()[0] != _INCREMENTAL:
                connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
        with suppress(StoreFull):
            self.keep_reserve()

    def need(self, size: int) -> None:
        if shutil.disk_usage(self._database.parent).free < size:
            raise StoreFull(DISK_FULL)

    def keep_reserve(self) -> None:
        """Make the reserve if it is missing, and raise StoreFull if there is no room to work."""
        missing = 0 if self._reserve.exists() else _RESERVE_BYTES
        self.need(missing + _RESERVE_BYTES // 8)
        if missing:
            self._reserve.write_bytes(os.urandom(missing))  # a file system may compress zeros

    def free_reserve_if_full(self) -> None:
        if shutil.disk_usage(self._database.parent).free < _RESERVE_BYTES:
            self._reserve.unlink(missing_ok=True)

    def give_back(self) -> None:
        """Cut the free pages off the file, in steps that let other writers in between."""
        with suppress(sqlite3.OperationalError), self._connection() as connection:
            while connection.execute("PRAGMA freelist_count").fetchone()[0] >= _PAGES_AT_ONCE / 4:
                before = connection.execute("PRAGMA page_count").fetchone()
                with self._writer:
                    connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
                    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                if connection.execute("PRAGMA page_count").fetchone() == before:
                    break
        with suppress(StoreFull, OSError):
            self.keep_reserve()
