"""The manual's blocks that need a GPU, which building the site cannot run."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

import histree

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"<!-- needs a GPU -->\n```python\n(.*?)```", re.DOTALL)


def test_the_blocks_that_need_a_gpu_run(cupy):
    # The tutorial's flights would take the emulator too long, so it gets a few such rows.
    rng = np.random.default_rng(0)
    numbers = ["month", "day", "sched_dep_time", "distance"]
    X = pd.DataFrame(rng.integers(30, size=(300, 4)), columns=numbers)
    X["origin"] = rng.choice(["EWR", "JFK", "LGA"], len(X))
    y = X["sched_dep_time"] + 9 * (X["origin"] == "EWR") > 20
    on_cpu = histree.DecisionTreeClassifier(max_depth=5, device="cpu").fit(X, y)

    def is_same(model):
        return np.array_equal(model.predict_proba(X), on_cpu.predict_proba(X))

    names = {"histree": histree, "clone": clone, "X": X, "y": y}
    names |= {"on_cpu": on_cpu, "is_same": is_same}
    for page in DOCS.glob("*/*.md"):
        for block in BLOCK.findall(page.read_text("utf-8")):
            exec(block, names)
    assert names["model"].device_.startswith("cuda")
