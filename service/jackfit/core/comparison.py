"""Fitted candidates side by side: winners, deltas, weights, and where the choice may mislead."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jackfit.core.arrays import Array, Indices
from jackfit.core.criteria import CRITERIA, winners
from jackfit.core.notes import Note, listed
from jackfit.core.observations import Observations
from jackfit.core.outcome import Outcome
from jackfit.errors import quoted

_DECISIVE = 6  # in 2 d_i, between two candidates


def name_ranks(names: list[str]) -> Array:
    ranks = np.empty(len(names))
    ranks[sorted(range(len(names)), key=names.__getitem__)] = np.arange(len(names))
    return ranks


@dataclass(frozen=True)
class Comparison:
    """Tables are (candidates, criteria), with NaN where a candidate has no score."""

    outcomes: list[Outcome]
    data: Observations
    criteria: list[str]
    select_by: str

    @cached_property
    def totals(self) -> Array:
        return np.array([o.totals for o in self.outcomes]).reshape(-1, len(self.criteria))

    @cached_property
    def sizes(self) -> Array:
        return np.array([o.size for o in self.outcomes], dtype=np.float64)

    @cached_property
    def ranks(self) -> Array:
        return name_ranks([o.candidate.name for o in self.outcomes])

    def best(self, totals: Array) -> Indices:
        """The winner of each column, or -1."""
        if not self.outcomes:
            return np.full(totals.shape[1], -1)
        return winners(totals, self.sizes[:, None], self.ranks[:, None])

    @cached_property
    def winners(self) -> Indices:
        return self.best(self.totals)

    @property
    def chosen_by(self) -> int:
        return self.criteria.index(self.select_by)

    @property
    def selected(self) -> Outcome | None:
        winner = self.winners[self.chosen_by]
        return self.outcomes[winner] if winner >= 0 else None

    @cached_property
    def deltas(self) -> Array:
        if not self.outcomes:
            return self.totals
        return np.maximum(self.totals - self.totals[self.winners, np.arange(len(self.criteria))], 0)

    @cached_property
    def weights(self) -> Array:
        relative = np.exp(-self.deltas / 2)
        return np.asarray(relative / np.nansum(relative, axis=0))

    def order(self) -> list[int]:
        """Best first, and those without a score last."""
        deltas = np.round(self.deltas[:, self.chosen_by], 6)
        later = np.arange(len(deltas)) != self.winners[self.chosen_by]
        order: list[int] = np.lexsort((self.ranks, self.sizes, deltas, later)).tolist()
        return order

    def notes(self) -> Iterator[Note]:
        scores = self.totals[:, self.chosen_by]
        if unscored := [
            quoted(self.outcomes[k].candidate.name) for k in np.flatnonzero(np.isnan(scores))
        ]:
            yield Note(
                "left_out_of_choice",
                f"Left out of the choice, with no {self.select_by} score: {listed(unscored)}.",
            )
        if (winner := self.selected) is None:
            yield Note("no_choice", f"No candidate has a {self.select_by} score.")
        elif CRITERIA[self.select_by].deletes:
            for note in winner.notes:
                if note.code in ("separation", "rests_on_one_row"):
                    yield Note(
                        "weak_penalty",
                        f"{self.select_by} may flatter {quoted(winner.candidate.name)}, as"
                        f" deletions barely penalise a perfect fit. {note.message}",
                    )
            yield from self._one_row_decides(winner)

    def _one_row_decides(self, winner: Outcome) -> Iterator[Note]:
        criterion, deltas = CRITERIA[self.select_by], self.deltas[:, self.chosen_by]
        key = criterion.contributions.__name__
        suspects: dict[int, None] = {}
        for k in np.argsort(deltas)[: np.isfinite(deltas).sum()]:
            other = self.outcomes[k]
            unit = int((other.gain - winner.gain).argmax())
            penalties = [
                o.contributions[key][unit] - o.contributions["deviance"][unit]
                for o in (other, winner)
            ]
            decides = penalties[0] - penalties[1] > deltas[k]
            if 2 * (other.gain[unit] - winner.gain[unit]) > _DECISIVE and decides:
                suspects[unit] = None
        for unit in suspects:
            # The deletion's likelihood is exact; the other units keep the penalties that they had.
            without = [
                o.totals[self.chosen_by] - o.contributions[key][unit] - 2 * o.gain[unit]
                for o in self.outcomes
            ]
            instead = self.outcomes[self.best(np.array(without)[:, None])[0]]
            if instead is not winner:
                discrete = instead.candidate.family.support.discrete
                yield Note(
                    "one_row_decides",
                    f"The choice hangs on {self.data.unit_name(unit)}: without it {self.select_by}"
                    f" prefers {quoted(instead.candidate.name)}. Check it, or try that model with"
                    f" the heavier tails of {'negative_binomial' if discrete else 'student_t'}.",
                )
                return
