"""Read worked examples and reference results.

The project's own `edge_*` sets, each of which pins one rule of C4.5, are in reference/. The other
data have terms of their own, and are kept outside the repository.
"""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[3] / "shared" / "oracles"
EDGE_CASES = Path(__file__).with_name("reference")

needs_oracles = pytest.mark.skipif(
    not ROOT.is_dir() and not os.environ.get("CI"), reason="../shared/oracles is absent"
)


def read_data(path):
    """Return a CSV's features and target, as its schema describes them."""
    schema = json.loads(path.with_suffix(".schema.json").read_text("utf-8"))
    categories = {
        c["name"]: c["categories"] for c in schema["columns"] if c["type"] == "categorical"
    }
    types = {name: pd.CategoricalDtype(declared) for name, declared in categories.items()}
    options = {"keep_default_na": False, "na_values": [""]}
    frame = pd.read_csv(path, dtype=dict.fromkeys(categories, str), **options).astype(types)
    return frame[schema["features"]], frame[schema["target"]]


def textbook(name):
    """Return an example's features, target, figures and trees."""
    example = json.loads((ROOT / "textbook" / "expected.json").read_text("utf-8"))[name]
    X, y = read_data(ROOT / "textbook" / example["data"]) if example["data"] else (None, None)
    figures = {key: figure["value"] for key, figure in example["figures"].items()}
    return X, y, figures, example["trees"]


def reference_runs(tool, folder=ROOT / "reference"):
    """List the data sets and runs of a tool, or just one of each if the oracles are absent."""
    paths = sorted(folder.glob(f"*.{tool}.json"))
    runs = [(p, run) for p in paths for run in json.loads(p.read_text("utf-8")).get("runs", [""])]
    return [(path.name.partition(".")[0], run) for path, run in runs] or [("absent", "")]


def reference(name, tool):
    """Return a tool's results, their features and target, and the probes' features."""
    folder = ROOT / ("rpart_costs" if tool == "costs" else "reference")
    folder = EDGE_CASES if name.startswith("edge_") else folder
    results = json.loads((folder / f"{name}.{tool}.json").read_text("utf-8"))
    X, y = read_data((folder / results["data"]).resolve())
    probes = results.get("probes", [])
    is_blank = [[i in probe["blank"] for i in range(X.shape[1])] for probe in probes]
    probed = X.iloc[[probe["row"] for probe in probes]].reset_index(drop=True)
    return results, X, y, probed.mask(np.reshape(is_blank, probed.shape).astype(bool))


def by_declared_class(model, columns, declared):
    """Rearrange columns that follow `classes_`, with zeros for the classes that have no rows."""
    frame = pd.DataFrame(columns, columns=model.classes_)
    return frame.reindex(columns=declared, fill_value=0.0).to_numpy()


def depth_first(node):
    """List the nodes of a nested tree."""
    return [node, *(below for child in node.get("children", []) for below in depth_first(child))]
