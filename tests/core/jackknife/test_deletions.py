"""The default path against refitting every deletion, and both against a plain scipy loop."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from jackfit.core.families import FAMILIES
from tests.support import (
    assert_matches,
    assert_same_scores,
    codes,
    fit,
    messages,
    refit_loop,
    select,
)

KINDS = ["plain", "heavy tails", "outlier", "leverage", "rare level"]


def awkward(name, kind, n, seed=0):
    rng, family = np.random.default_rng([seed, n]), FAMILIES[name]
    x, level = rng.normal(size=n), rng.choice(["a", "b"], n)
    if kind == "leverage":
        x[:2] = 9, -14
    if kind == "rare level":
        level[:4] = "r"
    noise = np.clip(rng.standard_t(2, n), -15, 15) if kind == "heavy tails" else rng.normal(size=n)
    trend = 0.4 * noise + (kind != "plain") * (0.3 * np.clip(x, -4, 4) + 0.4 * (level == "b"))
    model = {"family": name, "formula": "y ~ 1" if kind == "plain" else "y ~ x + level"}
    if name == "uniform":  # a sloping lower end can rise to meet the upper one, without bound
        model["formula"] = "y ~ 1"
    bounded = family.parameters[0].link.high == 1
    if bounded and family.support.discrete:
        y, model["fixed"] = rng.binomial(6, 1 / (1 + np.exp(-trend))), {"size": 6}
    elif bounded:
        y = 1 / (1 + np.exp(-trend))
    else:
        y = rng.poisson(np.exp(1 + trend)) if family.support.discrete else np.exp(trend)
    if kind == "outlier" and not bounded:
        y[5] = 20 * y.max()
    if name in ("ordinal", "multinomial"):
        y = np.clip(y, 1, 4)
    return {"y": y, "x": x, "level": level}, model


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", FAMILIES)
def test_default_path_is_within_its_tolerance(name, kind):
    data, model = awkward(name, kind, 260)
    assert_same_scores(fit(data, model), fit(data, model, tolerance=0))


@pytest.mark.parametrize("seed", range(12))
def test_a_rare_level_beside_far_moving_rows_does_not_fool_the_error_estimate(seed):
    rng = np.random.default_rng(seed)
    y = np.r_[rng.normal(10_000, 600, 470).round(), rng.poisson(2, 30)]
    data, model = (
        {"y": y, "g": ["busy"] * 470 + ["rare"] * 30},
        {"family": "poisson", "formula": "y ~ g"},
    )
    # With one mean for each level, every deletion has a closed form.
    rest = np.concatenate([(part.sum() - part) / (len(part) - 1) for part in (y[:470], y[470:])])
    assert fit(data, model)["scores"]["cv1"] == pytest.approx(
        -2 * stats.poisson.logpmf(y, rest).sum(), abs=1e-4
    )


@pytest.mark.parametrize(
    "name", ["gumbel", "student_t", "gev", "gamma", "binomial", "negative_binomial"]
)
def test_a_large_sample_needs_few_refits(name):
    accuracy = fit(*awkward(name, "leverage", 10_000))["accuracy"]
    assert accuracy["refitted"] < 100
    assert accuracy["error_estimate"] <= 1e-4


def test_a_tighter_tolerance_is_met():
    data, model = awkward("weibull", "heavy tails", 800)
    assert_same_scores(fit(data, model, tolerance=1e-7), fit(data, model, tolerance=0), 1e-7)


@pytest.mark.parametrize(
    ("name", "log_density", "start"),
    [
        ("cauchy", lambda y, m, t: stats.cauchy.logpdf(y, m, np.exp(t)), -1),
        ("normal", lambda y, m, t: stats.norm.logpdf(y, m, np.exp(t)), -1),
        ("weibull", lambda y, m, t: stats.weibull_min.logpdf(y, np.exp(t), scale=np.exp(m)), 1),
    ],
)
def test_scores_match_a_scipy_loop(name, log_density, start):
    data, _ = awkward(name, "rare level", 20)
    y, x = data["y"], data["x"]
    expected = refit_loop(lambda t: log_density(y, t[0] + t[1] * x, t[2]), [0.5, 0.3, start])
    assert_matches(fit(data, {"family": name, "formula": "y ~ x"}), expected)


def test_a_huge_outlier_does_not_cancel_in_the_hat_matrix_formula():
    y = np.r_[np.random.default_rng(0).normal(size=30), 1e9]
    rest = [np.delete(y, i) for i in range(31)]
    maxima = [stats.norm.logpdf(r, r.mean(), r.std()).sum() for r in rest]
    jic = -2 * (31 * stats.norm.logpdf(y, y.mean(), y.std()).sum() - sum(maxima))
    assert fit(y, "normal")["scores"]["jic"] == pytest.approx(jic, abs=1e-6)


def test_a_deletion_follows_the_fit_s_own_maximum_and_the_rival_is_named():
    y = np.array([-4.2, -4, -3.9, -4.1, 3.8, 4, 4.1, 4.35, 0.3])
    grid = np.linspace(-6, 6, 600_001)
    terms = stats.cauchy.logpdf(y[:, None], grid)
    total = terms.sum(axis=0)
    its_side = np.sign(grid[total.argmax()]) * grid > 2
    jic = -2 * (9 * total.max() - (total - terms)[:, its_side].max(axis=1).sum())
    found = fit(y, {"family": "cauchy", "fixed": {"scale": 1}})
    assert found["scores"]["jic"] == pytest.approx(jic, abs=1e-6)
    assert codes(found) == ["rival_maximum"]


@pytest.mark.parametrize(
    "model", [{"family": "normal", "components": 3}, {"family": "cauchy", "formula": "y ~ x"}]
)
def test_scores_do_not_depend_on_the_other_candidates_or_their_columns(model, rng):
    data = {"y": rng.normal(size=60).round(1), "x": rng.integers(3, size=60), "z": rng.random(60)}
    fields = {"response": "y", "criteria": ["jic", "cv1", "eic"], "resamples": 50}
    others = [{"family": family, "formula": "y ~ z"} for family in ("normal", "cauchy")]
    together = select(data, [model | {"name": "it"}, *others], **fields)["models"]
    (ours,) = [each for each in together if each["name"] == "it"]
    assert ours["scores"] == pytest.approx(fit(data, model, **fields)["scores"], abs=1e-9)


@pytest.mark.parametrize("name", ["normal", "poisson", "gamma"])
@pytest.mark.parametrize("n", [30, 500])
def test_a_level_with_one_row_has_a_jic_and_no_cv1(name, n):
    data, model = awkward(name, "leverage", n)
    data["level"][7], data["y"][7] = "z", 3
    found = fit(data, model)
    assert found["scores"]["jic"] is not None
    assert found["scores"]["cv1"] is None
    assert "rests_on_one_row" in codes(found)
    assert "row 8" in messages(found)


def test_a_deletion_without_a_maximum_nulls_the_jackknife_scores():
    found = fit([2, 2, 2, 2, 2, 9], "normal")
    assert [found["scores"][name] for name in ("jic", "bjic", "cv1")] == [None] * 3
    assert found["scores"]["aic"] is not None
    assert "without row 6" in messages(found)


@pytest.mark.parametrize("seed", [9, 14, 19, 25])
def test_a_row_that_the_rest_predict_very_badly_keeps_cv1_within_tolerance(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=80)
    y = rng.gamma(3, np.exp(0.4 * x))
    x[0] = -35

    def equations(at, x, y):
        ratio = y / np.exp(at[0] + at[1] * x)
        shape = at[2] - special.digamma(np.exp(at[2])) + np.mean(np.log(ratio))
        return [np.mean(ratio - 1), np.mean(x * (ratio - 1)), shape]

    held_out = 0
    for i, rest in enumerate(~np.eye(80, dtype=bool)):
        start = [np.log(y.mean()), 0, 1]
        a, b, k = optimize.root(equations, start, (x[rest], y[rest]), tol=1e-14).x
        held_out += stats.gamma.logpdf(y[i], np.exp(k), scale=np.exp(a + b * x[i] - k))
    found = fit({"y": y, "x": x}, "gamma", formula="y ~ x")
    assert found["scores"]["cv1"] == pytest.approx(-2 * held_out, abs=1e-4, rel=0)


@pytest.mark.parametrize(("n", "levels"), [(2500, 30), (1500, 90)])
def test_many_levels_need_few_refits(n, levels, rng):
    g = np.arange(n) % levels
    y = rng.poisson(np.exp(rng.normal(1, 0.4, levels))[g] * rng.gamma(9, 1 / 9, n))
    # Groups of one keep equal rows apart. With a mean for each level, deletions have a closed form.
    found = fit({"y": y, "g": g, "k": np.arange(n)}, "poisson", formula="y ~ factor(g)", groups="k")
    rest = (np.bincount(g, y)[g] - y) / (np.bincount(g)[g] - 1)
    assert found["scores"]["cv1"] == pytest.approx(
        -2 * stats.poisson.logpmf(y, rest).sum(), abs=1e-4
    )
    assert found["accuracy"]["refitted"] < n / 10


@pytest.mark.parametrize("seed", range(4))
def test_a_sample_of_deletions_corrects_a_wide_regression(seed, monkeypatch):
    monkeypatch.setattr("jackfit.core.model.parts.FEWEST_LEVELS", 1000)  # a factor has closed forms
    rng, n = np.random.default_rng(seed), 9000
    g = rng.integers(0, 40, n)
    y = rng.exponential(np.exp(rng.normal(0, 0.4, 40))[g])
    found, sums, sizes = (
        fit({"y": y, "g": g}, "exponential", formula="y ~ factor(g)"),
        np.bincount(g, y)[g],
        np.bincount(g)[g],
    )
    rest, mean = (sums - y) / (sizes - 1), sums / sizes
    gains = (sizes - 1) * (np.log(mean / rest) + rest / mean - 1)
    assert found["scores"]["cv1"] == pytest.approx(2 * (np.log(rest) + y / rest).sum(), abs=1e-4)
    assert found["scores"]["jic"] + 2 * found["log_likelihood"] == pytest.approx(
        2 * gains.sum(), abs=1e-4
    )
    assert found["accuracy"]["refitted"] < 100
