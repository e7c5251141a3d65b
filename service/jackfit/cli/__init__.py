"""The `jackfit` command. Only argparse loads before the arguments are known, so help is quick."""

import argparse
import io
import os
import sys
from importlib import import_module

from jackfit import __version__

_READ_OPTIONS = "sheet encoding delimiter decimal dates missing comments header units skip"
_READ_OPTIONS += " skip-footer"
_EPILOG = (
    "Exit codes: 0 done, 1 failed, 2 bad input, 3 no model could be selected, 130 interrupted."
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="jackfit", description="Which statistical model do the data support?", epilog=_EPILOG
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, *parents: argparse.ArgumentParser
    ) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=summary, parents=parents, epilog=_EPILOG
        )

    output = argparse.ArgumentParser(add_help=False)
    form = output.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the whole answer as JSON")
    form.add_argument("--csv", action="store_true", help="print the main table as CSV")
    form.add_argument("--table", choices=["scores", "estimates", "predictions"], help="as CSV")
    output.add_argument("--report", metavar="OUT.html", help="also write a report with plots")
    shared = argparse.ArgumentParser(add_help=False, parents=[output])
    shared.add_argument(
        "--url", default=os.environ.get("JACKFIT_URL"), help="use this server (JACKFIT_URL)"
    )
    shared.add_argument("--key", help="its API key (JACKFIT_API_KEY)")
    fields = argparse.ArgumentParser(add_help=False)
    fields.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="FIELD=JSON",
        help="any other field of the request",
    )

    files = argparse.ArgumentParser(add_help=False)
    reading = files.add_argument_group("for a file that is ambiguous")
    for option in _READ_OPTIONS.split():
        reading.add_argument(f"--{option}")

    scoring = argparse.ArgumentParser(add_help=False, parents=[shared, fields])
    scoring.add_argument("--criteria", type=lambda text: text.split(","), metavar="A,B")

    select = command("select", "score models on a file and select one", scoring, files)
    select.add_argument("file", help="CSV, TSV, xlsx, Parquet or JSON; - is standard input")
    select.add_argument("-r", "--response", help="the column to model")
    select.add_argument(
        "-m",
        "--model",
        action="append",
        help="families (A,B), 'FAMILY: FORMULA' or JSON; repeat for more",
    )
    select.add_argument("-f", "--formula", help="for every candidate that has none")
    select.add_argument(
        "--select-by", metavar="CRITERION", help="default bjic, or gjic with groups"
    )
    select.add_argument("--save", metavar="FIT.json", help="keep the fit, for jackfit predict")

    predict = command("predict", "predict for new rows from a saved fit", output, fields, files)
    predict.add_argument("fit", help="a file from jackfit select --save")
    predict.add_argument("file", nargs="?", help="the new rows; - is standard input")

    simulate = command("simulate", "run a simulation study", scoring)
    simulate.add_argument(
        "study", help="a request file, or a ready study such as nested, clustered or series"
    )
    simulate.add_argument("--trials", type=int)
    simulate.add_argument("--seed", type=int)

    jobs = command("jobs", "list a server's jobs, or act on one", shared)
    jobs.add_argument(
        "action", nargs="?", default="list", choices=["list", "show", "result", "cancel", "delete"]
    )
    jobs.add_argument("id", nargs="?")

    serve = command("serve", "run the service")
    serve.add_argument("--host", help="default 127.0.0.1")
    serve.add_argument("--port", type=int, help="default 8000")
    serve.add_argument("--workers", type=int, help="default: one for each usable core")
    serve.add_argument("--data-dir", help="default ~/.jackfit")
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the workers, for the same last bits
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show
    try:
        code: int = import_module("jackfit.cli.commands").run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code
