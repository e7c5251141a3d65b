"""Work that outlives its request."""

from datetime import datetime
from typing import Literal

from jackfit.schemas.base import Answer
from jackfit.schemas.problems import Problem

Kind = Literal["selection", "simulation"]
Operation = Kind | Literal["prediction"]  # which is never a job
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


class Progress(Answer):
    """In trials for a simulation, and in candidates for a selection."""

    done: int
    total: int


class Job(Answer):
    id: str
    kind: Kind
    name: str | None = None
    """That of its request, or else of its dataset."""
    status: Status
    progress: Progress
    created_at: datetime
    finished_at: datetime | None
    error: Problem | None


class Jobs(Answer):
    jobs: list[Job]
    """Newest first."""
    next: str | None
    """Pass as `after` for the next page."""
