"""Read the worked examples and reference results that are kept outside the repository."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2] / "shared" / "oracles"

needs_oracles = pytest.mark.skipif(
    not ROOT.is_dir() and not os.environ.get("CI"), reason="../shared/oracles is absent"
)


def read_data(path):
    """Return a CSV's features and target, as its schema describes them."""
    schema = json.loads(path.with_suffix(".schema.json").read_text("utf-8"))
    frame = pd.read_csv(path)
    return frame[schema["features"]], frame[schema["target"]]


def textbook(name):
    """Return an example's features, target, figures and trees."""
    example = json.loads((ROOT / "textbook" / "expected.json").read_text("utf-8"))[name]
    X, y = read_data(ROOT / "textbook" / example["data"]) if example["data"] else (None, None)
    figures = {key: figure["value"] for key, figure in example["figures"].items()}
    return X, y, figures, example["trees"]


def depth_first(node):
    """List the nodes of a nested tree."""
    return [node, *(below for child in node.get("children", []) for below in depth_first(child))]
