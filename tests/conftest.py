import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pytest
from hypothesis import settings

from tests import turnstile
from tests.servers import Server

settings.register_profile("quick", max_examples=300, derandomize=True, deadline=None, database=None)
settings.register_profile("long", max_examples=50_000, deadline=None, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def _quiet_arithmetic():
    with np.errstate(all="ignore"):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def gate(tmp_path, monkeypatch):
    monkeypatch.setenv(turnstile.FOLDER, str(tmp_path))
    return turnstile.Turnstile(tmp_path)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def http(server):
    return server.http


@pytest.fixture(scope="session")
def postgres():
    from tests.services import Postgres

    with Postgres() as running:
        yield running
