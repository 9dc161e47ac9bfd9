"""pyproject.toml declares what the source imports, and constraints.txt pins versions within its bounds."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOR_USERS = [
    requirement
    for lines in (PROJECT["dependencies"], *(EXTRAS[name] for name in EXTRAS.keys() - {"all", "dev", "oracles"}))
    for requirement in map(Requirement, lines)
    if requirement.name != "assay"
]
# Standard from Python 3.14, and what `dask[distributed]` installs.
PROVIDED = {"assay", "compression", "distributed", *sys.stdlib_module_names}


def test_every_import_is_declared():
    text = "\n".join(file.read_text("utf-8") for file in (ROOT / "src").rglob("*.py"))
    found = re.findall(r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?(?:  #.*)?$)", text, re.MULTILINE)
    imported, owners = set(map("".join, found)) - PROVIDED, packages_distributions()
    declared = {canonicalize_name(requirement.name) for requirement in FOR_USERS}
    assert "pydantic" in imported
    assert {name for name in imported if declared.isdisjoint(map(canonicalize_name, owners.get(name, ())))} == set()


def test_every_dependency_has_a_lower_bound_and_a_pin_within_its_bounds():
    pins = re.findall(r"^(\S+)==(\S+)", (ROOT / "constraints.txt").read_text("utf-8"), re.MULTILINE)
    versions = {canonicalize_name(name): version for name, version in pins}
    for requirement in FOR_USERS:
        assert any(bound.operator == ">=" for bound in requirement.specifier), requirement
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier, requirement
