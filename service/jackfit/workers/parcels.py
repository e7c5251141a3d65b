"""Payloads that the server passes between workers unopened. A large one travels as a file."""

import hashlib
import pickle
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader, BytesIO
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

    def parcel(self, content: bytes) -> Parcel:
        if len(content) <= IN_MEMORY:
            return content
        path = self.new_file()
        path.write_bytes(content)
        return path

    def pack(self, items: Iterable[object]) -> Parcel:
        """Past what stays in memory, each item is written as it comes, and so can be freed."""
        remaining, held = iter(items), b""
        for item in remaining:
            held += pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
            if len(held) > IN_MEMORY:
                with (path := self.new_file()).open("wb") as file:
                    file.write(held)
                    for later in remaining:
                        pickle.dump(later, file, pickle.HIGHEST_PROTOCOL)
                return path
        return held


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
