"""Random effects, against lme4, dense normal densities and plain integration."""

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

from tests.support import (
    answered,
    assert_matches,
    assert_same_scores,
    codes,
    column,
    fit,
    in_r,
    numbers,
    profile_ends,
    refit_loop,
    refusal,
    select,
)

SIZES = {
    "even": [5] * 12,
    "unequal": [1, 1, 1, 2, 3, 3, 5, 8, 13, 60],
    "mostly single": [1] * 12 + [2, 3, 4],
}


def clustered(sizes, seed=0, sd=(1, 0.5)):
    rng, g = np.random.default_rng(seed), np.arange(len(sizes)).repeat(sizes)
    x, effects = rng.normal(2, 1, len(g)), rng.normal(0, sd, (len(sizes), 2))[g]
    trend = 0.4 * x + effects[:, 0] + effects[:, 1] * (x - 2)
    life = rng.weibull(2, len(g)) * np.exp(trend)
    return {
        "g": g,
        "w": rng.integers(0, 3, len(g)),
        "x": x,
        "y": rng.normal(trend),
        "count": rng.poisson(np.exp(trend)),
        "yes": 1 * (rng.random(len(g)) < special.expit(trend - 0.8)),
        "time": np.minimum(life, 4),
        "seen": life < 4,
    }


def dense(data, covariance):
    """Each group's normal log-density, given its covariance as a function of theta and its rows."""

    def pointwise(t):
        groups = (data["g"] == g for g in np.unique(data["g"]))
        return np.array(
            [
                stats.multivariate_normal.logpdf(
                    data["y"][rows],
                    t[0] + t[1] * data["x"][rows],
                    covariance(t, rows) + np.exp(2 * t[2]) * np.eye(rows.sum()),
                )
                for rows in groups
            ]
        )

    return pointwise


@pytest.mark.parametrize("sizes", SIZES)
def test_a_random_intercept_matches_a_refit_loop(sizes):
    data = clustered(SIZES[sizes], 1)
    expected = refit_loop(dense(data, lambda t, rows: t[3] ** 2), [0, 0.4, 0, 1])
    assert_matches(fit(data, "normal", formula="y ~ x + (1 | g)"), expected)


@pytest.mark.parametrize("terms", ["(1 | g)", "(x | g)", "(x || g)", "(1 | g/w)", "(0 + x | g)"])
def test_normal_models_agree_with_lme4(terms):
    data = clustered([4, 9, 20] * 8)
    data["y"] += np.random.default_rng(1).normal(0, 0.7, (24, 3))[data["g"], data["w"]]
    script = f"""m <- lme4::lmer(y ~ x + {terms}, d, REML = FALSE,
        control = lme4::lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10)));
        v <- as.data.frame(lme4::VarCorr(m)); e <- as.data.frame(lme4::ranef(m));
        cat(logLik(m), sort(v$sdcor), sort(e$condval), sum(e$condsd), predict(m)[1:9])"""
    model = fit(data, "normal", formula=f"y ~ x + {terms}", include="random_effects", predict={})
    effects = model["random_effects"]
    ours = [
        *sorted(column(model)[2:]),
        *sorted(effect["estimate"] for effect in effects),
        sum(effect["std_error"] for effect in effects),
        *numbers(model["predictions"])[:9, 0],
    ]
    likelihood, *rest = in_r(script.replace("\n", ""), data)
    assert model["log_likelihood"] == pytest.approx(likelihood, abs=1e-7)
    assert ours == pytest.approx(rest, abs=1e-4)


@pytest.mark.parametrize(("family", "response"), [("poisson", "count"), ("binomial", "yes")])
def test_counts_agree_with_lme4_at_25_nodes(family, response):
    data = clustered([1, 4, 9, 20] * 6, sd=(0.8, 0))
    # With several nodes lme4 leaves out the saturated model's likelihood.
    script = f"""m <- lme4::glmer({response} ~ x + (1 | g), d, {family}, nAGQ = 25,
        control = lme4::glmerControl("bobyqa", tolPwrss = 1e-12, optCtrl = list(rhoend = 1e-9)));
        cat(logLik(m), lme4::fixef(m), lme4::getME(m, "theta"), lme4::ranef(m)$g[[1]])"""
    likelihood, *rest = in_r(script.replace("\n", ""), data)
    likelihood += stats.poisson.logpmf(data["count"], data["count"]).sum() * (family == "poisson")
    model = fit(data, family, formula=f"{response} ~ x + (1 | g)", include="random_effects")
    assert model["log_likelihood"] == pytest.approx(likelihood, abs=1e-7)
    ours = [*column(model), *(effect["estimate"] for effect in model["random_effects"])]
    assert ours == pytest.approx(rest, abs=1e-4)


