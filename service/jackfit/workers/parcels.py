"""Payloads that the server passes between workers unopened. A large one travels as a file."""

import hashlib
import pickle
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader, BytesIO
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias
from uuid import uuid4

Parcel: TypeAlias = bytes | Path
IN_MEMORY = 200_000


@dataclass(frozen=True)
class Spool:
    """A folder for one operation's files, made only if one is needed."""

    folder: Path

    def new_file(self) -> Path:
        self.folder.mkdir(exist_ok=True)
        return self.folder / uuid4().hex

    def joined(self, pieces: Iterable[bytes]) -> Parcel:
        """Past what stays in memory, each piece is written as it comes, and so can be freed."""
        remaining, held, length = iter(pieces), [], 0
        for piece in remaining:
            held.append(piece)
            if (length := length + len(piece)) > IN_MEMORY:
                with (path := self.new_file()).open("wb") as file:
                    file.writelines(chain(held, remaining))
                return path
        return b"".join(held)

    def parcel(self, content: bytes) -> Parcel:
        return self.joined([content])

    def pack(self, items: Iterable[object]) -> Parcel:
        return self.joined(pickle.dumps(item, pickle.HIGHEST_PROTOCOL) for item in items)


@contextmanager
def spool_in(root: Path) -> Iterator[Spool]:
    spool = Spool(root / uuid4().hex)
    try:
        yield spool
    finally:
        if spool.folder.exists():
            shutil.rmtree(spool.folder, ignore_errors=True)


def content(parcel: Parcel) -> bytes:
    return parcel if isinstance(parcel, bytes) else parcel.read_bytes()


def size(parcel: Parcel) -> int:
    return len(parcel) if isinstance(parcel, bytes) else parcel.stat().st_size


def opened(parcel: Parcel) -> BytesIO | BufferedReader:
    return BytesIO(parcel) if isinstance(parcel, bytes) else parcel.open("rb")


def digest_of(parcel: Parcel) -> str:
    with opened(parcel) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def unpack(parcel: Parcel) -> Iterator[Any]:
    with opened(parcel) as stream:
        while stream.read(1):
            stream.seek(-1, 1)
            yield pickle.load(stream)
