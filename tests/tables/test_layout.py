"""Random tables under random titles, comments, units and footers are read whole, or refused."""

import re

import numpy as np
import pytest

from jackfit.errors import InvalidInput
from tests.tables.test_files import delimited, table, workbook

NAMES = ["site", "year", "flow", "dose", "weight", "group", "Peak", "x", "y", "n", "total", "min"]
LABELS = [["Y", "N"], ["min", "max", "all"], ["total", "partial"], ["a", "b", "mean", "N", "sum"]]
TITLES = [
    [["Results"]],
    [["Trial of 2024, final"], []],
    [["Pegel", "Köln"]],
    [["Station:", "1234"], ["Exported:", "today"], []],
    [["Annual peaks"], ["from the lower weir"]],
]
COMMENTS = [["# run 4"], ["#"], ["# a b c"], ["# made by hand, in 2020"], ["# ------"]]
FOOTERS = [
    [[], ["Source: our own lab"]],
    [["All figures are provisional until checked"]],
    [[], ["Minimum", "1.5"], ["Maximum", "9.5"], ["Average", "4.5"]],
    [["* estimated"]],
    [["# end of file"]],
]


def random_column(rng, n, numeric):
    match rng.integers(4 if numeric else 7):
        case 0:
            return rng.normal(50, 20, n).round(2).tolist()
        case 1:
            return [float(year) for year in range(1990, 1990 + n)]
        case 2:
            return np.where(rng.random(n) < 0.9, 5.0, 6.0).tolist()
        case 3:
            return rng.integers(0, 30, n).astype(float).tolist()
        case 4:
            return [f"2021-{1 + k // 28:02}-{1 + k % 28:02}" for k in range(n)]
    labels = rng.choice(LABELS[rng.integers(len(LABELS))], n).tolist()
    return sorted(labels, reverse=True) if rng.random() < 0.5 else labels


def random_file(rng):
    """Return a file's bytes, and the table that it holds."""
    n, width = rng.integers(6, 40), rng.integers(2, 6)
    names = rng.choice(NAMES, width, replace=False).tolist()
    columns = {name: random_column(rng, n, name == names[-1]) for name in names}
    rows = [
        [str(cell).removesuffix(".0") for cell in row]
        for row in zip(*columns.values(), strict=True)
    ]
    head = [names]
    if rng.random() < 0.3:
        head.append([rng.choice(["m/s", "[nm]", "(kg)", "10d", "mm"]).item() for _ in names])
    if rng.random() < 0.2:
        head = [[rng.choice(["#", "# "]).item() + row[0], *row[1:]] for row in head]
    for extras, share in ((COMMENTS, 0.2), (COMMENTS, 0.2)):
        head = [extras[rng.integers(len(extras))], *head] if rng.random() < share else head
    if rng.random() < 0.4:
        head = TITLES[rng.integers(len(TITLES))] + head
    if rng.random() < 0.2:
        rows.insert(rng.integers(1, n), [])
    rows = head + rows + (FOOTERS[rng.integers(len(FOOTERS))] if rng.random() < 0.4 else [])
    if (form := rng.choice([",", ";", "\t", " ", "xlsx"])) == "xlsx":
        return workbook(data=rows), columns
    return "\n".join(map(" ".join, rows)) if form == " " else delimited(rows, form), columns


def read_whole(content):
    found, columns = table(content), {}
    for name, column in found.columns.items():
        if column.problem:
            raise InvalidInput(column.problem)
        labelled = column.numbers is None or column.is_date
        columns[name] = (
            [column.levels[k] for k in column.codes] if labelled else list(column.numbers)
        )
    return columns


@pytest.mark.parametrize("block", range(6))
def test_a_table_is_read_whole_or_refused_with_its_line(block):
    refused = 0
    for seed in range(100 * block, 100 * block + 100):
        content, columns = random_file(np.random.default_rng(seed))
        try:
            assert read_whole(content) == columns, seed
        except InvalidInput as error:
            assert re.search(r"[Ll]ine \d+", str(error)), seed
            refused += 1
    assert refused <= 10
