"""python -m benchmarks.calibration [TABLE ...]: the seeded simulations behind docs/choosing.md."""

import sys

import numpy as np

import jackfit
from benchmarks.headline import TEN
from tests.operations.test_goodness import censored, continuous, counts
from tests.support import fit, select, simulate

TRIALS = 1000
CRITERIA = ["aic", "aicc", "bic", "tic", "cv1", "jic", "ajic", "bjic"]
POLYNOMIALS = [
    {"name": f"order {k}", "family": "normal", "formula": f"y ~ poly(x, {k})" if k else "y ~ 1"}
    for k in range(5)
]


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def mostly_censored(rng):
    return np.minimum(rng.weibull(1.5, 150), 0.25), "weibull", {"censoring": {"above": 0.25}}


def p_values():
    row("Data", "p <= 0.01", "p <= 0.05", "p <= 0.5")
    for case in (continuous, counts, censored, mostly_censored):
        values = []
        for seed in range(TRIALS):
            data, family, fields = case(np.random.default_rng([2, seed]))
            values.append(
                fit(data, family, include="goodness_of_fit", **fields)["goodness_of_fit"]["p_value"]
            )
        row(
            case.__name__.replace("_", " "),
            *(f"{np.mean(np.array(values) <= level):.1%}" for level in (0.01, 0.05, 0.5)),
        )


def delta_coverage(models, draw, n):
    """How often two standard errors hold the mean, over all trials, of the difference in bjic."""
    gaps, errors = np.empty((2, TRIALS))
    for seed in range(TRIALS):
        answer = select(draw(np.random.default_rng([3, seed]), n), models)
        first, second = sorted(answer["models"], key=lambda model: model["name"])
        gaps[seed] = first["scores"]["bjic"] - second["scores"]["bjic"]
        errors[seed] = answer["models"][1]["delta_std_errors"]["bjic"]
    return f"{np.mean(np.abs(gaps - gaps.mean()) < 2 * errors):.0%}"


def coverage():
    def line(rng, n):
        return {"x": (x := rng.normal(size=n)), "y": rng.normal(2 * x)}

    sizes = (20, 50, 200)
    row("Two standard errors of", *(f"n = {n}" for n in sizes))
    row(
        "a delta, gamma against lognormal",
        *(
            delta_coverage(["gamma", "lognormal"], lambda rng, n: rng.gamma(3, size=n), n)
            for n in sizes
        ),
    )
    row(
        "a delta, a true line against a parabola",
        *(delta_coverage(POLYNOMIALS[1:3], line, n) for n in sizes),
    )


def choices():
    x = {"x": {"family": "normal", "parameters": {"loc": 0, "scale": 1}}}
    row("Truth", "n", *CRITERIA)
    for title, family, parameters, models, right in (
        (
            "A line, among polynomials",
            "normal",
            {"loc": "2 * x", "scale": 1},
            POLYNOMIALS,
            "order 1",
        ),
        (
            "A faint parabola",
            "normal",
            {"loc": "2 * x + 0.2 * x^2", "scale": 1},
            POLYNOMIALS,
            "order 2",
        ),
        (
            "A line with Cauchy noise",
            "cauchy",
            {"loc": "2 * x", "scale": 1},
            POLYNOMIALS,
            "order 1",
        ),
        ("Weibull, among ten families", "weibull", {"scale": 1, "shape": 2}, list(TEN), "weibull"),
        (
            "GEV of shape 0.15, or Gumbel",
            "gev",
            {"loc": 0, "scale": 1, "shape": 0.15},
            ["gev", "gumbel"],
            "gev",
        ),
    ):
        truth = {"family": family, "parameters": parameters}
        study = simulate(
            truth=truth,
            covariates=x,
            models=models,
            sample_sizes=[20, 200],
            trials=TRIALS,
            seed=1,
            criteria=CRITERIA,
        )
        for result in study["results"]:
            row(
                title,
                result["n"],
                *(f"{result['counts'][name][right] / TRIALS:.0%}" for name in CRITERIA),
            )


def shares(draw, models, right, criteria, **fields):
    winners = [
        select(draw(np.random.default_rng([5, seed])), models, response="y", **fields)["winners"]
        for seed in range(TRIALS)
    ]
    return [f"{np.mean([each[name] == right for each in winners]):.0%}" for name in criteria]


def mixtures():
    models = [{"name": str(k), "family": "normal", "components": k} for k in (1, 2, 3)]
    row("Truth", "n", *CRITERIA)
    for title, gap, right in (("One normal", 0, "1"), ("Two normals, 4 sd apart", 4, "2")):
        for n in (50, 200):

            def draw(rng, n=n, gap=gap):
                return {"y": rng.normal(gap * (rng.random(n) < 0.4))}

            row(title, n, *shares(draw, models, right, CRITERIA))


def clustered():
    criteria = ["aic", "bic", "cv1", "bjic", "gjic"]
    models = [{"name": terms, "family": "normal", "formula": f"y ~ {terms}"} for terms in "1x"]
    row("Truth", "Groups x rows", *criteria)
    for title, slope, right in (("No slope", 0, "1"), ("A slope of 0.6", 0.6, "x")):
        for groups, size in ((8, 10), (23, 28), (100, 6)):

            def draw(rng, groups=groups, size=size, slope=slope):
                g = np.arange(groups).repeat(size)
                x, effect = rng.normal(size=(2, groups))
                return {"g": g, "x": x[g], "y": rng.normal(slope * x[g] + effect[g])}

            row(title, f"{groups} x {size}", *shares(draw, models, right, criteria, groups="g"))


def dependent():
    for name, right in (("clustered", "x, intercepts"), ("series", "normal: ARMA(1, 1)")):
        study = jackfit.simulate(name, trials=500, workers=2)
        row(name, *study.results[0].counts, "most failed")
        for result in study.results:
            shares = (f"{counts[right] / 500:.0%}" for counts in result.counts.values())
            row(result.n, *shares, max(result.failed.values()))


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        for table in (choices, mixtures, clustered, dependent, coverage, p_values):
            if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
                table()
                print()
