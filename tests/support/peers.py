"""Skip comparisons that an older scikit-learn cannot take part in."""

import pytest
import sklearn
from packaging.version import Version


def need_scikit_learn(version, reason):
    """Skip the running test if scikit-learn is older than `version`."""
    if Version(sklearn.__version__).release < Version(version).release:
        pytest.skip(f"before scikit-learn {version}, {reason}")
