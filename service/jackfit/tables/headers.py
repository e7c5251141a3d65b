"""Where a table begins, below any title, and whether its first row names its columns."""

import re
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from statistics import median_high
from unicodedata import normalize

import numpy as np

from jackfit.errors import InvalidInput
from jackfit.tables.text import MISSING

_NUMBER = re.compile(r"[-+−(]?[$€£¥₹]? ?[.,]?\d[\d.,'’ ]*([eE][-+]?\d+)? ?[-%$€£)]?")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(normalize("NFKC", cell.strip()[:100])))


def find_header(head: list[list[str]], has_header: bool | None) -> tuple[int, bool]:
    """The first row of the table, and whether it holds the columns' names."""
    used = [k for k, row in enumerate(head) if any(row) and not row[0].startswith("# ")]
    if not used:
        raise InvalidInput("The file has no data.")
    shape = _Shape.of([head[k] for k in used[len(used) // 2 :]])
    tables = (
        k for k, below in pairwise(used) if not shape.is_title(head[k], head[below], below > k + 1)
    )
    start = next(tables, used[-1])
    # Or a few keys and values, an empty line, and then the table.
    for before, k, below in zip(used[:15], used[1:], used[2:], strict=False):
        if _filled(head[before]) > 2:
            break
        if k > before + 1 and shape.is_heading(head[k]) and shape.has_numbers(head[below]):
            _check_preamble([head[j] for j in used if j < k], shape, k, len(used))
            start = k
    if has_header is None:
        has_header = shape.is_header(head[start], [head[k] for k in used if k > start])
    if has_header is None:
        raise InvalidInput(
            f"Line {start + 1} could be a header or data. Set header to true or false."
        )
    return start, has_header


def _check_preamble(rows: list[list[str]], shape: "_Shape", end: int, lines: int) -> None:
    """Refuse keys and values that are as much like a table as what follows them."""
    numbers = sum(any(map(is_number, row)) for row in rows)
    if numbers >= 3 and (shape.width <= 2 or numbers >= lines - len(rows)):
        raise InvalidInput(
            f"The lines above line {end + 1} may be a table of their own. Keep one table in the"
            f" file, or set skip to {end} for the one that begins there."
        )


def _are_years(cells: list[str]) -> bool:
    return all(cell.isdecimal() and 1800 < float(cell) < 2200 for cell in cells)


def with_years(header: list[str], row: list[str], below: list[str]) -> list[str] | None:
    """The names, if this row is a second one of the header, with years under a spanning word."""
    places = [k for k, cell in enumerate(row) if is_number(cell)]
    years = [row[k] for k in places]
    spanned = any(not header[k : k + 1] or not header[k] for k in places)
    if len(years) < 2 or not spanned or not _are_years(years):
        return None
    if any(_are_years(below[k : k + 1]) for k in places):
        return None
    names, word = [], ""
    for k, own in enumerate([*header, *[""] * (len(row) - len(header))]):
        word = own or word
        names.append(f"{word} {row[k]}" if k in places else own)
    return names


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


@dataclass(frozen=True)
class _Shape:
    """What rows of data look like, judged from the later half of those that were looked at."""

    width: int
    numeric: list[int]  # the columns that mostly hold numbers

    @staticmethod
    def of(rows: list[list[str]]) -> "_Shape":
        columns = [[c for c in own if c not in MISSING] for own in zip_longest(*rows, fillvalue="")]
        numeric = [k for k, own in enumerate(columns) if 2 * sum(map(is_number, own)) > len(own)]
        return _Shape(median_high(map(_filled, rows)), numeric)

    def has_numbers(self, row: list[str]) -> bool:
        return any(k < len(row) and is_number(row[k]) for k in self.numeric)

    def is_heading(self, row: list[str]) -> bool:
        words = [cell for cell in row if cell not in MISSING and not is_number(cell)]
        return len(words) == _filled(row) >= max(self.width, 2)

    def is_title(self, row: list[str], below: list[str], gap: bool) -> bool:
        first, filled = next(filter(None, row)), _filled(row)
        header_follows = (
            bool(self.numeric) and not self.has_numbers(below) and _filled(below) >= filled
        )
        if first.endswith(":") or (first[0] == "#" and header_follows):
            return True
        if self.has_numbers(row) and not header_follows:
            return False
        if filled < min(self.width, 2) or 2 * filled < self.width:
            over_an_index = not row[0] and filled == self.width - 1
            return header_follows or not over_an_index
        if self.has_numbers(row) and not is_number(first) and self.is_heading(below):
            return True  # as in "Sales, 2020"
        apart = gap or _filled(below) > filled or (self.width == 1 and " " in first)
        return header_follows and apart and any(cell not in MISSING for cell in below)

    def is_header(self, row: list[str], below: list[list[str]]) -> bool | None:
        """None where it could be either."""
        words = [k for k, cell in enumerate(row) if cell not in MISSING and not is_number(cell)]
        repeats = any(k < len(other) and other[k] == row[k] for k in words for other in below)
        if not self.numeric:
            return not repeats or len(row) > 1
        if set(words) & set(self.numeric):
            return True
        # Numbers can be names too: years, or the 0, 1, 2 that pandas writes.
        labels = [row[k] for k in self.numeric if k < len(row) and row[k]]
        if (
            len(labels) > 1
            and all(map(str.isdecimal, labels))
            and set(np.diff([float(cell) for cell in labels])) == {1}
        ):
            if _are_years(labels):
                return True if words else None
            if labels[0] == "0":
                return None
        if row[:2] == ["", "0"] and below[:1] and below[0][:1] == ["0"]:
            return True
        if all(
            _is_unlike(row[k], [own[k] for own in below if own[k:] and own[k]])
            for k in self.numeric
            if row[k:]
        ):
            return None
        return None if words and not repeats else False


def _is_unlike(cell: str, below: list[str]) -> bool:
    """Whether a number is written as none below it are, and is also pandas' 0 or far from them."""
    if len(below) < 3 or cell.endswith("%") != below[0].endswith("%"):
        return len(below) >= 3
    if not cell.isdecimal() or not all(re.fullmatch(r"-?\d+\.\d+", own) for own in below):
        return False
    low, high = min(map(float, below)), max(map(float, below))
    return (cell == "0" and len(below) >= 5) or not 3 * low - 2 * high <= float(
        cell
    ) <= 11 * high - 10 * low


def gives_units(row: list[str], below: list[str]) -> bool:
    """Words over numbers and nothing else: in brackets, or too many to be slips."""
    pairs = [
        (cell, under)
        for cell, under in zip_longest(row, below, fillvalue="")
        if cell not in MISSING
    ]
    bracketed = all(cell[0] + cell[-1] in ("()", "[]", "--") for cell, _ in pairs)
    over_numbers = all(is_number(under) and not is_number(cell) for cell, under in pairs)
    return bool(pairs) and over_numbers and (bracketed or len({cell for cell, _ in pairs}) > 1)
