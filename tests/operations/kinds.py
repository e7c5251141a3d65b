"""One request for each kind of candidate, on one table, with new rows to predict."""

import numpy as np

from jackfit.core.families import FAMILIES


def table(n=120, seed=0):
    rng = np.random.default_rng(seed)
    x, g = rng.uniform(1, 3, n), rng.choice(["a", "b", "c"], n)
    y = rng.gamma(6, np.exp(x / 3 + (g == "b") / 4) / 6)
    share = rng.beta(2 * x, 4)
    return {
        "x": x,
        "twice": 2 * x,
        "g": g,
        "site": np.arange(n) % 15,
        "y": y,
        "share": share,
        "count": rng.poisson(3 * y) * (rng.random(n) > 0.15),
        "dead": (dead := rng.binomial(10, share)),
        "alive": 10 - dead,
        "grade": np.digitize(y, [1.5, 2.2]),
        "seen": rng.random(n) < 0.8,
        "entry": y * rng.random(n) / 2,
        "err": rng.uniform(0.5, 1, n),
        "humps": rng.normal(x + 5 * (rng.random(n) < 0.4)),
    }


NEW = {name: values[:3] for name, values in table(3, 1).items()} | {"g": ["b", "a", "c"]}


def _family(name):
    family = FAMILIES[name]
    left = "count" if family.support.discrete else "share" if family.support.upper == 1 else "y"
    left = "cbind(dead, alive)" if name in ("binomial", "beta_binomial") else left
    left = "grade" if name in ("ordinal", "multinomial") else left
    return {"models": name, "formula": f"{left} ~ " + ("1" if name == "uniform" else "x")}


def _of_y(family="gamma", formula="y ~ x", fields=None, **candidate):
    candidate = {"family": family, "formula": formula, **candidate}
    return {"models": candidate, **(fields or {})}


KINDS = {name: _family(name) for name in FAMILIES} | {
    "set": {"models": "continuous", "response": "y"},
    "bases": _of_y(formula="y ~ ns(x, 3) + bs(err, df = 4) + poly(share, 2) + scale(entry)"),
    "factors": _of_y(formula="y ~ g * x + factor(seen) + I(x > 2) + offset(log(err))"),
    "aliased": _of_y(formula="y ~ x + twice"),
    "no intercept": _of_y(formula="y ~ 0 + g"),
    "link": _of_y(link="inverse"),
    "transform": _of_y("normal", "sqrt(y) ~ x"),
    "vary": _of_y(vary={"shape": "~ g"}),
    "fixed column": _of_y("normal", fixed={"scale": "err"}),
    "subsets": _of_y(formula="y ~ x + g", subsets=True),
    "curve": _of_y("normal", "y ~ 1", curve="a * exp(b * (x + 40))", start={"a": 1e-5, "b": 0.3}),
    "mixture": _of_y("normal", "humps ~ x", components=2),
    "custom": _of_y(
        "custom",
        "y ~ 1",
        log_density="-log(m * x) - y / (m * x)",
        parameters={"m": {"start": 1, "lower": 0}},
        support={"lower": 0},
    ),
    "limit": _of_y("gev", "share ~ 1", {"truncation": {"upper": 2}}, fixed={"shape": -1}),
    "censored": _of_y("weibull", "Surv(entry, y, seen) ~ x"),
    "excesses": _of_y("generalized_pareto", "x ~ 1", {"truncation": {"lower": 1}}),
    "rounded": _of_y("normal", "count ~ x", {"resolution": 1}),
    "random slope": _of_y("normal", "y ~ x + (x | site)"),
    "nested": _of_y("lognormal", "y ~ (1 | site/g)"),
    "frailty": _of_y("weibull", "Surv(y, seen) ~ x + (1 | site)"),
    "arma": _of_y("normal", arma=[1, 1]),
    "words": {"formula": "g ~ x", "levels": {"g": ["c", "a", "b"]}},
    "ordinal effects": _of_y("ordinal", "grade ~ x + (1 | site)", link="probit"),
    "cure": _of_y("weibull", "Surv(y, seen) ~ x", cure=True),
    "knots": _of_y("royston_parmar", "Surv(y, seen) ~ x", knots=[0, 2]),
    "errors": _of_y("normal", "humps ~ x", errors="err"),
    "shared": _of_y("normal", "humps ~ x", components=[1, 2], shared="scale"),
    "named curve": _of_y("gamma", "y ~ 1", curve="power_law(x)", vary={"coefficient": "~ g"}),
    "extremes": {"models": "extremes", "response": "y"},
    "groups": _of_y(fields={"groups": "site"}),
}
