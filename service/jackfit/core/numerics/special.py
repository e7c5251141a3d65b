"""Special functions, in forms that keep their digits where the textbook ones cancel."""

from collections.abc import Callable
from math import factorial

import numpy as np
from scipy import special

from jackfit.core.numerics.arrays import Array, Mask
from jackfit.core.numerics.jet import Curve, Jet, chain

# These change answers.
UNDERFLOW = 1e-280  # a tail below this is computed in logs
_STIRLING_RADIUS = 0.08  # below this 1 / x, Stirling's error comes from its series
_LARGE_COUNT = 300  # from here the Poisson's peak comes from Stirling's series
_SMALL_FACTOR = 2e-3  # log(1 + a z) / a comes from its series if |a| is below this
_LOG1P_RADIUS = 0.01  # and |a z| is below this
_EXP_RADIUS = 0.1  # below this |x|, exp(x) - 1 - x comes from its series
_LOG_HALF = -0.693  # where the two forms of log(1 - exp(x)) are equally exact
_CLOGLOG_LINEAR = -36  # below this, log(1 - exp(-exp(x))) rounds to x
_FRACTION_TERMS = 30  # terms of the continued fractions for far tails
_BETA_NEAR_ONE = 0.9  # from here the incomplete beta is computed from 1 - x
_LONG_TRIGAMMA = 200  # from this many values, trigamma comes from its asymptotic series

# These change only speed.
_LONG_SERIES = 200  # from this many values, powers are formed a row at a time


LOG_2PI = float(np.log(2 * np.pi))


class Series:
    """This evaluates a power series and its first two derivatives."""

    def __init__(self, coefficients: list[float]):
        c = np.array([*coefficients, 0, 0])
        k = np.arange(len(coefficients))
        self._table = np.array([c[k], (k + 1) * c[k + 1], (k + 1) * (k + 2) * c[k + 2]])

    def __call__(self, x: Array) -> Curve:
        powers = np.empty((self._table.shape[1], x.size))
        powers[0], powers[1:] = 1, x.ravel()
        if x.size < _LONG_SERIES:
            np.cumprod(powers, axis=0, out=powers)
        else:  # numpy accumulates one short column at a time
            for k in range(2, len(powers)):
                powers[k] *= powers[k - 1]
        value, first, second = (self._table @ powers).reshape(3, *x.shape)
        return value, first, second


def piecewise(
    x: Array, near: Mask, series: Callable[[Array], Curve], direct: Callable[[Array], Curve]
) -> Curve:
    """Return `series` of x where `near` holds, and `direct` of x elsewhere."""
    count = np.count_nonzero(near)
    if count == near.size:
        return series(x)
    parts = direct(x)
    if count:
        for part, close in zip(parts, series(x[near]), strict=True):
            part[near] = close
    return parts


def trigamma(x: Array) -> Array:
    """Return the second derivative of log Gamma(x)."""
    if (x < 0).any():  # zeta would count its way up from a large negative number
        reflected = np.square(np.pi / np.sin(np.pi * x)) - trigamma(1 + np.abs(x))
        return np.where(x < 0, reflected, trigamma(np.abs(x)))
    if x.size < _LONG_TRIGAMMA:
        return special.zeta(2, x)
    # Ten times faster than scipy on long arrays: step up to where the asymptotic series holds.
    u = 1 / (x + 10)
    v = u * u
    tail = 1 / 42 + v * (-1 / 30 + v * (5 / 66 - v * 691 / 2730))
    total: Array = u + v * (0.5 + u * (1 / 6 + v * (-1 / 30 + v * tail)))
    for k in range(10):
        total += 1 / np.square(x + k)
    return total


_STIRLING = Series(
    [0, 1 / 12, 0, -1 / 360, 0, 1 / 1260, 0, -1 / 1680, 0, 1 / 1188, 0, -691 / 360360, 0, 1 / 156]
)


def stirling_error(u: Array) -> Curve:
    """Return log Gamma(x) less Stirling's formula, in u = 1/x, where it is smooth at 0."""

    def direct(u: Array) -> Curve:
        x, log_x = 1 / u, -np.log(u)
        value = special.gammaln(x) - (x - 0.5) * log_x + x - LOG_2PI / 2
        first = special.digamma(x) - log_x + u / 2
        second = trigamma(x) - u - u * u / 2
        return value, -x * x * first, x * x * x * (x * second + 2 * first)

    return piecewise(u, u < _STIRLING_RADIUS, _STIRLING, direct)


def stirling(u: Jet) -> Jet:
    """Return `stirling_error` as a jet."""
    return u.through(*stirling_error(u.value))


def poisson_peak(y: Array) -> Array:
    """Return the log-probability of y under a Poisson whose mean is y."""
    count = np.maximum(y, 1)
    direct = count * np.log(count) - count - special.gammaln(count + 1)
    series = -(LOG_2PI + np.log(count)) / 2 - (1 / 12 - 1 / (360 * count * count)) / count
    return np.where(y > 0, np.where(y < _LARGE_COUNT, direct, series), 0.0)


_LOG1P_RATIO = Series([(-1) ** k / (k + 1) for k in range(10)])


