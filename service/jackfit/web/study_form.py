"""Between the request of a study and the controls that change it."""

import json
from typing import Any

from jackfit.web.fields import Fields, as_number, fault, given, lines, number, numbers, text
from jackfit.web.formulas import completed

# The fields that the controls hold. Any other is kept as it is.
_CONTROLLED = ("name", "sample_sizes", "trials", "seed", "criteria")


def as_list(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def described(model: str | dict[str, Any]) -> str:
    """Return a candidate of a request on one line."""
    if isinstance(model, str):
        return model
    rest = (
        value if field in ("family", "formula") else f"{field} {json.dumps(value)}"
        for field, value in model.items()
        if field != "name" and value is not None
    )
    return ": ".join(filter(None, [model.get("name"), ", ".join(rest)]))


def choices_of(study: dict[str, Any]) -> Fields:
    """Return the controls as a valid request sets them."""
    parameters = study["truth"]["parameters"].items()
    values = given(
        name=study.get("name"),
        truth=study["truth"]["family"].lower(),
        parameters="\n".join(f"{name} = {value}" for name, value in parameters),
        sample_sizes=" ".join(map(str, as_list(study.get("sample_sizes")))),
        trials=study.get("trials"),
        seed=study.get("seed"),
    )
    return Fields(
        [(control, str(value)) for control, value in values.items()]
        + [("kept", str(k)) for k in range(len(as_list(study["models"])))]
        + [("criteria", name.lower()) for name in as_list(study.get("criteria"))]
    )


def changed(study: dict[str, Any], form: Fields) -> dict[str, Any]:
    """Return a study's request as the controls now have it."""
    kept = [m for k, m in enumerate(as_list(study["models"])) if str(k) in form.getlist("kept")]
    truth = study["truth"] | {"family": text(form, "truth"), "parameters": _parameters(form)}
    if not (models := kept + [_candidate(line) for line in lines(form, "added")]):
        raise fault("kept", "Keep or add at least one.")
    return (
        given(name=text(form, "name"))
        | {field: value for field, value in study.items() if field not in _CONTROLLED}
        | {"truth": truth, "models": models}
        | given(
            sample_sizes=numbers(form, "sample_sizes"),
            trials=number(form, "trials"),
            seed=number(form, "seed"),
            criteria=form.getlist("criteria"),
        )
    )


def _parameters(form: Fields) -> dict[str, float | str]:
    found = {}
    for line in lines(form, "parameters"):
        name, equals, value = (part.strip() for part in line.partition("="))
        if not equals:
            raise fault("parameters", "Write each as in scale = 1, or loc = 2 * x + 5.")
        found[name] = value if (plain := as_number(value)) is None else plain
    return found


def _candidate(line: str) -> dict[str, Any]:
    family, _, formula = (part.strip() for part in line.partition(":"))
    return given(family=family, formula=formula and completed(formula, ()))
