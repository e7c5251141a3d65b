"""What all requests share: no unknown fields, and faults that point at their place."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from jackfit.errors import InvalidInput, unknown
from jackfit.schemas.tabular import notebook_html


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


def one_or_many(item: Any) -> BeforeValidator:
    """Accept a single value where a list is expected, as R sends it."""
    return BeforeValidator(
        lambda value: value if value is None or isinstance(value, list | tuple) else [value],
        json_schema_input_type=list[item] | item,
    )


class Displayed(Answer):
    """An answer that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        return notebook_html(self.model_dump())


Word = Annotated[str, Field(min_length=1, max_length=500)]
AnyRequest = TypeVar("AnyRequest", bound=Request)
UNION_TAG = "|"  # marks the branch of a union, which is no part of the request


def pointer(path: Iterable[str | int]) -> str:
    return "".join("/" + str(part)[:100].replace("~", "~0").replace("/", "~1") for part in path)


def _requests_in(annotation: object) -> Iterator[type[Request]]:
    if isinstance(annotation, type) and issubclass(annotation, Request):
        yield annotation
    for argument in get_args(annotation):
        yield from _requests_in(argument)


def _fields_at(model: type[Request], path: Iterable[str | int]) -> set[str]:
    """Return the field names of the object at this place in a request."""
    for part in path:
        if field := model.model_fields.get(str(part)):  # else an index, or a key of the caller's
            model = next(_requests_in(field.annotation), model)
    return set(model.model_fields)


def validated(model: type[AnyRequest], content: object) -> AnyRequest:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        faults = []
        for fault in error.errors(include_input=False, include_url=False)[:20]:
            path = [part for part in fault["loc"] if not str(part).startswith(UNION_TAG)]
            detail = fault["msg"].removeprefix("Value error, ").rstrip(".") + "."
            if fault["type"] == "extra_forbidden":
                detail = unknown("field", str(path[-1]), _fields_at(model, path[:-1]))
            elif fault["type"] == "model_type":
                detail = "Expected a JSON object."
            faults.append((pointer(path), detail))
        raise InvalidInput(faults[0][1], faults[0][0], faults[1:]) from None
