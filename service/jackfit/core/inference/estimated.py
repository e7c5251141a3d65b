"""A fitted model without its rows: all that predictions need, and what a kept fit holds."""

from dataclasses import dataclass

import numpy as np

from jackfit.core.fit.nonregular import on_edge
from jackfit.core.inference.estimates import jackknife_covariance
from jackfit.core.inference.fitted import Fitted
from jackfit.core.model.specification import Specification
from jackfit.core.numerics.arrays import Array


@dataclass(frozen=True)
class Estimated:
    model: Specification
    theta: Array  # (1, p)
    covariance: Array  # (p, p); NaN if there is none
    flat: Array  # (directions, p): steps along which the likelihood does not change
    extent: float  # of the response, against which a prediction counts as unmoved by them
    df: int | None  # of the t that intervals take, under groups

    @property
    def axes(self) -> Array:
        """Return (p, m): columns whose outer products sum to the covariance."""
        if not np.isfinite(self.covariance).all():
            return np.full((len(self.covariance), 1), np.nan)
        sd = np.sqrt(np.abs(np.diagonal(self.covariance))) + 1e-150
        values, vectors = np.linalg.eigh(self.covariance / np.outer(sd, sd))
        return np.asarray((sd[:, None] * vectors * np.sqrt(np.abs(values)))[:, values > 1e-15])


def estimated(fitted: Fitted, sample: int = 0) -> Estimated:
    """Return one sample's fit. Where the Hessian cannot serve, it has the jackknife covariance."""
    best, smooth = fitted.fit.best, fitted.smooth[sample]
    model = on_edge(fitted.model, int(best.regime[sample]))
    covariance = fitted.local.covariance[sample]
    if model.cluster_df is not None or not smooth:
        deletions = fitted.deletions
        covariance = jackknife_covariance(deletions.theta, model.frequencies)[sample]
        covariance = covariance + 0 * deletions.gain[sample].sum()
    flat = fitted.local.flat[sample].T
    flat = flat[flat.any(axis=1) & smooth] / np.sqrt(model.n)
    extent = max(float(np.ptp(model.data.y)), model.family.support.discrete)
    theta = best.theta[sample : sample + 1]
    return Estimated(model.at_fit(theta), theta, covariance, flat, extent, model.cluster_df)
