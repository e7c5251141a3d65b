"""How much one request may ask for. Each limit is a setting."""

from pydantic import BaseModel, Field

from jackfit.errors import InvalidInput

AS_A_JOB = "Send a long selection as a job, with the header `Prefer: respond-async`."

_ALWAYS_READ = 1_000_000  # cells
_MOST_SPARSE = 30  # cells for each that is filled


class Limits(BaseModel):
    max_body_bytes: int = Field(256 * 2**20, gt=0)
    max_rows: int = Field(5_000_000, gt=0)
    max_columns: int = Field(2_000, gt=0)
    max_cells: int = Field(50_000_000, gt=0)  # of a file
    max_candidates: int = Field(5_000, gt=0)
    max_parameters: int = Field(300, gt=0)
    max_design_cells: int = Field(200_000_000, gt=0)
    max_expression_length: int = Field(2_000, gt=0)
    max_predictions: int = Field(500_000, gt=0)
    max_series: int = Field(200_000, gt=0)
    max_trials: int = Field(10_000_000, gt=0)
    max_waiting_jobs: int = Field(1_000, gt=0)
    max_queued_requests: int = Field(256, gt=0)
    max_stored_bytes: int = Field(10 * 2**30, gt=0)  # for each key
    request_seconds: float = Field(60, gt=0)

    def check(self, limit: str, count: int, what: str, pointer: str = "") -> None:
        if count > getattr(self, limit):
            raise InvalidInput(self.refusal(limit, f"{count:,} {what}"), pointer)

    def check_cells(self, rows: int, columns: int, filled: int | None = None) -> None:
        """Refuse a file's table before it is made. `filled` counts its cells that hold a value."""
        self.check("max_cells", rows * columns, "cells")
        if filled is not None and rows * columns > _ALWAYS_READ + _MOST_SPARSE * filled:
            raise InvalidInput(
                f"The table spans {rows:,} rows and {columns:,} columns, but only {filled:,} cells"
                " hold a value. Remove whatever lies far outside it."
            )

    def refusal(self, limit: str, what: str) -> str:
        return f"{what} is past the limit of {getattr(self, limit):,} (JACKFIT_{limit.upper()})."
