"""The layers, the examples and the docs hold together."""

import ast
import doctest
import graphlib
import importlib.util
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import histree

ROOT = Path(__file__).parents[1]
# A module imports only from its own part, and from layers below its own.
LAYERS = [
    {"estimators", "ops", "config", "compile"},
    {"export", "storage"},
    {"boosting", "rules"},
    {"cluster"},
    {"model", "training", "pruning"},
    {"dispatch"},
    {"backends"},
    {"growing"},
    {"tree"},
    {"data", "parameters", "version"},
    {"user_warnings", "threads"},
]


def import_graph(*packages):
    """Return, for each module in some folders, those of them that it imports anywhere."""
    paths = {}
    for package in packages:
        for path in package.rglob("*.py"):
            parts = path.relative_to(package.parent).with_suffix("").parts
            paths[".".join(parts).removesuffix(".__init__")] = path
    return {module: set(imports_of(module, paths)) for module in paths}


def imports_of(module, paths):
    """Yield a module's imports, also those in functions and under TYPE_CHECKING."""
    path = paths[module]
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in paths)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                if f"{source}.{alias.name}" in paths:
                    yield f"{source}.{alias.name}"
                elif source in paths:
                    yield source


def find_circle(graph):
    """Return the modules of one import circle, or None."""
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


@pytest.fixture(scope="module")
def graph():
    return import_graph(ROOT / "src" / "histree", ROOT / "kernels" / "histree_kernels")


def test_imports_point_down(graph):
    depth = {part: i for i, layer in enumerate(LAYERS) for part in layer}
    for module in (name for name in graph if name.startswith("histree.")):
        own = module.split(".")[1]
        for imported in (name for name in graph[module] if name.startswith("histree.")):
            part = imported.split(".")[1]
            assert part == own or depth[part] > depth[own], f"{module} imports {imported}"


def test_kernels_never_import_histree(graph):
    imported = set().union(*(graph[name] for name in graph if name.startswith("histree_kernels")))
    assert {name.partition(".")[0] for name in imported} == {"histree_kernels"}


def test_only_one_folder_touches_numba():
    imports = re.compile(r"^\s*(?:from|import) ((?:numba|llvmlite)[\w.]*)", re.MULTILINE)
    jit = ROOT / "kernels" / "histree_kernels" / "cpu" / "jit"
    paths = [*(ROOT / "src").rglob("*.py"), *(ROOT / "kernels").rglob("*.py")]
    used = {path: set(imports.findall(path.read_text("utf-8"))) for path in paths}
    assert "numba.core.codegen" in used[jit / "tuned" / "compiler.py"]
    for path, modules in used.items():
        if not path.is_relative_to(jit / "tuned"):
            assert modules <= ({"numba", "numba.extending"} if jit in path.parents else set()), path


def test_no_modules_import_each_other_in_a_circle(graph):
    assert find_circle(graph) is None


@pytest.mark.parametrize(
    "closing_import",
    [
        "import shop.a",
        "from shop import a",
        "from . import a",
        "def later():\n    from shop.a import thing",
        "if TYPE_CHECKING:\n    from .a import Thing",
    ],
)
def test_a_circle_is_found_however_it_is_closed(tmp_path, closing_import):
    package = tmp_path / "shop"
    package.mkdir()
    sources = {"__init__": "", "a": "import shop.b", "b": "from shop.c import x", "c": "import os"}
    for name, source in sources.items():
        (package / f"{name}.py").write_text(source)
    assert find_circle(import_graph(package)) is None
    (package / "c.py").write_text(closing_import)
    assert set(find_circle(import_graph(package))) == {"shop.a", "shop.b", "shop.c"}


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(histree.__path__, "histree.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.name, marks=[pytest.mark.slow] if path.stem == "cluster" else [])
        for path in sorted(ROOT.glob("examples/*.py"))
    ],
)
def test_examples_learn_something(name, capsys):
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    scores = re.findall(r"accuracy (\d\.\d+)", capsys.readouterr().out)
    assert min(map(float, scores)) > 0.75


def test_no_python_block_is_hidden_from_the_build():
    """The site's build runs only the blocks that are fenced in the usual way."""
    for path in [ROOT / "README.md", *ROOT.glob("docs/*/*.md")]:
        fences = re.findall(r"^.*```[ {]*i?py.*$", path.read_text("utf-8"), re.MULTILINE | re.I)
        assert set(fences) <= {"```python"}, path.name


def test_the_docs_name_files_that_exist():
    folders = ROOT, ROOT / "src" / "histree", ROOT / "kernels" / "histree_kernels"
    for path in [ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/*/*.md")]:
        for name in re.findall(r"`([\w/]+/\w+\.(?:py|cuh?))`", path.read_text("utf-8")):
            assert any((folder / name).exists() for folder in folders), f"{path.name}: {name}"
