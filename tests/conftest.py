import pytest
from hypothesis import HealthCheck, settings

from histree.backends.cpu import backend, histograms, partition, search, workers

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=3000)
settings.load_profile("seeded")

# Sizes that send small data down the paths that large data takes.
ROUTES = {
    "subtrees": [],
    "histograms": [(backend, "SMALL_NODE_ROWS", 1)],
    "cramped": [
        (backend, "SMALL_NODE_ROWS", 7),
        (backend, "BATCH_BYTES", 1),
        (backend, "_BATCHES_KEPT", 2),
        (histograms, "_BLOCK_BYTES", 200),
        (histograms, "_TILE_ROWS", 16),
        (partition, "_TILE_ROWS", 16),
        (search, "_JOB_CELLS", 4),
        (workers, "_WORTH_SHARING", 0),
        (workers, "_SHORTEST_CALL", 1),
    ],
}


@pytest.fixture(params=ROUTES)
def route(request, monkeypatch):
    """Run a test once for each way in which the engine can reach a tree."""
    for module, name, value in ROUTES[request.param]:
        monkeypatch.setattr(module, name, value)
    return request.param
