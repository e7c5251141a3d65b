"""Connections, transactions and migrations, and all that differs between the two databases."""

import errno
import fcntl
import logging
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from jackfit.errors import DISK_FULL, StoreFull, Unavailable
from jackfit.store.disk import Disk

logger = logging.getLogger("jackfit")
_SQLITE = "sqlite:///"
_OLDEST_SQLITE = (3, 35)  # the first with RETURNING
# A replica that freezes within a transaction loses it, and nobody waits for a lock for ever.
_TIMEOUTS = "SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL lock_timeout = '30s'"
# A database that is read-only, as in a failover, gives an internal error.
_OUTAGES = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)
_LOCK = 0x6A61636B  # the advisory lock that PostgreSQL's writers share


def new_id() -> str:
    """Hard to guess, and in order of time, so that it also pages a list."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


class Database:
    def __init__(self, url: str):
        self.is_sqlite = url.startswith(_SQLITE)
        self._writer, self._disk = threading.Lock(), None
        if self.is_sqlite:
            if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
                raise Unavailable(
                    f"This Python has SQLite {sqlite3.sqlite_version}, and jobs need 3.35 or later."
                    " Use a newer Python, or PostgreSQL through JACKFIT_DATABASE_URL."
                )
            # What follows the scheme is a path as it stands, in which ? and % mean nothing.
            address = sa.URL.create("sqlite", database=url.removeprefix(_SQLITE))
            self._disk = Disk(Path(url.removeprefix(_SQLITE)), self._writer)
            self.engine = sa.create_engine(
                address, connect_args={"timeout": 60}, hide_parameters=True, max_overflow=-1
            )
            sa.event.listen(self.engine, "connect", _configure_sqlite)
            self.now = sa.literal_column("((julianday('now') - 2440587.5) * 86400.0)", sa.Double)
            with open(f"{address.database}.lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)  # two servers cannot both turn on WAL
                self._disk.prepare()
                self._migrate()
        else:
            if find_spec("psycopg") is None:
                raise Unavailable(
                    "JACKFIT_DATABASE_URL needs the extra: pip install '.[postgres]'."
                )
            self.engine = sa.create_engine(
                sa.make_url(url).set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": 5},
                hide_parameters=True,
                pool_pre_ping=True,
                max_overflow=25,
            )
            self.now = sa.literal_column("extract(epoch from clock_timestamp())::float8", sa.Double)
            self._migrate()

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option(
            "script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%")
        )
        with self.writing(alone=True) as config.attributes["connection"]:
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise Unavailable(
                    f"The store is from a newer version of jackfit: {error}"
                ) from None

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with _explained(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:  # one snapshot, so that a value being deleted is read whole or not at all
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self, alone: bool = False) -> Iterator[sa.Connection]:
        """Open one transaction. If `alone`, no other such runs beside it, in any replica."""
        # SQLite's writers take turns by sleeping, so queue this process's own with a lock.
        turn = self._writer if self.is_sqlite else nullcontext()
        with turn, _explained(), self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(_TIMEOUTS)
                if alone:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
            yield connection

    def check_room(self, size: int) -> None:
        """Refuse a value that would fit in SQLite's log but not also in its file.

        Such a log could never be emptied, and so nothing could be deleted either.
        """
        if self._disk:
            self._disk.need(2 * size)

    @contextmanager
    def deleting(self, alone: bool = False) -> Iterator[sa.Connection]:
        """Open a transaction that works on a full disk too, and gives back the room it freed."""
        if self._disk:
            self._disk.free_reserve_if_full()
        with self.writing(alone) as connection:
            yield connection
        if self._disk:
            self._disk.give_back()

    def page(
        self, query: sa.Select[Any], key: sa.Column[str], limit: int, after: str | None
    ) -> tuple[list[sa.Row[Any]], str | None]:
        """Newest first, with the key at which the next page begins."""
        with self.reading() as connection:
            query = query.where(key < after) if after else query
            rows = list(connection.execute(query.order_by(key.desc()).limit(limit + 1)))
        return rows[:limit], rows[limit - 1].id if len(rows) > limit else None

    def check(self) -> None:
        """Raise Unavailable unless the store can be both read and written."""
        with self.reading() as connection:
            connection.exec_driver_sql("SELECT 1 FROM jobs LIMIT 1")
            if not self._disk and connection.scalar(sa.text("SHOW transaction_read_only")) == "on":
                raise Unavailable("The store is read-only.")
        try:
            if self._disk:
                self._disk.keep_reserve()
        except (StoreFull, OSError):
            raise Unavailable(DISK_FULL) from None


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # the driver would begin transactions late, or not at all
    # FULL: what was acknowledged must survive a power cut too.
    # FAST: some builds would write zeros over all that is deleted, which needs as much room again.
    safety = ("journal_mode = WAL", "synchronous = FULL", "secure_delete = FAST")
    for pragma in (*safety, f"journal_size_limit = {2**26}"):
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:  # in copying a value out
        raise (StoreFull(DISK_FULL) if error.errno == errno.ENOSPC else error) from None
    except _OUTAGES as error:
        cause = getattr(error, "orig", error)
        full = getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        if full or getattr(cause, "sqlstate", None) == "53100":
            raise StoreFull(DISK_FULL) from None
        logger.warning("The store is unavailable: %s", cause)
        raise Unavailable("The store is unavailable. Try again shortly.") from None
