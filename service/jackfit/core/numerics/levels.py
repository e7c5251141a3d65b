"""A design with a factor of many levels, in a form whose products do not grow with the levels.

    Q' = basis' [Z ; W]

Q is the orthonormal design, (p, rows) when transposed. Z marks each row's level, and is kept as
codes. W holds the q other columns, centred within each level. With L levels, p = L + q.
"""

from dataclasses import dataclass, replace

import numpy as np

from jackfit.core.numerics.arrays import Array, Indices

# These change only speed.
FEWEST_LEVELS, MOST_OTHERS = 14, 16


@dataclass(frozen=True)
class LevelDesign:
    codes: Indices  # (rows,)
    others: Array  # W: (q, rows)
    basis: Array  # (L + q, p): from the coordinates to each level's value and W's coefficients

    @staticmethod
    def of(columns: Array, codes: Indices, others: Array) -> "LevelDesign":
        """Return the form of `columns`, (p, rows), which span the levels and the `others`."""
        counts = np.bincount(codes)
        others = others / np.abs(others).max(axis=1, keepdims=True)
        for _ in range(2):  # the second pass removes the rounding of a column far from 0
            others = others - (summed(codes, others, len(counts)) / counts)[:, codes]
        others = np.linalg.qr(others.T)[0].T * np.sqrt(len(codes))
        slopes, member = others @ columns.T / len(codes), np.empty(len(counts), dtype=np.intp)
        member[codes] = np.arange(len(codes))
        at_levels = columns[:, member].T - others[:, member].T @ slopes
        return LevelDesign(codes, np.ascontiguousarray(others), np.vstack([at_levels, slopes]))

    @property
    def count(self) -> int:
        return len(self.basis) - len(self.others)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Return that of the design that it stands for."""
        return self.basis.shape[1], 1, len(self.codes)

    def take(self, rows: slice | Indices) -> "LevelDesign":
        return replace(self, codes=self.codes[rows], others=self.others[:, rows])

    def summed(self, values: Array) -> Array:
        """Return (..., L): the sums of (..., rows) within each level."""
        return summed(self.codes, values, self.count)

    def linear(self, coefficients: Array) -> Array:
        """Return Q b as (problems, rows)."""
        own = coefficients @ self.basis.T
        return np.asarray(own.take(self.codes, axis=1) + own[:, self.count :] @ self.others)

    def projected(self, values: Array) -> Array:
        """Return Q'v as (..., p)."""
        sums = np.concatenate([self.summed(values), values @ self.others.T], axis=-1)
        return np.asarray(sums @ self.basis)

    def crossed(self, values: Array) -> Array:
        """Return Q' diag(v) Q as (problems, p, p)."""
        at_levels, slopes = self.basis[: self.count], self.basis[self.count :]
        weighted = values[:, None] * self.others
        by_level = self.summed(values)[..., None] * at_levels
        by_level += self.summed(weighted).swapaxes(1, 2) @ slopes
        return np.asarray(at_levels.T @ by_level + slopes.T @ self.projected(weighted))

    def quadratic(self, matrix: Array) -> Array:
        """Return q' M q for each row q of Q."""
        own, count = self.basis @ matrix @ self.basis.T, self.count
        across = (
            2 * own[count:, :count].take(self.codes, axis=1) + own[count:, count:] @ self.others
        )
        return np.asarray(own.diagonal().take(self.codes) + (across * self.others).sum(axis=0))


def summed(codes: Indices, values: Array, count: int) -> Array:
    sums = np.empty((*values.shape[:-1], count))
    for each in np.ndindex(values.shape[:-1]):
        sums[each] = np.bincount(codes, values[each], count)
    return sums
