"""Fixtures for the tests of exports."""

import matplotlib.pyplot as plt
import pytest

from engines import CONNECTIONS, Engine


@pytest.fixture(scope="module", params=CONNECTIONS)
def engine(request):
    """Each real SQL engine in turn."""
    with CONNECTIONS[request.param]() as connection:
        yield Engine(request.param, connection)


@pytest.fixture
def _no_screen():
    plt.switch_backend("agg")
    yield
    plt.close("all")
