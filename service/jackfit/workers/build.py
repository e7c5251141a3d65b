"""A name for this exact code. Saved chunks, and plans sent to Dask, mean nothing to any other."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def build() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
