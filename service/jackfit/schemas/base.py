"""What all requests share: no unknown fields, and faults that point at their place."""

from collections.abc import Callable, Iterable, Iterator
from html import escape
from importlib import import_module
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, ValidationError

from jackfit.errors import InvalidInput, JackfitError, unknown
from jackfit.schemas.tabular import TableName, full_table, notebook_html


class Request(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, serialize_by_alias=True
    )


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, serialize_by_alias=True)


def one_or_many(item: Any) -> BeforeValidator:
    """Accept a single value where a list is expected, as R sends it."""
    return BeforeValidator(
        lambda value: value if value is None or isinstance(value, list | tuple) else [value],
        json_schema_input_type=list[item] | item,
    )


class Page(str):
    """A self-contained HTML document, which a notebook shows in a frame."""

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 900px; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{escape(self)}"></iframe>'


class _Source:
    """Where an answer's report comes from. It is no part of the answer's value, nor of a copy."""

    def __init__(self, make: Callable[[], str] | None = None):
        self.make = make

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Source)

    def __reduce__(self) -> tuple[object, ...]:
        return _Source, ()


class Displayed(Answer):
    """An answer that a notebook shows as a table."""

    _source: _Source = PrivateAttr(default_factory=_Source)

    def _repr_html_(self) -> str:
        return notebook_html(self.model_dump(exclude_unset=True))

    def to_frame(self, table: TableName | None = None) -> Any:
        """Return the main table, or else the estimates or the predictions, as a pandas frame."""
        cells = full_table(self.model_dump(exclude_unset=True), table)
        return import_module("pandas").DataFrame(cells.rows, columns=cells.header)

    def report(self) -> Page:
        """Return the full report, with its plots. A selection is run again to draw them."""
        if self._source.make is None:
            raise JackfitError("Only an answer fresh from a client or the library has a report.")
        return Page(self._source.make())

    def reported_by(self, make: Callable[[], str]) -> Self:
        self._source = _Source(make)
        return self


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
    return {field.alias or name for name, field in model.model_fields.items()}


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
