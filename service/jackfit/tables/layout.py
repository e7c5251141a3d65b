"""Where a table begins and ends among titles, comments, units and remarks.

The table is the block of rows whose columns keep their types, and its header is the row of words
just above it. No row is left out for its values. What is unclear is refused with its line.
"""

import re
from itertools import zip_longest
from unicodedata import normalize

from jackfit.errors import InvalidInput
from jackfit.schemas.datasets import ReadOptions
from jackfit.tables.dates import is_date
from jackfit.tables.text import MISSING

Row = list[str]
_LONGEST_FOOTER = 30
_NUMBER = re.compile(
    r"[<>≤≥]?=? ?[-+−(]?[$€£¥₹]? ?([.,]?\d[\d.,'’ ]*([eE][-+]?\d+)? ?[-%$€£)]?|[Ii]nf)"
)
_UNIT = re.compile(
    r"\[.*\]|\(.*\)|-+|\d+[sdn]|\S*[%°²³]\S*|\S{1,6}/\S{1,6}|deg ?\w?"
    r"|[kcmnµμudh]?(m|g|s|l|L|Pa|V|W|Hz)\d?"
    r"|h|d|min|sec|hr|yr|mo|dy|mn|ft|in|lbs?|mph|kWh|pp[mb]|cfs|K|C|F|EUR|USD|GBP|[$€£]|years|days"
)
_REMARK = re.compile(r"[*©†]|[^\W\d][^:]*:( |$)")
_SUMMARY = re.compile(
    r"(?i)((grand |sub-?)?totals?|sum|summe|gesamt|all|average|avg|mean|median|mittelwert|moyenne"
    r"|promedio|s\.?d\.?|std\.?|stdev|min(imum)?|max(imum)?|count|n):?"
)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(normalize("NFKC", cell.strip()[:100])))


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _words(row: Row) -> Row:
    return [cell for cell in row if cell not in MISSING and not is_value(cell)]


class Shape:
    """What rows of data look like. The first quarter of these may be titles."""

    def __init__(self, rows: list[Row]):
        self.rows = rows
        self.columns, start = list(zip_longest(*rows, fillvalue="")), (len(rows) + 2) // 4
        known = [[cell for cell in cells[start:] if cell not in MISSING] for cells in self.columns]
        self.typed = [
            k for k, cells in enumerate(known) if 2 * len(_words(cells)) <= len(cells) > 0
        ]
        self.width = sum(4 * sum(map(bool, c[start:])) > len(rows) - start for c in self.columns)

    def values(self, row: Row) -> Row:
        return [row[k] for k in self.typed if k < len(row) and is_value(row[k])]

    def misfits(self, row: Row) -> int:
        """Count the words in columns of numbers or dates."""
        return len(_words([row[k] for k in self.typed if k < len(row)]))

    def is_heading(self, row: Row) -> bool:
        """Say whether a row has a word over each column, except perhaps over the row labels."""
        wide = len(_words(row)) >= max(self.width - (not row[0]), 1)
        return wide and not self.values(row) and len(row) <= len(self.columns)

    def is_familiar(self, row: Row) -> bool:
        """Say whether one of a row's words comes again in its column, as a category does."""
        others = [other for other in self.rows if other != row]
        return any(
            [w] == other[k : k + 1] for k, w in enumerate(row) if _words([w]) for other in others
        )

    def gives_units(self, row: Row) -> bool:
        units = [bool(_UNIT.fullmatch(cell[:60])) for cell in row if cell]
        enough = all(units) or 2 * sum(units) >= len(units) > 2
        return enough and self.misfits(row) > 0 and not self.values(row)


def find_header(
    rows: dict[int, Row], comments: dict[int, Row], options: ReadOptions
) -> tuple[Row, int, int]:
    """Return the columns' names if any, their line, and the line at which the data begin.

    `rows` holds the first lines that are not empty, and `comments` those that had a #.
    """
    if not rows:
        raise InvalidInput("The file has no data.")
    shape = Shape(list(rows.values()))
    first = _first_values(rows, shape)
    if options.header is False:
        return [], first, min(rows) if not shape.typed else first
    above = {k: row for k, row in sorted((rows | comments).items()) if k < first and any(row)}
    above = {k: row for k, row in above.items() if k + 1 in above or k + 1 == first or k in rows}
    line = _heading(above, comments, shape, options) if shape.typed else None
    below = [row for k, row in rows.items() if k > first]
    if line is None:
        if shape.typed and not options.header and not _is_names(rows[first], below, shape, first):
            return [], first, first
        line = first
    names, after = (rows | comments)[line], min((k for k in rows if k > line), default=line + 1)
    if below and after == first and (joined := _with_years(names, rows[first], below[0])):
        return joined, line, first + 1
    units = after in rows and shape.gives_units(rows[after])
    return names, line, after + (units if options.units is None else options.units)


