"""The one place where the form's choices become the request of a selection."""

from dataclasses import dataclass
from typing import Any

from jackfit.schemas.datasets import Dataset, Offer
from jackfit.web.fields import Fields, as_number, fault, given, lines, number, numbers, text
from jackfit.web.formulas import completed, in_formula, is_one_of, names_response

_ARMA_ORDERS = {"max": [2, 2]}
_LONGEST_NAME = 200


def questions(form: Fields) -> dict[str, Any]:
    """Return what is to be predicted, which a kept fit is asked in the same way."""
    if any(period <= 1 for period in numbers(form, "periods")):
        raise fault("periods", "A return period must be over 1.")
    return given(
        quantiles=numbers(form, "quantiles") + [1 - 1 / t for t in numbers(form, "periods")],
        exceedances=numbers(form, "exceedances"),
        horizon=number(form, "horizon"),
    )


@dataclass(frozen=True)
class SelectionForm:
    form: Fields
    dataset: Dataset
    offer: Offer
    new_rows: dict[str, Any] | None

    def request(self) -> dict[str, Any]:
        form, formulas = self.form, self._formulas()
        response = self._response(formulas)
        about = next(filter(names_response, formulas), response)
        name = text(form, "name") or ": ".join(filter(None, [self.dataset.name, about]))
        by = form.get("by")
        return given(
            name=name[:_LONGEST_NAME],
            dataset=self.dataset.id,
            response=response,
            models=self._models(formulas),
            censoring=self._censoring(),
            truncation=given(lower=self._limit("entry"), upper=self._limit("exit")),
            resolution=number(form, "resolution"),
            weights=form.get("weights"),
            groups=form.get("groups"),
            order=form.get("order"),
            by=by,
            levels=self._picked("baseline"),
            select_by=form.get("select_by"),
            predict=questions(form) | given(data=self.new_rows, solve=self._solve()),
            intervals=number(form, "intervals"),
            include=["goodness_of_fit"] * ("goodness" in form) + ["fit"] * (not by),
        )

    @property
    def _observed(self) -> str:
        return self.form.get("observed", "")

    def _formulas(self) -> list[str]:
        columns = {column.name for column in self.dataset.columns}
        return [completed(line, columns) for line in lines(self.form, "formulas")]

    def _response(self, formulas: list[str]) -> str | None:
        """Return the chosen column, unless a formula or the ends of intervals say what it is."""
        if self._observed == "between" or any(map(names_response, formulas)):
            return None
        return self._required("response", "Choose the column to model.")

    def _required(self, control: str, detail: str = "Choose a column.") -> str:
        if not (value := self.form.get(control)):
            raise fault(control, detail)
        return value

    def _models(self, formulas: list[str]) -> list[dict[str, Any]]:
        form = self.form
        curves = [
            {"curve": f"{curve}({in_formula(self._required('curve_of'))})"}
            for curve in form.getlist("curve")
        ]
        subsets = {"subsets": True} if "subsets" in form else {}
        if subsets and not formulas:
            raise fault("subsets", "Write a formula first.")
        structures = [{"formula": formula, **subsets} for formula in formulas] + curves
        usual = ["normal"] if curves or "arma" in form else ["default"]
        shared: dict[str, Any] = {}
        if self._observed == "successes":
            usual, shared = (
                ["binomial", "beta_binomial"],
                {"fixed": {"size": self._required("size")}},
            )
        # Each option is tried beside the plain model, not in place of it.
        options: list[dict[str, Any]] = [{}]
        if most := {"2": 2, "3": 3}.get(form.get("components", "")):
            options.append({"components": list(range(2, most + 1))})
        if "arma" in form:
            options.append({"arma": _ARMA_ORDERS})
        if "cure" in form and self._observed == "right":
            options.append({"cure": True})
        return [
            {"family": family, **structure, **option, **shared}
            for family in form.getlist("family") or usual
            for structure in structures or [{}]
            for option in options
        ]

    def _censoring(self) -> dict[str, Any]:
        match self._observed:
            case "right" | "left" as side:
                return {"event": self._event(), "side": side}
            case "limits":
                if not (limits := given(below=self._limit("below"), above=self._limit("above"))):
                    raise fault("below", "Give a lower or an upper limit.")
                return limits
            case "between":
                return {"lower": self._required("from"), "upper": self._required("to")}
        return {}

    def _event(self) -> str:
        column = self._required("status")
        if not (values := self._picked("event").get(column)):
            raise fault("status", "Tick the values that mean it was seen exactly.")
        return is_one_of(column, values)

    def _picked(self, control: str) -> dict[str, list[float | str]]:
        """Return the chosen values by column. The form knows them by their places."""
        keys, picked = set(self.form.getlist(control)), {}
        for j, (column, values) in enumerate(self.offer.values.items()):
            if own := [value for k, (value, _) in enumerate(values) if f"{j}.{k}" in keys]:
                picked[column] = own
        return picked

    def _limit(self, control: str) -> float | str | None:
        """Return a number, or the name of a column."""
        written = text(self.form, control)
        return written if (value := as_number(written)) is None else value

    def _solve(self) -> list[dict[str, Any]]:
        return [
            {"for": self._required("solve_for"), "mean": mean}
            for mean in numbers(self.form, "solve_mean")
        ]
