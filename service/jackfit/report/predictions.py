"""Predictions: the winner's, beside the average and the other candidates'."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from jackfit.report import wording
from jackfit.report.forests import Entry, forest
from jackfit.report.parts import Card, Cell, Fold, Forest, Json, Part, Plots, Table
from jackfit.report.series_plots import forecast_level
from jackfit.report.wording import given, sentences
from jackfit.schemas.tabular import MOST_NEW_ROWS, quantities_of

_MODELS_ACROSS, _MODELS_DOWN = 4, 8
_MOST_FORESTS = 4
_MOST_QUANTITIES = 30  # that get a table of their own
_OPEN_TABLES = 3
_MOST_PREDICTORS = 8  # in a row's label
# The quantiles from which a return period is of interest: with a family of extremes, and without.
_RARE, _VERY_RARE = 0.9, 0.98
WHERE_ALL = "The CSV of the predictions"


class Source(NamedTuple):
    """This is one model's predictions, or their average."""

    title: Cell
    predictions: Json


class Quantity(NamedTuple):
    kind: str
    title: str
    cell: Json


def sources(answer: Json, weights: Sequence[float | None]) -> list[Source]:
    """Return the first model, then the average if there is one to take, and then the others."""
    found = [
        Source(Cell(model["name"], f"weight {weight:.2f}"), model["predictions"])
        for model, weight in zip(answer["models"], weights, strict=True)
        if model.get("predictions") and weight is not None
    ]
    if found[0].predictions == answer["predictions"] and len(found) == 1:
        return [Source(Cell(found[0].title.text), found[0].predictions)]
    return [found[0], Source(Cell("average", "by weight"), answer["predictions"]), *found[1:]]


@dataclass(frozen=True)
class Asked:
    """This names the rows and the quantities of some predictions."""

    predictions: Json
    figures: Json
    is_lifetime: bool = False  # whose quantiles have no return period

    @cached_property
    def is_forecast(self) -> bool:
        return bool(self.predictions["rows"][0].get("forecast_limits"))

    @cached_property
    def _predictors(self) -> dict[int, str]:
        """Return the predictors of each row, by its number. An earlier release kept none."""
        known = self.figures.get("new_rows") or {"numbers": [], "columns": {}}
        columns = list(known["columns"].items())
        # Where there are too many to show, those that tell the rows apart come first.
        if more := len(columns[_MOST_PREDICTORS:]):
            columns.sort(key=lambda column: len(set(column[1])) == 1)
        return {
            number: ", ".join(
                f"{name} = {given(own[k])}" for name, own in columns[:_MOST_PREDICTORS]
            )
            + f" and {more:,} more" * bool(more)
            for k, number in enumerate(known["numbers"])
        }

    def label(self, number: int) -> Cell:
        place = f"{'step' if self.is_forecast else 'row'} {number:,}"
        values = self._predictors.get(number)
        return Cell(values, place) if values else Cell(place)

    def labels(self) -> list[Cell]:
        """Return the label of each row that is shown, and then of each contrast."""
        labels = [self.label(k + 1) for k in range(len(self.predictions["rows"][:MOST_NEW_ROWS]))]
        for contrast in self.predictions.get("contrasts", ())[:MOST_NEW_ROWS]:
            word = " over " if contrast["type"] == "ratio" else " less "
            text = word.join(f"({self.label(number).text})" for number in contrast["rows"])
            labels.append(
                Cell(text, f"{contrast['type']}: {word.join(map(str, contrast['rows']))}")
            )
        return labels

    def table(self, predictions: Json) -> list[list[Quantity]]:
        """Return the quantities of each row and contrast that has a label."""
        rows = [
            *predictions["rows"][:MOST_NEW_ROWS],
            *predictions.get("contrasts", ())[:MOST_NEW_ROWS],
        ]
        return [self._quantities(row) for row in rows]

    def _quantities(self, row: Json) -> list[Quantity]:
        """Return what was asked for, and after it the mean, which always comes."""
        mean, *rest = (Quantity(*each) for each in quantities_of(row))
        found = [self._titled(each) for each in rest if each.kind != "forecast_limits"]
        if limits := row.get("forecast_limits"):
            cell = {"lower": limits[0]["estimate"], "upper": limits[1]["estimate"]}
            title = f"forecast, with {forecast_level(row)}limits for the value"
            found.insert(0, Quantity("forecast", title, {**mean.cell, **cell}))
        is_of_words = bool(row.get("probabilities")) and mean.cell["estimate"] is None
        return found if is_of_words else [*found, mean]

    def _titled(self, quantity: Quantity) -> Quantity:
        if quantity.kind != "quantiles" or self.is_lifetime or self.is_forecast:
            return quantity
        share, has_extremes = (
            quantity.cell["probability"],
            self.figures.get("about", {}).get("extremes"),
        )
        if share < (0.5 if "returns" in self.figures else _RARE if has_extremes else _VERY_RARE):
            return quantity
        period = wording.number(1 / (1 - share))
        return quantity._replace(title=f"{quantity.title} (return period {period})")

    def notes(self) -> str:
        first, counts = self.predictions["rows"][0], self.predictions
        has_period = any("return period" in each.title for each in self._quantities(first))
        return sentences(
            has_period and "A return period is in observations, which for annual maxima are years.",
            self.predictions.get("conditional") and "All are conditional on the truncation.",
            wording.the_first(MOST_NEW_ROWS, len(counts["rows"]), "rows", WHERE_ALL),
            wording.the_first(
                MOST_NEW_ROWS, len(counts.get("contrasts", ())), "contrasts", WHERE_ALL
            ),
        )

    def uncertainty(self) -> str:
        has_intervals = "lower" in self.predictions["rows"][0]["mean"]
        return wording.uncertainty(has_intervals, self.figures.get("about", {}).get("level"))


