"""Data sets to try, with the choices that the form begins with. All are from R's `datasets`."""

from dataclasses import dataclass
from importlib.resources import files


@dataclass(frozen=True)
class Example:
    name: str
    title: str
    credit: str
    form: dict[str, str | list[str]]

    def content(self) -> bytes:
        return (files("jackfit.web") / "samples" / f"{self.name}.csv").read_bytes()


_ALL = (
    Example(
        "rivers",
        "Lengths of 141 rivers",
        "US Geological Survey, in McNeil (1977)",
        {"family": ["continuous"]},
    ),
    Example(
        "cars",
        "Stopping distances of 50 cars",
        "Ezekiel (1930)",
        {
            "response": "dist",
            "family": ["normal", "gamma", "lognormal"],
            "formulas": "dist ~ speed + I(speed^2)",
            "subsets": "on",
        },
    ),
    Example(
        "geyser",
        "Waits for Old Faithful",
        "Härdle (1991)",
        {"family": ["normal", "gamma"], "components": "3"},
    ),
)
EXAMPLES = {example.name: example for example in _ALL}
