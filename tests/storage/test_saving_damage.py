"""A damaged, edited or newer file gives a clear error, or else a model that is safe to use."""

import contextlib
import copy
import faulthandler
import json
import struct
import sys
import tracemalloc
import warnings
import zlib

import numpy as np
import pytest

from drawing import SEEDS, for_random
from every_model import trees_of
from histree.estimators.loading import load
from histree.pruning import CostComplexity
from histree.storage import versions
from histree.storage.files import read_state, write_state
from saved import examples

NAMES = [*examples.models(), *examples.boosted_models()]
PREFIX = struct.Struct("<8sIQQ")
ROWS = examples.rows(150, 200)[0]
ODD_VALUES = [
    *(None, True, -1, 0, 1, 3, 2**31, 10**30, -0.5, 1e308, "", "number", "category", "ordered"),
    *("RandomForestClassifier", "ID3Regressor", "os.system", [], [[]], [None], {}, {"type": 1}),
    *({"type": tag, "value": "1e999999999"} for tag in ("decimal", "float", "date", "pickled")),
    {"type": "datetime", "value": "2024-01-01T00:00", "zone": "Nowhere"},
    {"type": "fraction", "value": [1, 0]},
    {"type": "set", "value": [{"type": "list", "value": []}]},
    *(np.zeros(0, "i4"), np.zeros(3), np.zeros((2, 2), "i4"), np.array(["a", "a"]), np.array(1)),
]


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)  # which would take most of the time
    load(stored("extra_regressor"))  # so that no compilation counts against the memory of a load
    faulthandler.dump_traceback_later(600, exit=True, file=sys.__stderr__)  # a kernel could hang
    yield tmp_path / "model.histree"
    faulthandler.cancel_dump_traceback_later()


def stored(name):
    return examples.THIS_RELEASE / f"{name}.histree"


def state_of(name):
    return copy.deepcopy(read_state(stored(name), 2**20))


def sealed(header, data=b"", version=1):
    body = PREFIX.pack(b"\x89histree", version, len(header), len(data)) + header + data
    return body + struct.pack("<I", zlib.crc32(body))


def parts_of(name):
    content = stored(name).read_bytes()
    stop = PREFIX.size + PREFIX.unpack_from(content)[2]
    return content[PREFIX.size : stop], content[stop:-4]


def places(record):
    """Yield each container in a state, with each of its keys."""
    for key in list(record) if isinstance(record, dict) else range(len(record)):
        yield record, key
        if isinstance(record[key], dict | list):
            yield from places(record[key])


def assert_walkable(tree, categories):
    """Check node by node, in plain Python, all that the kernels index by."""
    waiting, n_seen = [0], 0
    while waiting:
        node = waiting.pop()
        assert node == n_seen
        n_seen, children, tests = n_seen + 1, tree.children(node).tolist(), tree.tests(node)
        waiting += children[::-1]
        assert bool(children) == bool(tests) == (tree.feature[node] >= 0)
        assert tree.missing_branch[node] in (-2, *range(len(children)))
        for test in tests:
            assert 0 <= test.feature < len(categories)
            assert all(0 <= feature < len(categories) for feature in test.weights)
            branches = {test.low_branch, 1 - test.low_branch}
            if test.edges:
                branches = set(range(len(test.edges) + 1))
            elif test.threshold is None:
                own = range(len(categories[test.feature]))
                branches = {test.branches.get(category, test.other_branch) for category in own}
                assert set(test.branches) <= set(own)
            assert branches <= {None, *range(len(children))}
    assert n_seen == tree.node_count
    assert np.isfinite(tree.value).all()


def load_in_little_memory(path, **options):
    """Return the model, or the message of its refusal."""
    tracemalloc.start()
    try:
        return load(path, **options)
    except ValueError as error:
        return str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 4 * 2**20


def assert_refused_or_sound(path):
    with warnings.catch_warnings(action="ignore"):
        model = load_in_little_memory(path)
        if isinstance(model, str):
            assert model.startswith("Cannot load")
            return
        for tree in trees_of(model):
            assert_walkable(tree, model.categories_)
        for member in getattr(model, "estimators_", [model] if hasattr(model, "tree_") else []):
            assert np.all(member.tree_.n_classes == getattr(model, "n_classes_", 1))
            member.set_params(n_jobs=None, handle_unknown="missing")  # which may have been edited
            assert member.prune(CostComplexity(alpha=0.01)).get_n_leaves() >= 1
        with contextlib.suppress(ValueError):  # an edit may have changed the columns, or n_jobs
            assert len(model.predict(ROWS)) == len(ROWS)
            if hasattr(model, "predict_quantiles"):
                assert np.isfinite(model.predict_quantiles(ROWS, 0.5)).all()


