"""The simulation studies of Lee and Babu's poster, as ready requests."""

from typing import Any

from jackfit.errors import NotFound, unknown
from jackfit.schemas.simulations import Study

_SHARED = {
    "sample_sizes": [15, 30, 50],
    "trials": 500,
    "seed": 1,
    "criteria": ["aic", "bic", "cv1", "jic", "ajic", "bjic"],
}
_ASSUMED = "The poster gives neither x nor the sample sizes: both are assumed."


def _polynomials(noise: str) -> dict[str, Any]:
    formulas = ["y ~ 1", *(f"y ~ poly(x, {order})" for order in range(1, 5))]
    return {
        "truth": {"family": noise, "parameters": {"loc": "2 * x + 5", "scale": 1}},
        "covariates": {"x": {"family": "normal", "parameters": {"loc": 0, "scale": 1}}},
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
)
STUDIES = {study.name: study for study in _ALL}


def study(name: str) -> Study:
    if name not in STUDIES:
        raise NotFound(unknown("study", name, STUDIES))
    return STUDIES[name]
