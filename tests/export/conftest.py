"""Fixtures for the tests of exports."""

import pytest

from engines import CONNECTIONS, Engine


@pytest.fixture(scope="module", params=CONNECTIONS)
def engine(request):
    """Each real SQL engine in turn."""
    with CONNECTIONS[request.param]() as connection:
        yield Engine(request.param, connection)
