"""How large the suite's data is. HISTREE_BENCH_SIZE=small shrinks all of it."""

import os

# Small must still give nodes that are large enough for histograms a few splits down.
_BASE_ROWS = {"full": 500_000, "small": 20_000}

_size = os.environ.get("HISTREE_BENCH_SIZE", "full")
if _size not in _BASE_ROWS:
    raise ValueError(f"HISTREE_BENCH_SIZE must be one of {list(_BASE_ROWS)}, not {_size!r}.")

# Every benchmark has its rows as a parameter, so asv never compares results of different sizes.
BASE_ROWS = _BASE_ROWS[_size]
IS_SMALL = _size == "small"
