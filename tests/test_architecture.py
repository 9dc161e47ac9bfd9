"""Rules on the source that import-linter cannot state."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp
import pytest

import assay

ROOT = Path(assay.__file__).parent
# Public in all but their spelling.
UNDERSCORED = {"_asdict", "_replace", "_fields", "_make", "_exit"}
LANGGRAPH_INTERNALS = ROOT / "integrations/langgraph/internals.py"


def test_no_import_cycle_even_inside_a_function_or_for_types():
    graph = grimp.build_graph("assay", cache_dir=None)
    # A function that travels to a cluster by value imports its own module there.
    imports = {name: graph.find_modules_directly_imported_by(name) - {name} for name in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" is imported by ".join(error.args[1]))


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in UNDERSCORED


def is_own_object(node):
    return ast.unparse(node) in ("self", "cls", "super()")


def foreign_private_names(source):
    """The private names that a module imports, or takes from an object, without defining them itself."""
    nodes = list(ast.walk(ast.parse(source)))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute) and is_private(node.attr)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    own |= {node.attr for node in attributes if is_own_object(node.value)}
    paths = [f"{node.module}.{one.name}" for node in nodes if isinstance(node, ast.ImportFrom) for one in node.names]
    imported = {path for path in paths if any(map(is_private, path.split(".")))}
    return imported | {node.attr for node in attributes if node.attr not in own and not is_own_object(node.value)}


def test_a_private_name_is_found_however_it_is_reached():
    source = "from a._b import c\nfrom d import _e\nclass F:\n def _g(self, h): return h._g, h._i, self._j, h._asdict"
    assert foreign_private_names(source) == {"a._b.c", "d._e", "_i"}


def test_no_module_uses_the_private_members_of_another():
    paths = (path for path in ROOT.rglob("*.py") if path != LANGGRAPH_INTERNALS)
    used = {path.relative_to(ROOT).as_posix(): foreign_private_names(path.read_text("utf-8")) for path in paths}
    assert {path: names for path, names in used.items() if names} == {}
