import csv
import json
import subprocess
import sys

import pytest

from jackfit.schemas.studies import STUDIES
from tests.api.test_datasets import DATA, NASTY, as_csv
from tests.servers import free_port
from tests.support import select, simulate


def jackfit(*arguments, **options):
    command = [sys.executable, "-m", "jackfit", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "data.csv").write_bytes(as_csv(DATA))
    return path


@pytest.mark.parametrize("remote", [False, True])
def test_select_and_simulate_with_and_without_a_server(server, file, tmp_path, remote):
    where, report = ["--url", server.url] * remote, tmp_path / "out.html"
    run = jackfit(
        "select",
        file,
        "-m",
        "gamma,weibull",
        "-m",
        "normal: log(y) ~ g",
        "--set",
        "include=influence",
        "--json",
        "--report",
        report,
        *where,
    )
    models = ["gamma", "weibull", {"family": "normal", "formula": "log(y) ~ g"}]
    assert (run.returncode, json.loads(run.stdout)) == (
        0,
        select(DATA, models, include="influence", name="data.csv"),
    )
    assert "<svg" in report.read_text()
    run = jackfit("simulate", "poster", "--trials", 20_000, "--json", *where)
    assert json.loads(run.stdout) == simulate(**STUDIES["poster"].request | {"trials": 20_000})
    assert (refused := jackfit("select", file, "-r", "yy", *where)).returncode == 2
    assert "Did you mean 'y'" in refused.stderr


def test_the_table_shows_text_as_text():
    run = jackfit(
        "select",
        "-",
        "-m",
        json.dumps({"name": NASTY[2], "family": "gamma"}),
        input="1.5\n2\n4\n7\n",
    )
    assert "$x$ \\x1b[31m[bold]" in run.stdout
    assert "\x1b" not in run.stdout


def test_jobs(server):
    job = server.submit(STUDIES["nested"].request).rpartition("/")[2]
    assert "order 1" in jackfit("jobs", "result", job, "--url", server.url).stdout
    assert job in jackfit("jobs", "--url", server.url).stdout
    assert [
        jackfit("jobs", action, job, "--url", server.url).returncode
        for action in ("delete", "show")
    ] == [0, 2]


def test_exit_codes(file):
    assert jackfit("select", file.with_name("absent.csv")).returncode == 2
    assert jackfit("select", file, "-r", "y", "-m", "beta").returncode == 3
    assert jackfit("jobs", "--url", f"http://127.0.0.1:{free_port()}").returncode == 1
    assert "JACKFIT_WORKERS" in jackfit("serve", "--workers", 0).stderr


def test_a_report_never_overwrites_the_data(file):
    before = file.read_bytes()
    assert jackfit("select", file, "-r", "y", "--report", file).returncode == 2
    assert file.read_bytes() == before


def test_predictions_are_printed():
    run = jackfit("select", "-", "-m", "normal", "--set", "predict={}", input="1.5\n2\n4\n6.5\n")
    assert "3.5 ± 1.1" in run.stdout


def test_a_busy_port_is_a_failure(server, tmp_path):
    assert (
        jackfit("serve", "--port", server.settings["port"], "--data-dir", tmp_path).returncode == 1
    )


def test_a_saved_fit_predicts_a_new_file_and_every_table_comes_as_csv(tmp_path):
    (data := tmp_path / "data.csv").write_text("x,y\n1,1\n2,3\n3,2\n4,4\n")
    (new := tmp_path / "new.csv").write_text("x\n5\n")
    fit = tmp_path / "fit.json"
    run = jackfit("select", data, "-m", "normal: y ~ x", "--save", fit, "--table", "estimates")
    estimates = [float(line["estimate"]) for line in csv.DictReader(run.stdout.splitlines())]
    assert estimates[:2] == pytest.approx([0.5, 0.8])
    run = jackfit("predict", fit, new, "--set", "intervals=0.95", "--csv")
    average = next(csv.DictReader(run.stdout.splitlines()))
    assert float(average["lower"]) < float(average["estimate"]) == pytest.approx(4.5)
    assert "4.5" in jackfit("predict", fit, new).stdout
