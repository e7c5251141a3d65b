"""Ordinal and multinomial responses, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special
from statsmodels.miscmodels.ordinal_model import OrderedModel

from tests.support import (
    assert_matches,
    assert_same_scores,
    column,
    fit,
    messages,
    numbers,
    profile_ends,
    refit_loop,
    refusal,
    select,
    simulate,
)

WORDS = np.array(["low", "mid", "high", "top"])


def graded(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(50, 2, n)
    grade = np.digitize(0.5 * (x - 50) + rng.logistic(size=n), [-1, 0.3, 1.5])
    return {"x": x, "grade": grade, "word": WORDS[grade].tolist()}


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_an_ordinal_model_is_statsmodels(link):
    data, new = graded(200), np.array([47.0, 53])
    peer = OrderedModel(data["grade"], data["x"] - 50, distr=link).fit(method="newton", disp=0)
    request = {"formula": "word ~ x", "levels": {"word": WORDS.tolist()}}
    model = fit(data, {"family": "ordinal", "link": link}, **request, predict={"data": {"x": new}})
    cuts = peer.model.transform_threshold_params(peer.params)[1:-1] + 50 * peer.params[0]
    assert model["log_likelihood"] == pytest.approx(peer.llf)
    assert [p["term"] for p in model["parameters"]] == ["low|mid", "mid|high", "high|top", "x"]
    assert column(model) == pytest.approx([*cuts, peer.params[0]], 1e-5)
    assert column(model, "std_error")[-1] == pytest.approx(peer.bse[0], 1e-4)
    assert numbers(model["predictions"])[:, 1:] == pytest.approx(
        peer.predict(new[:, None] - 50), 1e-5
    )
    assert model["predictions"]["rows"][0]["mean"]["estimate"] is None


def test_its_deletions_and_a_threshold_s_interval():
    data = graded(40)
    data["x"] -= 49

    def pointwise(t):
        cuts = np.r_[-np.inf, t[:3], np.inf]
        ends = special.expit(cuts[data["grade"] + np.array([[0], [1]])] - t[3] * data["x"])
        return np.log(ends[1] - ends[0])

    model = fit(data, "ordinal", formula="grade ~ x", intervals=0.95)
    assert_matches(model, refit_loop(pointwise, [-1, 0.5, 2, 0.5]))
    for k in (0, 2):
        expected = profile_ends(lambda t: pointwise(t).sum(), [-1, 0.5, 2, 0.5], k, step=0.3)
        assert [model["parameters"][k][end] for end in ("lower", "upper")] == pytest.approx(
            expected, 1e-3
        )


def test_deleting_a_level_s_only_row_closes_it():
    y = [1] * 5 + [2] + [3] * 4
    model, counts = fit(y, "ordinal"), np.array([5, 1, 4])

    def total(counts):
        return special.xlogy(counts, counts / counts.sum()).sum()

    jackknife = 10 * total(counts) - counts @ [total(counts - one) for one in np.eye(3)]
    assert model["scores"]["jic"] == pytest.approx(-2 * jackknife, abs=1e-5)
    assert "No cv1" in messages(model)


def test_a_multinomial_is_statsmodels_and_the_default_for_words():
    data = graded(300)
    codes = np.unique(data["word"], return_inverse=True)[1]
    peer = sm.MNLogit(codes, sm.add_constant(data["x"])).fit(disp=0)
    (model,) = select(data, formula="word ~ x", predict={"data": {"x": [51]}})["models"]
    assert [p["name"] for p in model["parameters"]][::2] == ["low", "mid", "top"]
    assert column(model) == pytest.approx(peer.params.T.ravel(), 1e-6)
    assert numbers(model["predictions"])[:, 1:] == pytest.approx(peer.predict([[1, 51]]), 1e-6)
    assert_same_scores(model, fit(data, "multinomial", formula="word ~ x", tolerance=0))


def test_words_need_their_order_to_be_ordinal():
    data = graded(60)
    answer = select(data, formula="word ~ x", levels={"word": WORDS.tolist()})
    assert {model["family"] for model in answer["models"]} == {"ordinal", "multinomial"}
    assert "order of the categories" in refusal(data, "ordinal", formula="word ~ x")[1]
    assert "only the probabilities" in refusal(data, response="word", predict={"quantiles": 0.5})[1]
    assert "holds words" in refusal(data, "poisson", response="word")[1]


def test_an_ordinal_truth_is_found():
    study = simulate(
        truth={
            "family": "ordinal",
            "parameters": {"loc": "x", "threshold1": -1, "threshold2": 0, "threshold3": 1},
        },
        covariates={"x": {"family": "normal", "parameters": {"loc": 0, "scale": 1}}},
        models=["ordinal", "multinomial"],
        formula="y ~ x",
        sample_sizes=200,
        trials=20,
        seed=0,
    )
    assert study["results"][0]["counts"]["bjic"]["ordinal: y ~ x"] >= 18
