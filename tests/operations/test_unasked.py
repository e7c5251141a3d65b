"""A selection whose criteria need no deletion makes none, and is otherwise the same."""

import numpy as np
import pytest

from jackfit.core.inference import fitted
from tests.operations.kinds import KINDS, table
from tests.report.cases import reported
from tests.support import codes, column, select

ALONE = {"criteria": "aic", "select_by": "aic"}


def test_aic_alone_makes_no_deletion(rng, monkeypatch):
    x = rng.normal(size=300)
    data = {"y": rng.gamma(3, np.exp(x / 3)), "x": x}
    request = {"models": ["gamma", "normal", "laplace"], "formula": "y ~ x"}
    full = select(data, select_by="aic", **request)
    monkeypatch.delattr(fitted, "delete_each")
    alone = select(data, **request, **ALONE)
    for ours, theirs in zip(alone["models"], full["models"], strict=True):
        assert ours["scores"]["aic"] == theirs["scores"]["aic"]
        assert column(ours) == pytest.approx(column(theirs))
        assert all(p["jackknife_std_error"] is None for p in ours["parameters"])
        assert ours["warnings"] == []


def test_what_needs_the_deletions_still_gets_them(rng):
    y = rng.gamma(3, size=80)
    asked = {"include": "influence", "predict": {"quantiles": 0.9}}
    ours, theirs = (select(y, "gamma", **asked, **own)["models"][0] for own in (ALONE, {}))
    assert (ours["influence"], ours["predictions"]) == (theirs["influence"], theirs["predictions"])


@pytest.mark.parametrize("family", ["laplace", "uniform"])
def test_dependent_rows_are_seen_at_an_edge(rng, family):
    assert "dependent_rows" in codes(select(rng.normal(size=200).cumsum(), family, **ALONE))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_has_its_report_without_deletions(kind):
    report = reported(data=table(), **KINDS[kind] | ALONE)
    assert report.answer["selected"]
    assert "failed" not in report.figures
    assert report.parts("table")
