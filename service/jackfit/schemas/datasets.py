"""/v1/datasets."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from jackfit.schemas.answers import Notice
from jackfit.schemas.base import Answer, Request

ColumnType = Literal["number", "date", "category", "mixed"]


class ReadOptions(Request):
    """These settle what a file leaves ambiguous."""

    sheet: str | None = Field(None, max_length=200)
    """Of a workbook: its name, or its number from 1."""
    encoding: str | None = Field(None, max_length=40)
    """By default UTF-8, UTF-16 or Windows-1252, as the bytes show."""
    delimiter: Literal[",", ";", "\t", "tab", "|", ":", " ", "space"] | None = None
    decimal: Literal[".", ","] | None = None
    missing: str | None = Field(None, min_length=1, max_length=40)
    """One more way in which the file writes a missing value, such as `.` or `-999`."""
    skip: int = Field(0, ge=0, le=10_000)
    """Lines to pass over, where what is above the table is taken for it."""
    header: bool | None = None
    """Whether the first row of the table names its columns."""
    units: bool | None = None
    """Whether the row under the header gives units, and is to be passed over."""
    skip_footer: int | None = Field(None, ge=0, le=10_000)
    """Rows to leave out at the end, not counting empty lines and comments. 0 keeps all."""
    comments: bool | None = None
    """Whether a line that starts with # is a comment."""
    dates: Literal["dmy", "mdy"] | None = None
    """Whether the day or the month comes first in a date such as 01/02/2024."""


class Source(Answer):
    """This describes a file that came to the page, and the options that it was read with."""

    name: str | None
    sheets: list[str] = []
    options: ReadOptions = ReadOptions()


class Offer(Answer):
    """This is what the page's form can offer for a dataset."""

    values: dict[str, list[tuple[float | str, int]]]
    """For each column with few values, those and their numbers of rows."""
    response: str | None
    """The only column that could well be the response, if there is just one."""


class ColumnInfo(Answer):
    name: str
    type: ColumnType
    """A mixed column has words among numbers, and serves only inside factor() or as groups."""
    missing: int


class Contents(Answer):
    n_rows: int
    columns: list[ColumnInfo]
    preview: list[dict[str, float | str | None]]
    """The first rows, as they were read."""
    warnings: list[Notice]


class Dataset(Contents):
    id: str
    name: str | None
    created_at: datetime


class Datasets(Answer):
    datasets: list[Dataset]
    """Newest first."""
    next: str | None
    """Pass as `after` for the next page."""
