"""The registry. The API, the catalogue and the test battery all read it."""

from jackfit.core.families.base import Family
from jackfit.core.families.beta import Beta
from jackfit.core.families.beta_binomial import BetaBinomial
from jackfit.core.families.binomial import Binomial
from jackfit.core.families.burr import Burr
from jackfit.core.families.cauchy import Cauchy
from jackfit.core.families.exponential import Exponential
from jackfit.core.families.gamma import Gamma
from jackfit.core.families.generalized_gamma import GeneralizedGamma
from jackfit.core.families.generalized_logistic import GeneralizedLogistic
from jackfit.core.families.generalized_pareto import GeneralizedPareto
from jackfit.core.families.geometric import Geometric
from jackfit.core.families.gev import GEV
from jackfit.core.families.gompertz import Gompertz
from jackfit.core.families.gumbel import Gumbel
from jackfit.core.families.hurdle import Hurdle, LongTailedBinomial
from jackfit.core.families.inverse_gaussian import InverseGaussian
from jackfit.core.families.laplace import Laplace
from jackfit.core.families.logistic import Logistic
from jackfit.core.families.loglogistic import Loglogistic
from jackfit.core.families.lognormal import Lognormal
from jackfit.core.families.multinomial import Multinomial
from jackfit.core.families.negative_binomial import NegativeBinomial
from jackfit.core.families.negative_binomial_1 import NegativeBinomial1
from jackfit.core.families.normal import Normal
from jackfit.core.families.ordinal import Ordinal
from jackfit.core.families.pareto import Pareto
from jackfit.core.families.pearson3 import Pearson3
from jackfit.core.families.poisson import Poisson
from jackfit.core.families.royston_parmar import RoystonParmar
from jackfit.core.families.skew_normal import SkewNormal
from jackfit.core.families.student_t import StudentT
from jackfit.core.families.tweedie import Tweedie
from jackfit.core.families.uniform import Uniform
from jackfit.core.families.weibull import Weibull
from jackfit.core.families.zero_inflated import ZeroInflatedNegativeBinomial, ZeroInflatedPoisson

_ALL: tuple[Family, ...] = (
    Normal(),
    Cauchy(),
    Logistic(),
    StudentT(),
    Gumbel(),
    GEV(),
    Lognormal(),
    Exponential(),
    Gamma(),
    InverseGaussian(),
    Weibull(),
    Loglogistic(),
    GeneralizedPareto(),
    Beta(),
    Binomial(),
    Poisson(),
    Geometric(),
    NegativeBinomial(),
    ZeroInflatedPoisson(),
    ZeroInflatedNegativeBinomial(),
    BetaBinomial(),
    SkewNormal(),
    GeneralizedGamma(),
    Gompertz(),
    Burr(),
    Pearson3(),
    Laplace(),
    Uniform(),
    GeneralizedLogistic(),
    Pareto(),
    RoystonParmar(),
    NegativeBinomial1(),
    *map(Hurdle, (Poisson(), LongTailedBinomial(), Gamma(), Lognormal())),
    Tweedie(),
    Ordinal(),
    Multinomial(),
)
FAMILIES = {family.name: family for family in _ALL}
# A member is a family's name, or "log" and a name for that family on the log of the response.
SETS = {
    "continuous": "normal, cauchy, logistic, student_t, gumbel, gev, lognormal, exponential, gamma,"
    " inverse_gaussian, weibull, loglogistic, beta",
    "counts": "poisson, geometric, negative_binomial, zero_inflated_poisson,"
    " zero_inflated_negative_binomial",
    "lifetimes": "exponential, weibull, lognormal, loglogistic, gamma, gompertz, generalized_gamma",
    "extremes": "gumbel, gev, generalized_logistic, pearson3, log pearson3, lognormal",
    "semicontinuous": "tweedie, hurdle_gamma, hurdle_lognormal",
}


def members(name: str) -> list[tuple[Family, str | None]]:
    """Return each family of a set, with any transform of the response."""
    parts = (member.rpartition(" ") for member in SETS[name].split(", "))
    return [(FAMILIES[family], transform or None) for transform, _, family in parts]
