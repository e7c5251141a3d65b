"""Links: the scales on which parameters are estimated and predictors are linear."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from jackfit.core import jet
from jackfit.core.arrays import Array
from jackfit.core.jet import Jet
from jackfit.core.special import log_cloglog, log_ndtr, softplus


@dataclass(frozen=True)
class Link:
    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Jet], Jet]
    low: float = -np.inf  # the values that the inverse can take
    high: float = np.inf
    log_odds: Callable[[Jet], Jet] | None = None  # where going through the inverse loses a tail

    def natural(self, linked: Array) -> Array:
        return self.inverse(Jet(linked)).value

    def convert(self, linked: Jet, target: "Link") -> Jet:
        """Move a value from this link's scale to another's."""
        if target is self:
            return linked
        if target is LOGIT and self.log_odds:
            return self.log_odds(linked)
        value = self.inverse(linked)
        if target is LOG:
            return jet.log(value)
        if target is LOGIT:
            return jet.log(value) - jet.log1p(-value)
        return target.inverse(value)  # the identity and the reciprocal are their own inverses

    def __reduce__(self) -> tuple[object, ...]:
        return _named, (self.name,)


def _named(name: str) -> Link:
    return LINKS[name]


def _cloglog_odds(x: Jet) -> Jet:
    clipped = np.clip(x.value, -700, 300)
    rate = np.exp(clipped)
    slope = rate / -np.expm1(-rate)
    return x.through(log_cloglog(x.value) + rate, slope, slope * (1 - slope * np.exp(-rate)))


IDENTITY = Link("identity", lambda x: x, lambda x: x)
INVERSE = Link("inverse", lambda x: 1 / x, lambda x: x**-1.0)
LOG = Link("log", np.log, jet.exp, 0, np.inf, lambda x: x - jet.log(-jet.expm1(x)))
LOGIT = Link("logit", special.logit, lambda x: jet.exp(-softplus(-x)), 0, 1)
PROBIT = Link(
    "probit",
    special.ndtri,
    lambda x: jet.exp(log_ndtr(x)),
    0,
    1,
    lambda x: log_ndtr(x) - log_ndtr(-x),
)
CLOGLOG = Link(
    "cloglog",
    lambda x: np.log(-np.log1p(-x)),
    lambda x: -jet.expm1(-jet.exp(x)),
    0,
    1,
    _cloglog_odds,
)
LINKS = {link.name: link for link in (IDENTITY, LOG, LOGIT, PROBIT, CLOGLOG, INVERSE)}
