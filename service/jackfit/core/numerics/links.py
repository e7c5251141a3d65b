"""Links: the scales on which parameters are estimated and predictors are linear."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from jackfit.core.numerics import jet
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.special import log_cloglog, log_ndtr, softplus

# These change answers.
_LEAST_CLOGLOG = -700  # below this, exp(x) nears underflow
_GREATEST_CLOGLOG = 300  # above this, the square of exp(x) nears overflow


@dataclass(frozen=True)
class Link:
    """A link maps a parameter to the scale of its predictor (`lifted`) and back (`inverse`)."""

    name: str
    lifted: Callable[[Jet], Jet]
    inverse: Callable[[Jet], Jet]
    low: float = -np.inf  # the values that the inverse can take
    high: float = np.inf
    log_odds: Callable[[Jet], Jet] | None = None  # where going through the inverse loses a tail

    def natural(self, linked: Array) -> Array:
        """Return the parameter's value, given its value on the link scale."""
        return self.inverse(Jet(linked)).value

    def convert(self, linked: Jet, target: "Link") -> Jet:
        """Move a value from this link's scale to another's."""
        if target is self:
            return linked
        if target is LOGIT and self.log_odds:
            return self.log_odds(linked)
        return target.lifted(self.inverse(linked))

    def forward(self, natural: Array) -> Array:
        """Return the value on the link scale, given the parameter's."""
        return self.lifted(Jet(natural)).value

    def slope(self, natural: Array) -> Array:
        """Return the derivative of `forward`."""
        return np.asarray(self.lifted(Jet.variable(natural, 0)).gradient[0])

    def __reduce__(self) -> tuple[object, ...]:
        return _named, (self.name,)


def _named(name: str) -> Link:
    """Return the link of this name, so that an unpickled link is the same object."""
    if name.startswith("square "):
        return squared_in(float(name.removeprefix("square ")))
    return {link.name: link for link in (*LINKS.values(), ANGLE, LOG1P_INVERSE, LOGIT_ABOVE_ONE)}[
        name
    ]


def _cloglog_odds(x: Jet) -> Jet:
    """Return the log odds of the probability whose complementary log-log is x."""
    clipped = np.clip(x.value, _LEAST_CLOGLOG, _GREATEST_CLOGLOG)
    rate = np.exp(clipped)
    slope = rate / -np.expm1(-rate)
    return x.through(log_cloglog(x.value) + rate, slope, slope * (1 - slope * np.exp(-rate)))


def _probit(p: Jet) -> Jet:
    z = special.ndtri(p.value)
    slope = np.sqrt(2 * np.pi) * np.exp(z * z / 2)
    return p.through(z, slope, z * slope * slope)


def _atan(x: Jet) -> Jet:
    slope = 1 / (1 + x.value * x.value)
    return x.through(np.arctan(x.value), slope, -2 * x.value * slope * slope)


def _tan(x: Jet) -> Jet:
    value = np.where(np.abs(x.value) == np.pi / 2, x.value * np.inf, np.tan(x.value))
    return x.through(value, 1 + value * value, 2 * value * (1 + value * value))


IDENTITY = Link("identity", lambda x: x, lambda x: x)
INVERSE = Link("inverse", lambda x: x**-1.0, lambda x: x**-1.0)
LOG = Link("log", jet.log, jet.exp, 0, np.inf, lambda x: x - jet.log(-jet.expm1(x)))
LOGIT = Link("logit", lambda p: jet.log(p) - jet.log1p(-p), lambda x: jet.exp(-softplus(-x)), 0, 1)
PROBIT = Link(
    "probit",
    _probit,
    lambda x: jet.exp(log_ndtr(x)),
    0,
    1,
    lambda x: log_ndtr(x) - log_ndtr(-x),
)
CLOGLOG = Link(
    "cloglog",
    lambda p: jet.log(-jet.log1p(-p)),
    lambda x: -jet.expm1(-jet.exp(x)),
    0,
    1,
    _cloglog_odds,
)
LINKS = {link.name: link for link in (IDENTITY, LOG, LOGIT, PROBIT, CLOGLOG, INVERSE)}

# Working scales only, which bring an infinite shape to a finite point.
ANGLE = Link("angle", _atan, _tan)
LOG1P_INVERSE = Link("log1p inverse", lambda x: jet.log1p(x**-1.0), lambda x: jet.expm1(x) ** -1.0)


@lru_cache(maxsize=64)
def squared_in(unit: float) -> Link:
    """Return the scale of a variance in some unit, on which an sd of 0 has a slope."""
    return Link(f"square {unit!r}", lambda x: (x / unit) * (x / unit), lambda x: x**0.5 * unit)


SQUARE = squared_in(1.0)
LOGIT_ABOVE_ONE = Link(
    "logit above 1", lambda x: LOGIT.lifted(x - 1.0), lambda x: LOGIT.inverse(x) + 1.0, 1, 2
)
