"""Files as people save them read like clean ones, or say what is wrong."""

import io
import zipfile
from datetime import timedelta
from decimal import Decimal
from itertools import product

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jackfit.errors import InvalidInput, TooLarge
from jackfit.limits import Limits
from jackfit.operations.datasets import contents
from jackfit.schemas.datasets import ReadOptions
from jackfit.tables.files import FileTable

CLEAN = {
    "site": ["Zürich", "São Paulo", "Zürich", "Besançon", "São Paulo"],
    "dose": [0.5, 1.25, None, 12.75, 3.125],
    "cost": [-1200.5, 35.0, 1234567.25, 8.0, 1999.0],
}
ROWS = [list(CLEAN), *map(list, zip(*CLEAN.values(), strict=True))]


def table(content, limits=None, **options):
    content = content.encode() if isinstance(content, str) else content
    return FileTable(content, ReadOptions(**options), limits or Limits())


def read(content, **options):
    found = table(content, **options)
    assert not [column.problem for column in found.columns.values() if column.problem]
    return {name: [row[name] for row in contents(found).preview] for name in found.names}


SPELLINGS = {
    "plain": repr,
    "decimal comma": lambda v: repr(v).replace(".", ","),
    "thousands": lambda v: f"{v:,}",
    "german": lambda v: f"{v:,}".translate(str.maketrans(",.", ".,")),
    "french": lambda v: f"{v:,}".replace(",", "\u00a0").replace(".", ","),
    "swiss": lambda v: f"{v:,}".replace(",", "'"),
    "scientific": lambda v: f"{v:.10E}",
    "accounting": lambda v: f"(${-v:,})" if v < 0 else f"${v:,}",
}
LAYOUTS = {
    "plain": lambda rows: rows,
    "title": lambda rows: [["Trial of 2024, final"], [], *rows],
    "padded title": lambda rows: [
        ["Results", "", ""],
        ["Exported:", "today", ""],
        ["", "", ""],
        *rows,
    ],
    "empty rows": lambda rows: [[], *rows[:3], ["", "", ""], [], *rows[3:], [], []],
    "padded cells": lambda rows: [[f" {cell}  " for cell in row] for row in rows],
    "margins": lambda rows: [["", *row, ""] for row in rows],
    "footer": lambda rows: [*rows, [], ["Source: our own lab"]],
    "units": lambda rows: [rows[0], ["", "(mg)", "(EUR)"], *rows[1:]],
}


def cells(spelling):
    return [
        ["" if c is None else c if isinstance(c, str) else SPELLINGS[spelling](c) for c in row]
        for row in ROWS
    ]


def delimited(rows, delimiter, end="\n"):
    return (
        end.join(delimiter.join(f'"{c}"' if delimiter in c else c for c in row) for row in rows)
        + end
    )


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row] or [None])
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(("spelling", "layout"), list(product(SPELLINGS, LAYOUTS)))
def test_every_spelling_in_every_layout(spelling, layout):
    rows = LAYOUTS[layout](cells(spelling))
    for delimiter in ",;\t|":
        assert read(delimited(rows, delimiter)) == CLEAN, delimiter
    assert read(workbook(data=rows)) == CLEAN


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings_and_line_ends(encoding, end):
    assert read(delimited(cells("decimal comma"), ";", end).encode(encoding)) == CLEAN


def test_a_label_merged_down_its_rows_holds_for_each():
    book = openpyxl.Workbook()
    for row in (["site", "v"], ["A", 1], [None, 2], [None, 3], ["B", 4], [None, 5]):
        book.active.append(row)
    for cells in ("A2:A4", "A5:A6"):
        book.active.merge_cells(cells)
    book.save(file := io.BytesIO())
    assert read(file.getvalue()) == {"site": list("AAABB"), "v": [1, 2, 3, 4, 5]}


def test_a_bare_number_among_percentages_is_named():
    problem = table("k,share\na,12%\nb,15\nc,0\nd,11%\n").columns["share"].problem
    assert "row 2 (line 3) has no percent sign" in problem


def test_durations_are_seconds_and_nested_columns_are_skipped():
    took = [timedelta(minutes=2), timedelta(seconds=1.5)]
    pl.DataFrame({"took": took, "tags": [["a"], ["b", "c"]]}).write_parquet(file := io.BytesIO())
    assert read(file.getvalue()) == {"took": [120, 1.5]}
    assert "'tags'" in contents(table(file.getvalue())).warnings[0].message
    assert read(workbook(data=[["took"], *zip(took)])) == {"took": [120, 1.5]}


