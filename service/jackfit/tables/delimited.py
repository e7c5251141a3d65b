"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice

import chardet
import clevercsv

from jackfit.errors import InvalidInput, quoted
from jackfit.limits import Limits
from jackfit.schemas.datasets import ReadOptions
from jackfit.tables.grid import Parsed, read_grid
from jackfit.tables.headers import is_number

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_NONE = "\x1f"  # the delimiter of a file with one column
_END = "\x03"


def decoded(content: bytes, encoding: str | None) -> str:
    name = (
        encoding
        or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)[
            "encoding"
        ]
    )
    try:
        return content.decode(name or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise InvalidInput(f"Unknown encoding {quoted(name)}.") from None
    except ValueError:
        raise InvalidInput(
            f"This is not {name or 'UTF-8'} text, xlsx or Parquet. If it is text, set its encoding."
            " Unpack a compressed file, and save any other as CSV."
        ) from None


def read_delimited(text: str, options: ReadOptions, limits: Limits) -> Parsed:
    if "\0" in text:
        raise InvalidInput(
            "The file has NUL bytes, so it is not text. Send CSV, TSV, xlsx, Parquet or JSON."
        )
    delimiter = {"tab": "\t", "space": " "}.get(options.delimiter or "", options.delimiter)
    if hint := re.match(r'"?sep=([,;\t|])"?(?=[\r\n])', text):  # Excel's own
        delimiter, text = delimiter or hint[1], text[hint.end() :]
    delimiter = delimiter or _delimiter(
        text[:8192].splitlines()[: -1 if len(text) > 8192 else None] or [text[:8192]], options
    )
    if comment := re.match(r"# ?(.*)\r?\n(?=\s*(-?\d.*))", text):  # numpy writes its header so
        names, values = (
            list(filter(None, line.strip().split(delimiter))) for line in comment.groups()
        )
        text = text[comment.start(1) :] if len(names) == len(values) else text
    if delimiter == _NONE:  # with one column, this is how a missing value is written
        text = re.sub(r'(?m)^""(?=\r?$)', "NA", text)
    # Where semicolons part the cells, a point may well be a thousands separator.
    return read_grid(
        chain.from_iterable(_batches(text.rstrip("\x1a"), delimiter)),
        options,
        limits,
        ragged=True,
        trust_point=delimiter != ";",
    )


def _delimiter(lines: list[str], options: ReadOptions) -> str:
    lines = [line for line in lines if line.strip()]
    if _is_spaced(lines):
        return " "
    values = list(dropwhile(lambda line: not is_number(line), lines))
    above = lines[: len(lines) - len(values)]
    if values and 5 * sum(map(is_number, values)) > 4 * len(values):
        # Each line could be one number. The header, or the marks, may tell.
        header = next(csv.reader(above[-1:], skipinitialspace=True), [])
        if not any("," in line for line in values) or len(header) == 1 or options.decimal == ",":
            return _NONE
        # As in "Weight, kg": a space after the header's comma, and none after the others.
        if (not header or ", " in above[-1]) and all(
            re.fullmatch(r"\s*-?\d+(,\d+)?\s*", line) for line in values
        ):
            if not all("," in line for line in values):
                return _NONE
            if options.decimal is None:
                raise InvalidInput(
                    f"Line {len(above) + 1} could be one number or two. Set decimal to ',' for one"
                    " column, or delimiter to ',' for two."
                )
        return ","
    dialect = (
        clevercsv.Sniffer().sniff("\n".join(lines), delimiters=[",", ";", "\t", "|"])
        if lines
        else None
    )
    return (dialect and dialect.delimiter) or _NONE


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces alone part the cells: the same number in each line, numbers among them."""
    lines = [line for line in lines if not line.startswith("#")]
    # R and pandas write no name over their row labels.
    labelled, lines = bool(lines) and lines[0][0] in ' "', [line.strip() for line in lines]
    if len(lines) < 2 or re.search(r"[;\t|]|,(?!\d)|\D,", "\n".join(lines)):
        return False
    first, *rows = csv.reader(lines, delimiter=" ", skipinitialspace=True)
    width = len(rows[0])
    named = len(first) == width or (len(first) == width - 1 and labelled)
    if (
        width < 2
        or not named
        or any(len(row) != width or not any(map(is_number, row)) for row in rows)
    ):
        return False
    if all(re.fullmatch(r"-?[1-9]\d{0,2}( \d{3})+([.,]\d+)?", line) for line in lines[1:]):
        raise InvalidInput(
            "Line 2 could be one number, with spaces between its thousands, or several. Set"
            " delimiter to space for several, or to ';' for one."
        )
    return all(map(is_number, rows[0])) or not any(
        re.search(r"[%$€£¥₹]", line) for line in lines[1:]
    )


def _batches(text: str, delimiter: str) -> Iterator[list[list[str]]]:
    # A last line of our own is swallowed if a quote is never closed.
    lines = chain(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline=""), [_END])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        while batch := list(islice(reader, 1000)):
            if batch[-1] == [_END]:
                batch.pop()
            elif batch[-1] and batch[-1][-1].endswith(_END):
                line = reader.line_num - len(batch[-1][-1].splitlines()) + 1
                raise InvalidInput(f"Line {line} opens a quote that is never closed.")
            yield batch
    except csv.Error:
        detail = f"A cell runs on to line {reader.line_num}. A quote above it may never be closed."
        raise InvalidInput(detail) from None