def test_a_censored_frailty_matches_plain_integration():
    data, u = clustered(SIZES["unequal"][:-1], sd=(0.7, 0)), np.linspace(-8, 8, 401)[:, None]

    def pointwise(t):
        shape = np.exp(t[2])
        z = shape * (np.log(data["time"]) - t[0] - t[1] * data["x"] - t[3] * u)
        rows = data["seen"] * (z + np.log(shape / data["time"])) - np.exp(z)
        logs = rows @ np.eye(9)[data["g"]] + stats.norm.logpdf(u)
        return special.logsumexp(logs, axis=0) + np.log(0.04)

    model = fit(data, "weibull", formula="Surv(time, seen) ~ x + (1 | g)")
    assert_matches(model, refit_loop(pointwise, [0, 0.4, 0.7, 0.7]))


def test_rounded_values_match_plain_integration():
    data, u = clustered(SIZES["unequal"][:-1], sd=(0.7, 0)), np.linspace(-8, 8, 401)[:, None]
    data["y"] = np.round(data["y"])

    def pointwise(t):
        row = stats.logistic(t[0] + t[1] * data["x"] + t[3] * u, np.exp(t[2]))
        rows = np.log(row.cdf(data["y"] + 0.5) - row.cdf(data["y"] - 0.5) + 1e-300)
        logs = rows @ np.eye(9)[data["g"]] + stats.norm.logpdf(u)
        return special.logsumexp(logs, axis=0) + np.log(0.04)

    model = select(data, models="logistic", formula="y ~ x + (1 | g)", resolution=1)["models"][0]
    assert_matches(model, refit_loop(pointwise, [0, 0.4, -0.5, 0.7]))


def test_a_poisson_s_random_slope_matches_plain_integration():
    data, grid = clustered([8] * 20), np.linspace(-7, 7, 281)
    model = fit(data, "poisson", formula="count ~ x + (x | g)")
    a, b, sd_a, sd_b, rho = column(model)
    u, v = (each.reshape(-1, 1) for each in np.meshgrid(grid, grid))
    trend = a + sd_a * u + (b + sd_b * (rho * u + np.sqrt(1 - rho**2) * v)) * data["x"]
    logs = stats.poisson.logpmf(data["count"], np.exp(trend)) @ np.eye(20)[data["g"]]
    logs += stats.norm.logpdf(u) + stats.norm.logpdf(v) + 2 * np.log(0.05)
    assert model["log_likelihood"] == pytest.approx(special.logsumexp(logs, 0).sum(), abs=1e-5)


@pytest.mark.parametrize(("family", "response"), [("normal", "y"), ("poisson", "count")])
def test_a_variance_of_zero_is_a_boundary_that_counts(family, response):
    data = clustered([6] * 10, sd=(0, 0))
    data[response], data["x"] = np.tile(data[response][:6], 10), np.tile(data["x"][:6], 10)
    data[response][::7] += 1
    models = [{"family": family, "formula": f"{response} ~ x{more}"} for more in ("", " + (1 | g)")]
    without, mixed = select(data, models, intervals=0.95)["models"]
    assert mixed["log_likelihood"] == pytest.approx(without["log_likelihood"], abs=1e-7)
    assert mixed["scores"]["aic"] == pytest.approx(without["scores"]["aic"] + 2)
    sd = mixed["parameters"][-1]
    assert (sd["estimate"], sd["lower"], codes(mixed)) == (0, 0, ["boundary"])
    assert 0 < sd["upper"] < 1


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("family", "formula"),
    [
        ("normal", "y ~ x + (1 | g)"),
        ("normal", "y ~ x + (x | g)"),
        ("normal", "y ~ (1 | g/w)"),
        ("binomial", "yes ~ x + (1 | g)"),
        ("negative_binomial", "count ~ x + (1 | g)"),
    ],
)
def test_the_default_path_is_within_its_tolerance(family, formula, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 9, 160 if family == "normal" else 40)
    data = clustered(sizes, seed, sd=np.array([1, 0.4]) * [0, 0.15, 0.5, 1.2][seed % 4])
    ours, exact = (fit(data, family, formula=formula, tolerance=t) for t in (1e-4, 0))
    assert_same_scores(ours, exact)


def test_the_interval_of_an_sd_is_its_profile():
    data = clustered(SIZES["even"], sd=(2, 0))
    pointwise = dense(data, lambda t, rows: t[3] ** 2)
    sd = fit(data, "normal", formula="y ~ x + (1 | g)", intervals=0.95)["parameters"][-1]
    expected = profile_ends(lambda t: pointwise(t).sum(), [0, 0.4, 0, 1], 3, step=0.25)
    assert [sd["lower"], sd["upper"]] == pytest.approx(expected, 1e-4)


