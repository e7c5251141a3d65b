"""Codings as people have them give the result of the plain coding."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

from jackfit.frames import as_fields, as_table
from tests.support import codes, column, fit, messages, refusal, select

RNG = np.random.default_rng(5)
DIED = RNG.random(40) < 0.7
LIFE = {
    "time": RNG.weibull(1.5, 40) + 0.2,
    "entry": RNG.uniform(0, 0.2, 40),
    "arm": ["a", "b"] * 20,
    "died": DIED,
    "CNSR": ~DIED,
    "status": DIED + 1,
    "state": np.where(DIED, "Failed", "Running"),
}


@pytest.mark.parametrize(
    ("left", "censoring"),
    [
        ("time", {"event": "status == 2"}),
        ("time", {"event": 'state == "Failed"'}),
        ("time", {"censored": "CNSR"}),
        ("Surv(time, status == 2)", None),
        ("Surv(time, status)", None),
        ("Surv(event = died, time = time)", None),
    ],
)
def test_every_coding_of_a_status(left, censoring):
    found = fit(LIFE, "exponential", formula=f"{left} ~ 1", censoring=censoring)
    assert column(found) == pytest.approx([LIFE["time"].sum() / DIED.sum()])


def test_late_entry_in_surv():
    found = fit(LIFE, "exponential", formula="Surv(entry, time, died) ~ 1")
    assert column(found) == pytest.approx([(LIFE["time"] - LIFE["entry"]).sum() / DIED.sum()])


def test_a_status_that_needs_a_condition_is_shown_one():
    for name, example in (("status", "status == 2"), ("state", 'state == "')):
        assert example in refusal(LIFE, response="time", censoring={"event": name})[1]
    answer = select(LIFE, "weibull", response="time", censoring={"event": "CNSR"})
    assert "event_or_censored" in codes(answer)


def test_censored_cells_and_open_bounds():
    y = np.array([0.05, 0.3, 0.12, 0.05, 100, 7, 2.5])
    cells = ["<0.05", "0.3", "0.12", "< 0.05", ">100", "7", "2.5"]
    data = stats.CensoredData(np.log(y[[1, 2, 5, 6]]), left=np.log(y[[0, 3]]), right=np.log(y[[4]]))
    expected = pytest.approx(stats.norm.fit(data), rel=1e-3)
    assert column(fit(cells, "lognormal")) == expected
    ends = {"a": ["-Inf", 0.3, 0.12, "-inf", 100, 7, 2.5], "b": [*y[:4], "Inf", 7, 2.5]}
    assert column(fit(ends, "lognormal", censoring={"lower": "a", "upper": "b"})) == expected
    assert "only the response" in refusal({"x": cells, "y": y}, "normal", formula="y ~ x")[1]


@pytest.mark.parametrize("failures", ["alive", "n - dead"])
def test_cbind_is_the_binomial_of_statsmodels(failures):
    dose, dead, n = np.log([1, 2, 4, 8, 16]), np.array([1, 4, 9, 13, 18]), np.full(5, 20)
    data = {"dose": dose, "dead": dead, "alive": n - dead, "n": n}
    theirs = sm.GLM(np.c_[dead, n - dead], sm.add_constant(dose), sm.families.Binomial()).fit()
    formula, new = f"cbind(dead, {failures}) ~ dose", {"data": {"dose": [1.0]}}
    found = fit(data, "binomial", formula=formula, predict=new)
    assert found["log_likelihood"] == pytest.approx(theirs.llf)
    mean = found["predictions"]["rows"][0]["mean"]["estimate"]
    assert mean == pytest.approx(theirs.predict([1, 1])[0])
    assert "cbind(" in fit(dead / n, "binomial")["reason"]


def test_dates_and_scale_keep_the_fit_s_own_origin_in_predictions(rng):
    days = np.arange(18628, 18988, 30)
    data = {"date": days.astype("datetime64[D]").astype(str), "y": rng.normal(days / 100)}
    slope, intercept = np.polyfit(days, data["y"], 1)
    for term, unit in (
        ("date", 1),
        ("scale(date)", days.std(ddof=1)),
        ("I(scale(date) / 2)", None),
    ):
        found = fit(data, "normal", formula=f"y ~ {term}", predict={"data": {"date": "2022-06-01"}})
        mean = found["predictions"]["rows"][0]["mean"]["estimate"]
        assert mean == pytest.approx(intercept + slope * 19144)
        assert column(found)[1] == pytest.approx(slope * (unit or 2 * days.std(ddof=1)))
    assert fit(data, "normal", formula='y ~ I(date > "2021-06-15")')["n_parameters"] == 3


def test_levels_choose_the_baseline_and_similar_ones_are_named(rng):
    data = {"dose": ["low", "mid", "high", "Low"] * 3, "y": rng.normal(size=12)}
    answer = select(data, "normal", formula="y ~ dose", levels={"dose": ["mid", "low"]})
    assert column(answer["models"][0])[0] == pytest.approx(data["y"][1::4].mean())
    assert "'low' and 'Low'" in messages(answer)
    assert "Did you mean 'mid'" in refusal(data, formula="y ~ dose", levels={"dose": "midd"})[1]
    blood = {"dose": ["A+", "A-", "1.5 mg", "15 mg"] * 3, "y": data["y"]}
    assert "similar_levels" not in codes(select(blood, "normal", formula="y ~ dose"))


def declared_levels(frame):
    return as_fields({}, frame)["levels"]


def test_frames_declare_their_levels_and_every_cell_can_be_sent():
    order, words = ["low", "high"], ["high", "low"]
    assert declared_levels(pd.DataFrame({"g": pd.Categorical(words, order)})) == {"g": order}
    assert declared_levels(pl.DataFrame({"g": pl.Series(words, dtype=pl.Enum(order))})) == {
        "g": order
    }
    took = np.array([1_500_000_000], "timedelta64[ns]")
    assert [as_table(each)[0].total_seconds() for each in (took, pd.Series(took))] == [1.5, 1.5]
    assert as_table([1.5, pd.NA, pd.NaT, 10**20]) == [1.5, None, None, str(10**20)]