def log1p_over(a: Array, z: Array) -> tuple[Array, Array, Array, Array]:
    """Return A = log(1 + a z) / a, which is z at a = 0, with dA/da, d2A/da2 and dA/dz."""
    x = a * z
    slope = 1 / (1 + x)
    inverse, shrunk = 1 / a, z * slope
    value = np.log1p(x) * inverse
    first = (shrunk - value) * inverse
    second = (shrunk * shrunk + 2 * first) * -inverse
    small = np.abs(a) < _SMALL_FACTOR
    if small.any():
        near = small & (np.abs(x) < _LOG1P_RADIUS)
        close = np.broadcast_to(z, x.shape)[near]
        ratio, d_ratio, d2_ratio = _LOG1P_RATIO(x[near])
        value, first, second = np.asarray(value), np.asarray(first), np.asarray(second)
        square = close * close
        value[near], first[near] = close * ratio, square * d_ratio
        second[near] = square * close * d2_ratio
    return value, first, second, slope


def scaled_log1p(a: Jet, z: Jet) -> Jet:
    """Return log(1 + a z) / a."""
    value, d_a, d2_a, d_z = log1p_over(a.value, z.value)
    bend = -d_z * d_z
    second = {(0, 0): d2_a, (0, 1): z.value * bend, (1, 1): a.value * bend}
    return chain(value, (a, z), (d_a, d_z), second)


_EXP_REMAINDER = Series([1 / factorial(k + 2) for k in range(12)])


def _exp_remainder(x: Array) -> Curve:
    value = (np.expm1(x) - x) / (x * x)
    first = (np.expm1(x) / x - 2 * value) / x
    return value, first, (np.exp(x) - 2 * value - 4 * x * first) / (x * x)


def exp_remainder(x: Jet) -> Jet:
    """Return (exp(x) - 1 - x) / x^2."""
    return x.through(
        *piecewise(x.value, np.abs(x.value) < _EXP_RADIUS, _EXP_REMAINDER, _exp_remainder)
    )


def softplus(x: Jet) -> Jet:
    """Return log(1 + exp(x))."""
    small = np.exp(-np.abs(x.value))
    large = 1 / (1 + small)
    value = np.maximum(x.value, 0) + np.log1p(small)
    return x.through(value, np.where(x.value > 0, large, small * large), small * large * large)


def log_ndtr(x: Jet) -> Jet:
    """Return the log of the standard normal distribution function."""
    hazard = np.sqrt(2 / np.pi) / special.erfcx(-x.value / np.sqrt(2))
    return x.through(special.log_ndtr(x.value), hazard, -hazard * (x.value + hazard))


def log1mexp(x: Array) -> Array:
    """Return log(1 - exp(x)), for x <= 0."""
    return np.where(x > _LOG_HALF, np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def log_cloglog(x: Array) -> Array:
    """Return log(1 - exp(-exp(x)))."""
    return np.where(x < _CLOGLOG_LINEAR, x, log1mexp(-np.exp(x)))


def log_gamma_tail(shape: Array, x: Array, upper: bool) -> Array:
    """Return the log of a regularised incomplete gamma function, also where it underflows."""
    tail = (special.gammaincc if upper else special.gammainc)(shape, x)
    result = np.array(np.log(tail))
    far = (tail < UNDERFLOW) & (x > 0) & np.isfinite(x)
    if far.any():
        a, x = (np.broadcast_to(part, far.shape)[far] for part in (shape, x))
        if upper:  # Legendre's continued fraction, which converges at once this far out
            rest = np.zeros_like(x)
            for k in range(_FRACTION_TERMS, 0, -1):
                rest = k * (a - k) / (x + 2 * k + 1 - a + rest)
            factor = 1 / (x + 1 - a + rest)
        else:
            factor = special.hyp1f1(1, a + 1, x) / a
        result[far] = a * np.log(x) - x - special.gammaln(a) + np.log(factor)
    return result


def log_beta_tail(a: Array, b: Array, x: Array, rest: Array) -> Array:
    """Return log I_x(a, b), where rest = 1 - x. For the upper tail, swap both pairs."""
    a, b, x, rest = np.broadcast_arrays(a, b, x, rest)
    tail, low = np.empty(x.shape), x < _BETA_NEAR_ONE
    tail[low] = special.betainc(a[low], b[low], x[low])
    tail[~low] = special.betaincc(b[~low], a[~low], rest[~low])
    result = np.array(np.log(tail))
    far = (tail < UNDERFLOW) & (x > 0)
    if far.any():
        a, b, x, rest = a[far], b[far], x[far], rest[far]
        fraction, odds = np.ones_like(x), x / rest  # in the odds, nothing cancels as x nears 1
        for m in range(_FRACTION_TERMS, 0, -1):
            even = m * (a + b + m - 1) * odds / ((a + 2 * m - 1) * (a + 2 * m))
            odd = (a + m - 1) * (b - m) * odds / ((a + 2 * m - 2) * (a + 2 * m - 1))
            fraction = 1 - odd / (1 + even / fraction)
        log_x = np.where(rest < 0.5, np.log1p(-rest), np.log(x))
        leading = a * log_x + (b - 1) * np.log(rest) - np.log(a) - special.betaln(a, b)
        result[far] = leading - np.log(fraction)
    return result
