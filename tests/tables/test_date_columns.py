"""Dates in files, in their usual spellings."""

from datetime import datetime

import numpy as np
import pytest

from tests.tables.test_files import delimited, read, table


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y"],
)
@pytest.mark.parametrize("time", ["", " %H:%M", " %I:%M:%S %p"])
def test_dates_are_days_since_1970(spelling, time):
    moments = [datetime(2021, 2, 1, 18), datetime(1999, 12, 31, 0), datetime(2021, 3, 14, 12)]
    rows = [["when", "v"], *([moment.strftime(spelling + time), "1.5"] for moment in moments)]
    days = np.array(moments, "datetime64[h]" if time else "datetime64[D]").astype(float)
    assert table(delimited(rows, ",")).column("when").numbers == pytest.approx(
        days / 24 if time else days
    )


def test_a_day_and_a_month_that_could_swap_are_asked_about():
    content = "when,v\n01/02/2024,1\n03/02/2024,2\n"
    assert "set dates to" in table(content).column("when").problem
    assert read(content, dates="dmy")["when"] == ["2024-02-01", "2024-02-03"]
    assert read(content, dates="mdy")["when"] == ["2024-01-02", "2024-03-02"]
