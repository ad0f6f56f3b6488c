"""The layers, the examples and the docs hold together."""

import ast
import doctest
import importlib
import pkgutil
import re
import runpy
from pathlib import Path
from textwrap import dedent

import pytest

import histree

ROOT = Path(__file__).parents[1]
# A module imports only from its own part, and from layers below its own.
LAYERS = [
    {"estimators", "ops", "config"},
    {"export", "storage"},
    {"cluster"},
    {"model", "training", "pruning"},
    {"dispatch"},
    {"backends"},
    {"growing"},
    {"tree"},
    {"data", "parameters", "version"},
]


def histree_imports(path):
    """Yield the parts of histree that a file imports."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, _, rest = (prefix + alias.name).partition(".")
                if package == "histree":
                    yield rest.partition(".")[0]


def test_imports_point_down():
    category = {part: i for i, layer in enumerate(LAYERS) for part in layer}
    package = ROOT / "src" / "histree"
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = path.relative_to(package).parts[0].removesuffix(".py")
        for part in histree_imports(path):
            assert part == own or category[part] > category[own], f"{path} imports {part}"


def test_kernels_never_import_histree():
    paths = list((ROOT / "kernels").rglob("*.py"))
    assert paths
    assert not [path for path in paths if list(histree_imports(path))]


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(histree.__path__, "histree.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_examples_learn_something(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    scores = re.findall(r"accuracy (\d\.\d+)", capsys.readouterr().out)
    assert min(map(float, scores)) > 0.75


def test_python_blocks_in_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    n_blocks = 0
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        names = {}
        for block in re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.DOTALL):
            exec(compile(dedent(block), path.name, "exec"), names)
            n_blocks += 1
    assert n_blocks > 0


def test_the_docs_name_files_that_exist():
    folders = ROOT, ROOT / "src" / "histree", ROOT / "kernels" / "histree_kernels"
    for path in ROOT.glob("docs/*.md"):
        for name in re.findall(r"`([\w/]+/\w+\.(?:py|cuh?))`", path.read_text("utf-8")):
            assert any((folder / name).exists() for folder in folders), f"{path.name}: {name}"
