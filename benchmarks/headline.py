"""Ten candidates with all ten criteria, against one fit of each by scipy or statsmodels."""

from functools import partial
from itertools import product

import numpy as np
import statsmodels.api as sm
from scipy import stats

from benchmarks.harness import Row, clock, peak_memory, race

SIZES = (30, 100, 1_000, 10_000, 100_000)
TEN = {
    "normal": (stats.norm, {}),
    "logistic": (stats.logistic, {}),
    "cauchy": (stats.cauchy, {}),
    "student_t": (stats.t, {}),
    "gumbel": (stats.gumbel_r, {}),
    "gev": (stats.genextreme, {}),
    "lognormal": (stats.lognorm, {"floc": 0}),
    "gamma": (stats.gamma, {"floc": 0}),
    "weibull": (stats.weibull_min, {"floc": 0}),
    "loglogistic": (stats.fisk, {"floc": 0}),
}
PREDICTORS = [f"x{k}" for k in range(1, 11)]
GLM = {"binomial": sm.families.Binomial, "poisson": sm.families.Poisson}


def skewed(n, rng):
    return {"y": rng.gamma(3, 2, n)}


def scipy_aic(data, pairs=None):
    for distribution, fixed in pairs or TEN.values():
        distribution.logpdf(data["y"], *distribution.fit(data["y"], **fixed)).sum()


def distributions(server):
    for n in SIZES:
        ours, theirs, _ = race(server, partial(skewed, n), {"models": list(TEN)}, scipy_aic, 3)
        yield Row("ten distributions", n, ours, "scipy", theirs, 2)


def regression_data(family, n, rng):
    x = rng.normal(size=(10, n))
    trend = np.array([0.5, -0.4, 0.3, 0.2, -0.1]) @ x[:5]
    if family == "normal":
        y = rng.normal(trend)
    else:
        y = (
            rng.poisson(np.exp(trend))
            if family == "poisson"
            else rng.binomial(1, 1 / (1 + np.exp(-trend)))
        )
    return {"y": y, **dict(zip(PREDICTORS, x, strict=True))}


def design(data):
    return np.column_stack([np.ones(len(data["y"])), *(data[name] for name in PREDICTORS)])


def nested_aic(family, data):
    x = design(data)
    return [sm.GLM(data["y"], x[:, : k + 1], GLM[family]()).fit().aic for k in range(1, 11)]


def nested(family):
    return [
        {"family": family, "formula": "y ~ " + " + ".join(PREDICTORS[:k])} for k in range(1, 11)
    ]


def regressions(server):
    for family in GLM:
        for n, goal in ((300, 0.5), (10_000, 1.7), (100_000, 2)):
            draw = partial(regression_data, family, n)
            ours, theirs, _ = race(
                server, draw, {"models": nested(family)}, partial(nested_aic, family), 2
            )
            yield Row(f"ten nested {family} regressions", n, ours, "statsmodels", theirs, goal)
            if (family, n) == ("binomial", 10_000):
                data = draw(np.random.default_rng())
                some = [{k: np.delete(v, i) for k, v in data.items()} for i in range(20)]
                loop = sum(clock(nested_aic, family, rest)[0] for rest in some) * n / len(some)
                yield Row(
                    "the same, against a refit loop",
                    n,
                    ours,
                    "statsmodels",
                    loop,
                    1000,
                    "from 20 deletions",
                )


def many_levels(server):
    def draw(levels, n, rng):
        x, g = rng.normal(size=n), rng.integers(0, levels, n)
        trend = 0.4 * x + rng.normal(0, 0.4, levels)[g]
        return {"y": rng.binomial(1, 1 / (1 + np.exp(-trend))), "x": x, "g": g}

    def peer(data):
        x = np.c_[np.eye(data["g"].max() + 1)[data["g"]], data["x"]]
        return sm.GLM(data["y"], x, sm.families.Binomial()).fit().aic

    request = {"models": "binomial", "formula": "y ~ factor(g) + x"}
    for levels, n in product((20, 50, 100), (10_000, 100_000)):
        ours, theirs, last = race(server, partial(draw, levels, n), request, peer)
        remark = f"{last['models'][0]['accuracy']['refitted']} refitted"
        yield Row(
            f"logistic regression, {levels} levels", n, ours, "statsmodels", theirs, None, remark
        )


def million_rows(server):
    for n in (100_000, 1_000_000):
        with peak_memory(server) as peak:
            request = {"models": nested("binomial")[-1:]}
            ours, _, _ = race(server, partial(regression_data, "binomial", n), request)
        yield Row(
            "one logistic regression, 10 predictors", n, ours, remark=f"peak {peak[0]:.0f} MB"
        )


SUITES = (distributions, regressions, many_levels, million_rows)
