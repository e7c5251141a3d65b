"""Intervals and the quantities that they are for, against scipy and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import integrate, optimize, special, stats

from tests.support import codes, column, fit, numbers, profile_ends, select


def ends(cell):
    return [cell["lower"], cell["upper"]]


def test_a_normal_mean_has_its_closed_form_profile(rng):
    y = rng.normal(5, 2, 15)
    half = y.std() * np.sqrt(np.expm1(stats.chi2.ppf(0.9, 1) / 15))
    model = fit(y, "normal", intervals=0.9, predict={})
    for cell in (model["parameters"][0], model["predictions"]["rows"][0]["mean"]):
        assert ends(cell) == pytest.approx([y.mean() - half, y.mean() + half], abs=1e-5)


def test_a_far_quantile_of_a_gev():
    y = stats.genextreme(-0.15, 10, 2).rvs(40, random_state=1)

    def log_likelihood(t):
        loc = t[0] - stats.genextreme.ppf(0.99, -t[2], 0, np.exp(t[1]))
        return stats.genextreme.logpdf(y, -t[2], loc, np.exp(t[1])).sum()

    model = fit(y, "gev", intervals=0.95, predict={"quantiles": 0.99})
    expected = profile_ends(log_likelihood, [22, 0.7, 0.1], step=1)
    assert ends(model["predictions"]["rows"][0]["quantiles"][0]) == pytest.approx(expected, 1e-4)


def test_an_ed50_an_odds_ratio_and_a_ratio_of_rows(rng):
    x = rng.uniform(0, 4, 80)
    y = rng.random(80) < special.expit(1.5 * (x - 2))
    asked = {
        "data": {"x": [1, 3]},
        "solve": {"for": "x", "mean": 0.5},
        "contrasts": {"rows": [2, 1], "type": "ratio"},
    }
    model = fit({"x": x, "y": y}, "binomial", formula="y ~ x", intervals=0.95, predict=asked)

    def total(p):
        return stats.bernoulli.logpmf(y, p).sum()

    def by_dose(t):
        return total(special.expit(t[1] * (x - t[0])))

    def by_ratio(t):
        low, high = t[1], special.logit(t[0] * special.expit(t[1]))
        return total(special.expit(low + (high - low) * (x - 1) / 2))

    for row in model["predictions"]["rows"]:
        assert ends(row["solutions"][0]) == pytest.approx(profile_ends(by_dose, [2, 1]), 1e-4)
    assert ends(model["parameters"][1]) == pytest.approx(profile_ends(by_dose, [2, 1], 1), 1e-4)
    lower = model["predictions"]["contrasts"][0]["mean"]["lower"]
    best = -optimize.minimize(lambda t: -by_dose(t), [2, 1]).fun
    there = optimize.minimize_scalar(
        lambda b: -by_ratio([lower, b]), bounds=(-4, special.logit(0.99 / lower)), method="bounded"
    )
    assert 2 * (best + there.fun) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-3)


@pytest.mark.parametrize("family", ["gamma", "weibull", "negative_binomial"])
def test_hazards_restricted_means_and_tail_means(rng, family):
    y = rng.negative_binomial(3, 0.3, 60) + (family != "negative_binomial") * rng.random(60)
    asked = {"hazards": 6, "restricted_means": 8.5, "tail_means": 0.9}
    model = fit(y, family, predict=asked)
    truth = getattr(stats, model["scipy"]["name"])(**model["scipy"]["arguments"])
    if family == "negative_binomial":
        k = np.arange(2000)
        p, above = truth.pmf(k), k > truth.ppf(0.9)
        expected = [p[6] / truth.sf(5), p @ np.minimum(k, 8.5), p @ (k * above) / (p @ above)]
    else:
        tail = truth.expect(lb=truth.ppf(0.9), conditional=True)
        expected = [truth.pdf(6) / truth.sf(6), integrate.quad(truth.sf, 0, 8.5)[0], tail]
    assert numbers(model["predictions"])[0, 1:] == pytest.approx(expected, rel=1e-6)


def test_a_count_s_quantile_inverts_the_interval_of_its_mean(rng):
    model = fit(rng.poisson(30, 12), "poisson", intervals=0.95, predict={"quantiles": 0.9})
    expected = stats.poisson.ppf(0.9, ends(model["parameters"][0]))
    assert ends(model["predictions"]["rows"][0]["quantiles"][0]) == expected.tolist()


def test_groups_take_the_jackknife_error_and_a_t(rng):
    g = np.arange(8).repeat(5)
    y = rng.normal(rng.normal(size=8)[g])
    model = fit({"y": y, "g": g}, "normal", groups="g", intervals=0.95)
    expected = stats.ttest_1samp(y.reshape(8, 5).mean(axis=1), 0).confidence_interval()
    assert ends(model["parameters"][0]) == pytest.approx(expected, abs=1e-4)


def test_an_average_s_ends_have_the_mean_tail_area():
    y = np.random.default_rng(3).gamma(12, size=25)
    answer = select(y, ["normal", "lognormal"], intervals=0.95, predict={})

    def normal(mean, log_sd):
        return stats.norm.logpdf(y, mean, np.exp(log_sd)).sum()

    def lognormal(mean, log_sd):
        return stats.lognorm.logpdf(y, sd := np.exp(log_sd), 0, mean * np.exp(-sd * sd / 2)).sum()

    def tail_area(model, mean):
        own = {"normal": normal, "lognormal": lognormal}[model["name"]]
        there = optimize.minimize_scalar(lambda s: -own(mean, s), (-1, 1)).fun
        side = np.sign(mean - numbers(model["predictions"]).item())
        return special.ndtr(side * np.sqrt(2 * (model["log_likelihood"] + there)))

    areas = [
        sum(model["weights"]["bjic"] * tail_area(model, end) for model in answer["models"])
        for end in ends(answer["predictions"]["rows"][0]["mean"])
    ]
    assert areas == pytest.approx([0.025, 0.975], abs=2e-4)


def test_an_end_that_does_not_exist_is_null_with_its_reason(rng):
    model = fit(rng.poisson(4, 50), "negative_binomial", intervals=0.95)
    assert model["parameters"][1]["upper"] is None
    assert "open_interval" in codes(model)


def test_many_rows_and_predictions_agree_with_a_few(rng):
    x = rng.normal(size=3000)
    data, new = {"x": x, "y": rng.poisson(np.exp(0.3 * x))}, np.linspace(-2, 2, 200)
    model = fit(data, "poisson", formula="y ~ x", intervals=0.95, predict={"data": {"x": new}})

    def log_likelihood(t):
        return stats.poisson.logpmf(data["y"], np.exp(t[0] + t[1] * (x - 2))).sum()

    expected = np.exp(profile_ends(log_likelihood, [0.6, 0.3]))
    assert ends(model["predictions"]["rows"][-1]["mean"]) == pytest.approx(expected, rel=1e-4)


def test_coefficients_are_averaged_over_subsets(rng):
    x = rng.normal(size=(2, 40))
    y = rng.normal(x[0] + 0.3 * x[1])
    candidate = {"family": "normal", "formula": "y ~ a + b", "subsets": True}
    answer = select({"y": y, "a": x[0], "b": x[1]}, candidate, select_by="aic", intervals=0.95)
    fits = [sm.OLS(y, np.c_[np.ones(40), x[k].T]).fit() for k in ([], [0], [1], [0, 1])]
    weights = special.softmax([-each.aic / 2 for each in fits])
    total = weights[2] * fits[2].params[1] + weights[3] * fits[3].params[2]
    (b,) = (each for each in answer["averaged_parameters"] if each["term"] == "b")
    assert b["estimate"] == pytest.approx(total)
    assert b["conditional"]["estimate"] == pytest.approx(total / weights[2:].sum())
    assert b["lower"] < b["estimate"] < b["upper"]
    assert np.isfinite(column(answer["models"][0], "lower")).all()


def test_a_model_with_nothing_to_estimate_predicts_without_doubt(rng):
    known = {"family": "normal", "fixed": {"loc": 1, "scale": 2}}
    model = fit(rng.normal(size=20), known, intervals=0.95, predict={"quantiles": 0.9})
    cell = model["predictions"]["rows"][0]["quantiles"][0]
    assert ends(cell) == pytest.approx([stats.norm.ppf(0.9, 1, 2)] * 2)


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_an_interval_scales_with_the_data(rng, scale):
    y, asked = rng.gamma(3, size=30), {"intervals": 0.95, "predict": {"quantiles": 0.9}}
    plain, scaled = (select(y * s, ["gamma", "lognormal"], **asked) for s in (1, scale))
    for field in ("lower", "upper", "std_error"):
        for ours, theirs in ((scaled, plain), (scaled["models"][0], plain["models"][0])):
            expected = numbers(theirs["predictions"], field)
            assert numbers(ours["predictions"], field) / scale == pytest.approx(expected, 1e-3)


def test_an_average_that_crowds_a_bound_ends_among_its_candidates_ends():
    answer = select(
        {"hours": [310, 620, 870] + [1000] * 97, "failed": [1] * 3 + [0] * 97},
        ["weibull", "lognormal", "exponential"],
        response="hours",
        censoring={"event": "failed"},
        intervals=0.95,
        predict={"exceedances": 10, "restricted_means": 12},
    )
    each = np.array([numbers(model["predictions"], "upper")[0, 1:] for model in answer["models"]])
    average = numbers(answer["predictions"], "upper")[0, 1:]
    assert (average >= each.min(axis=0) - 1e-9).all()
    assert (average <= each.max(axis=0) + 1e-9).all()
