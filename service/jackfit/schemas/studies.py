"""Ready requests: the studies of Lee and Babu's poster, and two of dependent rows."""

from typing import Any

from jackfit.errors import NotFound, unknown
from jackfit.schemas.simulations import Study

_CRITERIA = ["aic", "bic", "cv1", "jic", "ajic", "bjic"]
_STANDARD: dict[str, Any] = {"family": "normal", "parameters": {"loc": 0, "scale": 1}}
_SHARED = {
    "sample_sizes": [15, 30, 50],
    "trials": 500,
    "seed": 1,
    "criteria": _CRITERIA,
}
_ASSUMED = "The poster gives neither x nor the sample sizes: both are assumed."


def _polynomials(noise: str) -> dict[str, Any]:
    formulas = ["y ~ 1", *(f"y ~ poly(x, {order})" for order in range(1, 5))]
    return {
        "truth": {"family": noise, "parameters": {"loc": "2 * x + 5", "scale": 1}},
        "covariates": {"x": _STANDARD},
        "models": [
            {"name": f"order {order}", "family": "normal", "formula": formula}
            for order, formula in enumerate(formulas)
        ],
        **_SHARED,
    }


def _cauchy_or_normal(cauchy: float, normal: float) -> dict[str, Any]:
    return {
        "truth": {"family": "cauchy", "parameters": {"loc": 0, "scale": 1}},
        "models": [
            {"name": f"C(., {cauchy})", "family": "cauchy", "fixed": {"scale": cauchy}},
            {"name": f"N(., {normal})", "family": "normal", "fixed": {"scale": normal}},
            {"name": "N(., .)", "family": "normal"},
        ],
        **_SHARED,
    }


_ALL = (
    Study(
        name="nested",
        title="A line among polynomials",
        description=f"y = 2x + 5 with normal noise. {_ASSUMED}",
        request=_polynomials("normal"),
    ),
    Study(
        name="misspecified",
        title="The same with Cauchy noise",
        description=f"Every candidate wrongly takes the noise to be normal. {_ASSUMED}",
        request=_polynomials("cauchy"),
    ),
    Study(
        name="poster",
        title="Cauchy or normal, with scales fitted to the poster's table",
        description="Standard Cauchy data. The poster says that it adjusted the scale, but not how:"
        " the fixed scales 1.4826 and 2.5 were fitted to its table.",
        request=_cauchy_or_normal(1.4826, 2.5),
    ),
    Study(
        name="unit-scales",
        title="Cauchy or normal, with scales of 1",
        description="Standard Cauchy data, with both fixed scales at 1 as the poster's labels have"
        " them. This does not reproduce its table.",
        request=_cauchy_or_normal(1, 1),
    ),
    Study(
        name="clustered",
        title="A random intercept, among other terms",
        description="Groups of 6 rows with an intercept of sd 1, a slope of 0.5 on x, and a useless"
        " predictor z of the groups. The true model is “x, intercepts”.",
        request={
            "truth": {
                "family": "normal",
                "parameters": {"loc": "0.5 * x", "scale": 1},
                "random": {"site": 1},
            },
            "covariates": {"x": _STANDARD, "z": _STANDARD | {"per": "site"}},
            "groups": {"site": 6},
            "models": [
                {"name": name, "family": "normal", "formula": f"y ~ {terms}"}
                for name, terms in (
                    ("x alone", "x"),
                    ("intercepts", "(1 | site)"),
                    ("x, intercepts", "x + (1 | site)"),
                    ("x, z, intercepts", "x + z + (1 | site)"),
                    ("x, slopes", "x + (x || site)"),
                )
            ],
            **_SHARED,
            "sample_sizes": [60, 240],
            "trials": 200,
            "criteria": [*_CRITERIA, "gjic"],
        },
    ),
    Study(
        name="series",
        title="The order of a series' errors",
        description="ARMA(1, 1) errors with the coefficients 0.6 and 0.4, among every order up to"
        " (2, 2).",
        request={
            "truth": _STANDARD | {"arma": {"ar": [0.6], "ma": [0.4]}},
            "models": [{"name": "normal", "family": "normal", "arma": {"max": [2, 2]}}],
            **_SHARED,
            "sample_sizes": [50, 200],
            "trials": 200,
        },
    ),
)
STUDIES = {study.name: study for study in _ALL}


def study(name: str) -> Study:
    if name not in STUDIES:
        raise NotFound(unknown("study", name, STUDIES))
    return STUDIES[name]
