"""What is drawn, against scipy, statsmodels and lifelines."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from lifelines import KaplanMeierFitter
from scipy import stats

from jackfit.operations.figures import distributions
from tests.operations.kinds import KINDS, NEW, table
from tests.report.cases import DATA, case, reported
from tests.support import column

FRAME = pd.DataFrame(DATA)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_has_all_its_figures(kind):
    report = reported(data=table(), predict={"data": NEW}, **KINDS[kind])
    assert "failed" not in report.figures
    fit = report.parts("chart")[0]
    assert all(np.isfinite(np.array(mark.y, dtype=float)).any() for mark in fit.marks[:1])
    assert report.parts("table")


def test_three_failures_among_a_hundred_are_three_points():
    report = case("few failures")
    steps = report.mark("Fitted survival", "path")
    assert steps.x == [0, 310, 310, 620, 620, 870, 870, 1000]
    assert steps.y == pytest.approx([1, 1, 0.99, 0.99, 0.98, 0.98, 0.97, 0.97])
    assert report.mark("Fitted survival", "ticks").x == [1000]
    points = report.mark("Probability plot", "dots")
    assert points.x == [310, 620, 870]
    assert points.y == pytest.approx(np.log(-np.log([0.995, 0.985, 0.975])))
    assert "QQ plot" not in report.html
    assert "97 on the right; 3 observed exactly" in report.html


def test_rare_failures_are_kept_when_the_rest_are_sampled():
    rng = np.random.default_rng(1)
    data = {"t": rng.uniform(1, 9, 4000), "x": rng.random(4000), "failed": np.arange(4000) < 7}
    report = reported(data=data, formula="Surv(t, failed) ~ x", models="exponential")
    assert len(report.mark("QQ plot", "dots").x) == 7
    assert "800 of 4,000 rows are drawn" in report.plot("Fitted curves").caption


def test_each_arm_has_its_kaplan_meier_curve_with_late_entry():
    rows, steps = FRAME[FRAME.arm == "high"], case("arms").mark("Fitted survival", "path", 1)
    theirs = KaplanMeierFitter().fit(rows.months, rows.died, entry=rows.entry)
    assert steps.y[2::2] == pytest.approx(theirs.predict(steps.x[2::2]).to_numpy())


def test_a_censored_qq_plot_ranks_cox_snell_residuals():
    report = reported(data=DATA, formula="Surv(months, died) ~ x", models="weibull")
    intercept, slope, shape = column(report.answer["models"][0])
    hazards = (FRAME.months / np.exp(intercept + slope * FRAME.x)) ** shape
    seen, curve = np.sort(hazards[FRAME.died]), KaplanMeierFitter().fit(hazards, FRAME.died)
    middle = (curve.predict(seen).to_numpy() + curve.predict(seen - 1e-9).to_numpy()) / 2
    points = report.mark("QQ plot", "dots")
    assert points.y == pytest.approx(stats.norm.isf(np.exp(-seen)))
    assert points.x == pytest.approx(stats.norm.isf(middle))


def test_return_levels_are_quantiles():
    line = case("floods").mark("Return levels", "line")
    assert line.label == "gumbel"
    fit = stats.gumbel_r(*stats.gumbel_r.fit(DATA["flow"]))
    assert line.y == pytest.approx(fit.isf(1 / np.array(line.x)), rel=1e-5)


@pytest.mark.parametrize("groups", [None, "site"])
def test_a_band_is_the_delta_method(groups):
    report = reported(data=DATA, formula="animals ~ x", models="poisson", groups=groups)
    band, model = report.mark("Fitted curves", "band"), smf.poisson("animals ~ x", FRAME)
    clusters = {"groups": pd.factorize(FRAME.site)[0], "use_correction": False}
    fit = model.fit(disp=0, **{"cov_type": "cluster", "cov_kwds": clusters} if groups else {})
    x = sm.add_constant(np.array(band.x))
    error = np.sqrt(np.vecdot(x @ fit.cov_params().to_numpy(), x))
    reach = stats.t.ppf(0.975, 8) * np.sqrt(9 / 8) if groups else stats.norm.ppf(0.975)
    assert band.upper == pytest.approx(np.exp(x @ fit.params + reach * error), rel=1e-4)


def test_class_probabilities():
    report = reported(data=DATA, formula="grade ~ x", models="multinomial")
    lines = [mark for mark in report.plot("Class probabilities").marks if mark.shape == "line"]
    fit = sm.MNLogit(FRAME.grade, sm.add_constant(FRAME.x)).fit(disp=0)
    assert [line.label for line in lines] == ["grade = fair", "grade = mild", "grade = severe"]
    expected = fit.predict(sm.add_constant(np.array(lines[0].x)))
    assert np.transpose([line.y for line in lines]) == pytest.approx(expected, abs=1e-6)


def test_a_series_has_its_forecast_and_the_correlations_of_its_innovations():
    report = case("forecast")
    assert report.answer["selected"] == "normal (ARMA(1, 0))"
    mean, scale, ar = column(report.answer["models"][0])
    theirs = sm.tsa.ARIMA(DATA["level"], order=(1, 0, 0)).filter([mean, ar, scale**2])
    limits = report.mark("Forecast", "band")
    assert np.transpose([limits.y, limits.upper]) == pytest.approx(
        theirs.get_forecast(12).conf_int()
    )
    correlations = sm.tsa.acf(theirs.standardized_forecasts_error[0], nlags=22)[1:]
    assert report.mark("Residual auto", "dots").y == pytest.approx(correlations, abs=1e-7)
    assert report.table("forecast").rows[0][0] == ("month = 2022-07", "step 1")


def test_a_figure_that_breaks_is_named_and_fails_nothing(monkeypatch):
    monkeypatch.setattr(distributions, "return_levels", lambda *_: 1 / 0)
    report = reported(data=DATA["flow"], models="gumbel")
    assert report.figures["failed"] == ["returns"]
    assert "Could not be drawn" in report.html
    assert report.plot("Fitted densities")