def _first_values(rows: dict[int, Row], shape: Shape) -> int:
    """Return the first line of the block that holds values, past any keys and values above it."""
    valued = [k for k, row in rows.items() if shape.values(row) and not _REMARK.match(row[0])]
    if valued[1:] and valued[0] + 1 not in rows and shape.misfits(rows[valued[0]]):
        del valued[0]  # a title with a number in it
    if not valued:
        return next((k for k, row in rows.items() if sum(map(bool, row)) >= shape.width), min(rows))
    for k, row in rows.items():
        if valued[0] < k < valued[-1] and shape.is_heading(row) and not shape.is_familiar(row):
            data = [j for j in valued if j < k and not shape.misfits(rows[j])]
            headed = data and data[0] - 1 in rows and shape.is_heading(rows[data[0] - 1])
            if k - 1 not in rows and (headed or len(data) > 5):
                raise InvalidInput(
                    f"The lines above line {k} may be a table of their own. Keep one table in the"
                    f" file, or set skip to {k - 1} for the one that begins there."
                )
            if k - 1 not in rows or not data:
                return min(j for j in valued if j > k)
    return valued[0]


def _heading(
    above: dict[int, Row], comments: dict[int, Row], shape: Shape, options: ReadOptions
) -> int | None:
    """Return which of the lines above the data names the columns."""
    fitting = [k for k, row in above.items() if shape.is_heading(row) and not _REMARK.match(row[0])]
    fitting = [k for k in fitting if len(_words(above[k])) <= shape.width or k not in comments]
    while len(fitting) > 1 and (
        shape.gives_units(above[fitting[-1]]) or shape.is_familiar(above[fitting[-1]])
    ):
        fitting.pop()
    if not fitting:  # some names may be missing, as R leaves that of its row labels
        near = [k for k in above if k not in comments and not _REMARK.match(above[k][0])][-1:]
        return next((k for k in near if 2 * len(_words(above[k])) >= shape.width), None)
    *_, upper, lower = [0, *fitting]
    if upper + 1 != lower or not upper or upper in comments:
        return lower
    if options.units is not None or options.header:
        return upper
    # A title has a phrase over one column, or two cells over two columns of values.
    pair = shape.misfits(above[lower]) == 2 and not any(map(_UNIT.fullmatch, above[lower]))
    title = pair if shape.width == 2 else shape.width == 1 and " " in _words(above[upper])[0]
    if title and lower not in comments:
        return lower
    raise InvalidInput(
        f"Line {upper} or line {lower} could be the header. Set skip to {upper} for the second. For"
        " the first, set units to true to pass over the second, or to false if that is data."
    )


def _are_years(cells: Row) -> bool:
    return all(cell.isdecimal() and 1800 < float(cell) < 2200 for cell in cells)


def _is_names(row: Row, below: list[Row], shape: Shape, line: int) -> bool:
    """Say whether a first row that holds values is a header, as years or pandas' 0, 1, 2 can be."""
    values, rest = shape.values(row), [cell for other in below for cell in shape.values(other)]
    years = _are_years(values) and not any(_are_years([cell]) for cell in rest)
    counted = values == [str(k) for k in range(len(values))]
    if shape.misfits(row) or (years and _words(row) and values[1:]) or row[:2] == ["", "0"]:
        return True
    unlike = years or (counted and (values[1:] or not any(map(str.isdecimal, rest))))
    unlike = unlike or ("%" in values[0] and "%" not in "".join(rest))
    if (unlike and len(below) > 2) or (_words(row) and not shape.is_familiar(row)):
        raise InvalidInput(f"Line {line} could be a header or data. Set header to true or false.")
    return False


def _with_years(header: Row, row: Row, below: Row) -> Row | None:
    """Return the names, if this row is a second one of the header: years under a spanning word."""
    places = [k for k, cell in enumerate(row) if is_number(cell)]
    header = [*header, *[""] * (len(row) - len(header))]
    if (
        len(places) < 2
        or all(header[k] for k in places)
        or not _are_years([row[k] for k in places])
    ):
        return None
    if any(_are_years(below[k : k + 1]) for k in places):
        return None
    spanning = [next(filter(None, header[k::-1]), "") for k in places]
    joined = {k: f"{word} {row[k]}" for k, word in zip(places, spanning, strict=True)}
    return [joined.get(k, name) for k, name in enumerate(header)]


def footer_size(rows: list[Row], apart: list[bool]) -> int:
    """Count the last rows that are no part of the table. `apart`: each follows an empty line."""
    # A footer stands under at least as many rows of data.
    earliest = len(rows) - min(_LONGEST_FOOTER, len(rows) // 2)
    shape = Shape(rows[:earliest])

    def is_foreign(index: int, separate: bool) -> bool:
        k, label = next((k, cell) for k, cell in enumerate(rows[index]) if cell)
        above = [row[k] for row in rows[:earliest]]
        if not _words([label]) or sum(row[k] == label for row in rows) > 1:
            return False
        if _REMARK.match(label) and not any(map(_REMARK.match, above)):
            return True
        misfit = k in shape.typed and shape.width > 1 and label[0].isalpha()
        if any(rows[index][k + 1 :]):
            return separate + misfit + bool(_SUMMARY.fullmatch(label)) > 1
        # A lone word may be a slip, or an id whose values are missing. A phrase is neither.
        return (separate and misfit) or len(label.split()) > max(len(c.split()) for c in above) + 1

    for start in range(earliest, len(rows)):
        if all(is_foreign(k, any(apart[start : k + 1])) for k in range(start, len(rows))):
            return len(rows) - start
    return 0
