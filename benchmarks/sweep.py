"""Every family and model kind at five sizes, on clean and awkward data, beside its peer."""

from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import stats

from benchmarks import kinds
from benchmarks.harness import Row, race
from benchmarks.headline import SIZES, TEN, scipy_aic, skewed
from jackfit.core.families import FAMILIES
from tests.core.families.references import REFERENCES

SCIPY = TEN | {
    "exponential": (stats.expon, {"floc": 0}),
    "inverse_gaussian": (stats.invgauss, {"floc": 0}),
    "generalized_pareto": (stats.genpareto, {"floc": 0}),
    "beta": (stats.beta, {"floc": 0, "fscale": 1}),
    "skew_normal": (stats.skewnorm, {}),
    "generalized_gamma": (stats.gengamma, {"floc": 0}),
    "gompertz": (stats.gompertz, {"floc": 0}),
    "burr": (stats.burr12, {"floc": 0}),
    "pearson3": (stats.pearson3, {}),
    "laplace": (stats.laplace, {}),
    "uniform": (stats.uniform, {}),
}
STATSMODELS = {
    "poisson": sm.Poisson,
    "geometric": partial(sm.NegativeBinomial, loglike_method="geometric"),
    "negative_binomial": sm.NegativeBinomial,
    "zero_inflated_poisson": sm.ZeroInflatedPoisson,
    "zero_inflated_negative_binomial": sm.ZeroInflatedNegativeBinomialP,
}


def across_sizes(server, case, draw, request, name="", peer=None):
    before = None
    for n in SIZES:
        ours, theirs, answer = race(server, partial(draw, n), request, peer, 0.15, 9)
        refits = max(
            (model["accuracy"] or {"refitted": 0})["refitted"] for model in answer["models"]
        )
        remark = f"refits {refits}" + (f", growth {ours / before:.1f}x" if n >= 1000 else "")
        yield Row(case, n, before := ours, name, theirs, remark=remark)


def families(server):
    for name, family in FAMILIES.items():
        at = REFERENCES[name].ordinary[0]
        working = [
            p.working.forward(np.full((1, 1), float(v)))
            for p, v in zip(family.parameters, at, strict=True)
        ]
        fixed = {p.name: v for p, v in zip(family.parameters, at, strict=True) if p.default}

        def draw(n, rng, family=family, working=working):
            with np.errstate(all="ignore"):
                return {"y": family.draw(rng, working, (1, n))[0]}

        peer = ("", None)
        if name in SCIPY:
            peer = "scipy", partial(scipy_aic, pairs=[SCIPY[name]])
        elif name in STATSMODELS:
            peer = (
                "statsmodels",
                lambda data, own=STATSMODELS[name]: own(data["y"], np.ones(len(data["y"]))).fit(
                    disp=0
                ),
            )
        yield from across_sizes(
            server, name, draw, {"models": {"family": name, "fixed": fixed}}, *peer
        )


def outliers(n, rng):
    return {"y": skewed(n, rng)["y"] * np.where(np.arange(n) % 50 == 7, 30, 1)}


def ties(n, rng):
    return {"y": np.ceil(skewed(n, rng)["y"] * 2) / 2}


def boundary(n, rng):
    """Light tails put the t at the normal, and a sharp upper end puts the GEV at shape -1."""
    return {"y": 1 + 9 * rng.beta(2, 0.7, n)}


def awkward(server):
    for draw in (outliers, ties, boundary):
        case = f"ten distributions, with {draw.__name__.replace('boundary', 'boundaries')}"
        yield from across_sizes(server, case, draw, {"models": list(TEN)}, "scipy", scipy_aic)


def regression(n, rng):
    data = kinds.lifetimes(n, rng)
    return data | {
        "g": np.arange(n) // 5,
        "w": rng.integers(1, 4, n),
        "entry": data["y"] * rng.random(n) / 2,
    }


def model_kinds(server):
    for case, draw, request, name, peer, _ in kinds.CASES:
        yield from across_sizes(server, case, draw, request, name, peer)
    yield from across_sizes(server, "gamma written as custom", skewed, {"models": kinds.CUSTOM})
    for case, model, fields in (
        ("laplace regression", {"family": "laplace"}, {"formula": "log(y) ~ a + b"}),
        ("student_t regression", {"family": "student_t"}, {"formula": "log(y) ~ a + b"}),
        (
            "spline with a varying shape",
            {"vary": {"shape": "~ a"}},
            {"formula": "y ~ ns(a, 3) + b"},
        ),
        ("grouped and weighted regression", {}, {"groups": "g", "weights": "w"}),
        ("truncated regression", {}, {"truncation": {"lower": "entry"}}),
        ("rounded regression", {}, {"resolution": 0.1}),
        ("cure regression", {"cure": True}, {"censoring": {"event": "seen"}}),
        (
            "spline survival regression",
            {"family": "royston_parmar", "knots": 2},
            {"censoring": {"event": "seen"}},
        ),
        ("regression with known errors", {"family": "normal", "errors": "entry"}, {}),
        (
            "mixture with a shared scale",
            {"family": "normal", "components": 2, "shared": "scale"},
            {"formula": "a ~ 1"},
        ),
        (
            "named curve that varies",
            {"family": "gamma", "curve": "exponential_decay(a)", "vary": {"initial": "~ I(b > 0)"}},
            {"response": "y"},
        ),
        ("censored gamma regression", {"family": "gamma"}, {"censoring": {"event": "seen"}}),
    ):
        request = {"models": {"family": "weibull", **model}, "formula": "y ~ a + b", **fields}
        yield from across_sizes(server, case, regression, request)


def stopped(y, limit, **columns):
    return {"y": np.minimum(y, limit), "seen": y < limit, **columns}


def life_test(n, rng):
    return stopped(rng.weibull(1.5, n), 1.1)


def non_detects(n, rng):
    y = boundary(n, rng)["y"]
    return {"y": np.maximum(y, 4), "seen": y > 4}


def censored_laplace(n, rng):
    return stopped(rng.laplace(size=n), rng.laplace(1, size=n))


def around_a_line(n, rng):
    x = rng.random(n)
    columns = {"x": x, "g": np.arange(n) // 4, "count": rng.poisson(np.maximum(6 * x - 1, 0))}
    columns["bent"] = rng.normal(3 * np.maximum(x - 0.5, 0), 0.2)
    return columns | {"flat": x + rng.random(n), "y": rng.laplace(x)}


def boundaries(server):
    seen, left = {"censoring": {"event": "seen"}}, {"censoring": {"event": "seen", "side": "left"}}
    identity = {"family": "poisson", "link": "identity"}
    hinge = {"family": "normal", "curve": "b * pmax(x - c, 0)", "start": {"b": 2, "c": 0.4}}
    for case, draw, models, fields in (
        ("lifetimes, censored at a fixed time", life_test, "lifetimes", seen),
        ("continuous, censored at a fixed time", life_test, "continuous", seen),
        ("continuous, bounded and left-censored", non_detects, "continuous", left),
        ("truncated gev at its boundary", boundary, "gev", {"truncation": {"lower": 1}}),
        ("censored laplace", censored_laplace, "laplace", seen),
        ("grouped laplace line", around_a_line, "laplace", {"formula": "y ~ x", "groups": "g"}),
        ("uniform line", around_a_line, "uniform", {"formula": "flat ~ x"}),
        ("identity-link poisson", around_a_line, identity, {"formula": "count ~ x"}),
        ("hinge", around_a_line, hinge, {"response": "bent"}),
    ):
        yield from across_sizes(server, case, draw, {"models": models, **fields})


SUITES = (families, awkward, model_kinds, boundaries)
