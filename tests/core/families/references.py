"""For each family: the same distribution from outside, and parameters to try it at.

`ordinary` points are compared with the reference. `extreme` points, where scipy loses digits,
are compared with `exact`, a log-density in mpmath, if there is one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import mpmath as mp
import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Reference:
    distribution: Callable
    ordinary: Sequence[tuple]
    extreme: Sequence[tuple]
    exact: Callable | None = None


def _gev(y, loc, scale, shape):
    reduced = mp.log1p(shape * (y - loc) / scale) / shape
    return -mp.log(scale) - (1 + shape) * reduced - mp.exp(-reduced)


def _log_beta(a, b):
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


SHIFTED, FAR = [(1.5, 2.0)], [(0, 1e-100), (1e6, 1e100)]
REFERENCES = {
    "normal": Reference(stats.norm, SHIFTED, FAR),
    "cauchy": Reference(stats.cauchy, SHIFTED, FAR),
    "logistic": Reference(stats.logistic, SHIFTED, FAR),
    "gumbel": Reference(stats.gumbel_r, SHIFTED, FAR),
    "student_t": Reference(
        lambda loc, scale, df: stats.t(df, loc, scale),
        [(1, 2, 4.5), (0, 1, 0.7), (0, 1, 33.3), (0, 1, 600)],
        [(0, 1, 1e12), (0, 1e-30, 0.2)],
        lambda y, loc, scale, df: (
            -_log_beta(df / 2, 0.5)
            - mp.log(scale * mp.sqrt(df))
            - (df + 1) / 2 * mp.log1p(((y - loc) / scale) ** 2 / df)
        ),
    ),
    "gev": Reference(
        lambda loc, scale, shape: stats.genextreme(-shape, loc, scale),
        [(1, 2, 0.3), (1, 2, -0.4), (0, 1, 0), (0, 1, 1.5e-3)],
        [(0, 1, 1e-11), (0, 1, -0.99), (0, 1, 2)],
        _gev,
    ),
    "generalized_pareto": Reference(
        lambda scale, shape: stats.genpareto(shape, scale=scale),
        [(2, 0.3), (2, -0.4), (1, 0)],
        [(1, 1e-11), (1e50, 5)],
    ),
    "lognormal": Reference(
        lambda meanlog, sdlog: stats.lognorm(sdlog, scale=np.exp(meanlog)),
        [(0.5, 0.8)],
        [(12, 1e-4), (0, 30)],
    ),
    "exponential": Reference(lambda mean: stats.expon(scale=mean), [(2.5,)], [(1e-100,), (1e100,)]),
    "gamma": Reference(
        lambda mean, shape: stats.gamma(shape, scale=mean / shape),
        [(3, 2.5), (1, 0.4), (5, 40)],
        [(250_000, 3e7), (1, 1e10), (1, 0.05)],
        lambda y, mean, k: k * mp.log(k * y / mean) - k * y / mean - mp.log(y) - mp.loggamma(k),
    ),
    "inverse_gaussian": Reference(
        lambda mean, shape: stats.invgauss(mean / shape, scale=shape),
        [(2, 5), (1, 0.2)],
        [(1, 1e3), (1e6, 1e3)],
    ),
    "weibull": Reference(
        lambda scale, shape: stats.weibull_min(shape, scale=scale),
        [(3, 1.7), (1, 0.5)],
        [(250_000, 8000), (1, 0.05)],
    ),
    "loglogistic": Reference(
        lambda scale, shape: stats.fisk(shape, scale=scale), [(3, 2.5)], [(1e5, 5000), (1, 0.05)]
    ),
    "beta": Reference(
        lambda mean, precision: stats.beta(mean * precision, (1 - mean) * precision),
        [(0.3, 6), (0.5, 1.5), (0.8, 200)],
        [(0.3, 1e10), (1e-6, 1e6)],
        lambda y, m, p: (
            (m * p - 1) * mp.log(y)
            + ((1 - m) * p - 1) * mp.log1p(-y)
            - _log_beta(m * p, (1 - m) * p)
        ),
    ),
    "uniform": Reference(
        lambda lower, upper: stats.uniform(lower, upper - lower), [(1, 4)], [(0, 1e-100)]
    ),
    "binomial": Reference(
        lambda prob, size: stats.binom(int(size), prob),
        [(0.3, 12), (0.6, 1)],
        [(1e-12, 5), (0.5, 1e6)],
    ),
    "poisson": Reference(
        stats.poisson,
        [(3.5,), (0.2,), (400,)],
        [(1e10,), (1e-30,)],
        lambda y, mean: y * mp.log(mean) - mean - mp.loggamma(y + 1),
    ),
    "geometric": Reference(
        lambda mean: stats.geom(1 / (1 + mean), loc=-1), [(2.5,)], [(1e6,), (1e-6,)]
    ),
    "negative_binomial": Reference(
        lambda mean, size: stats.nbinom(size, size / (size + mean)),
        [(4, 2.5), (30, 0.4), (3, 700)],
        [(5, 1e12), (1e7, 0.3)],
        lambda y, mean, r: (
            -_log_beta(r, y + 1)
            - mp.log(r + y)
            + r * mp.log(r / (r + mean))
            + y * mp.log(mean / (r + mean))
        ),
    ),
}
