"""Selections, predictions and simulations in this process, as the client has them."""

import os
import secrets
from collections.abc import Mapping
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from jackfit.errors import InvalidInput
from jackfit.frames import as_fields, as_table, with_fit
from jackfit.json_text import parse_json
from jackfit.limits import Limits
from jackfit.local import carry_out
from jackfit.operations import requests
from jackfit.operations.plan import Plan
from jackfit.operations.predict import PredictionPlan
from jackfit.schemas.answers import Prediction, Selection, Selections, selection_from
from jackfit.schemas.base import validated
from jackfit.schemas.datasets import ReadOptions
from jackfit.schemas.fits import Fit
from jackfit.schemas.jobs import Operation
from jackfit.schemas.simulations import Simulation
from jackfit.schemas.studies import study as ready_study
from jackfit.schemas.tabular import singular


def select(
    data: Any, models: Any = None, *, workers: int = 1, progress: bool = False, **fields: Any
) -> Selection | Selections:
    """Score the candidates on the data, and select one.

    `data` is lists, numpy arrays, a pandas or polars frame, or a file's path. The other fields are
    those of POST /v1/selections. With `workers` above 1, long work is shared among processes.
    """
    plan = _planned(with_fit(as_fields({"models": models, **fields}, data)), data, "selection")
    answer = selection_from(carry_out(plan, False, workers, progress)[0])
    return answer.reported_by(partial(_report, plan, workers))


def simulate(
    study: str | Mapping[str, Any] | None = None,
    *,
    workers: int = 1,
    progress: bool = False,
    **fields: Any,
) -> Simulation:
    """Run a study: a request, or the name of a ready one. Any fields replace its own."""
    request = ready_study(study).request if isinstance(study, str) else study or {}
    content = as_fields({**request, **fields})
    plan = requests.planned(content, Limits(), "simulation", secrets.randbits(28))
    result = carry_out(plan, False, workers, progress)[0]
    return Simulation.model_validate_json(result).reported_by(partial(_rendered, result, b"{}"))


class KeptFit:
    """A fit that predicts without its data."""

    def __init__(self, fit: Fit | None):
        if fit is None:
            raise InvalidInput("There is no fit: no model was selected, or `include` lacked 'fit'.")
        self.fit = fit

    def predict(self, data: Any = None, **fields: Any) -> "Predicted":
        """Predict for new rows. The fields are those of POST /v1/predictions."""
        plan = _planned({"fit": self.fit, **as_fields(fields)}, data, "prediction")
        assert isinstance(plan, PredictionPlan)
        return Predicted(plan)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.fit.model_dump_json(exclude_unset=True, indent=1), "utf-8")


def load(path: str | os.PathLike[str]) -> KeptFit:
    """Read a fit that was saved, or a whole answer that has one."""
    content = parse_json(Path(path).read_bytes())
    return KeptFit(
        validated(Fit, content.get("fit", content) if isinstance(content, dict) else content)
    )


class Predicted:
    """The answer of POST /v1/predictions. Its objects are made only if they are looked at."""

    def __init__(self, plan: PredictionPlan):
        self._plan, self._results = plan, [plan.run(k) for k in range(len(plan.models))]

    @cached_property
    def answer(self) -> Prediction:
        return Prediction.model_validate_json(requests.merged(self._plan, self._results, False)[0])

    def __getattr__(self, name: str) -> Any:
        if name not in (*Prediction.model_fields, "model_dump", "_repr_html_"):
            raise AttributeError(name)
        return getattr(self.answer, name)

    def to_frame(self) -> Any:
        """Return the average as a pandas frame: a line for each quantity of each row."""
        found = self._plan.average([each for _, each in self._results])
        quantities, width = self._plan.question.quantities, self._plan.question.shape[1]
        pandas, count = import_module("pandas"), self._plan.question.count
        labels: Any = np.arange(1, width + 1)
        if contrasts := self._plan.question.contrasts:
            words = [
                f"{c.first + 1} {'over' if c.is_ratio else 'less'} {c.second + 1}"
                for c in contrasts
            ]
            labels = np.array([*range(1, count + 1), *words], dtype=object)
        names = pandas.Categorical(
            [q.label if q.kind == "solutions" else singular(q.kind) for q in quantities]
        )
        which = np.tile(np.arange(len(quantities)), width)
        at = pandas.Series(
            [
                q.label if q.kind == "probabilities" else q.argument if k else np.nan
                for k, q in enumerate(quantities)
            ]
        ).to_numpy()
        parts = [found.estimates, found.errors, *(() if found.ends is None else found.ends)]
        numbers = zip(("estimate", "std_error", "lower", "upper"), parts, strict=False)
        columns = {"row": labels.repeat(len(quantities)), "quantity": names[which], "at": at[which]}
        frame = pandas.DataFrame(columns | {name: part.T.ravel() for name, part in numbers})
        return frame[which > 0].reset_index(drop=True) if self._plan.question.in_words else frame


def _planned(request: dict[str, Any], data: Any, kind: Operation) -> Plan:
    if not isinstance(data, str | os.PathLike):
        table = None if data is None else as_table(data, keep_arrays=True)
        return requests.planned({**request, "data": table}, Limits(), kind)
    from jackfit.tables.files import FileTable  # slow to import

    file = FileTable(Path(data).read_bytes(), ReadOptions(), Limits())
    return requests.planned({**request, "dataset": "file"}, Limits(), kind, dataset=file)


def _report(plan: Plan, workers: int) -> str:
    return _rendered(*carry_out(plan, True, workers, progress=False))


def _rendered(answer: bytes, figures: bytes) -> str:
    from jackfit.report.documents import rendered  # slow to import

    return rendered(answer, figures, "html").decode()
