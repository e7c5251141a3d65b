import numpy as np
import pandas as pd
import polars as pl
import pytest

from jackfit import Client, ConnectionFailed, RequestFailed
from tests.servers import free_port
from tests.support import select, simulate

RNG = np.random.default_rng(0)
DATA = {"y": RNG.gamma(3, size=30), "g": np.array(["a", "b", "c"] * 10)}
DATA["y"][4] = np.nan
MODELS = ["gamma", {"name": "<b>$x$", "family": "weibull", "formula": "y ~ g"}]


@pytest.fixture
def client(server):
    with Client(server.url) as own:
        yield own


def test_every_kind_of_data_gives_the_same_answer(client, tmp_path):
    frame = pd.DataFrame(DATA)
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    kinds = [
        DATA,
        frame,
        frame.convert_dtypes(),
        frame.to_records(index=False),
        frame.to_dict("records"),
        pl.DataFrame(DATA),
        path,
        client.upload(path),
    ]
    for data in kinds:
        found = client.select(data, MODELS).model_dump(exclude_unset=True)
        assert found.pop("name", None) == (path.name if data is path else None)
        assert found == select(DATA, MODELS, include="fit")
    for values in (DATA["y"], frame["y"], pl.Series("y", DATA["y"]), tuple(DATA["y"])):
        assert client.select(values, "gamma").model_dump(exclude_unset=True) == select(
            DATA["y"], "gamma", include="fit"
        )


def test_errors_carry_the_explanation(client):
    with pytest.raises(RequestFailed, match=r"Did you mean 'gamma'\? \(at /models/0\)"):
        client.select([1, 2, 3.5], "gama")
    with pytest.raises(RequestFailed, match="row 2 is infinite"):
        client.select(np.array([1, np.inf, 3.5]))
    with pytest.raises(ConnectionFailed):
        Client(f"http://127.0.0.1:{free_port()}").families()


def test_jobs_are_waited_for_with_progress(client, http):
    seen = []
    result = client.simulate("nested", trials=3000, progress=seen.append)
    assert result.model_dump(mode="json") == simulate(
        **http.get("/v1/studies/nested").json() | {"trials": 3000}
    )
    assert seen[-1].progress.done == 9000
    assert seen[-1].id in [job.id for job in client.jobs("succeeded")]
    assert "<table>" in result._repr_html_()


def test_a_notebook_shows_text_as_text(client):
    shown = client.result(client.start_selection(DATA, MODELS))._repr_html_()
    assert "&lt;b&gt;<span>$</span>x<span>$</span>" in shown
