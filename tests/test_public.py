"""The public names and signatures are those in public.txt, and each is documented.

Users rely on every line of that list, so lines may be added but not changed or removed. To write
it again, run: python tests/test_public.py
"""

import inspect
import re
from functools import cache, cached_property
from pathlib import Path

import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import histree
from histree import ops, pruning

LIST = Path(__file__).with_name("public.txt")
MODULES = histree, ops, pruning
X, Y = pd.DataFrame({"x": range(8)}), [0, 0, 0, 0, 1, 1, 1, 1]
FROM_SCIKIT_LEARN = re.compile(r"[gs]et_params|get_metadata_routing|set_\w+_request")


def fullest(kind):
    """Return an instance that has every attribute that its class can have."""
    if not hasattr(kind, "fit"):
        return kind()
    if "pruning" in kind().get_params():
        return kind(pruning=pruning.CostComplexity(alpha=0)).fit(X, Y)
    if "oob_score" not in kind().get_params():
        return kind().fit(X, Y)
    return kind(30, bootstrap=True, oob_score=True, oob_importances=True, random_state=0).fit(X, Y)


@cache
def functions_and_objects():
    """Return, by name, the functions and constants, and an instance of each class."""
    model = fullest(histree.DecisionTreeClassifier)
    found = {}
    for module in MODULES:
        for name in module.__all__:
            value = getattr(module, name)
            is_made_by_users = isinstance(value, type) and issubclass(value, BaseEstimator)
            found[f"{module.__name__}.{name}"] = fullest(value) if is_made_by_users else value
    return found | {
        "histree.ops.Candidates": ops.score_thresholds(X, Y, "gini"),
        "histree.ops.FeatureScores": ops.score_features(X, Y, "gini"),
        "histree.ops.Split": ops.best_split(X, Y, "gini"),
        "histree.pruning.PruningTable": model.pruning_table_,
        "model.tree_": model.tree_,
        "model.tree_.tests(node)[i]": model.tree_.tests(0)[0],
        "model.explain(X)": model.explain(X),
    }


def members(value):
    """Return the names of an object's methods and attributes, other than its parameters."""
    if isinstance(value, int | str) or inspect.isfunction(value) or inspect.ismodule(value):
        return []
    parameters = value.get_params(deep=False) if isinstance(value, BaseEstimator) else {}
    names = [name for name in dir(value) if not name.startswith("_") and name not in parameters]
    return [name for name in names if not FROM_SCIKIT_LEARN.fullmatch(name)]


def signature(function):
    """Return the parameters without their types, and with those of free order sorted."""
    bare = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    bare.sort(key=lambda p: p.name if p.kind == p.KEYWORD_ONLY else "")
    return str(inspect.Signature(bare))


def public_lines():
    for name, value in functions_and_objects().items():
        if inspect.isfunction(value):
            yield name + signature(value)
        elif isinstance(value, BaseEstimator):
            yield f"{name}("
            yield from (f"        {p}" for p in signature(type(value))[1:-1].split(", ") if p)
            yield "    )"
        else:
            yield f"{name} = {value}" if isinstance(value, int) else name
        for member in members(value):
            held = getattr(value, member)
            yield f"    .{member}{signature(held) if inspect.ismethod(held) else ''}"

    model = fullest(histree.DecisionTreeClassifier)
    rule = histree.export_rules(model)[0]
    for name, record in {
        "histree.export_rules(model)[i]": rule,
        "histree.export_rules(model)[i]['conditions'][name]": rule["conditions"]["x"],
        "model.explain(X).path(row)[i]": model.explain(X).path(0)[0],
        "model.cost_complexity_pruning_path(X, y)": model.cost_complexity_pruning_path(X, Y),
    }.items():
        yield name
        yield from (f"    [{key!r}]" for key in sorted(record))


def described(value, section):
    """Return the names that a section of a numpydoc docstring describes."""
    sections = re.split(r"^(\w[\w ]*)\n-+$", inspect.getdoc(value), flags=re.MULTILINE)
    text = dict(zip(sections[1::2], sections[2::2], strict=True)).get(section, "")
    return {n for names in re.findall(r"^\w[\w, ]*\w|^\w", text, re.M) for n in names.split(", ")}


def test_names_and_signatures_are_those_of_the_list():
    assert list(public_lines()) == LIST.read_text("utf-8").splitlines()


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_a_module_offers_only_its_public_names(module):
    assert dir(module) == sorted(module.__all__)


def test_every_name_and_parameter_is_documented():
    faults = []
    for name, value in functions_and_objects().items():
        calls = {name: value} if inspect.isfunction(value) else {}
        if isinstance(value, BaseEstimator):
            calls[name] = type(value)
        for member in members(value):
            held = inspect.getattr_static(type(value), member, None)
            if inspect.isfunction(held):
                calls[f"{name}.{member}"] = getattr(value, member)
            elif not (isinstance(held, property | cached_property) and held.__doc__):
                faults += [f"{name}.{member}"] * (member not in described(value, "Attributes"))
        for called, call in calls.items():
            parameters = set(inspect.signature(call).parameters)
            if not call.__doc__ or described(call, "Parameters") != parameters:
                faults.append(called)
    assert faults == []


def test_the_api_reference_lists_every_name():
    page = (Path(__file__).parents[1] / "docs" / "reference" / "api.rst").read_text("utf-8")
    listed = set(re.findall(r"^(?:   |\.\. data:: )(\w+)$", page, re.MULTILINE))
    assert listed == {name for module in MODULES for name in module.__all__} - {"ops", "pruning"}


if __name__ == "__main__":
    LIST.write_text("".join(f"{line}\n" for line in public_lines()), "utf-8")
