"""Fitted candidates side by side: winners, deltas, weights, and where the choice may mislead."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jackfit.core.formula.formulas import term_label
from jackfit.core.inference.serial_correlation import is_clear
from jackfit.core.model.data import Observations
from jackfit.core.numerics.arrays import BLOCK, Array, Indices, blocks
from jackfit.core.selection.criteria import CRITERIA, winners
from jackfit.core.selection.scoring import ScoredModel
from jackfit.errors import Note, listed, quoted

# These change answers.
_FEW_GROUPS = 15  # fewer groups than this earn a note
_DECISIVE = 6  # in 2 d_i, between two candidates
_CLOSE_DELTA = 2  # a delta below this is always a close call
_CLEAR_DELTA = 10  # a delta from this on never is
_CLOSE_ERRORS = 2  # between them, it is close if within this many standard errors
_ORDER_DECIMALS = 6  # deltas that agree to this many decimals are tied in the order

# These change only speed.
_BLOCK_CELLS = 4 * BLOCK  # candidates times units that are compared at once


def name_ranks(names: list[str]) -> Array:
    """Return each name's place in sorted order, which breaks ties."""
    ranks = np.empty(len(names))
    ranks[sorted(range(len(names)), key=names.__getitem__)] = np.arange(len(names))
    return ranks


