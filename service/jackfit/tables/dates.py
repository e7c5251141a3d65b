"""Dates in the usual spellings, with or without a time of day."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

Order = Literal["dmy", "mdy"]
EPOCH = datetime(1970, 1, 1)
_MONTHS = "january february march april may june july august september october november december"
_NUMBERS = {name[:end]: k for k, name in enumerate(_MONTHS.split(), 1) for end in (3, 4, 9)}
_YEAR = r"(?P<y>\d{4}|\d\d)"
_TIME = r"(?:,?[ T](?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m|utc|z)?)?"
_SPELLINGS = [
    re.compile(spelling + _TIME, re.IGNORECASE)
    for spelling in (
        r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
        r"(?P<y>(?:19|20)\d\d)-(?P<m>\d\d)",
        r"(?P<d>\d\d?)\.(?P<m>\d\d?(?=\.\d{4})|\d\d)\." + _YEAR,
        r"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/]" + _YEAR,
        r"(?P<d>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?P<m>[a-z]{3,9})[-/., ]*" + _YEAR,
        r"(?:[a-z]+day, )?(?P<m>[a-z]{3,9})\.?[- ](?:(?P<d>\d\d?)(?:st|nd|rd|th)?,? )?(?P<y>\d{4})",
    )
]


def is_date(text: str) -> bool:
    return bool(as_date(text[:40], "dmy") or as_date(text[:40], "mdy"))


def as_date(text: str, order: Order) -> datetime | None:
    """Read a date, in UTC if it has a zone. `order` settles a spelling such as 01/02/2024."""
    if text[4:5] == text[7:8] == "-":
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    with suppress(ValueError, StopIteration):
        part = next(filter(None, (form.fullmatch(text) for form in _SPELLINGS))).groupdict("")
        if "first" in part:
            part[order[0]], part[order[1]] = part["first"], part["second"]
        year, hour = int(part["y"]), int(part["H"] or 0)
        if len(part["y"]) == 2:  # as C's strptime and R read them
            year += 2000 if year < 69 else 1900
        if (half := part["half"].lower()) in ("am", "pm"):
            hour = hour % 12 + 12 * (half == "pm")
        month = _NUMBERS.get(part["m"].lower()) or int(part["m"])
        moment = datetime(year, month, int(part.get("d") or 1), hour, int(part["M"] or 0))
        return moment + timedelta(seconds=float(part["S"] or 0))
    return None
