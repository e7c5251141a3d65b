"""A typed client for a running service."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

import httpx
import orjson
from pydantic import ValidationError

from jackfit.errors import JackfitError
from jackfit.frames import as_fields, as_table, plain, with_fit
from jackfit.hosts import is_loopback
from jackfit.schemas.answers import Prediction, Selection, Selections, selection_from
from jackfit.schemas.catalogue import Criteria, CriterionInfo, Families, FamilyInfo
from jackfit.schemas.datasets import Dataset, Datasets
from jackfit.schemas.fits import Fit
from jackfit.schemas.jobs import UNFINISHED, Job, Jobs, Status
from jackfit.schemas.problems import Problem
from jackfit.schemas.simulations import Simulation

Progress = Callable[[Job], object] | bool  # True shows a bar
_ACCEPT = {"json": "application/json", "html": "text/html", "csv": "text/csv"}


class ConnectionFailed(JackfitError):
    """The server could not be reached."""


class RequestFailed(JackfitError):
    """The server refused. `problem` is its explanation."""

    def __init__(self, problem: Problem):
        super().__init__(problem)
        self.problem = problem

    def __str__(self) -> str:
        return self.problem.explanation()


class JobFailed(RequestFailed):
    """The job failed or was cancelled."""


class Client:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 300,
        transport: httpx.BaseTransport | None = None,
    ):
        """The defaults are JACKFIT_URL, or a server on this machine, and JACKFIT_API_KEY."""
        key = (key or os.environ.get("JACKFIT_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise JackfitError("The key has a character that a header cannot carry.")
        address = httpx.URL(url or os.environ.get("JACKFIT_URL") or "http://127.0.0.1:8000")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else None,
            timeout=timeout,
            # With a transport of its own, httpx asks no proxy, which must not see local traffic.
            transport=transport or (httpx.HTTPTransport() if is_loopback(address.host) else None),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def select(self, data: Any, models: Any = None, **fields: Any) -> Selection | Selections:
        """`data` is lists, numpy arrays, a pandas or polars frame, a file's path or a Dataset.

        The other fields are those of POST /v1/selections.
        """
        with self._selection(data, models, with_fit(fields)) as body:
            answer = selection_from(self._send("POST", "selections", content=body))
        return answer.reported_by(partial(self.report, data, models, **fields))

    def predict(self, fit: Fit | Mapping[str, Any], data: Any = None, **fields: Any) -> Prediction:
        """Predict on the server from a kept fit. The fields are those of POST /v1/predictions."""
        with self._request(data, {"fit": fit, **fields}) as body:
            return Prediction.model_validate_json(self._send("POST", "predictions", content=body))

    def report(self, data: Any, models: Any = None, **fields: Any) -> str:
        """Return the same selection as one HTML page."""
        with self._selection(data, models, fields) as body:
            return self._send(
                "POST", "selections", content=body, headers={"Accept": "text/html"}
            ).decode()

    def start_selection(self, data: Any, models: Any = None, **fields: Any) -> Job:
        """Start the same selection as a job, with no time limit."""
        with self._selection(data, models, fields) as body:
            return Job.model_validate_json(
                self._send("POST", "selections", content=body, headers={"Prefer": "respond-async"})
            )

    def start_simulation(self, study: str | Mapping[str, Any] | None = None, **fields: Any) -> Job:
        """`study` is a request or the name of a ready one. Any fields replace its own."""
        request = (
            orjson.loads(self._send("GET", f"studies/{_segment(study)}"))
            if isinstance(study, str)
            else study
        )
        return Job.model_validate_json(
            self._send("POST", "simulations", content=_json({**(request or {}), **fields}))
        )

    def simulate(
        self,
        study: str | Mapping[str, Any] | None = None,
        *,
        progress: Progress = False,
        **fields: Any,
    ) -> Simulation:
        job = self.wait(self.start_simulation(study, **fields), progress)
        answer = Simulation.model_validate_json(self.download(job))
        return answer.reported_by(lambda: self.download(job, "html").decode())

    def wait(self, job: Job | str, progress: Progress = False) -> Job:
        """Until the job has succeeded. A server that restarts meanwhile is waited for."""
        if progress is True:
            from jackfit.terminal import progress_bar

            with progress_bar() as show:
                return self.wait(job, lambda own: show(own.progress.done, own.progress.total))
        pause, heard = 0.005, time.monotonic()
        while True:
            try:
                job, heard = self.job(job), time.monotonic()
            except (ConnectionFailed, RequestFailed) as error:
                passing = isinstance(error, ConnectionFailed) or error.problem.status in (502, 503)
                if not passing or time.monotonic() - heard > 60 or isinstance(job, str):
                    raise
            assert isinstance(job, Job)
            if progress:
                progress(job)
            if job.status == "succeeded":
                return job
            if job.status not in UNFINISHED:
                raise JobFailed(
                    job.error
                    or Problem(title="Conflict", status=409, detail="The job was cancelled.")
                )
            time.sleep(pause := min(pause * 1.3, 0.5))

    def result(
        self, job: Job | str, progress: Progress = False
    ) -> Selection | Selections | Simulation:
        """Waits for it."""
        job = self.wait(job, progress)
        text = self.download(job)
        answer = (
            selection_from(text)
            if job.kind == "selection"
            else Simulation.model_validate_json(text)
        )
        return answer.reported_by(lambda: self.download(job, "html").decode())

    def download(self, job: Job | str, form: Literal["json", "html", "csv"] = "json") -> bytes:
        return self._send("GET", f"jobs/{_segment(job)}/result", headers={"Accept": _ACCEPT[form]})

    def job(self, job: Job | str) -> Job:
        return Job.model_validate_json(self._send("GET", f"jobs/{_segment(job)}"))

    def jobs(self, status: Status | None = None) -> Iterator[Job]:
        """Newest first."""
        for page in self._pages("jobs", Jobs, {"status": status} if status else {}):
            yield from page.jobs

    def cancel(self, job: Job | str) -> Job:
        return Job.model_validate_json(self._send("POST", f"jobs/{_segment(job)}/cancel"))

    def delete_job(self, job: Job | str) -> None:
        self._send("DELETE", f"jobs/{_segment(job)}")

    def upload(self, path: str | os.PathLike[str], **options: Any) -> Dataset:
        """The options are those of POST /v1/datasets, such as sheet, decimal and skip."""
        params, headers = (
            {"name": Path(path).name, **options},
            {"Content-Type": "application/octet-stream"},
        )
        with Path(path).open("rb") as file:
            return Dataset.model_validate_json(
                self._send("POST", "datasets", content=file, params=params, headers=headers)
            )

    def datasets(self) -> Iterator[Dataset]:
        for page in self._pages("datasets", Datasets, {}):
            yield from page.datasets

    def delete_dataset(self, dataset: Dataset | str) -> None:
        self._send("DELETE", f"datasets/{_segment(dataset)}")

    def families(self) -> list[FamilyInfo]:
        return Families.model_validate_json(self._send("GET", "families")).families

    def criteria(self) -> list[CriterionInfo]:
        return Criteria.model_validate_json(self._send("GET", "criteria")).criteria

    def _pages(
        self, path: str, model: type[Jobs | Datasets], params: dict[str, str]
    ) -> Iterator[Any]:
        while True:
            yield (page := model.model_validate_json(self._send("GET", path, params=params)))
            if page.next is None:
                return
            params = {**params, "after": page.next}

    def _selection(
        self, data: Any, models: Any, fields: dict[str, Any]
    ) -> AbstractContextManager[BytesIO]:
        fields = as_fields(fields, None if isinstance(data, Dataset) else data)
        return self._request(data, {"models": models, **fields})

    @contextmanager
    def _request(self, data: Any, fields: dict[str, Any]) -> Iterator[BytesIO]:
        if isinstance(data, str | os.PathLike):
            dataset = self.upload(data)
            try:
                yield _json({"dataset": dataset.id, **fields})
            finally:
                with suppress(JackfitError):
                    self.delete_dataset(dataset)
            return
        source = {"dataset": data.id} if isinstance(data, Dataset) else {"data": as_table(data)}
        yield _json({**source, **fields})

    def _send(
        self, method: str, path: str, headers: Mapping[str, str] = {}, **options: Any
    ) -> bytes:
        try:
            reply = self._http.request(
                method,
                f"v1/{path}",
                headers={"Content-Type": "application/json", **headers},
                **options,
            )
        except httpx.TransportError as error:
            raise ConnectionFailed(
                f"No answer from {self._http.base_url}: {error}. Is `jackfit serve` running?"
            ) from error
        wanted = headers.get("Accept", "application/json")
        if reply.is_success and (
            not reply.content or reply.headers.get("content-type", "").startswith(wanted)
        ):
            return reply.content
        try:
            problem = Problem.model_validate_json(reply.content)
        except ValidationError:  # from a proxy, or from something that is not jackfit
            detail = f"{reply.url} answered {reply.status_code}, and not as jackfit does."
            if reply.next_request:  # following it could hand the key and the data to a stranger
                detail = f"{reply.url} redirects to {reply.next_request.url}. Use that address."
            problem = Problem(title=reply.reason_phrase, status=reply.status_code, detail=detail)
        raise RequestFailed(problem)


def _segment(item: Job | Dataset | str) -> str:
    return quote(item if isinstance(item, str) else item.id, safe="")


def _json(request: Mapping[str, Any]) -> BytesIO:
    """Stream the body, since httpx copies the rest of a bytes body at every write."""
    return BytesIO(orjson.dumps(request, default=plain))