def test_other_formats():
    frame, file = pl.DataFrame(CLEAN), io.BytesIO()
    frame.write_parquet(file)
    assert read(file.getvalue()) == read(frame.write_json()) == read(workbook(data=ROWS)) == CLEAN


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("1.5\n2.25\n3\n", {}, {"y": [1.5, 2.25, 3]}),
        ("1,5\n2\n3,25\n", {}, {"y": [1.5, 2, 3.25]}),
        ("flow\n1,5\n2,5\n3,25\n", {}, {"flow": [1.5, 2.5, 3.25]}),
        ("Peak flows at the weir\nflow\n1\n2\n3\n", {}, {"flow": [1, 2, 3]}),
        ("1,5\n2,5\n", {"decimal": ","}, {"y": [1.5, 2.5]}),
        ("1,5\n2,5\n", {"delimiter": ","}, {"V1": [1, 2], "V2": [5, 5]}),
        ("a,b\n1,5\n2,5\n", {}, {"a": [1, 2], "b": [5, 5]}),
        ('a\n"1,234"\n"2,500"\n', {"decimal": "."}, {"a": [1234, 2500]}),
        ("a;b\n1.234;0,5\n2.500;1,5\n", {}, {"a": [1234, 2500], "b": [0.5, 1.5]}),
        ("a,b\n1.234,7\n2.500,8\n", {}, {"a": [1.234, 2.5], "b": [7, 8]}),
        ("sep=;\na;b\n1;2\n3;4\n", {}, {"a": [1, 3], "b": [2, 4]}),
        ('"a"\t"b"\n"r1"\t1\t2\n"r2"\t3\t4\n', {}, {"V1": ["r1", "r2"], "a": [1, 3], "b": [2, 4]}),
        (",a\n0,1.5\n1,2.5\n2,4\n", {}, {"V1": [0, 1, 2], "a": [1.5, 2.5, 4]}),
        ("a,a\n1,2\n3,4\n", {}, {"a": [1, 3], "a_2": [2, 4]}),
        (
            "land,2019,2020\nA,1.5,2\nB,3,4\n",
            {},
            {"land": ["A", "B"], "2019": [1.5, 3], "2020": [2, 4]},
        ),
        ("k,v\na,1\nb,2.5\nTotal,3.5\n", {"skip_footer": 1}, {"k": ["a", "b"], "v": [1, 2.5]}),
        ("a,b\n12%,TRUE\n5 %,false\n", {}, {"a": [0.12, 0.05], "b": [1, 0]}),
        ('a,b\n"two\nlines",1\n5" pipe,2\n', {}, {"a": ["two\nlines", '5" pipe'], "b": [1, 2]}),
        ("```csv\nx,y\n1.5,2\n2.5,3\n```\n", {}, {"x": [1.5, 2.5], "y": [2, 3]}),
        ('```json\n{"a": [1.5, 2]}\n```', {}, {"a": [1.5, 2]}),
        ('{"a": 1.5}\r\n{"a": 2}\r\n', {}, {"a": [1.5, 2]}),
        ("  x   y\n1 0 1.5\n2 1 2.25\n", {}, {"V1": [1, 2], "x": [0, 1], "y": [1.5, 2.25]}),
        ("a,b\n.,2\n3,.\n5,6\n", {"missing": "."}, {"a": [None, 3, 5], "b": [2, None, 6]}),
        (
            "k,Sales,\n,2023,2024\na,1,2\nb,3,5\n",
            {},
            {"k": ["a", "b"], "Sales 2023": [1, 3], "Sales 2024": [2, 5]},
        ),
        (
            "k,v\na,1.5\nb,2.5\nc,3.7\nd,4.1\nRazem,11.8\n",
            {"skip_footer": 1},
            {"k": list("abcd"), "v": [1.5, 2.5, 3.7, 4.1]},
        ),
        ("k,v\na,1\nb,2\nc,3\nd,4\ne,10\n", {}, {"k": list("abcde"), "v": [1, 2, 3, 4, 10]}),
        (
            "city      pop size\nNew York  8.3\nOslo      0.7\nLa Paz    0.8\n",
            {},
            {"city": ["New York", "Oslo", "La Paz"], "pop size": [8.3, 0.7, 0.8]},
        ),
        ("k,v\n#1,2\n#2,3\n#3,5\n", {}, {"k": ["#1", "#2", "#3"], "v": [2, 3, 5]}),
        ("a,b\n1,2\n#N/A,3\n# 4,9\n5,6\n", {}, {"a": [1, None, 5], "b": [2, 3, 6]}),
        ("#,v\n1,2.5\n2,3.5\n", {}, {"#": [1, 2], "v": [2.5, 3.5]}),
        ("k,v\nSite 1,2.5\nSite 2,3\n", {}, {"k": ["Site 1", "Site 2"], "v": [2.5, 3]}),
        ("w\n12 kg\n13 kg\n", {}, {"w": ["12 kg", "13 kg"]}),
        ("x y\n1.5 2\n2.5  3\n", {}, {"x": [1.5, 2.5], "y": [2, 3]}),
        ("# x y\n1.5e0 2\n2.5e0 3\n", {}, {"x": [1.5, 2.5], "y": [2, 3]}),
        ("# rain\n1.5 2.1\n3.2 4.4\n", {}, {"V1": [1.5, 3.2], "V2": [2.1, 4.4]}),
        ("# x,y\n1.5,2\n2.5,3\n", {}, {"x": [1.5, 2.5], "y": [2, 3]}),
        ('"a" "b"\n"1" "p q" 2\n"2" "r" 4\n', {}, {"V1": [1, 2], "a": ["p q", "r"], "b": [2, 4]}),
        ('v\n1.5\n""\n3\n', {}, {"v": [1.5, None, 3]}),
        (",0\n0,1.5\n1,2.5\n2,4\n", {}, {"V1": [0, 1, 2], "0": [1.5, 2.5, 4]}),
        (
            "Station,1234\nLat,51.2\n\nk,v\na,3\nb,4\nc,5\nd,6\n",
            {},
            {"k": list("abcd"), "v": [3, 4, 5, 6]},
        ),
        ("Sales, 2020\nx,v\n1,2.5\n2,3.5\n3,1\n", {}, {"x": [1, 2, 3], "v": [2.5, 3.5, 1]}),
        ("7,8\nx,v\n1,2.5\n2,3.5\n", {"skip": 1}, {"x": [1, 2], "v": [2.5, 3.5]}),
        (
            "k,a,b\nS1,2,3\nS2,5,8\nS3,,\n",
            {},
            {"k": ["S1", "S2", "S3"], "a": [2, 5, None], "b": [3, 8, None]},
        ),
        ('{"a": {"0": 1.5, "1": 2}}', {}, {"a": [1.5, 2]}),
        ("a,b\nNA,NA\n1,2\n3,4\n", {}, {"a": [None, 1, 3], "b": [None, 2, 4]}),
        (
            "a,b,c\n1,,\n2,3,4\n5,6,7\nx y,,\n"[:-6],
            {},
            {"a": [1, 2, 5], "b": [None, 3, 6], "c": [None, 4, 7]},
        ),
    ],
)
def test_small_files(content, options, expected):
    assert read(content, **options) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('a\n"1,234"\n"2,500"\n', "column 'a', row 1 .line 2. could have a decimal mark"),
        ("a;b\n1.234;7\n2.500;8\n", "'a', row 1 .line 2. could have"),
        ("1,5\n2,5\n", "one number or two"),
        ("Gewicht, kg\n1,5\n2,25\n", "Line 2 could be one number or two"),
        ("k,y\na,1.5\nb,2.5\nc,3.7\n\nk,y\ne,50.1\nf,49.2\ng,51.3\n", "set skip to 5"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n", "Line 4 has more cells"),
        ('a,b\n1,2\n"3,4\n5,6\n', "Line 3 opens a quote"),
        ("A,1.5\nB,2.5\nC,3.5\n", "header or data"),
        ("0\n" + "1.5\n2.25\n" * 6, "header or data"),
        ("2020\n1.5\n2.5\n3.1\n", "header or data"),
        ("5%,95%\n1,2\n3,4\n5,6\n", "header or data"),
        ("x y\n1 200\n2 310\n", "or several"),
        ("a,b\n", "no rows"),
        ("", "no data"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is a picture"),
        (b"%PDF-1.7\n%\xe2\xe3", "is a PDF"),
        ("k,v\na,1\nb,2.5\nTotal,3.5\n", "Line 4 .* skip_footer to 1"),
        ("k,v\na,1.5\nb,2.5\nc,3.7\nd,4.1\nRazem,11.8\n", "Line 6 .* skip_footer to 1"),
        ("k,v\na,1\nb,2\nc,6\nMin,1\nMax,6\nAverage,3\n", "skip_footer to 3"),
        ("k,v\na,oops\nb,2\nc,6\n", "Line 1 or line 2 could be the header"),
        ("a b c\n1 2 3\n4 5\n6 7 8.5\n", "Line 3 has fewer cells"),
        ("city n\nRome 3\nNew York 4\nOslo 5\n", "Line 3 has more cells"),
        (b"PK\x03\x04 broken", "not a readable xlsx"),
        (b"PAR1 broken", "not a readable Parquet"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        table(content)


@pytest.mark.parametrize("word", ["oops", "10²", "#DIV/0!", "inf", "1,5"])
@pytest.mark.parametrize("row", [1, 3000])
def test_a_stray_word_never_makes_categories(word, row):
    rows = [["k", "v"], *([str(k), f"{k}.5"] for k in range(3000))]
    rows[row][1] = word
    for content in (delimited(rows, ","), workbook(data=rows)):
        found = table(content)
        assert contents(found).columns[1].type == "mixed"
        with pytest.raises(InvalidInput, match=f"'v', row {row} "):
            found.usable("v", as_labels=False)


def test_long_identifiers_stay_distinct():
    assert len(table("id,y\n90071992547409931,1\n90071992547409932,2\n").column("id").levels) == 2


def test_sheets():
    assert read(workbook(cover=[["About these data"]], data=ROWS)) == CLEAN
    both = workbook(first=[["a"], [1], [2]], second=ROWS)
    assert read(both, sheet="second") == read(both, sheet="2") == CLEAN
    with pytest.raises(InvalidInput, match="'first', 'second'. Set sheet"):
        table(both)


def test_what_unpacks_past_the_limit_is_refused():
    limits, far = Limits(max_body_bytes=1_000_000), openpyxl.Workbook()
    far.active["A1"], far.active["XFD1048576"] = 1, 2
    far.save(sparse := io.BytesIO())
    with zipfile.ZipFile(
        padded := io.BytesIO(workbook(data=ROWS)), "a", zipfile.ZIP_DEFLATED
    ) as archive:
        archive.writestr("xl/worksheets/sheet9.xml", b" " * 2_000_000)
    files = [sparse.getvalue(), padded.getvalue(), workbook(data=[["x" * 30_000]] * 100)]
    pq.write_table(pa.table({"a": ["x" * 30_000] * 100}), file := io.BytesIO())
    files.append(file.getvalue())
    for content in files:
        assert len(content) < 100_000
        with pytest.raises(TooLarge, match="JACKFIT_MAX_BODY_BYTES"):
            table(content, limits)
    pq.write_table(pa.table({"a": np.zeros(600_000)}), zeros := io.BytesIO())
    with pytest.raises(InvalidInput, match="JACKFIT_MAX_CELLS"):
        table(zeros.getvalue(), Limits(max_cells=500_000))


@pytest.mark.parametrize(
    "ending",
    [
        "\nTotal,210\nAverage,10.5",
        "\nMean,10.5\nSD,5.9",
        "\nSource: ONS, 2020",
        "All figures are provisional",
        "\nTotal,210\n\n* estimated",
    ],
)
def test_summaries_and_remarks_under_a_table_are_left_out(ending):
    found = table("k,v\n" + "".join(f"r{k},{k}\n" for k in range(1, 21)) + ending)
    assert (found.n_rows, [note.code for note in found.notes]) == (20, ["skipped_footer"])


def test_a_total_that_may_be_data_is_kept_and_pointed_out():
    found = table("k,v\na,1\nb,2\nTotal,7\nc,4\nmean,9\n")
    assert (found.n_rows, [note.code for note in found.notes]) == (5, ["possible_total"])


def test_accents_read_as_windows_1252_and_durations_are_pointed_out():
    assert table(delimited(cells("plain"), ",").encode("cp1252")).warnings[0].code == "encoding"
    assert table(workbook(data=[["took"], [timedelta(1)]])).warnings[0].code == "durations"


def test_no_parquet_column_spoils_the_file():
    columns = {
        "id": pa.array([b"\xff" * 16] * 2, pa.uuid()),
        "bytes": pa.array([b"\xff\xfe", b"\x00"]),
        "json": pa.array(['{"a": 1}', "[]"], pa.json_()),
        "wide": pa.array([Decimal("1.125"), None], pa.decimal256(50, 3)),
        "zoned": pa.array([0, 43_200_000], pa.timestamp("ms", "+05:30")),
        "dose": pa.DictionaryArray.from_arrays([1, 0], ["low", "high"], ordered=True),
    }
    pq.write_table(pa.table(columns), file := io.BytesIO())
    found = read(file.getvalue())
    assert (found["wide"], found["zoned"]) == ([1.125, None], ["1970-01-01", "1970-01-01 12:00:00"])
    assert table(file.getvalue()).column("dose").levels == ("low", "high")
    assert "'id', 'bytes'" in table(file.getvalue()).warnings[0].message
