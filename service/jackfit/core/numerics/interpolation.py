"""Polynomials in a few variables, through a function's values at whole-numbered nodes near 0.

Monomials and nodes come in rising degree, so the first few of each make a lower degree's.
"""

from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from jackfit.core.numerics.arrays import Array, Indices


class Basis(NamedTuple):
    powers: Indices  # (monomials, variables)
    lowered: Indices  # (variables, monomials): where each is with that power one less
    nodes: Array  # (monomials, variables)
    from_values: Array  # takes the values at the nodes to the coefficients

    def monomials(self, x: Array) -> Array:
        """Return (monomials, points), for x of (variables, points)."""
        monomials = np.ones((len(self.powers), x.shape[1]))
        for m, variable in enumerate(self.powers.argmax(axis=1).tolist()[1:], 1):
            np.multiply(monomials[self.lowered[variable, m]], x[variable], out=monomials[m])
        return monomials

    def differentiated(self, coefficients: Array) -> Array:
        """Return the coefficients of each variable's slope. Monomials are on the first axis."""
        slopes = np.zeros((len(self.lowered), self.lowered.max() + 1, *coefficients.shape[1:]))
        for slope, powers, lowered in zip(slopes, self.powers.T, self.lowered, strict=True):
            (having,) = np.nonzero(powers)
            slope[lowered[having]] = (coefficients[having].T * powers[having]).T
        return slopes


@cache
def basis(size: int, degree: int) -> Basis:
    powers = np.array(
        [
            np.bincount(np.array(variables, dtype=np.intp), minlength=size)
            for order in range(degree + 1)
            for variables in combinations_with_replacement(range(size), order)
        ]
    )
    places = {tuple(each): m for m, each in enumerate(powers.tolist())}
    units = np.eye(size, dtype=np.intp)
    lowered = [[places.get(tuple(each), 0) for each in (powers - unit).tolist()] for unit in units]
    # The nodes 0, 1, -1, 2, -2 along each axis keep the polynomial exact at 0, and close around it.
    nodes = np.where(powers % 2, (powers + 1) // 2, -(powers // 2)).astype(np.float64)
    vandermonde = np.ones((len(nodes), len(nodes)))
    for node, power in zip(nodes.T, powers.T, strict=True):
        vandermonde *= node[:, None] ** power
    return Basis(powers, np.array(lowered), nodes, np.asarray(np.linalg.inv(vandermonde)))


@cache
def stencil_of(moved: int, size: int) -> tuple[Array, Array, Array]:
    """Return points along the first axes and their pairs, with their weights in two derivatives.

    The first derivatives use only the points on the axes, and are exact for a cubic.
    """
    unit, (high, low) = np.eye(size)[:moved], np.tril_indices(moved, -1)
    pairs = unit[high] + unit[low]
    points = np.vstack([np.zeros(size), unit, -unit, 2 * unit, pairs, -pairs])
    first = np.hstack([np.full((moved, 1), -3.0), np.kron([6, -2, -1], np.eye(moved))]) / 6
    axis, pair = np.arange(moved), 1 + 3 * moved + np.arange(len(high))
    second = np.zeros((moved, moved, len(points)))
    second[axis, axis, 1 + axis] = second[axis, axis, 1 + moved + axis] = 1
    second[high, low, pair] = second[high, low, pair + len(high)] = 0.5
    second[high, low] -= (second[high, high] + second[low, low]) / 2
    second[low, high] = second[high, low]
    return points, first, second
