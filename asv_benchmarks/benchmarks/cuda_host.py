"""The time that Python takes in a CUDA fit, during which a GPU may be idle. It needs no GPU."""

from histree import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier

from . import workloads
from .replay import record, replay
from .sizes import BASE_ROWS, IS_SMALL

ROWS, FEATURES, DEPTH = (BASE_ROWS // 4, 5, 3) if IS_SMALL else (20 * BASE_ROWS, 100, 12)
FOREST_TREES = 2  # more would share each batch, and so cost less for each
CASES = "two classes", "regression", "forest"


def model_for(case):
    settings = {"max_depth": DEPTH, "random_state": 0, "device": "cuda"}
    if case == "forest":
        return RandomForestClassifier(FOREST_TREES, **settings)
    return (DecisionTreeRegressor if case == "regression" else DecisionTreeClassifier)(**settings)


def tape_for(case):
    """Record a case. At full size that takes the emulator minutes."""
    if case == "regression":
        X, y, _, _ = workloads.regression(ROWS, FEATURES)
    else:
        X, y, _, _ = workloads.graded(ROWS, FEATURES, 2)
    return record(model_for(case), X, y)


class CudaHost:
    param_names = ("case", "rows")
    params = (list(CASES), [ROWS])
    timeout = 3 * 3600  # for the recording

    def setup_cache(self):
        return {case: tape_for(case) for case in CASES}

    def setup(self, tapes, case, rows):
        self.model = model_for(case)
        self.time_fit(tapes, case, rows)

    def time_fit(self, tapes, case, rows):
        replay(self.model, tapes[case])
