"""jackfit.select and jackfit.simulate, in this process."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jackfit

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_library_answers_as_the_client_does(server):
    frame, asked = pd.read_csv(EXAMPLES / "cars.csv"), {"formula": "dist ~ speed"}
    frame.loc[3, "speed"] = np.nan
    asked["predict"] = {"data": frame.tail(2), "quantiles": np.array([0.9])}
    ours = jackfit.select(frame, ["normal", "gamma"], **asked)
    theirs = jackfit.Client(server.url).select(frame, ["normal", "gamma"], **asked)
    assert (ours.n, ours.selected) == (theirs.n, theirs.selected) == (49, "gamma: dist ~ speed")
    pd.testing.assert_frame_equal(ours.to_frame(), theirs.to_frame())
    assert ours.predictions.rows[1].mean.estimate == pytest.approx(
        theirs.predictions.rows[1].mean.estimate
    )
    for answer in (ours, theirs):
        assert "<svg" in answer.report()
        assert answer.report()._repr_html_().startswith("<iframe")


def test_arrays_and_paths_go_in_as_they_are(rng):
    y = rng.gamma(3, size=50)
    expected = stats.gamma.logpdf(y, *stats.gamma.fit(y, floc=0)).sum()
    assert jackfit.select(y, "gamma").models[0].log_likelihood == pytest.approx(expected)
    assert jackfit.select(EXAMPLES / "rivers.csv").selected == "gev"
    with pytest.raises(jackfit.JackfitError, match="row 2 is infinite"):
        jackfit.select(np.array([1, np.inf, 2]))


def test_a_study_is_the_same_in_a_pool_which_leaves_the_environment_alone():
    before, asked = dict(os.environ), {"trials": 1200, "seed": 1}
    alone, shared = (jackfit.simulate("nested", workers=k, **asked) for k in (1, 2))
    assert alone == shared
    assert alone.to_frame().groupby(["n", "criterion"])["count"].sum().eq(1200).all()
    assert dict(os.environ) == before


def test_it_starts_no_process_and_emits_no_warning(tmp_path):
    script = """
import os, numpy, psutil, jackfit
before = dict(os.environ), numpy.geterr()
asked = {"include": ["influence", "goodness_of_fit"], "predict": {"quantiles": 0.9}}
jackfit.select([0, 0, 1, 3, 2, 0, 7, 1, 1, 40], **asked).report()
jackfit.simulate("poster", trials=5)
assert not psutil.Process().children() and (dict(os.environ), numpy.geterr()) == before
"""
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script], cwd=tmp_path
    )
    assert done.returncode == 0


def test_an_answer_predicts_and_is_saved_as_the_server_would(server, tmp_path):
    frame, client = pd.read_csv(EXAMPLES / "cars.csv"), jackfit.Client(server.url)
    answer = client.select(frame, ["gamma", "normal"], formula="dist ~ speed")
    answer.save(tmp_path / "fit.json")
    asked = {"quantiles": 0.9, "intervals": 0.95}
    remote = client.predict(answer.fit, frame.head(3), **asked).to_frame()
    remote = remote[remote["model"] == "average"]
    for source in (answer, jackfit.load(tmp_path / "fit.json")):
        ours = source.predict(frame.head(3), **asked).to_frame()
        for name in ("row", "estimate", "lower", "upper"):
            assert ours[name].tolist() == pytest.approx(remote[name].tolist())
