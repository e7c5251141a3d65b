"""No fit lies below one of its own special cases, under any scheme, and -2L <= jic <= cv1."""

import numpy as np
import pytest
from scipy import stats

from jackfit.core.families import FAMILIES
from tests.support import select

SIMPLER = {
    "gev": ["gumbel", {"family": "gev", "fixed": {"shape": -1}}],
    "student_t": ["normal", "cauchy"],
    "skew_normal": ["normal", *({"family": "skew_normal", "fixed": {"shape": s}} for s in (-9, 9))],
    "pearson3": ["normal", *({"family": "pearson3", "fixed": {"skew": s}} for s in (-2, 2))],
    "generalized_gamma": ["lognormal", "weibull", "gamma"],
    "burr": ["weibull", "loglogistic"],
    "generalized_pareto": [{"family": "generalized_pareto", "fixed": {"shape": 0}}],
    "gompertz": ["exponential"],
    "generalized_logistic": ["logistic"],
    "negative_binomial_1": ["poisson"],
    "hurdle_negative_binomial": ["hurdle_poisson"],
    "negative_binomial": ["poisson", "geometric"],
    "zero_inflated_poisson": ["poisson"],
    "zero_inflated_negative_binomial": ["negative_binomial", "zero_inflated_poisson"],
    "beta_binomial": [{"family": "binomial", "fixed": {"size": 60}}],
}
SCHEMES = ["exact", "fixed time", "heavy", "random", "left", "binned", "truncated", "window"]


def lifetimes(rng, n):
    truth = [stats.weibull_min(1.3), stats.lognorm(0.7), stats.gamma(6, scale=1 / 6)][
        rng.integers(3)
    ]
    return 500 * truth.rvs(n, random_state=rng)


def observed(y, scheme, rng):
    """Return the columns and the request's fields for values seen under a scheme."""
    low, third, middle, high = np.quantile(y, [0.15, 0.3, 0.55, 0.9], method="nearest")
    match scheme:
        case "fixed time" | "heavy":
            end = max(middle if scheme == "fixed time" else third, y.min() + 2)
            return {"y": np.minimum(y, end)}, {"censoring": {"above": float(end)}}
        case "random":
            end = rng.permutation(y) * 2 + 1
            return {"y": np.minimum(y, end), "e": y < end}, {"censoring": {"event": "e"}}
        case "left":
            return {"y": np.maximum(y, third)}, {"censoring": {"below": float(third)}}
        case "binned":
            step = max(np.round(y.std() / 2), 1)
            lower = np.floor(y / step) * step
            ends = {"a": lower, "b": lower + step - (y == np.floor(y)).all()}
            return ends, {"censoring": {"lower": "a", "upper": "b"}}
        case "truncated":
            return {"y": y[y > low]}, {"truncation": {"lower": float(low)}}
        case "window":
            seen = y[(y > low) & (y < high)]
            return {"y": seen}, {"truncation": {"lower": float(low), "upper": float(high)}}
    return {"y": y}, {}


def faults(data, fields, model, simpler):
    """Yield each way in which the model's fit breaks the rules."""
    named = [
        ({"family": each} if isinstance(each, str) else each) | {"name": str(k)}
        for k, each in enumerate([model, *simpler])
    ]
    if "y" in data:
        fields = fields | {"response": "y"}
    ours, *others = sorted(select(data, named, **fields)["models"], key=lambda m: m["name"])
    if ours["status"] == "failed":
        return
    for other in others:
        if other["status"] == "ok" and ours["log_likelihood"] < other["log_likelihood"] - 1e-4:
            yield f"{ours['log_likelihood']} is below {other['family']}: {other['log_likelihood']}"
    ladder = [-2 * ours["log_likelihood"], ours["scores"]["jic"], ours["scores"]["cv1"]]
    if (np.diff([value for value in ladder if value is not None]) < -2e-4).any():
        yield f"-2L, jic and cv1 are {ladder}"


def case(name, scheme, seed, n=40):
    rng = np.random.default_rng([seed, SCHEMES.index(scheme)])
    y = lifetimes(rng, n)
    if FAMILIES[name].support.discrete:
        y = np.minimum(rng.poisson(y / 80) * (rng.random(n) > 0.15), 60).astype(float)
    model = {"family": name, "fixed": {"size": 60} if name == "beta_binomial" else {}}
    return *observed(y, scheme, rng), model, SIMPLER[name]


def test_every_family_with_special_cases_is_tried():
    assert set(SIMPLER) == {name for name, family in FAMILIES.items() if family.special_cases}


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("name", SIMPLER)
def test_no_fit_is_below_a_special_case(name, scheme):
    assert not list(faults(*case(name, scheme, 0)))


VARYING = [
    ("skew_normal", "shape"),
    ("gev", "shape"),
    ("gev", "scale"),
    ("student_t", "df"),
    ("pearson3", "skew"),
    ("generalized_gamma", "shape"),
    ("burr", "tail"),
    ("gompertz", "shape"),
    ("negative_binomial", "size"),
    ("zero_inflated_poisson", "zero"),
]


def varying(name, parameter, seed, n=40):
    rng = np.random.default_rng([seed, 99])
    x = rng.normal(size=n)
    y = lifetimes(rng, n) * np.exp(0.2 * x)
    if FAMILIES[name].support.discrete:
        y = rng.poisson(y / 200)
    constant = {"family": name, "formula": "y ~ x"}
    return {"x": x, "y": y}, {}, constant | {"vary": {parameter: "~ x"}}, [constant]


@pytest.mark.parametrize(("name", "parameter"), VARYING)
def test_a_varying_parameter_is_no_worse_than_a_constant(name, parameter):
    assert not list(faults(*varying(name, parameter, 0)))


def mixed(name, seed, n=40):
    rng = np.random.default_rng([seed, 98])
    y = lifetimes(rng, n) + 900 * (rng.random(n) < 0.3)
    y = np.round(y / 100) if name == "poisson" else y
    fewer = [{"family": name, "components": k} for k in (1, 2)]
    return {"y": y}, {}, {"family": name, "components": 3}, fewer


@pytest.mark.parametrize("name", ["normal", "gamma", "weibull", "poisson"])
def test_a_mixture_is_no_worse_than_one_with_fewer_components(name):
    assert not list(faults(*mixed(name, 0)))
