"""The controls of the forms: their labels, what was typed in them, and which one is at fault."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from fastapi import Request
from starlette.datastructures import ImmutableMultiDict

from jackfit.errors import InvalidInput, TooLarge, quoted
from jackfit.schemas.problems import Problem

Fields = ImmutableMultiDict[str, str]
_LARGEST_FORM = 1_000_000  # bytes

# Each control has its label, and the places in a request that it fills, as a regular expression.
_CONTROLS = {
    "name": ("Name of this analysis", "name"),
    "response": ("Response", "response"),
    "observed": ("How was it observed?", ""),
    "status": ("Status column", "censoring/event"),
    "below": ("Lower limit", "censoring/below"),
    "above": ("Upper limit", "censoring/above"),
    "from": ("Column of lower ends", "censoring/lower"),
    "to": ("Column of upper ends", "censoring/upper"),
    "size": ("Column of trials", r"models/\d+/fixed/size"),
    "cure": ("Also allow that some never have the event", r"models/\d+/cure"),
    "formulas": ("Formulas, one on each line", r"formula|models/\d+/formula"),
    "subsets": ("Also try every subset of their terms", r"models/\d+/subsets"),
    "curve": ("Curves", r"models/\d+/curve"),
    "curve_of": ("The curves' x", ""),
    "components": ("Mixtures", r"models/\d+/components"),
    "arma": ("Errors correlated in time", r"models/\d+/arma"),
    "family": ("Families", r"models/\d+/family"),
    "weights": ("Frequency weights", "weights"),
    "groups": ("Groups whose rows are related", "groups"),
    "by": ("A separate answer for each", "by"),
    "order": ("Order of a series", "order"),
    "baseline": ("Baseline category", "levels"),
    "resolution": ("Rounded to the nearest", "resolution"),
    "entry": ("Never seen below", "truncation/lower"),
    "exit": ("Never seen above", "truncation/upper"),
    "quantiles": ("Quantiles, as probabilities", "(predict/)?quantiles"),
    "periods": ("Return periods", ""),
    "exceedances": ("Chance of exceeding", "(predict/)?exceedances"),
    "rows": ("New rows to predict", "predict/data"),
    "horizon": ("Steps to forecast", "(predict/)?horizon"),
    "solve_for": ("Find the value of", r"predict/solve/\d+/for"),
    "solve_mean": ("At which the mean is", "predict/solve"),
    "intervals": ("Intervals", "intervals"),
    "goodness": ("Test the winner's goodness of fit", "include"),
    "select_by": ("Select by", "select_by"),
    "truth": ("The true family", "truth/family"),
    "parameters": ("Its parameters, one on each line", "truth"),
    "kept": ("Candidates", "models"),
    "added": ("More candidates, one on each line", ""),
    "sample_sizes": ("Sample sizes", "sample_sizes"),
    "trials": ("Trials at each size", "trials"),
    "seed": ("Seed", "seed"),
    "criteria": ("Criteria", "criteria"),
    "request": ("The request", ""),
}
LABELS = {name: label for name, (label, _) in _CONTROLS.items()}


class Complaint(NamedTuple):
    control: str | None
    place: str  # the control's label, or else the place in the request
    detail: str


def complaints(error: Problem, by_field: bool) -> list[Complaint]:
    """Return each fault of an error with its control, or with its place in the request."""
    found = []
    for fault in error.errors or []:
        control = _control_at(fault.pointer) if by_field else None
        place = LABELS[control] if control else "" if by_field else fault.pointer
        found.append(Complaint(control, place, fault.detail))
    return list(dict.fromkeys(found)) or [Complaint(None, "", error.detail)]


def _control_at(pointer: str) -> str | None:
    for name, (_, places) in _CONTROLS.items():
        if pointer == f"#{name}" or (places and re.match(f"/({places})(/|$)", pointer)):
            return name
    return None


def fault(control: str, detail: str) -> InvalidInput:
    return InvalidInput(detail, f"#{control}")


@contextmanager
def blamed_on(control: str) -> Iterator[None]:
    """Make one control the place of whatever goes wrong inside."""
    try:
        yield
    except InvalidInput as error:
        raise fault(control, error.faults[0][1]) from None


async def typed(request: Request) -> Fields:
    """Return the fields of a posted form."""
    body = b""
    async for piece in request.stream():
        if len(body := body + piece) > _LARGEST_FORM:
            raise TooLarge("The form is over a megabyte.")
    return fields_in(body)


def fields_in(encoded: bytes) -> Fields:
    return Fields(parse_qsl(encoded.decode(errors="replace")))


def text(form: Fields, control: str) -> str:
    return form.get(control, "").strip()


def lines(form: Fields, control: str) -> list[str]:
    return [line.strip() for line in form.get(control, "").splitlines() if line.strip()]


def given(**values: Any) -> dict[str, Any]:
    """Return the values that are not empty. A 0 is not empty."""
    return {name: value for name, value in values.items() if value not in (None, "", [], {})}


def numbers(form: Fields, control: str) -> list[float]:
    """Return the numbers in a control, which spaces, semicolons or commas set apart."""
    found = []
    for word in re.split(r",?\s+|;", text(form, control)):
        if re.fullmatch(r"-?\d+,\d+%?|-?\d{1,3}(,\d{3})+(\.\d+)?", word):
            advice = "Put spaces between numbers, and write each with a point and no commas."
            raise fault(control, f"{quoted(word)} could be one number or several. {advice}")
        for part in filter(None, word.split(",")):
            if (value := as_number(part)) is None:
                raise fault(control, f"{quoted(part)} is not a number.")
            found.append(value)
    return found


def number(form: Fields, control: str) -> float | None:
    if len(found := numbers(form, control)) > 1:
        raise fault(control, "Give one number.")
    return found[0] if found else None


def as_number(word: str) -> float | None:
    """Return the finite number that a word spells, which may be a percentage."""
    if re.fullmatch(r"-?[0-9]{1,20}", word):
        return int(word)  # so that a long seed keeps its digits
    try:
        value = float(word[:-1] + "e-2" if word.endswith("%") else word)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def json_object(written: str) -> dict[str, Any]:
    try:
        value = json.loads(written)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The request is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise InvalidInput("The request must be a JSON object.")
    return value
