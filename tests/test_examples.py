import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import needed

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("program", "file"),
    [
        ("sh", "curl.sh"),
        (sys.executable, "client.py"),
        ("Rscript", "select.R"),
        ("node", "select.mjs"),
        ("java", "Select.java"),
    ],
)
def test_an_example_runs(server, program, file):
    if (
        program == "Rscript"
        and subprocess.run([needed(program), "-e", "library(httr)"], capture_output=True).returncode
    ):
        needed("R's httr package")
    run = subprocess.run(
        [needed(program), file],
        cwd=EXAMPLES,
        env=os.environ | {"JACKFIT_URL": server.url},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert "gamma: dist ~ log(speed)" in "".join(run.stdout.splitlines()[:2])
