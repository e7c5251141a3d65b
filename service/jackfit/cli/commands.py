"""What each command does: make a request, have it answered here or by a server, and print it."""

import json
import secrets
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from jackfit.errors import InvalidInput, JackfitError
from jackfit.frames import with_fit
from jackfit.schemas import tabular
from jackfit.schemas.base import validated
from jackfit.schemas.datasets import Contents, ReadOptions
from jackfit.schemas.jobs import Job, Operation
from jackfit.schemas.problems import Problem, problem
from jackfit.schemas.studies import study
from jackfit.settings import Settings, read_settings
from jackfit.terminal import say, show_table

if TYPE_CHECKING:
    from jackfit.client import Client
    from jackfit.operations.plan import Plan

_MOST_ROWS = 40


def run(arguments: Namespace) -> int:
    commands = {
        "select": _select,
        "predict": _predict,
        "simulate": _simulate,
        "jobs": _jobs,
        "serve": _serve,
    }
    try:
        _check_report(arguments)
        return commands[arguments.command](arguments)
    except JackfitError as error:
        document: Problem | None = getattr(error, "problem", None)
        if document is None and (own := problem(error)).status != 500:
            document = own
        say(f"jackfit: {document.explanation() if document else error}", "red", error=True)
        if document and document.status == 401:
            say("Pass --key, or set JACKFIT_API_KEY.", "red", error=True)
        return 2 if document and document.status in (404, 409, 413, 422) else 1
    except BrokenPipeError:
        raise
    except OSError as error:
        say(f"jackfit: {error.filename}: {error.strerror}", "red", error=True)
        return 2


def _check_report(arguments: Namespace) -> None:
    given = vars(arguments)
    for output, source in product(("report", "save"), ("file", "study", "fit")):
        with suppress(OSError):
            if (
                given.get(output)
                and given.get(source)
                and Path(given[output]).samefile(given[source])
            ):
                raise InvalidInput(
                    f"--{output} would overwrite {given[source]}. Give it another name."
                )


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _fields(arguments: Namespace, *names: str) -> dict[str, Any]:
    fields = _given(arguments, *names)
    for setting in arguments.set:
        name, equals, text = setting.partition("=")
        if not equals:
            raise InvalidInput("Write --set FIELD=JSON, as in --set weights=count.")
        try:
            fields[name] = json.loads(text)
        except ValueError:
            fields[name] = _json(text, name) if text.lstrip()[:1] in ("{", "[") else text
    return fields


