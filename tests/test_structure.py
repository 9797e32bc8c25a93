"""Imports run one way, and the formulas stay apart from the machinery that fits."""

import ast
import graphlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "core": {"core"},
    "numerics": {"core", "numerics"},
    "problems": {"core", "numerics", "problems"},
    "fit": {"core", "numerics", "problems", "fit"},
    "player": {"core", "player"},
}
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(
        path.read_text("utf-8")
    )
    for folder in MAY_IMPORT
    for path in sorted(ROOT.glob(f"mmviz/{folder}/**/*.py"))
}


def imports(module):
    """List the package's modules that one imports anywhere, even inside a function."""
    for node in ast.walk(TREES[module]):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            names = [name if name in TREES else node.module for name in names]
        yield from (name for name in names if name.split(".")[0] == "mmviz")


def nodes(folder, kind):
    for module, tree in TREES.items():
        if module.startswith(f"mmviz.{folder}."):
            yield from ((module, n) for n in ast.walk(tree) if isinstance(n, kind))


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    wrong = [
        f"{module} imports {name}"
        for module in TREES
        if module.startswith(f"mmviz.{folder}.")
        for name in imports(module)
        if f"{name}.".split(".")[1] not in MAY_IMPORT[folder]
    ]
    assert not wrong, "\n".join(wrong)


def test_there_is_no_import_cycle():
    graph = {module: set(imports(module)) for module in TREES}
    order = list(graphlib.TopologicalSorter(graph).static_order())  # or CycleError
    assert order.index("mmviz.core.problem") < order.index("mmviz.core.solve")


def test_a_formula_never_runs_the_engine():
    running = {"mmviz.core.solve", "mmviz.core.trace"}
    wrong = [
        module
        for module in TREES
        if module.startswith(("mmviz.problems.", "mmviz.numerics."))
        and running & set(imports(module))
    ]
    assert not wrong


def test_each_objective_is_written_apart_from_its_surrogate():
    """Otherwise `check` would compare the surrogate with itself."""
    wrong = [
        module
        for module, function in nodes("problems", ast.FunctionDef)
        if function.name == "objective"
        for node in ast.walk(function)
        if getattr(node, "attr", "") in ("surrogate", "block_surrogate", "e_step")
    ]
    assert not wrong


def test_a_fit_sets_no_attribute_of_another_object():
    wrong = [
        f"{module}: {ast.unparse(node)}"
        for module, node in nodes("fit", ast.Attribute)
        if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) != "self"
    ]
    assert not wrong
