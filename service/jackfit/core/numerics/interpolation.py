"""A polynomial in a few variables through the values of a function near 0."""

from collections.abc import Callable
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from jackfit.core.numerics.arrays import Array, Indices


class Polynomial:
    """It stands for a function from (points, variables) to (columns, points, rows)."""

    def __init__(self, function: Callable[[Array], Array], size: int, degree: int, spacing: float):
        self._powers, self._lowered, nodes, inverse = _basis(size, degree)
        self._spacing, self._coefficients = spacing, inverse @ function(nodes * spacing)

    def __call__(self, x: Array, rows: Indices | slice) -> tuple[Array, Array]:
        """Return (columns, rows) and (columns, variables, rows), each row at its own x."""
        coefficients, x = self._coefficients[..., rows], x / self._spacing
        monomials = np.ones(coefficients.shape[1:])
        for m, variable in enumerate(self._powers.argmax(axis=1).tolist()[1:], 1):
            monomials[m] = monomials[self._lowered[variable, m]] * x[variable]
        slopes = []
        for powers, lowered in zip(self._powers.T, self._lowered, strict=True):
            (having,) = np.nonzero(powers)
            derivatives = monomials[lowered[having]] * (powers[having, None] / self._spacing)
            slopes.append(np.einsum("cmr,mr->cr", coefficients[:, having], derivatives))
        return np.einsum("cmr,mr->cr", coefficients, monomials), np.stack(slopes, axis=1)


@cache
def _basis(size: int, degree: int) -> tuple[Indices, Indices, Array, Array]:
    """Return the monomials' powers, their places with a power less, the nodes and their map."""
    powers = np.array(
        [
            np.bincount(np.array(variables, dtype=np.intp), minlength=size)
            for order in range(degree + 1)
            for variables in combinations_with_replacement(range(size), order)
        ]
    )
    places = {tuple(each): m for m, each in enumerate(powers.tolist())}
    lowered = [
        [places.get(tuple(each), 0) for each in powers - unit] for unit in np.eye(size, dtype=int)
    ]
    # The nodes 0, 1, -1, 2, -2 along each axis keep the polynomial exact at 0, and close around it.
    nodes = np.where(powers % 2, (powers + 1) // 2, -(powers // 2)).astype(np.float64)
    return powers, np.array(lowered), nodes, np.linalg.inv((nodes[:, None] ** powers).prod(axis=2))
