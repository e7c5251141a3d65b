"""Where each of a family's parameters comes from: fixed, constant, or linear through a link.

The estimated coordinates fall into channels. A channel gives one number for each row: a constant,
or a linear predictor. A row's log-density is a function of its channels alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from jackfit.core.arrays import Array
from jackfit.core.families.base import Parameter
from jackfit.core.jet import Jet
from jackfit.core.links import Link
from jackfit.core.rows import Rows


@dataclass(frozen=True)
class Channel:
    parameter: Parameter
    span: slice
    terms: list[str] | None = None  # of the coefficients; None for a constant
    to_original: Array | None = None  # (samples, terms, terms)
    aliased: Sequence[str] = ()


@dataclass(frozen=True)
class Known:
    """A fixed number, or the key of a column of them, on the working scale."""

    value: Array | str

    def __call__(self, channels: Sequence[Jet], rows: Rows) -> Jet:
        return Jet(rows.columns[self.value] if isinstance(self.value, str) else self.value)


@dataclass(frozen=True)
class Linear:
    channel: int
    link: Link
    working: Link

    def __call__(self, channels: Sequence[Jet], rows: Rows) -> Jet:
        return self.link.convert(channels[self.channel], self.working)

    def on_link_scale(self, working: Array) -> Array:
        if self.link is self.working:
            return working
        return self.link.forward(self.working.natural(working))


Predictor = Known | Linear
