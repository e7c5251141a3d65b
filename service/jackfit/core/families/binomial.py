"""Binomial: log f = log C(size, y) + y log prob + (size - y) log(1 - prob)."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from jackfit.core.families.base import (
    Family,
    Fixed,
    Parameter,
    ScipyForm,
    Start,
    Statistics,
    Support,
    Trend,
)
from jackfit.core.numerics.arrays import Array, Mask
from jackfit.core.numerics.jet import Jet
from jackfit.core.numerics.links import LOGIT
from jackfit.core.numerics.special import log_beta_tail

# These change answers.
_LEAST_START_SHARE = 1e-9  # keeps the starting log odds finite


class Successes(Family):
    """These families count successes in a known number of trials, the last parameter."""

    support = Support("whole numbers from 0 to its size", 0, closed=True, discrete=True)

    @staticmethod
    def size(fixed: Fixed) -> Array:
        """Return the number of trials."""
        assert fixed[-1] is not None
        return fixed[-1]

    def excludes(self, y: Array, fixed: Fixed) -> Mask:
        return self.support.excludes(y) | (y > self.size(fixed))

    def statistics(self, y: Array, fixed: Fixed) -> Statistics:
        size = self.size(fixed)
        if (size == 1).all():
            return y, np.zeros_like(y)
        return y, -np.log1p(size) - special.betaln(y + 1, size - y + 1)

    def mean(self, at: Sequence[Array]) -> Array:
        return special.expit(at[0]) * at[-1]

    def pseudo_response(self, y: Array, fixed: Fixed) -> Array:
        # Less than the usual half, with which least squares lands far short of the logistic fit.
        return np.log((y + 0.12) / (self.size(fixed) - y + 0.12))


SIZE = Parameter("size", default=1)


class Binomial(Successes):
    name = "binomial"
    parameters = (Parameter("prob", LOGIT), SIZE)

    def log_density(self, y: Statistics, at: Sequence[Jet]) -> Jet:
        log_odds, size = at[0].value, at[1].value
        inward = -np.abs(log_odds)
        small = np.exp(inward)
        large = 1 / (1 + small)
        log_large, tilt, bend = (
            np.log(large),
            np.copysign(large - 0.5, log_odds),
            small * large * -large,
        )
        lead = y[0] - size / 2
        if size.size > 1 or size.item() != 1:
            inward, log_large, tilt, bend = (
                inward * size,
                log_large * size + y[1],
                tilt * size,
                bend * size,
            )
        # The first two terms cancel exactly where an outcome is predicted perfectly.
        return at[0].through(lead * log_odds + 0.5 * inward + log_large, lead - tilt, bend)

    def log_tail(self, y: Array, at: Sequence[Array], upper: bool) -> Array:
        prob, rest, failures = special.expit(at[0]), special.expit(-at[0]), at[1] - y
        if upper:
            return np.where(failures > 0, log_beta_tail(y + 1, failures, prob, rest), -np.inf)
        return np.where(failures > 0, log_beta_tail(failures, y + 1, rest, prob), 0)

    def starts(self, trend: Trend) -> list[Start]:
        mean, size = trend.residuals.mean, self.size(trend.fixed) + 0 * trend.y
        share = np.clip(mean(trend.y) / mean(size), _LEAST_START_SHARE, 1 - _LEAST_START_SHARE)
        expected = mean(size * special.expit(trend.fitted)) / mean(size)
        return [(special.logit(share) - special.logit(expected), 1.0)]

    def scipy(self, *natural: Array) -> ScipyForm:
        return "binom", {"n": natural[1], "p": natural[0]}
