"""CSV, TSV and their kin."""

import csv
import io
import re
import statistics
from collections.abc import Iterator
from functools import partial
from itertools import chain, dropwhile, islice, pairwise

import chardet
import clevercsv

from jackfit.errors import InvalidInput, Note, quoted
from jackfit.limits import Limits
from jackfit.schemas.datasets import ReadOptions
from jackfit.tables.dates import is_date
from jackfit.tables.grid import Parsed, read_grid
from jackfit.tables.layout import is_number

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_detect = partial(chardet.detect, include_encodings=_ENCODINGS)
_NONE = "\x1f"  # the delimiter of a file with one column
_ALIGNED = "  "  # two or more spaces, where cells hold single ones
_SNIFFED = 1_000_000  # characters
_DELIMITED = re.compile(r"[;\t|]|,(?!\d)|\D,")
_SPACED_THOUSANDS = re.compile(r"(?<![\d.])-?[1-9]\d{0,2}(\s\d{3})+([.,]\d+)?(?!\d)")
_END = "\x03"


def decoded(content: bytes, encoding: str | None) -> tuple[str, list[Note]]:
    name = encoding or _detect(content, max_bytes=len(content) + 1)["encoding"]
    try:
        text = content.decode(name or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise InvalidInput(f"Unknown encoding {quoted(name)}.") from None
    except ValueError:
        raise InvalidInput(
            f"This is not {name or 'UTF-8'} text, xlsx or Parquet. If it is text, set its encoding."
            " Unpack a compressed file, and save any other as CSV."
        ) from None
    guessed = not encoding and "1252" in (name or "") and not text.isascii()
    advice = "The text was read as Windows-1252. If its accents are garbled, set encoding."
    return text, [Note("encoding", advice)] if guessed else []


def read_delimited(text: str, options: ReadOptions, limits: Limits) -> Parsed:
    if "\0" in text:
        raise InvalidInput("The file has NUL bytes. Send CSV, TSV, xlsx, Parquet or JSON.")
    delimiter = {"tab": "\t", "space": " "}.get(options.delimiter or "", options.delimiter)
    if hint := re.match(r'"?sep=([,;\t|])"?(?=[\r\n])', text):  # Excel's own
        delimiter, text = delimiter or hint[1], text[hint.end() :]
    lines = enumerate(io.StringIO(text[:_SNIFFED], newline=None), 1)
    numbered = ((k, line.rstrip()) for k, line in lines if k > options.skip and line.strip("# \n"))
    # Of a run of comments only the last is looked at, as it may be the header.
    pairs = pairwise(chain(numbered, [(0, "")]))
    kept = (pair for pair, (_, after) in pairs if not pair[1][:1] == after[:1] == "#")
    sample = {k: re.sub("^#+ ?", "", line) for k, line in islice(kept, 60)}
    delimiter = delimiter or _delimiter(sample, options)
    if delimiter == _ALIGNED:
        text, delimiter = re.sub(r"(?m)^ +| +(?=\r?$)", "", text), "\t"
        text = re.sub("  +", "\t", text)
    elif delimiter == _NONE:  # with one column, this is how a missing value is written
        text = re.sub(r'(?m)^""(?=\r?$)', "NA", text)
    rows = chain.from_iterable(_batches(text.rstrip("\x1a"), delimiter))
    return read_grid(rows, options, limits, delimiter)


def _delimiter(sample: dict[int, str], options: ReadOptions) -> str:
    """Find the delimiter from some first lines, by their numbers, that are no comments."""
    lines, numbers = list(sample.values()), list(sample)
    if spaces := _spaces(lines, numbers):
        return spaces
    values = list(dropwhile(lambda line: not is_number(line), lines))
    above = lines[: len(lines) - len(values)]
    if values and 5 * sum(map(is_number, values)) > 4 * len(values):
        # Each line could be one number. The header, or the marks, may tell.
        header = next(csv.reader(above[-1:], skipinitialspace=True), [])
        if not any("," in line for line in values) or len(header) == 1 or options.decimal == ",":
            return _NONE
        # As in "Weight, kg": a space after the header's comma, and none after the others.
        pairs = all(re.fullmatch(r"\s*-?\d+(,\d+)?\s*", line) for line in values)
        if pairs and (not header or ", " in above[-1]):
            if not all("," in line for line in values):
                return _NONE
            if options.decimal is None:
                raise InvalidInput(
                    f"Line {numbers[len(above)]} could be one number or two. Set decimal to ','"
                    " for one column, or delimiter to ',' for two."
                )
        return ","
    dialect = clevercsv.Sniffer().sniff("\n".join(lines)[:8192] or " ", delimiters=list(",;\t|"))
    return (dialect and dialect.delimiter) or _NONE


def _spaces(lines: list[str], numbers: list[int]) -> str | None:
    """Return a delimiter if spaces alone part the cells of most lines, numbers among them."""
    bare = {k: line.strip() for k, line in enumerate(lines) if not _DELIMITED.search(line)}
    split = {k: re.findall(r'"[^"]*"|\S+', line) for k, line in bare.items()}
    rows = [k for k, cells in split.items() if len(cells) > 1 and any(map(is_number, cells))]
    if 2 * len(rows) < max(len(lines), 2) or all(is_date(bare[k]) for k in rows):
        return None
    width = statistics.mode(len(split[k]) for k in rows)
    rows = rows[[len(split[k]) for k in rows].index(width) :]
    named = len(split.get(rows[0] - 1, []))
    if rows[0] and not named:  # the header has a delimiter
        return None
    aligned = {len(re.split("  +", bare.get(k, ""))) for k in (max(rows[0] - 1, 0), *rows)}
    uneven = {len(split[k]) for k in rows} != {width} or named not in (0, width - 1, width)
    if uneven and len(aligned) == 1 and aligned != {1}:
        return _ALIGNED
    one_name = named == 1 and not lines[rows[0] - 1].startswith((" ", '"'))
    if one_name and (
        _SPACED_THOUSANDS.search(bare[rows[0]]) or not all(map(is_number, split[rows[0]]))
    ):
        return None  # as in 12 000, or 12 kg
    if all(_SPACED_THOUSANDS.fullmatch(bare[k]) for k in rows):
        raise InvalidInput(
            f"Line {numbers[rows[0]]} could be one number, with spaces between its thousands, or"
            " several. Set delimiter to space for several, or to ';' for one."
        )
    return None if any(re.search(r" [%$€£¥₹]|[$€£¥₹] ", bare[k]) for k in rows) else " "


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
