"""Requests answered in this process, and calculations that share no code with the service."""

import os
import re
import shutil
import subprocess

import numpy as np
import orjson
import pandas as pd
import pytest
from scipy import optimize, stats

from jackfit.errors import InvalidInput
from jackfit.limits import Limits
from jackfit.operations import requests
from jackfit.schemas.answers import Selection
from jackfit.schemas.tabular import labelled_rows, quantities_of

CANNOT_EXIST = {
    "tic": "No tic: the likelihood is (not smooth)",
    "cv1": "No cv1: [^.]*(is impossible|cannot be predicted)",
}


def encoded(request):
    def plain(array):
        return array.tolist()

    return orjson.dumps(request, default=plain, option=orjson.OPT_SERIALIZE_NUMPY)


def select(data, models=None, limits=None, **fields):
    body = encoded({"data": data, "models": models, **fields})
    answer = orjson.loads(requests.complete(requests.plan(body, limits or Limits()))[0])
    assert Selection.model_validate(answer).model_dump(exclude_unset=True) == answer
    return answer


def fit(data, model, **fields):
    (only,) = select(data, [model], **fields)["models"]
    return only


def refusal(data, models=None, **fields):
    """The pointer and the explanation."""
    with pytest.raises(InvalidInput) as caught:
        select(data, models, **fields)
    return caught.value.faults[0]


def codes(part):
    return [warning["code"] for warning in part["warnings"]]


def messages(part):
    return " ".join(warning["message"] for warning in part["warnings"])


def column(model, field="estimate"):
    return np.array([parameter[field] for parameter in model["parameters"]], dtype=float)


def assert_same_scores(ours, theirs, within=1e-4, shift=0):
    """A score may be null only where it cannot exist, and then for one cause on both sides."""
    assert ours["status"] == theirs["status"] == "ok"
    for name, score in theirs["scores"].items():
        if score is None:
            causes = [re.search(CANNOT_EXIST[name], messages(side)) for side in (ours, theirs)]
            assert all(causes), name
            assert causes[0][1] == causes[1][1]
            assert ours["scores"][name] is None, name
        else:
            # An outlier's held-out term can be so large that only relative accuracy has meaning.
            penalty = abs(score + 2 * theirs["log_likelihood"])
            assert ours["scores"][name] == pytest.approx(
                score + shift, abs=within + 1e-8 * penalty
            ), name


def climb(log_likelihood, start):
    def loss(theta):
        value = log_likelihood(theta)
        return -value if np.isfinite(value) else 1e30

    options = {"xatol": 1e-8, "fatol": 1e-12, "maxiter": 20_000, "maxfev": 20_000}
    found = optimize.minimize(loss, start, method="Nelder-Mead", options=options)
    return found.x, -found.fun


def refit_loop(pointwise, start, units=None):
    """The log-likelihood, jic and cv1 by definition. `pointwise(theta)` gives each row's term."""
    theta, total = climb(
        lambda t: pointwise(t).sum(), climb(lambda t: pointwise(t).sum(), start)[0]
    )
    units = np.arange(len(pointwise(theta))) if units is None else np.asarray(units)
    maxima, held_out = [], []
    for unit in np.unique(units):
        kept = units != unit
        own, value = climb(lambda t, kept=kept: pointwise(t)[kept].sum(), theta)
        maxima.append(value)
        held_out.append(pointwise(own)[~kept].sum())
    jackknife = len(maxima) * total - sum(maxima)
    return {"log_likelihood": total, "jic": -2 * jackknife, "cv1": -2 * sum(held_out)}


def assert_matches(model, expected, within=1e-4, names=("jic", "cv1")):
    assert model["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=1e-6)
    for name in names:
        if np.isfinite(expected[name]):
            assert model["scores"][name] == pytest.approx(expected[name], abs=within), name
        else:
            assert model["scores"][name] is None


def simulate(**request):
    return answered("simulation", **request)


def needed(program, found=None):
    """A program that a laptop may lack. CI may not."""
    if found := found or shutil.which(program):
        return str(found)
    assert not os.environ.get("CI"), f"{program} is not installed"
    return pytest.skip(f"{program} is not installed")


def answered(kind="selection", limits=None, **request):
    plan = requests.plan(encoded(request), limits or Limits(), kind)
    return orjson.loads(requests.complete(plan)[0])


def numbers(predictions, field="estimate"):
    """One field of every cell of some predictions, row by row and then contrast by contrast."""
    rows = [row for _, row in labelled_rows(predictions)]
    return np.array([[cell[field] for *_, cell in quantities_of(row)] for row in rows], dtype=float)


def profile_ends(log_likelihood, theta, k=0, level=0.95, step=0.05):
    """The profile interval of coordinate k, by a root search over nested maximisations."""
    theta, top = climb(log_likelihood, climb(log_likelihood, theta)[0])
    ends = []
    for sign in (-1, 1):
        rest = [np.delete(theta, k)]

        def excess(value, rest=rest):
            rest[0], there = climb(lambda t: log_likelihood(np.insert(t, k, value)), rest[0])
            return 2 * (top - there) - stats.chi2.ppf(level, 1)

        near = far = theta[k]
        while excess(far := far + sign * step) < 0:
            near = far
        ends.append(optimize.brentq(excess, near, far, xtol=1e-9))
    return ends


def in_r(script, data):
    """The numbers that an R script prints, given a data frame `d`."""
    command = [needed("Rscript"), "-e", f"d <- read.csv('stdin'); options(digits = 15); {script}"]
    done = subprocess.run(
        command, input=pd.DataFrame(data).to_csv(index=False), capture_output=True, text=True
    )
    if "no package called" in done.stderr:
        needed("the R package lme4")
    assert done.returncode == 0, done.stderr
    return np.array(done.stdout.split(), dtype=float)
