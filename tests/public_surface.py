"""All that users may rely on, a line each: Python names, commands, options, routes, finding codes and settings.

`python -m tests.public_surface` rewrites public_surface.txt. A member of a class is public once it is added there by
hand. A line that leaves the file needs an upgrade step in CHANGELOG.md.
"""

import ast
import importlib
import inspect
from collections import defaultdict
from pathlib import Path
from typing import get_args

import typer.main
from pydantic import BaseModel

import assay
from assay.checks.style import RULES
from assay.cli.main import app
from assay.core.verdict import KINDS, Status
from assay.guard.registry import load_checks
from assay.server.app import create_app

SNAPSHOT = Path(__file__).with_suffix(".txt")
SOURCE = Path(assay.__file__).parent
PACKAGES = [
    "assay",
    *(f"assay.{name}" for name in ("agents", "batteries", "canon", "choice", "compare", "ledger", "repair", "scoring")),
    *sorted(f"assay.integrations.{path.stem}" for path in (SOURCE / "integrations").glob("[a-z]*")),
]
MAKE_FINDINGS = ("agents", "checks", "core", "grading", "guard", "maths", "repair", "support")


def listed():
    return set(SNAPSHOT.read_text("utf-8").splitlines())


def python_names():
    known = listed()
    for module in map(importlib.import_module, PACKAGES):
        for name in getattr(module, "__all__", ()):
            yield (path := f"{module.__name__}.{name}")
            if inspect.isclass(found := getattr(module, name)):
                members = {*dir(found), *getattr(found, "model_fields", ()), *inspect.get_annotations(found)}
                yield from known & {f"{path}.{member}" for member in members}


def options(command, path):
    yield from (f"{path} {flag}" for parameter in command.params for flag in parameter.opts if flag.startswith("-"))
    for name, inner in getattr(command, "commands", {}).items():
        yield f"{path} {name}"
        yield from options(inner, f"{path} {name}")


def routes():
    """Those that /openapi.json describes."""
    for path, methods in create_app(assay.Guard(policy=assay.Policy(fast=True))).openapi()["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in methods)


def _models_in(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)


def _keys(model, path):
    model.model_rebuild()
    for name, field in model.model_fields.items():
        yield (key := f"{path}{field.alias or name}")
        is_by_name = getattr(field.annotation, "__origin__", None) is dict
        for inner in _models_in(field.annotation):
            yield from _keys(inner, f"{key}.{'*.' * is_by_name}")


def settings():
    yield from _keys(assay.Policy, "setting ")
    for check in load_checks(assay.Policy(checks={"style": {}})):
        yield from _keys(type(check), f"setting checks.{check.name}.")


def _places_of_code(nodes):
    """For each function or class that takes a `code`, its places among the arguments."""
    places = defaultdict(set)
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            names = [argument.arg for argument in node.args.args if argument.arg != "self"]
        elif isinstance(node, ast.ClassDef):
            names = [field.target.id for field in node.body if isinstance(field, ast.AnnAssign)]
        else:
            continue
        places[node.name] |= {place for place, name in enumerate(names) if name == "code"}
    return places


def _given_as_code(node, places):
    """The expressions that a node passes or assigns as a `code`, or puts after a status or before a message."""
    match node:
        case ast.keyword(arg="code") | ast.Assign(targets=[ast.Name(id="code")]):
            return [node.value]
        case ast.Assign(targets=[ast.Name(id="_CODES")], value=ast.Dict()):
            return node.value.values
        case ast.Tuple(elts=[ast.Constant(value=status), code, *_]) if status in get_args(Status):
            return [code]
        case ast.Tuple(elts=[code, ast.Name(id="message")]):
            return [code]
        case ast.Tuple(elts=[code, ast.Constant(value=str(message))]) if " " in message and message.endswith("."):
            return [code]
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return [argument for place, argument in enumerate(node.args) if place in places[name]]
    return []


def _texts(node):
    match node:
        case ast.Constant(value=str(text)) if text.isidentifier() and text not in get_args(Status):
            yield text
        case ast.JoinedStr(values=[ast.Constant(value=start), _]) if start.isidentifier():
            yield f"{start}*"
        case ast.IfExp():
            yield from (*_texts(node.body), *_texts(node.orelse))
        case ast.BoolOp():
            yield from (text for value in node.values for text in _texts(value))


def finding_codes():
    """Those of findings and repairs. They are read from the source, since no one case makes them all."""
    files = [file for package in MAKE_FINDINGS for file in (SOURCE / package).rglob("*.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    places = _places_of_code(nodes)
    compared = {side for node in nodes if isinstance(node, ast.Compare) for side in node.comparators}
    written = {
        text for node in set(nodes) - compared for given in _given_as_code(node, places) for text in _texts(given)
    }
    return {f"code {code}" for code in (*written, *KINDS, *RULES)}


def offered():
    return {*python_names(), *options(typer.main.get_command(app), "assay"), *routes(), *finding_codes(), *settings()}


if __name__ == "__main__":
    before, now = listed(), offered()
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(now)), "utf-8")
    print(*(f"- {line}" for line in sorted(before - now)), *(f"+ {line}" for line in sorted(now - before)), sep="\n")