@for_random(150, seed=SEEDS, name=NAMES, damage=["cut", "flip", "add"])
def test_any_accident_is_noticed(seed, name, damage, path):
    rng, content = np.random.default_rng(seed), bytearray(stored(name).read_bytes())
    at = int(len(content) ** rng.random()) - 1  # often in the prefix
    if damage == "cut":
        del content[at:]
    elif damage == "flip":
        content[at] ^= 1 << int(rng.integers(8))
    else:
        content.insert(at, 0)
    path.write_bytes(content)
    assert load_in_little_memory(path).startswith("Cannot load")


@for_random(150, seed=SEEDS, name=NAMES, part=[0, 1])
def test_bytes_changed_under_a_right_checksum(seed, name, part, path):
    rng, parts = np.random.default_rng(seed), list(map(bytearray, parts_of(name)))
    for at in rng.integers(len(parts[part]), size=rng.integers(1, 3)):
        parts[part][at] ^= 1 << int(rng.integers(8))
    path.write_bytes(sealed(*parts))
    assert_refused_or_sound(path)


@for_random(200, seed=SEEDS, name=NAMES, value=[*ODD_VALUES, ..., ..., ...])
def test_edited_fields(seed, name, value, path):
    state = state_of(name)
    choices = [place for place in places(state) if place[1] != "format"]
    record, key = choices[np.random.default_rng(seed).integers(len(choices))]
    if value is ...:
        del record[key]
    else:
        record[key] = value
    write_state(path, state)
    assert_refused_or_sound(path)


@for_random(200, seed=SEEDS, name=NAMES)
def test_edited_indices(seed, name, path):
    rng, state = np.random.default_rng(seed), state_of(name)
    arrays = [record[key] for record, key in places(state) if isinstance(record[key], np.ndarray)]
    arrays = [array for array in arrays if array.size and array.dtype in ("i4", "u1")]
    array = arrays[rng.integers(len(arrays))]
    array[rng.integers(len(array))] = rng.choice([*range(-3, 12), len(array), 2**31 - 1, -(2**31)])
    write_state(path, state)
    assert_refused_or_sound(path)


@pytest.mark.parametrize(
    ("name", "place", "value", "problem"),
    [
        ("cart_regressor", "tree.nodes.parent.0", 1, "no root"),
        ("cart_regressor", "tree.nodes.parent.1", 2, "does not follow its parent"),
        ("cart_regressor", "tree.nodes.parent.2", 2, "does not follow its parent"),
        ("cart_regressor", "tree.nodes.parent.-1", 1, "depth-first"),
        ("cart_regressor", "tree.nodes.feature.0", 10, "feature that does not exist"),
        ("cart_regressor", "tree.nodes.feature.-1", 0, "a split has none"),
        ("cart_regressor", "tree.nodes.missing_branch.0", 2, "branch that does not exist"),
        ("cart_regressor", "tree.nodes.weight.0", np.nan, "a weight"),
        ("cart_regressor", "tree.values.3", np.inf, "not finite"),
        ("cart_regressor", "tree.levels.level.0", 4, "category does not exist"),
        ("cart_regressor", "tree.levels.level.1", 0, "not in order"),
        ("cart_regressor", "tree.levels.branch.0", 2, "branch that does not exist"),
        ("cart_regressor", "tree.criterion", "gini", "criterion 'gini' is unknown"),
        ("cart_regressor", "parameters.random_state.position", 10**6, "position"),
        ("cart_regressor", "estimator", "ID3Classifier", "classes do not suit"),
        ("cart_classifier", "tree.tie_order.0", 3, "order of ties"),
        ("cart_classifier", "tree.class_weights", np.ones(2), "wrong shape"),
        ("cart_classifier", "tree.values.0", 0.9, "do not add up"),
        ("cart_classifier", "classes.value", ["a", "b"], "wrong shape"),
        ("cart_classifier", "classes.value.0", {"type": "list", "value": []}, "cannot be hashed"),
        ("id3_classifier", "features.1.levels", list("abcde"), "a branch for each category"),
        ("id3_classifier", "features.1.kind", "number", "feature that has none"),
        ("forest_classifier", "members", [], "no trees"),
        ("forest_classifier", "members.0.estimator", "RandomForestClassifier", "not a tree"),
        ("forest_classifier", "members.2.tree.nodes.feature.0", 10, "does not exist"),
        ("extra_classifier", "importances.means", np.ones(2), "wrong shape"),
        ("extra_classifier", "draws.n_rows", 3, "'rows' are out of range"),
        ("extra_classifier", "draws.rows.1", 0, "'rows' are out of order"),
        ("extra_classifier", "draws.rates.0", 1e30, "rate of draws is out of range"),
        ("extra_classifier", "draws.rates.0", np.nan, "rate of draws is out of range"),
        ("extra_classifier", "members.0.parameters.random_state", -1, "has no seed"),
        ("extra_regressor", "leaf_targets.targets.0", 1e9, "'targets' are out of order"),
        ("extra_regressor", "leaf_targets.weights", np.zeros(150), "weight is out of range"),
        ("extra_regressor", "leaf_targets.leaves", [None], "an entry for each tree"),
        ("extra_regressor", "leaf_targets.leaves.1.0", 15, "leaf does not exist"),
        ("boosted_classifier", "boosting.trees", [], "whole rounds"),
        ("boosted_classifier", "boosting.loss", "poisson", "loss 'poisson' is unknown"),
        ("boosted_regressor", "boosting.baseline.0", np.nan, "baseline is not finite"),
        ("boosted_regressor", "boosting.trees.1.nodes.feature.0", 10, "does not exist"),
        ("adaboost_classifier", "votes.weights.0", -1.0, "weight is out of range"),
        ("adaboost_classifier", "votes.weights", np.ones(1), "a tree has no weight"),
        ("costs_classifier", "tree.decision.costs.0", -1.0, "cost is out of range"),
        ("chaid_classifier", "tree.tests.threshold.1", np.inf, "intervals do not rise"),
        ("chaid_classifier", "tree.tests.low_branch.1", 2, "order of their branches"),
        ("chaid_classifier", "tree.significance.log_p.0", 1.0, "p-value is out of range"),
        ("chaid_classifier", "tree.significance.node.0", 2, "p-value has no split"),
        ("oblique_classifier", "tree.terms.feature.0", 10, "term's feature does not exist"),
        ("oblique_classifier", "tree.terms.feature.1", 1, "term's feature is not a number"),
        ("oblique_classifier", "tree.terms.weight.0", np.nan, "term is not finite"),
    ],
)
def test_the_error_names_the_fault(name, place, value, problem, path):
    record = state = state_of(name)
    *keys, last = (int(key) if key[-1].isdigit() else key for key in place.split("."))
    for key in keys:
        record = record[key]
    record[last] = value
    write_state(path, state)
    with warnings.catch_warnings(action="ignore"), pytest.raises(ValueError, match=problem):
        load(path)


