"""Candidates that are fitted as one batch get the answers that each gets alone."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from jackfit.limits import Limits
from jackfit.operations import requests
from tests.support import assert_same_scores, codes, column, encoded, fit, select

FORMULAS = ["y ~ a", "y ~ b", "y ~ a + g", "y ~ a * b + g", "y ~ poly(a, 3) + b"]


def table(n):
    rng = np.random.default_rng(n)
    a, b = rng.normal(size=(2, n))
    return {
        "y": rng.poisson(rng.gamma(4, np.exp(0.4 * a))) + 1,
        "a": a,
        "b": 1e6 + b,
        "g": rng.choice(["u", "v", "w"], n),
        "w": rng.integers(1, 4, n),
        "k": np.arange(n) // 3,
        "seen": rng.random(n) < 0.8,
    }


@pytest.mark.parametrize("n", [60, 200])
@pytest.mark.parametrize(
    ("model", "fields"),
    [
        ({"family": "normal"}, {}),
        ({"family": "normal", "vary": {"scale": "~ a"}}, {}),
        ({"family": "poisson"}, {"weights": "w"}),
        ({"family": "negative_binomial"}, {"groups": "k"}),
        ({"family": "weibull"}, {"censoring": {"event": "seen"}}),
        ({"family": "gamma", "link": "inverse"}, {}),
        ({"family": "lognormal"}, {"truncation": {"lower": 0.5}, "resolution": 1}),
    ],
)
def test_padding_changes_nothing(model, fields, n):
    data, models = table(n), [{**model, "formula": own, "name": own} for own in FORMULAS]
    plan = requests.plan(encoded({"data": data, "models": models, **fields}), Limits())
    assert len(plan.chunks) < len(models)
    together = {own["name"]: own for own in select(data, models, **fields)["models"]}
    for candidate in models:
        ours, alone = together[candidate["name"]], fit(data, candidate, tolerance=0, **fields)
        assert_same_scores(ours, alone)
        assert (ours["n_parameters"], codes(ours)) == (alone["n_parameters"], codes(alone))
        for field in ("estimate", "std_error", "jackknife_std_error"):
            assert column(ours, field) == pytest.approx(column(alone, field), 1e-3, nan_ok=True)


def test_nested_regressions_match_statsmodels():
    data = table(300)
    models = [{"family": "poisson", "formula": own, "name": own} for own in FORMULAS[:3]]
    for found in select(data, models)["models"]:
        theirs = sm.formula.poisson(
            found["name"], pd.DataFrame(data).assign(b=data["b"] - 1e6)
        ).fit(disp=0)
        assert found["scores"]["aic"] == pytest.approx(theirs.aic, abs=1e-6)


def test_a_sibling_with_an_aliased_term_is_still_told_so():
    models = [{"family": "poisson", "formula": own} for own in ("y ~ a + b", "y ~ a + I(2 * a)")]
    assert sorted(map(codes, select(table(60), models)["models"])) == [[], ["aliased"]]
