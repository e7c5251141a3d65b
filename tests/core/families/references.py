"""For each family: the same distribution from outside, and parameters to try it at.

`ordinary` points are compared with the reference. `extreme` points, where scipy loses digits,
are compared with `exact`, a log-density in mpmath, if there is one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import mpmath as mp
import numpy as np
from scipy import integrate, optimize, special, stats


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


def _gamma(x, shape):
    return (shape - 1) * mp.log(x) - x - mp.loggamma(shape)


class _Inflated:
    def __init__(self, base, zero):
        self.base, self.zero = base, zero

    def logpmf(self, y):
        return np.log((1 - self.zero) * self.base.pmf(y) + self.zero * (y == 0))

    def cdf(self, y):
        return self.zero * (y >= 0) + (1 - self.zero) * self.base.cdf(y)

    def sf(self, y):
        return np.where(y < 0, 1, (1 - self.zero) * self.base.sf(y))

    def ppf(self, share):
        return np.maximum(self.base.ppf(np.maximum(share - self.zero, 0) / (1 - self.zero)), 0)

    def mean(self):
        return (1 - self.zero) * self.base.mean()


def _table(values, probabilities):
    return stats.rv_discrete(values=(values, probabilities / np.sum(probabilities)))


def _hurdle_counts(base, zero):
    values = np.arange(int(base.ppf(1 - 1e-15)) + 2)
    return _table(values, np.r_[zero, (1 - zero) * base.pmf(values[1:]) / base.sf(0)])


class _Numerical:
    """A distribution from its distribution function and its density, perhaps with a mass at 0."""

    def __init__(self, cdf, pdf, zero=0.0):
        self.cdf = np.vectorize(lambda y: 0.0 if y < 0 else 1.0 if y == np.inf else cdf(y))
        self.pdf, self.zero = np.vectorize(pdf), zero

    def logpdf(self, y):
        return np.log(np.where(y == 0, self.zero, self.pdf(np.where(y == 0, 1, y))))

    def sf(self, y):
        return 1 - self.cdf(y)

    def ppf(self, shares):
        def root(share):
            return optimize.brentq(
                lambda y: self.cdf(y) - share, 1e-90, 1e4, xtol=1e-99, maxiter=999
            )

        return np.array([root(share) if share > self.zero else 0 for share in shares])

    def mean(self):
        return integrate.quad(lambda y: y * self.pdf(y), 0, np.inf)[0]


class _Hurdle(_Inflated):
    def logpdf(self, y):
        return np.where(y == 0, np.log(self.zero), np.log1p(-self.zero) + self.base.logpdf(y))


def _tweedie(mean, dispersion, power):
    count, shape = mean ** (2 - power) / dispersion / (2 - power), (2 - power) / (power - 1)
    j, scale = np.arange(1, int(2 * count) + 150), mean / count / shape
    chances, zero = stats.poisson.pmf(j, count), np.exp(-count)
    return _Numerical(
        lambda y: zero + chances @ special.gammainc(j * shape, y / scale),
        lambda y: chances @ stats.gamma.pdf(y, j * shape, scale=scale),
        zero,
    )


def _royston_parmar(*gamma):
    def spline(y):
        cubes = np.maximum(np.log(y) - np.array([-1, 0, 1]), 0)
        value, slope = (np.array([-0.5, 1, -0.5]) @ each for each in (cubes**3, 3 * cubes**2))
        return np.exp(gamma @ np.array([1, np.log(y), value])), (gamma[1] + gamma[2] * slope) / y

    return _Numerical(
        lambda y: -np.expm1(-spline(y)[0]), lambda y: np.prod(spline(y)) * np.exp(-spline(y)[0])
    )


class _Reflected:
    def __init__(self, base):
        self.logpdf, self.ppf = lambda y: base.logpdf(-y), lambda share: -base.isf(share)
        self.cdf, self.sf, self.mean = (
            lambda y: base.sf(-y),
            lambda y: base.cdf(-y),
            lambda: -base.mean(),
        )


def _generalized_logistic(loc, scale, shape):
    if shape < 0:
        return _Reflected(_generalized_logistic(-loc, scale, -shape))
    return (
        stats.fisk(1 / shape, loc - scale / shape, scale / shape)
        if shape
        else stats.logistic(loc, scale)
    )


SHIFTED, FAR = [(1.5, 2.0)], [(0, 1e-100), (1e6, 1e100)]
REFERENCES = {
    "generalized_logistic": Reference(
        _generalized_logistic, [(1, 2, 0.3), (1, 2, -0.4), (0, 1, 0)], [(0, 1, 0.99)]
    ),
    "pareto": Reference(
        lambda shape, lower: stats.pareto(shape, scale=lower), [(2.5, 3)], [(0.1, 1e9)]
    ),
    "royston_parmar": Reference(_royston_parmar, [(-0.5, 1.5, -0.2), (0.3, 2, 0.1)], []),
    "negative_binomial_1": Reference(
        lambda mean, dispersion: stats.nbinom(mean / dispersion, 1 / (1 + dispersion)),
        [(4, 1.5), (30, 0.05)],
        [(1e4, 300)],
    ),
    "hurdle_poisson": Reference(
        lambda mean, zero: _hurdle_counts(stats.poisson(mean), zero),
        [(3.5, 0.3), (0.4, 0.1)],
        [(1e-4, 0.5)],
    ),
    "hurdle_negative_binomial": Reference(
        lambda mean, size, zero: _hurdle_counts(stats.nbinom(size, size / (size + mean)), zero),
        [(6, 2.5, 0.3)],
        [(50, 0.05, 0.9)],
    ),
    "hurdle_gamma": Reference(
        lambda mean, shape, zero: _Hurdle(stats.gamma(shape, scale=mean / shape), zero),
        [(3, 2.5, 0.3)],
        [(1e9, 0.2, 0.9)],
    ),
    "hurdle_lognormal": Reference(
        lambda meanlog, sdlog, zero: _Hurdle(stats.lognorm(sdlog, scale=np.exp(meanlog)), zero),
        [(0.5, 0.8, 0.3)],
        [(20, 4, 0.01)],
    ),
    "tweedie": Reference(
        _tweedie,
        [(2, 1.5, 1.5), (5, 0.05, 1.3), (1, 0.6, 1.8), (3, 1, 1.1)],
        [(40, 0.002, 1.6), (1, 0.5, 1.99)],
    ),
    "ordinal": Reference(
        lambda loc, *cuts: _table(
            [1, 2, 3], np.diff(special.expit(np.r_[-np.inf, cuts, np.inf] - loc))
        ),
        [(0.4, -0.5, 1.2)],
        [(-20, 0, 3)],
    ),
    "multinomial": Reference(
        lambda *odds: _table([1, 2, 3], np.exp([0, *odds])), [(0.4, -0.5)], [(-30, 25)]
    ),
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
    "laplace": Reference(stats.laplace, SHIFTED, FAR),
    "skew_normal": Reference(
        lambda loc, scale, shape: stats.skewnorm(shape, loc, scale),
        [(1, 2, 3), (0, 1, -0.4), (0, 1, 0)],
        [(0, 1, 200)],
    ),
    "pearson3": Reference(
        lambda mean, sd, skew: stats.pearson3(skew, mean, sd),
        [(1, 2, 0.9), (0, 1, -1.3), (0, 1, 0), (0, 1, 0.03)],
        [(0, 1, 1e-6), (0, 1, 1.99)],
        lambda y, mean, sd, skew: (
            _gamma(2 * (y - mean) / sd / skew + 4 / skew**2, 4 / skew**2) + mp.log(2 / (sd * skew))
        ),
    ),
    "generalized_gamma": Reference(
        lambda loc, scale, q: stats.gengamma(
            q**-2, q / scale, scale=np.exp(loc) * (q * q) ** (scale / q)
        ),
        [(1, 0.5, 0.7), (0, 0.4, -1.2), (0, 0.3, 0.05)],
        [(0, 1e-5, 1e-5), (0, 0.05, 8)],
        lambda y, loc, scale, q: (
            _gamma(x := mp.exp(q * (mp.log(y) - loc) / scale) / q**2, q**-2)
            + mp.log(x * q / (scale * y))
        ),
    ),
    "gompertz": Reference(
        lambda rate, shape: stats.gompertz(rate / shape, scale=1 / shape),
        [(0.15, 0.5), (40, 1)],
        [(1e-9, 0.1), (1, 1e-12)],
    ),
    "burr": Reference(
        lambda scale, shape, tail: stats.burr12(shape, tail, scale=scale),
        [(2, 3, 1.5), (1, 0.7, 30), (1, 5, 0.3)],
        [(1e4, 2, 1e8), (1, 300, 0.02)],
    ),
    "zero_inflated_poisson": Reference(
        lambda mean, zero: _Inflated(stats.poisson(mean), zero),
        [(3.5, 0.3), (0.5, 0.05)],
        [(900, 0.4), (2, 0)],
    ),
    "zero_inflated_negative_binomial": Reference(
        lambda mean, size, zero: _Inflated(stats.nbinom(size, size / (size + mean)), zero),
        [(6, 2.5, 0.3)],
        [(1e4, 0.1, 0.9)],
    ),
    "beta_binomial": Reference(
        lambda prob, precision, size: stats.betabinom(
            int(size), prob * precision, (1 - prob) * precision
        ),
        [(0.3, 5, 12), (0.6, 0.5, 4)],
        [(0.3, 1e12, 20), (1e-4, 0.01, 300)],
        lambda y, p, m, n: (
            mp.log(mp.binomial(n, y))
            + _log_beta(y + p * m, n - y + (1 - p) * m)
            - _log_beta(p * m, (1 - p) * m)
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