def test_a_new_group_is_averaged_over_and_a_known_one_is_its_own():
    data = clustered([6] * 20, sd=(1, 0))
    answer = select(data, "poisson", formula="count ~ (1 | g)", include=["fit", "random_effects"])
    (a, sd), effect = column(answer["models"][0]), answer["models"][0]["random_effects"][3]

    def predicted(**more):
        asked = {"data": {"g": [3, 99]}, "exceedances": 4, "fit": answer["fit"], **more}
        return answered("prediction", **asked)["predictions"]

    tail = integrate.quad(
        lambda u: stats.poisson.sf(4, np.exp(a + sd * u)) * stats.norm.pdf(u), -9, 9
    )
    known, new = numbers(predicted())
    assert new == pytest.approx([np.exp(a + sd * sd / 2), tail[0]], 1e-6)
    assert known[0] == pytest.approx(np.exp(a + effect["estimate"]))
    assert numbers(predicted(), "std_error")[0, 0] > known[0] * effect["std_error"] * 0.999
    assert numbers(predicted(random="zero"))[:, 0] == pytest.approx([np.exp(a)] * 2)
    assert numbers(predicted(random="marginal"))[0] == pytest.approx(new)


def test_units_and_a_huge_variance_do_not_matter():
    data = clustered(SIZES["even"])
    far = data | {"y": 1e6 * (data["y"] + 1e4), "x": data["x"] / 1e3 + 2000}
    ours, moved = (fit(each, "normal", formula="y ~ x + (x | g)") for each in (data, far))
    assert_same_scores(moved, ours, 2e-4, shift=120 * np.log(1e6))
    tight = data["y"].reshape(12, 5) * 1e-5 + np.arange(12)[:, None]
    model = fit(data | {"y": tight.ravel()}, "normal", formula="y ~ (1 | g)")
    within = tight.var(axis=1, ddof=1).mean()
    expected = np.sqrt([within, tight.mean(axis=1).var() - within / 5])
    assert column(model)[1:] == pytest.approx(expected, 1e-6)


def test_subsets_keep_the_random_terms_and_groups_are_implied():
    candidate = {"family": "normal", "formula": "y ~ x + w + (1 | g)", "subsets": True}
    answer = select(clustered(SIZES["even"]), candidate)
    assert [model["name"].endswith("(1 | g)") for model in answer["models"]] == [True] * 4
    assert (answer["n_groups"], answer["select_by"]) == (12, "gjic")


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        ({"formula": "y ~ (1 | g) + (1 | w)"}, "crossed"),
        ({"formula": "y ~ (1 | yes)"}, "Too few groups"),
        ({"formula": "y ~ x:(1 | g)"}, "can only be added"),
        ({"formula": "y ~ (1 | log(x))"}, "come columns"),
        ({"formula": "y ~ I((x > 1 | x < 0))"}, "pmax"),
        ({"formula": "y ~ x", "vary": {"scale": "~ (1 | g)"}}, "act only on loc"),
        ({"formula": "y ~ (1 | g)", "family": "laplace"}, "smooth family"),
        ({"formula": "count ~ (1 | g)", "family": "poisson", "link": "identity"}, "its range"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(candidate, cause):
    assert cause in refusal(clustered(SIZES["even"]), {"family": "normal"} | candidate)[1]


def test_groups_of_one_row_fail_a_normal_but_not_a_poisson():
    data = clustered([1] * 40)
    assert "one row" in fit(data, "normal", formula="y ~ (1 | g)")["reason"]
    u = np.linspace(-8, 8, 801)[:, None]

    def loss(t):
        mass = stats.poisson.pmf(data["count"], np.exp(t[0] + t[1] * u)) * stats.norm.pdf(u) * 0.02
        return -np.log(mass.sum(axis=0)).sum()

    model = fit(data, "poisson", formula="count ~ (1 | g)")
    assert model["log_likelihood"] == pytest.approx(-optimize.minimize(loss, [1, 1]).fun, abs=1e-6)


def test_a_row_s_prediction_does_not_depend_on_the_others():
    counts = [2, 4, 5, 9, 14, 19, 0, 2, 1, 5, 6, 11]
    data = {"site": list("aaabbbcccddd"), "x": [1, 2, 3] * 4, "y": counts}

    def predicted(*sites):
        asked = {"data": {"x": [2] * len(sites), "site": sites}}
        model = fit(data, "poisson", formula="y ~ x + (1 | site)", intervals=0.95, predict=asked)
        return [row["mean"] for row in model["predictions"]["rows"]]

    for together, alone in zip(
        predicted("b", "new"), predicted("b") + predicted("new"), strict=True
    ):
        assert together == pytest.approx(alone)
