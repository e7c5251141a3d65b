"""The exact one-step errors of ARMA series, for many sets of coefficients at once (Ansley 1979).

Let w be a series with the AR part filtered out of all but its first p values. Its covariance is
banded, and equals L L' with L a banded triangle. Then L^-1 w holds the standardised one-step errors
and L's diagonal their standard deviations. Every series, at every point, is one stretch of a single
band, so that LAPACK solves them all in one call. The columns of L soon stop changing, so only the
first few are computed.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from jackfit.core.model.dependent.arma import Arma
from jackfit.core.numerics.arrays import Array, Indices

# This changes answers: after this many times its memory, a column of L is settled to rounding.
_SETTLED = 20


class Steps(NamedTuple):
    """This holds where each row stands in its series."""

    before: Indices  # how many rows precede it
    after: Indices

    def lagged(self, values: Array, order: int) -> Array:
        """Return (..., 1 + order, rows): values and their lags, with none in the first rows."""
        lagged = np.zeros((*values.shape[:-1], order + 1, values.shape[-1]))
        for k in range(order + 1):
            lagged[..., k, k:] = values[..., : values.shape[-1] - k]
        lagged[..., 1:, self.before < order] = 0
        return lagged


class Filter(NamedTuple):
    ar: Array  # (points, 1 + p): 1, and then each coefficient negated
    factor: Array  # (points, columns, 1 + bandwidth): each column of L, from its diagonal down

    @staticmethod
    def of(arma: Arma, own: Array, memory: float, longest: int) -> "Filter":
        """Return the filters of (points, coordinates). Those that cannot be had are NaN."""
        ar, *covariances = arma.covariances(own.T)
        width = max(arma.ar, arma.ma + 1)
        count = int(min(arma.ar + 1 + _SETTLED * memory * bool(arma.ma), longest)) + width
        table = np.zeros((len(own), 4, width))
        for kind, by_lag in enumerate(covariances):
            table[:, kind, : len(by_lag)] = by_lag.T
        column, lag = np.arange(count)[:, None], np.arange(width)
        kinds = np.where(column + lag < count, 2 - (column < arma.ar) - (column + lag < arma.ar), 3)
        failed = np.asarray(~np.isfinite(table).all(axis=(1, 2)))
        while True:
            table[failed, :3] = lag == 0
            band = table[:, kinds, lag].reshape(-1, width)
            factor, stopped = lapack.dpbtrf(band.T, lower=1, overwrite_ab=1)
            if not stopped:
                break
            failed[(stopped - 1) // count] = True
        ar = np.vstack([np.ones(len(own)), -ar]).T
        ar[failed] = np.nan
        return Filter(ar, factor.T.reshape(len(own), count, width)[:, : count - width + 1])

    def coloured(self, noise: Array) -> Array:
        """Return the series of the first point whose standardised errors are (series, steps)."""
        values, order = np.zeros_like(noise), self.ar.shape[1] - 1
        columns = self.factor[0, np.minimum(np.arange(noise.shape[1]), self.factor.shape[1] - 1)]
        for lag, weights in enumerate(columns.T[: noise.shape[1]]):
            values[:, lag:] += (noise * weights)[:, : noise.shape[1] - lag]
        for t in range(order, noise.shape[1] if order else 0):
            values[:, t] -= values[:, t - order : t] @ self.ar[0, :0:-1]
        return values

    def whitened(self, filtered: Array, steps: Steps) -> tuple[Array, Array]:
        """Return L^-1 w, for w of (columns, points, rows), and the log of L's diagonal."""
        place = np.minimum(steps.before, self.factor.shape[1] - 1)
        band, (ends,) = (
            self.factor.take(place, axis=1),
            np.nonzero(steps.after < self.factor.shape[2]),
        )
        band[:, ends] *= np.arange(band.shape[2]) <= steps.after[ends, None]
        failed = ~np.isfinite(filtered.sum(axis=(0, 2)))
        filtered[:, failed] = 0  # or it would spread to the points that follow
        solved = lapack.dtbtrs(
            band.reshape(-1, band.shape[2]).T,
            filtered.reshape(len(filtered), -1).T,
            uplo="L",
            overwrite_b=1,
        )[0].T.reshape(filtered.shape)
        solved[:, failed] = np.nan
        return solved, np.log(self.factor[..., 0]).take(place, axis=1)