@dataclass(frozen=True)
class Comparison:
    """A comparison holds tables of (candidates, criteria), with NaN for a missing score."""

    outcomes: list[ScoredModel]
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

    def best(self, totals: Array, sizes: Array | None = None) -> Indices:
        """Return the winner of each column, or -1."""
        if not self.outcomes:
            return np.full(totals.shape[1], -1)
        return winners(totals, self.sizes[:, None] if sizes is None else sizes, self.ranks[:, None])

    @cached_property
    def winners(self) -> Indices:
        return self.best(self.totals)

    @property
    def chosen_by(self) -> int:
        """Return the column of the criterion that makes the choice."""
        return self.criteria.index(self.select_by)

    @property
    def selected(self) -> ScoredModel | None:
        winner = self.winners[self.chosen_by]
        return self.outcomes[winner] if winner >= 0 else None

    @cached_property
    def deltas(self) -> Array:
        """Return how far each score is above the winner's."""
        if not self.outcomes:
            return self.totals
        return np.maximum(self.totals - self.totals[self.winners, np.arange(len(self.criteria))], 0)

    @cached_property
    def weights(self) -> Array:
        """Return exp(-delta / 2), scaled to sum to 1 for each criterion."""
        relative = np.exp(-self.deltas / 2)
        return np.asarray(relative / np.nansum(relative, axis=0))

    @cached_property
    def delta_errors(self) -> Array:
        """Return each delta's standard error, from the paired contributions of the units."""
        errors, frequencies = np.full(self.totals.shape, np.nan), self.data.frequencies
        pairs: dict[tuple[str, int], list[int]] = {}
        for k, (name, winner) in enumerate(zip(self.criteria, self.winners.tolist(), strict=True)):
            if winner >= 0:
                pairs.setdefault((CRITERIA[name].contributions.__name__, winner), []).append(k)
        total = frequencies.sum()
        for (key, winner), columns in pairs.items():
            for part in blocks(len(errors), _BLOCK_CELLS // len(frequencies)):
                apart = np.array([outcome.contributions[key] for outcome in self.outcomes[part]])
                apart -= self.outcomes[winner].contributions[key]
                apart -= (apart @ frequencies / total)[:, None]
                apart *= apart
                errors[part, columns] = np.sqrt(apart @ frequencies * total / (total - 1))[:, None]
        return np.where(np.isnan(self.totals), np.nan, errors)

    @cached_property
    def close_calls(self) -> list[int]:
        """Return the candidates that the winner does not clearly beat, best first."""
        delta, error = self.deltas[:, self.chosen_by], self.delta_errors[:, self.chosen_by]
        within_noise = (delta < _CLEAR_DELTA) & (delta < _CLOSE_ERRORS * error)
        close = ((delta < _CLOSE_DELTA) | within_noise).tolist()
        return [k for k in self.order[1:] if close[k]]

    def term_weights(self) -> dict[str, float]:
        """Return each term's share of the weight, the highest first."""
        sums: dict[str, float] = {}
        for outcome, weight in zip(
            self.outcomes, np.nan_to_num(self.weights[:, self.chosen_by]).tolist(), strict=True
        ):
            for term in map(term_label, outcome.candidate.formula.terms):
                sums[term] = sums.get(term, 0) + weight
        return dict(sorted(sums.items(), key=lambda item: -item[1]))

    @cached_property
    def order(self) -> list[int]:
        """Return the candidates' indices, best first and those without a score last."""
        deltas = np.round(self.deltas[:, self.chosen_by], _ORDER_DECIMALS)
        later = np.arange(len(deltas)) != self.winners[self.chosen_by]
        order: list[int] = np.lexsort((self.ranks, self.sizes, deltas, later)).tolist()
        return order

    def notes(self, failed: list[str]) -> Iterator[Note]:
        """Yield what may mislead about the choice. `failed` names the candidates without a fit."""
        scores, causes = self.totals[:, self.chosen_by], []
        if failed:
            causes.append(f"{listed([quoted(name) for name in failed])} failed")
        if unscored := [
            quoted(self.outcomes[k].candidate.name) for k in np.flatnonzero(np.isnan(scores))
        ]:
            causes.append(f"{listed(unscored)} got no {self.select_by} score")
        if causes and self.selected is None:
            yield Note("failed_candidates", f"{', and '.join(causes)}. Each says why.")
        elif causes:
            yield Note(
                "failed_candidates",
                f"The choice was made among fewer candidates: {', and '.join(causes)}. Each says"
                " why, and any of them might describe the data better than the winner.",
            )
        if self.data.groups and (count := len(self.data.groups.levels)) < _FEW_GROUPS:
            yield Note(
                "few_groups",
                f"With only {count} groups no criterion is sure: a predictor that varies between"
                " groups is often chosen by chance.",
            )
        if (winner := self.selected) is None:
            yield Note("no_choice", f"No candidate has a {self.select_by} score.")
            return
        if is_clear(winner.correlation, self.data):
            yield Note(
                "dependent_rows",
                f"The winner's residuals have a correlation of {winner.correlation:.2f} with those"
                " of the next row, so the rows are not independent and every criterion favours too"
                " many terms. For a series try arma or lag(), and for clusters (1 | group).",
            )
        if self.close_calls:
            names = listed([quoted(self.outcomes[k].candidate.name) for k in self.close_calls], 3)
            yield Note(
                "close_call",
                f"The data do not clearly favour {quoted(winner.candidate.name)} over"
                f" {names}. Weights are"
                " not probabilities of being right, and between nested models a delta's"
                " standard error is too small.",
            )
        yield from (
            Note(note.code, f"For the winner, {quoted(winner.candidate.name)}: {note.message}")
            for note in winner.notes
            if note.code == "rival_maximum"
        )
        if CRITERIA[self.select_by].deletes:
            for note in winner.notes:
                if note.code in ("separation", "rests_on_one_row"):
                    yield Note(
                        "weak_penalty",
                        f"{self.select_by} may flatter {quoted(winner.candidate.name)}, as"
                        f" deletions barely penalise a perfect fit. {note.message}",
                    )
            yield from self._one_row_decides(winner)

    def _one_row_decides(self, winner: ScoredModel) -> Iterator[Note]:
        """Yield a note if the winner changes without one influential unit."""
        criterion, deltas = CRITERIA[self.select_by], self.deltas[:, self.chosen_by]
        key = criterion.contributions.__name__
        suspects: dict[int, None] = {}
        for k in np.argsort(deltas)[: np.isfinite(deltas).sum()]:
            other = self.outcomes[k]
            if 2 * other.gain.max() <= _DECISIVE:
                continue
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
