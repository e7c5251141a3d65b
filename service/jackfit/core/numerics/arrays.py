"""Array types, and the block size that keeps temporaries in the cache."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Single: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

BLOCK = 16384


def blocks(stop: int, size: int, *, start: int = 0) -> Iterator[slice]:
    """Cut a range into nearly equal slices of about `size` at most."""
    length = stop - start
    count = -(-length // max(size, 1))
    return (
        slice(start + length * k // count, start + length * (k + 1) // count) for k in range(count)
    )


def single(values: Array) -> Single:
    return values.astype(np.float32)


def scalar(value: float) -> Array:
    return np.array(value, dtype=np.float64)
