"""A request for each kind of report, and the means to take one apart."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import orjson

from jackfit.limits import Limits
from jackfit.operations import requests
from jackfit.report.documents import rendered, report_of
from jackfit.schemas.studies import STUDIES
from tests.support import encoded


@dataclass
class Reported:
    answer: dict
    figures: dict

    @property
    def html(self):
        return rendered(orjson.dumps(self.answer), orjson.dumps(self.figures), "html").decode()

    def parts(self, kind):
        def within(parts):
            for part in (part for part in parts if not isinstance(part, str)):
                yield part
                yield from within(getattr(part, "parts", getattr(part, "each", ())))

        every = within(report_of(self.answer, self.figures).parts)
        return [part for part in every if part.kind in kind.split()]

    def plot(self, title):
        return next(plot for plot in self.parts("chart forest") if plot.title.startswith(title))

    def mark(self, title, shape, place=0):
        return [mark for mark in self.plot(title).marks if mark.shape == shape][place]

    def table(self, label):
        return next(table for table in self.parts("table") if table.label.startswith(label))


def reported(kind="selection", **request):
    plan = requests.plan(encoded(request), Limits(), kind)
    return Reported(*map(orjson.loads, requests.complete(plan, drawn=True)))


def _tables(n=90):
    rng = np.random.default_rng(3)
    x, z, arm = rng.uniform(1, 5, n), rng.normal(size=n), rng.choice(["control", "low", "high"], n)
    life, watched = rng.weibull(1.6, n) * 10 * (1 + (arm == "high")), rng.uniform(4, 30, n)
    site, dose = np.arange(n) % 9, np.array([0.1, 0.3, 1, 3, 10, 30])[np.arange(n) % 6]
    noise = np.convolve(rng.normal(size=n + 20), 0.7 ** np.arange(21), "valid")
    return {
        "x": x.round(2),
        "z": z.round(2),
        "arm": arm,
        "site": [f"site {k}" for k in site],
        "flow": 300 + 90 * rng.gumbel(size=n),
        "animals": rng.poisson(np.exp(x / 3 + (arm == "high") * 0.57 + z / 5)),
        "visits": rng.poisson(np.exp(x / 3 + rng.normal(0, 0.6, 9)[site])),
        "claim": rng.gamma(2, 50, n) * (rng.random(n) < 0.6),
        "life": life,
        "months": np.minimum(life, watched),
        "died": life < watched,
        "entry": np.minimum(life, watched) * rng.random(n) * (rng.random(n) < 0.5),
        "last_well": 3 * np.floor(life / 3),
        "first_ill": 3 * np.floor(life / 3) + rng.choice([3, 6], n),
        "dose": dose,
        "effect": 100 / (1 + 2 / dose) + rng.normal(0, 6, n),
        "grade": np.array(["mild", "fair", "severe"])[
            np.digitize(x + rng.logistic(size=n), [2, 4])
        ],
        "month": np.arange("2015-01", "2040-01", dtype="datetime64[M]")[:n].astype(str),
        "level": 50 + noise,
    }


DATA = _tables()
FEW_FAILURES = {"hours": [310, 620, 870] + [1000] * 97, "failed": [1] * 3 + [0] * 97}
LONG = "a candidate whose name goes on for so long that it differs from the next one only at "
_LIFETIMES = ["weibull", "lognormal", "exponential"]
_NEW = {"x": [2, 4, 4], "z": [0, 0, 0], "arm": ["control", "control", "high"]}
_ALL_KINDS = {
    "quantiles": 0.5,
    "exceedances": 10,
    "hazards": 10,
    "restricted_means": 12,
    "tail_means": 0.9,
}
SELECTIONS = {
    "floods": {
        "name": "Annual peaks",
        "response": "flow",
        "models": "extremes",
        "predict": {"quantiles": 0.99},
    },
    "few failures": {
        "data": FEW_FAILURES,
        "response": "hours",
        "censoring": {"event": "failed"},
        "models": _LIFETIMES,
        "predict": _ALL_KINDS,
    },
    "arms": {"formula": "Surv(entry, months, died) ~ arm", "models": _LIFETIMES},
    "survival": {"formula": "Surv(months, died) ~ x + z", "models": _LIFETIMES},
    "visits": {"censoring": {"lower": "last_well", "upper": "first_ill"}, "models": _LIFETIMES},
    "non-detects": {"response": "life", "censoring": {"below": 5}, "models": _LIFETIMES},
    "counts": {
        "models": {"family": "poisson", "formula": "animals ~ x + z + arm", "subsets": True},
        "levels": {"arm": ["control", "low", "high"]},
        "include": "fit",
        "predict": {"data": _NEW, "quantiles": 0.9, "contrasts": {"rows": [3, 2], "type": "ratio"}},
    },
    "doses": {
        "response": "effect",
        "models": [
            {"name": LONG + "A", "family": "normal", "curve": "log_logistic_4(dose)"},
            {"name": LONG + "B", "family": "normal", "curve": "michaelis_menten(dose)"},
        ],
        "predict": {"data": {"dose": [1]}, "solve": {"for": "dose", "mean": 50}},
    },
    "classes": {
        "formula": "grade ~ x",
        "levels": {"grade": ["mild", "fair", "severe"]},
        "predict": {"data": {"x": [1, 3, 5]}},
    },
    "sites": {"formula": "visits ~ x + (1 | site)", "models": "poisson"},
    "claims": {"response": "claim", "models": "semicontinuous"},
    "forecast": {
        "response": "level",
        "order": "month",
        "models": {"family": "normal", "arma": {"max": [1, 1]}},
        "predict": {"horizon": 12},
    },
    "by": {
        "by": "arm",
        "formula": "life ~ x",
        "models": _LIFETIMES,
        "predict": {"data": {"x": [2, 4]}, "quantiles": 0.1},
    },
}
CASES = [*SELECTIONS, "kept", "study", "failures"]


@cache
def case(name):
    if name == "kept":
        new = {"x": [1, 2, 3, 4, 5], "z": [0] * 5, "arm": ["low"] * 5}
        return reported("prediction", fit=case("counts").answer["fit"], data=new, intervals=0.95)
    if name == "study":
        return reported("simulation", **STUDIES["nested"].request | {"trials": 60, "name": "Lines"})
    if name == "failures":
        truth = {"family": "normal", "parameters": {"loc": 1.6, "scale": 1}}
        models = ["normal", "gamma", "beta", "student_t"]
        return reported(
            "simulation", truth=truth, models=models, sample_sizes=[12, 30], trials=20, seed=1
        )
    return reported(**{"data": DATA, "intervals": 0.95} | SELECTIONS[name])