def parts(asked: Asked, every: list[Source]) -> Iterator[Part]:
    """Yield a plot of each of a few numbers, or else tables."""
    first = asked.table(every[0].predictions)
    if len(first) > 1:
        yield Card(
            "Predictions", [*_by_quantity(asked, every), _about(asked, every, _MODELS_ACROSS)]
        )
    elif len(every) > 1 and len(wanted := _wanted(first[0])) <= _MOST_FORESTS:
        tables = [asked.table(each.predictions)[0] for each in every[: _MODELS_DOWN + 1]]
        forests = [_across_models(asked, every, tables, k) for k in range(len(wanted))]
        yield Plots(forests)
        if len(wanted) < len(first[0]):
            yield Card(
                "", [Fold("The predictions as a table, with the mean", [*_one_row(asked, every)])]
            )
    else:
        yield Card("Predictions", list(_one_row(asked, every)))


def _wanted(row: list[Quantity]) -> list[Quantity]:
    return [quantity for quantity in row if quantity.kind != "mean"] or row


def _about(asked: Asked, every: list[Source], most: int) -> str:
    return sentences(
        asked.uncertainty(),
        asked.notes(),
        wording.the_first(most, len(every) - 1, "models", WHERE_ALL),
    )


def _across_models(
    asked: Asked, every: list[Source], tables: list[list[Quantity]], place: int
) -> Forest:
    entries = []
    for k, (source, row) in enumerate(zip(every, tables, strict=False)):
        cell = row[place].cell
        shown = wording.estimate(cell), cell["estimate"], wording.ends(cell)
        entries.append(Entry(source.title, *shown, is_marked=k == 0))
    title = f"Predicted {tables[0][place].title}"
    caption = sentences(
        _about(asked, every, _MODELS_DOWN),
        "lower" not in tables[0][place].cell and "Bars are two of them either side.",
    )
    # A solution's own column gives only the start of its search.
    columns = asked.figures.get("new_rows", {}).get("columns", {})
    if set(columns) - {tables[0][place].cell.get("for")}:
        title += f", at {asked.label(1).text}"
    return forest(title, caption, entries)


def _one_row(asked: Asked, every: list[Source]) -> Iterator[Part]:
    """Yield a table of the quantities down and the models across."""
    shown = every[: _MODELS_ACROSS + 1]
    columns = [asked.table(each.predictions)[0] for each in shown]
    rows = [
        [Cell(own[0].title), *(wording.estimate(each.cell) for each in own)]
        for own in zip(*columns, strict=True)
    ]
    label = asked.label(1)
    corner = Cell(f"at {label.text}" if label.detail else "quantity")
    yield Table("Predictions", [corner, *(each.title for each in shown)], rows)
    yield _about(asked, every, _MODELS_ACROSS)


def _by_quantity(asked: Asked, every: list[Source]) -> Iterator[Part]:
    """Yield for each quantity a table of the rows down and the models across."""
    shown, labels = every[: _MODELS_ACROSS + 1], asked.labels()
    tables = [asked.table(each.predictions) for each in shown]
    quantities, corner = tables[0][0], Cell("step" if asked.is_forecast else "row")
    side_by_side = len(shown) == 1 or any(each.kind == "probabilities" for each in quantities)
    if side_by_side:
        header, rows = across_quantities(labels, tables[0])
        table = Table("Predictions", [corner, *header], rows)
        yield table if len(shown) == 1 else Fold(f"By {shown[0].title.text}", [table], True)
    for k, quantity in enumerate(quantities[:_MOST_QUANTITIES] if len(shown) > 1 else ()):
        rows = [
            [label, *(wording.estimate(table[row][k].cell) for table in tables)]
            for row, label in enumerate(labels)
        ]
        table = Table(quantity.title, [corner, *(each.title for each in shown)], rows)
        is_open = k < min(_OPEN_TABLES, len(_wanted(quantities))) and not side_by_side
        yield Fold(quantity.title, [table], is_open)
    yield wording.the_first(_MOST_QUANTITIES, len(quantities), "quantities", WHERE_ALL)


def across_quantities(
    labels: list[Cell], table: list[list[Quantity]]
) -> tuple[list[Cell], list[list[Cell]]]:
    """Return one model's titles of quantities, and each row's label and numbers."""
    header = [Cell(quantity.title) for quantity in table[0][:_MOST_QUANTITIES]]
    rows = [
        [label, *(wording.estimate(each.cell) for each in row[:_MOST_QUANTITIES])]
        for label, row in zip(labels, table, strict=True)
    ]
    return header, rows
