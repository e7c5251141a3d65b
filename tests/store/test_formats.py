"""What any released version stored must open whole.

`python -m tests.store.test_formats N` dumps today's format as formats/N. Never change an old dump.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from jackfit.schemas.selections import EXAMPLES
from jackfit.schemas.simulations import EXAMPLE
from tests.servers import Server
from tests.support import select

FORMATS = Path(__file__).with_name("formats")
KEY = {"Authorization": "Bearer stored"}
CSV = "y,g,k\n1.5,a,1\n2,é,2\n,a,3+\n4.25,é,1\n7,a,2\n3,é,1\n"


def serving(folder):
    server = Server(folder, api_keys="stored", workers=1)
    server.http.headers.update(KEY)
    return server


@pytest.mark.parametrize("dump", sorted(FORMATS.glob("*.sql")), ids=lambda path: path.stem)
def test_a_stored_format_opens_whole(dump, tmp_path):
    (tmp_path / "data").mkdir()
    with closing(sqlite3.connect(tmp_path / "data" / "jackfit.db")) as database:
        database.executescript(dump.read_text())
    expected = json.loads(dump.with_suffix(".json").read_text())
    with serving(tmp_path) as server:
        for path, answer in expected["answers"].items():
            assert server.http.get(path).json().items() >= answer.items(), path
            if path.endswith("/result"):
                assert "<svg" in server.http.get(path, headers={"Accept": "text/html"}).text
        assert server.result(expected["unfinished"])["trials"] == 20_000
        fields = {"models": "gamma", "formula": "y ~ g"}
        found = server.http.post("/v1/selections", json={"dataset": expected["dataset"], **fields})
        assert found.json() == select(
            {"y": [1.5, 2, None, 4.25, 7, 3], "g": ["a", "é"] * 3}, **fields
        )


def write(version):
    with tempfile.TemporaryDirectory() as name, serving(Path(name)) as server:
        http = server.http
        dataset = http.post("/v1/datasets?name=sample", content=CSV).json()["id"]
        selection = http.post(
            "/v1/selections", json=EXAMPLES[0], headers={"Prefer": "respond-async"}
        )
        finished = [selection.headers["location"], server.submit({**EXAMPLE, "criteria": "aic"})]
        cancelled = server.submit({**EXAMPLE, "trials": 10**6})
        http.post(f"{cancelled}/cancel")
        paths = [f"/v1/datasets/{dataset}", cancelled]
        paths += [own + end for own in finished if server.ended(own) for end in ("", "/result")]
        expected = {"answers": {path: http.get(path).json() for path in paths}, "dataset": dataset}
        expected["unfinished"] = server.submit({**EXAMPLE, "trials": 20_000})
        server.progressed(expected["unfinished"])
        server.stop()
        with closing(sqlite3.connect(Path(name) / "data" / "jackfit.db")) as database:
            (FORMATS / f"{version}.sql").write_text("\n".join(database.iterdump()) + "\n")
    (FORMATS / f"{version}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    write(sys.argv[1])