def arrays(dtype, shape, count=1):
    return json.dumps({"a": [{"$array": dtype, "shape": shape, "offset": 0}] * count}).encode()


@pytest.mark.parametrize(
    ("header", "problem"),
    [
        (b"[" * 100_000, "JSON cannot be read"),
        (b"9" * 100_000, "JSON cannot be read"),
        (arrays("<f8", [10**12]), "out of bounds"),
        (arrays("<f8", [10_000], count=1000), "out of bounds"),
        (arrays("<U99999999", [1]), "out of bounds"),
        (arrays("<f8", [10**12, 0]), "impossible shape"),
        (arrays("<U0", [10**12]), "unknown type"),
        (arrays("|O", [1]), "unknown type"),
        (arrays("<U1", [1]), "not Unicode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_small_file_cannot_ask_for_much_memory(header, problem, path):
    path.write_bytes(sealed(header, b"\xff" * 80_000))
    assert problem in load_in_little_memory(path)


def test_a_file_past_the_limit_is_not_read(path):
    with path.open("wb") as file:
        file.truncate(2**31 + 1)
    assert "max_bytes is 2,147,483,648" in load_in_little_memory(path)
    assert "not a file that" in load_in_little_memory(path, max_bytes=2**32)


def test_a_pickle_is_not_opened():
    with pytest.raises(ValueError, match="not a file that"):
        load(stored("cart_classifier").with_suffix(".pickle"))


def test_a_newer_format_asks_for_an_upgrade(path):
    path.write_bytes(sealed(b"in some new layout", version=versions.FORMAT_VERSION + 1))
    with pytest.raises(ValueError, match="upgrade histree"):
        load(path)
    model = load(stored("id3_regressor"))
    state = model.__getstate__()
    state["_histree_state"]["format"] += 1
    with pytest.raises(ValueError, match=r"Cannot unpickle.*upgrade histree"):
        type(model)().__setstate__(state)


def test_an_older_format_is_upgraded(monkeypatch):
    steps = [*versions._UPGRADES, lambda state: state | {"device": "upgraded"}]
    monkeypatch.setattr(versions, "_UPGRADES", steps)
    monkeypatch.setattr(versions, "FORMAT_VERSION", 1 + len(steps))
    assert load(stored("id3_regressor")).device_ == "upgraded"


def test_a_record_of_gaps_has_an_element_for_each_node(path):
    state = state_of("cart_regressor")
    state["tree"]["met_gaps"] = np.ones(2, np.bool_)
    write_state(path, state)
    with pytest.raises(ValueError, match="'met_gaps' has the wrong shape"):
        load(path)


def test_releases_may_differ_in_their_parameters(path):
    state = state_of("c45_classifier")
    del state["parameters"]["max_bins"], state["parameters"]["pruning"]["parameters"]["bound"]
    state["parameters"]["novelty"] = state["a_later_field"] = 1
    write_state(path, state)
    with pytest.warns(UserWarning, match=r"no parameters \['novelty'\]"):
        model = load(path)
    assert (model.max_bins, model.pruning.bound) == (255, "weka")
    assert not hasattr(model, "novelty")