def _json(text: str | bytes, what: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise InvalidInput(f"{what} is not valid JSON: {error}.") from None


def _models(texts: list[str]) -> list[Any]:
    models: list[Any] = []
    for text in map(str.strip, texts):
        if text.startswith(("{", "[")):
            models += own if isinstance(own := _json(text, "A model"), list) else [own]
        else:
            families, _, formula = text.partition(":")
            models += [
                {"family": name.strip(), "formula": formula.strip() or None}
                for name in families.split(",")
            ]
    return models


def _select(arguments: Namespace) -> int:
    request = _fields(arguments, "criteria", "response", "formula", "select_by")
    if arguments.file != "-":
        request.setdefault("name", Path(arguments.file).name)
    if arguments.model:
        request["models"] = _models(arguments.model)
    if arguments.save:
        if request.get("by"):
            raise InvalidInput("--save keeps one fit. With by, use --json and --set include=fit.")
        request = with_fit(request)
    content, options = _file(arguments)
    if arguments.url:
        client = _client(arguments)
        with TemporaryDirectory() as folder:
            (file := Path(folder, "data")).write_bytes(content)
            dataset = client.upload(file, **options)
        try:
            job = client.start_selection(dataset, **request)
        finally:
            client.delete_dataset(dataset)
        _warn(dataset)
        try:
            return _from_job(arguments, client, job)
        finally:
            with suppress(JackfitError):
                client.delete_job(job)
    return _on_file(arguments, "selection", request, (content, options))


def _predict(arguments: Namespace) -> int:
    fit = _json(Path(arguments.fit).read_bytes(), arguments.fit)
    request = {"fit": fit.get("fit", fit) if isinstance(fit, dict) else fit, **_fields(arguments)}
    return _on_file(arguments, "prediction", request, _file(arguments) if arguments.file else None)


def _file(arguments: Namespace) -> tuple[bytes, dict[str, Any]]:
    """Return a file's bytes, and the options for reading it."""
    options = _given(arguments, *ReadOptions.model_fields)
    if options.get("delimiter") == r"\t":  # a shell leaves it so
        options["delimiter"] = "tab"
    stream = sys.stdin.buffer.read if arguments.file == "-" else Path(arguments.file).read_bytes
    return stream(), options


def _on_file(
    arguments: Namespace,
    kind: Operation,
    request: dict[str, Any],
    file: tuple[bytes, dict[str, Any]] | None,
) -> int:
    from jackfit.operations import requests
    from jackfit.operations.datasets import contents
    from jackfit.tables.files import FileTable

    settings = read_settings()
    table = file and FileTable(file[0], validated(ReadOptions, file[1]), settings.limits())
    request = {"dataset": "file", **request} if table else request
    plan = requests.planned(request, settings.limits(), kind, dataset=table)
    if table:
        _warn(contents(table))
    return _here(arguments, plan, settings)


def _warn(contents: Contents) -> None:
    for warning in contents.warnings:
        say(warning.message, "yellow", error=True)


def _simulate(arguments: Namespace) -> int:
    path = Path(arguments.study)
    request = (
        _json(path.read_bytes(), str(path))
        if path.is_file() or path.suffix
        else study(arguments.study).request
    )
    if not isinstance(request, dict):
        raise InvalidInput("A request is a JSON object.")
    request = request | _fields(arguments, "criteria", "trials", "seed")
    if arguments.url:
        client = _client(arguments)
        job = client.start_simulation(request)
        say(f"Job {job.id}. It goes on if you stop waiting.", "dim", error=True)
        return _from_job(arguments, client, job)
    from jackfit.operations import requests

    settings = read_settings()
    plan = requests.planned(request, settings.limits(), "simulation", secrets.randbits(28))
    return _here(arguments, plan, settings)


def _jobs(arguments: Namespace) -> int:
    client, action = _client(arguments), arguments.action
    if (action == "list") != (arguments.id is None):
        raise InvalidInput(
            "list takes no id." if action == "list" else f"{action} needs a job's id."
        )
    if action == "result":
        return _from_job(arguments, client, arguments.id)
    if arguments.report or arguments.csv:
        raise InvalidInput("--report and --csv go with: jackfit jobs result ID.")
    if action == "delete":
        client.delete_job(arguments.id)
        return 0
    jobs = (
        list(client.jobs())
        if action == "list"
        else [(client.job if action == "show" else client.cancel)(arguments.id)]
    )
    if arguments.json:
        listed = [job.model_dump(mode="json") for job in jobs]
        print(json.dumps(listed if action == "list" else listed[0]))
        return 0
    rows = [
        [
            j.id,
            j.kind,
            j.status,
            f"{j.progress.done}/{j.progress.total}",
            f"{j.created_at.astimezone():%Y-%m-%d %H:%M}",
        ]
        for j in jobs
    ]
    show_table(["id", "kind", "status", "progress", "created"], rows)
    if action == "show" and jobs[0].error:
        say(jobs[0].error.explanation(), "red")
    return 0


def _serve(arguments: Namespace) -> int:
    from jackfit.server.main import serve

    return (
        0 if serve(read_settings(**_given(arguments, "host", "port", "workers", "data_dir"))) else 1
    )


def _client(arguments: Namespace) -> "Client":
    from jackfit.client import Client

    return Client(arguments.url, arguments.key)


def _from_job(arguments: Namespace, client: "Client", job: Job | str) -> int:
    job = client.wait(job, progress=True)
    return _print(arguments, client.download(job), partial(client.download, job, "html"))


def _here(arguments: Namespace, plan: "Plan", settings: Settings) -> int:
    from jackfit.local import carry_out
    from jackfit.report.documents import rendered

    answer, figures = carry_out(plan, bool(arguments.report), settings.workers, progress=True)
    return _print(arguments, answer, partial(rendered, answer, figures, "html"))


def _print(arguments: Namespace, answer_json: bytes, report: Callable[[], bytes]) -> int:
    answer = json.loads(answer_json)
    if arguments.json:
        print(json.dumps(answer))
    elif arguments.csv or arguments.table:
        print(tabular.full_table(answer, arguments.table).as_csv(), end="")
    else:
        table = tabular.brief_table(answer)
        rows = table.shown()[: None if "trials" in answer else _MOST_ROWS]
        say(tabular.verdict(answer), "bold")
        print()
        show_table(table.header, rows)
        if hidden := len(table.rows) - len(rows):
            say(f"and {hidden:,} more, which --csv and --json show", "dim")
        if "select_by" in answer and (predictions := tabular.predictions_table(answer)):
            print()
            say("Predictions, averaged by weight, with their intervals or standard errors.", "bold")
            show_table(predictions.header, predictions.shown())
        for remark in tabular.remarks(answer)[:_MOST_ROWS]:
            print()
            say(remark, "yellow")
    if getattr(arguments, "save", None) and answer.get("fit"):
        Path(arguments.save).write_text(json.dumps(answer["fit"], indent=1), "utf-8")
    if arguments.report:
        Path(arguments.report).write_bytes(report())
    return 3 if answer.get("selected", "") is None else 0
