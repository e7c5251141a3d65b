"""A kept fit predicts what its selection did, and is checked like any request."""

import copy
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from jackfit.errors import InvalidInput
from tests.operations.kinds import KINDS, NEW, table
from tests.support import answered, encoded, numbers, select

FORMATS = Path(__file__).parent / "fits"
ASKED = {"data": NEW, "quantiles": [0.2, 0.9], "exceedances": 2, "contrasts": {"rows": [2, 1]}}
SCRIPT = """
import json, sys, jackfit
asked = json.load(open("asked.json"))
answers = [jackfit.load(name).predict(**asked[name]).model_dump() for name in sys.argv[1:]]
print(json.dumps([answer["predictions"] for answer in answers]))
"""


def asked(kind):
    return {"data": NEW} if kind == "words" else ASKED


def selection(kind):
    return select(table(), **KINDS[kind], include="fit", predict=asked(kind))


def test_every_kind_predicts_the_same_in_a_fresh_process(tmp_path):
    answers = {kind: selection(kind) for kind in KINDS}
    (tmp_path / "asked.json").write_bytes(encoded({kind: asked(kind) for kind in KINDS}))
    for kind, answer in answers.items():
        assert answer["fit"], kind
        (tmp_path / kind).write_text(json.dumps(answer["fit"]))
    command = [sys.executable, "-c", SCRIPT, *answers]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for (kind, answer), again in zip(answers.items(), json.loads(done.stdout), strict=True):
        expected = numbers(answer["predictions"])
        assert np.isfinite(expected[:, 1:]).all(), kind
        assert numbers(again) == pytest.approx(expected, rel=1e-5, abs=1e-8, nan_ok=True), kind


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*.json")), ids=lambda path: path.stem)
def test_every_stored_format_opens(path):
    dump = json.loads(path.read_text())
    for kind, kept in dump["fits"].items():
        again = answered("prediction", fit=kept["fit"], **kept["asked"])["predictions"]
        expected = np.array(kept["predicted"], dtype=float)
        assert numbers(again) == pytest.approx(expected, rel=1e-5, abs=1e-8, nan_ok=True), kind


def test_its_intervals_are_those_of_the_covariance_on_the_link_scale():
    data = table()
    fit = select(data, "poisson", formula="count ~ x", include="fit")["fit"]
    ours = answered("prediction", fit=fit, data=NEW, intervals=0.9)["predictions"]
    peer = sm.GLM(data["count"], sm.add_constant(data["x"]), sm.families.Poisson()).fit()
    expected = peer.get_prediction(sm.add_constant(NEW["x"])).conf_int(alpha=0.1)
    assert np.c_[numbers(ours, "lower"), numbers(ours, "upper")] == pytest.approx(expected, 1e-4)


def test_it_does_not_grow_with_the_rows():
    sizes = [len(str(select(table(n), **KINDS["bases"], include="fit")["fit"])) for n in (99, 9999)]
    assert sizes[1] < 1.2 * sizes[0]


def test_no_new_rows_are_needed_without_predictors(rng):
    y = rng.normal(size=30)
    fit = select(y, "normal", include="fit")["fit"]
    ours = answered("prediction", fit=fit, quantiles=0.9)["predictions"]
    assert numbers(ours)[0, 1] == pytest.approx(stats.norm.ppf(0.9, y.mean(), y.std()))


def leaves(value, path=()):
    yield path
    if isinstance(value, dict | list):
        keys = list(value) if isinstance(value, dict) else range(min(len(value), 2))
        for key in keys:
            yield from leaves(value[key], (*path, key))


@pytest.mark.parametrize(
    "kind",
    [
        "bases",
        "factors",
        "curve",
        "mixture",
        "custom",
        "excesses",
        "nested",
        "arma",
        "words",
        "knots",
        "shared",
    ],
)
def test_an_edited_fit_is_refused_or_answered_and_never_a_fault(kind):
    fit, refused = selection(kind)["fit"], 0
    for *parents, last in list(leaves(fit))[1:]:
        for nonsense in (None, [], {}, "x", -1, 0, 1e308, [[1.0]], ["a", "a"], [1.0] * 3):
            edited = part = copy.deepcopy(fit)
            for key in parents:
                part = part[key]
            part[last] = nonsense
            try:
                answered("prediction", fit=edited, data=NEW)
            except InvalidInput:
                refused += 1
    assert refused > 100


if __name__ == "__main__":
    kept = {
        kind: {
            "asked": asked(kind),
            "fit": (answer := selection(kind))["fit"],
            "predicted": numbers(answer["predictions"]),
        }
        for kind in KINDS
    }
    (FORMATS / f"{sys.argv[1]}.json").write_bytes(encoded({"fits": kept}))
