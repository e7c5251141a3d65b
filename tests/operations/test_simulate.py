from collections import Counter

import pytest
from scipy import stats

from jackfit.errors import InvalidInput
from jackfit.limits import Limits
from jackfit.operations import requests
from jackfit.schemas.simulations import EXAMPLE
from tests.support import encoded, select, simulate


def truth(family, **parameters):
    return {"family": family, "parameters": parameters}


@pytest.mark.parametrize("n", [12, 150])
def test_a_batch_of_trials_chooses_as_selections_do(n):
    request = {
        "truth": truth("gamma", mean="exp(x / 3)", shape=4),
        "covariates": {"x": truth("normal", loc=0, scale=1), "b": truth("binomial", prob=0.12)},
        "models": [
            *("gev", "student_t", "uniform", "generalized_pareto"),
            {"family": "gamma", "formula": "y ~ x + factor(b)"},
            {"family": "weibull", "formula": "y ~ x"},
            {"family": "cauchy", "formula": "log(y) ~ x"},
            {"family": "normal", "formula": "sqrt(y) ~ poly(x, 2)"},
        ],
        "sample_sizes": n,
        "trials": 25,
        "seed": 4,
    }
    data = requests.plan(encoded(request), Limits(), "simulation").truth.trials(n, range(25))
    winners = [
        select({"y": y, "x": x, "b": b}, request["models"])["winners"]
        for y, x, b in zip(data.y, data.frame["x"], data.frame["b"], strict=True)
    ]
    for criterion, counts in simulate(**request)["results"][0]["counts"].items():
        assert +Counter(counts) == Counter(winner[criterion] for winner in winners), criterion


def test_aic_overfits_at_the_rate_that_theory_gives():
    (result,) = simulate(**{**EXAMPLE, "sample_sizes": 20, "trials": 20_000, "criteria": "aic"})[
        "results"
    ]
    count = result["counts"]["aic"]["parabola"]
    interval = stats.binomtest(count, 20_000).proportion_ci(method="wilson")
    assert result["intervals"]["aic"]["parabola"] == pytest.approx(interval)
    assert count / 20_000 == pytest.approx(
        stats.f.sf(17 * (2.718281828 ** (2 / 20) - 1), 1, 17), abs=0.01
    )


def test_failures_and_missing_scores_are_counted():
    request = {"truth": truth("normal", loc=1.5, scale=1), "models": ["lognormal", "uniform"]}
    (result,) = simulate(**request, sample_sizes=10, trials=2000, seed=0)["results"]
    assert result["failed"]["lognormal"] / 2000 == pytest.approx(
        1 - stats.norm.cdf(1.5) ** 10, abs=0.04
    )
    assert result["unscored"]["tic"] == {"lognormal": 0, "uniform": 2000}
    assert result["undecided"]["tic"] == result["failed"]["lognormal"]


def test_a_trial_s_data_do_not_depend_on_the_rest_of_the_request():
    whole = simulate(**EXAMPLE)["results"][1]["counts"]["aic"]
    assert (
        simulate(**{**EXAMPLE, "sample_sizes": 50, "criteria": "aic", "tolerance": 0})["results"][
            0
        ]["counts"]["aic"]
        == whole
    )


@pytest.mark.parametrize(
    ("change", "pointer", "cause"),
    [
        (
            {"truth": truth("normal", loc=0, scale="x - 0.01")},
            "/truth/parameters/scale",
            "cannot be -",
        ),
        (
            {"truth": truth("normal", loc="z", scale=1)},
            "/truth/parameters/loc",
            "Unknown column 'z'",
        ),
        ({"truth": truth("normal", loc=0)}, "/truth/parameters", "needs scale"),
        ({"truth": truth("uniform", lower=2, upper=1)}, "/truth/parameters", "finite values"),
        ({"truth": truth("normal", loc="9^9^9", scale=1)}, "/truth/parameters/loc", "inf"),
        ({"truth": truth("nromal")}, "/truth/family", "'normal'"),
        ({"sample_sizes": [2, 50]}, "/models", "Too few rows"),
        ({"models": "beta"}, "/models", "between 0 and 1"),
        ({"trials": 10**8}, "/trials", "JACKFIT_MAX_TRIALS"),
        ({"formula": "x ~ 1"}, "/formula", "one response"),
    ],
)
def test_what_cannot_work_is_refused_when_it_is_planned(change, pointer, cause):
    with pytest.raises(InvalidInput, match=cause.replace("(", r"\(")) as caught:
        requests.plan(encoded(EXAMPLE | change), Limits(), "simulation")
    assert caught.value.faults[0][0] == pointer


def test_a_draw_never_rounds_out_of_its_own_support():
    truth = {"family": "beta", "parameters": {"mean": 0.9, "precision": 1}}
    request = {"truth": truth, "models": ["beta", "normal"], "sample_sizes": 100, "trials": 50}
    (result,) = simulate(**request, criteria="aic", seed=7)["results"]
    assert result["counts"]["aic"] == {"beta": 50, "normal": 0}


def test_a_censored_study_on_a_fixed_design_chooses_as_selections_do():
    design = {"arm": ["a", "b"] * 10, "x": list(range(20))}
    request = {
        "name": "Two arms",
        "truth": truth("weibull", scale='exp((arm == "b") / 2)', shape=2),
        "covariates": {"watched": truth("exponential", mean=3)},
        "censoring": {"above": "watched"},
        "data": design,
        "models": ["weibull", {"family": "weibull", "formula": "y ~ ."}],
        "trials": 30,
        "include": "trials",
    }
    study = simulate(**request)
    assert study["name"] == "Two arms"
    assert simulate(**study["request"]) == study
    drawn = requests.plan(encoded(request), Limits(), "simulation").truth.trials(20, range(30))
    assert 0.2 < (drawn.y == drawn.frame["watched"]).mean() < 0.4
    winners = [
        select(design | {"y": y, "seen": y < end}, request["models"], censoring={"event": "seen"})
        for y, end in zip(drawn.y, drawn.frame["watched"], strict=True)
    ]
    assert study["results"][0]["trials"]["bjic"] == [each["selected"] for each in winners]
