"""What ties a model's rows together, apart from those rows: random effects, or ARMA errors."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from jackfit.core.families.base import Family, Parameter
from jackfit.core.formula.design import Designer
from jackfit.core.model.rows import Rows
from jackfit.core.numerics.arrays import Array
from jackfit.core.numerics.jet import Jet

if TYPE_CHECKING:
    from jackfit.core.model.specification import Specification


class Label(NamedTuple):
    """This names one reported parameter, and gives its working scale and bounds."""

    parameter: Parameter
    term: str | None = None


class Dependence(ABC):
    """Its coordinates follow those of the family's parameters, and are as many as its labels."""

    @property
    @abstractmethod
    def labels(self) -> list[Label]: ...

    @property
    def size(self) -> int:
        return len(self.labels)

    @abstractmethod
    def reported(self, own: Sequence[Jet]) -> list[Jet]:
        """Return each labelled parameter on its working scale, given the coordinates."""

    @abstractmethod
    def boundaries(self, own: Array) -> Iterator[str]:
        """Yield a phrase for each boundary that a single point lies on."""

    @abstractmethod
    def columns(self, designer: Designer) -> dict[str, Array]:
        """Return what must travel with any rows."""

    @abstractmethod
    def predictive(
        self, model: "Specification", theta: Array, rows: Rows
    ) -> tuple[Family, list[Array]]:
        """Return the distribution of each row, as a family and its working parameters."""

    def predicting(self, random: str | None) -> Self:
        """Return this with the caller's choice of what to do with random effects."""
        return self

    def doubts(self, rows: Rows) -> tuple[int, Array]:
        """Return how many unknown effects each row's distribution has, and which rows share them.

        They are standard normal, and `predictive` reads them from columns added to theta.
        """
        return 0, np.zeros(rows.count)
