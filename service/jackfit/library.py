"""Selections and simulations in this process, with the signatures and answers of the client."""

import os
import secrets
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from jackfit.frames import as_fields, as_table
from jackfit.limits import Limits
from jackfit.local import carry_out
from jackfit.operations import requests
from jackfit.operations.plan import Plan
from jackfit.schemas.answers import Selection
from jackfit.schemas.datasets import ReadOptions
from jackfit.schemas.simulations import Simulation
from jackfit.schemas.studies import study as ready_study


def select(
    data: Any, models: Any = None, *, workers: int = 1, progress: bool = False, **fields: Any
) -> Selection:
    """Score the candidates on the data, and select one.

    `data` is lists, numpy arrays, a pandas or polars frame, or a file's path. The other fields are
    those of POST /v1/selections. With `workers` above 1, long work is shared among processes.
    """
    request, table = as_fields({"models": models, **fields}, data), None
    if isinstance(data, str | os.PathLike):
        from jackfit.tables.files import FileTable  # slow to import

        table = FileTable(Path(data).read_bytes(), ReadOptions(), Limits())
        request["dataset"] = "file"
    else:
        request["data"] = as_table(data, keep_arrays=True)
    plan = requests.planned(request, Limits(), dataset=table)
    answer = Selection.model_validate_json(carry_out(plan, False, workers, progress)[0])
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


def _report(plan: Plan, workers: int) -> str:
    return _rendered(*carry_out(plan, True, workers, progress=False))


def _rendered(answer: bytes, figures: bytes) -> str:
    from jackfit.report.documents import rendered  # slow to import

    return rendered(answer, figures, "html").decode()
