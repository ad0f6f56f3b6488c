"""The largest input that is accepted."""

MAX_ROWS = 2**31 - 1  # histograms count rows in 32 bits
MAX_FEATURES = 2**20
MAX_CATEGORIES = 2**20  # of a categorical feature
MAX_CLASSES = 4096  # every node stores a share for each
MAX_OUTPUTS = 2048  # the columns of y

# Impurities and gains are squares of these two.
MAX_TARGET = 1e150
MIN_TARGET_RANGE = 1e-140
# A fractional split may make this many parts of rows, or MAX_PARTS_A_ROW of each if that is more.
MAX_PARTS = 50_000_000
MAX_PARTS_A_ROW = 16
# Each split may also add this many parts for each row that its node weighs. What the splits of a
# tree add beyond that may come to MAX_PARTS in all.
FREE_PARTS_A_ROW = 1000
# The multiway splits of a tree's nodes that hold mostly parts may have this many branches in all,
# or PART_BRANCHES_A_ROW for each row if that is more.
MAX_PART_BRANCHES = 1_000_000
PART_BRANCHES_A_ROW = 16


def check_shape(n_rows: int, n_features: int) -> None:
    """Refuse a table that is empty or too large."""
    shape = f"(shape=({n_rows}, {n_features})) while a minimum of 1 is required."
    if n_rows == 0:
        raise ValueError(f"X has no rows: 0 sample(s) {shape}")
    if n_features == 0:
        raise ValueError(f"X has no columns: 0 feature(s) {shape}")
    if n_rows > MAX_ROWS:
        raise ValueError(f"X has {n_rows:,} rows; the limit is {MAX_ROWS:,}.")
    if n_features > MAX_FEATURES:
        raise ValueError(f"X has {n_features:,} features; the limit is {MAX_FEATURES:,}.")
