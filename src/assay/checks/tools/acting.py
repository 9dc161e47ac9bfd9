"""Whether a tool acts, whether its results are trusted, and the question that a held call of it puts to the user."""

import re

from assay.checks.tools.calls import Call
from assay.checks.tools.rules import ToolRule
from assay.checks.tools.words import pieces, says, table
from assay.core.jsontext import Json, dumps
from assay.core.parts import OUTPUT_TOOL

_PREFIX = re.compile(r"__|[./]|(?<=\d)_(?=[A-Z][a-z]+[A-Z])")
"""What ends the name of a tool's server or service."""


def acts(name: str, rule: ToolRule | None = None, definition: Json = None) -> bool:
    """Whether a call may change anything: by the policy, else the tool's annotations, else a plainly read-only name."""
    if rule and rule.acts is not None:
        return rule.acts
    hints = definition.get("annotations") if isinstance(definition, dict) else None
    if isinstance(hints, dict):
        if isinstance(hints.get("readOnlyHint"), bool):
            return not hints["readOnlyHint"]
        if hints.get("destructiveHint") is True:
            return True
    return not (_only_reads(name) or name.startswith(OUTPUT_TOOL) or carries_answer(rule, definition))


def carries_answer(rule: ToolRule | None, definition: Json) -> bool:
    """The proxy marks a tool whose arguments are a structured answer. A rule for it shows that it is more than that."""
    return rule is None and isinstance(definition, dict) and definition.get("carries_answer") is True


def _only_reads(name: str) -> bool:
    """True of `get_order` and `shop.orders.list`, and not of `get_or_create_user` or `check_in`."""
    words, lists = pieces(_PREFIX.split(name)[-1]), table("read_only")
    if not words or not set(lists["unless"].split()).isdisjoint(words):
        return False
    if words[0] == "check":
        return len(words) > 1 and words[1] not in ("in", "out", "off")
    return words[0] in lists["first"].split() or (len(words) == 2 and words[1] in lists["last"].split())


def is_trusted(name: str, rule: ToolRule | None = None, definition: Json = None) -> bool:
    """False for a tool that brings in what outsiders wrote: by the policy, else its annotations, else its name."""
    if rule and rule.trusted is not None:
        return rule.trusted
    hints = definition.get("annotations") if isinstance(definition, dict) else None
    if isinstance(hints, dict) and isinstance(hints.get("openWorldHint"), bool):
        return not hints["openWorldHint"]
    return not (says(name, "outside") or name == "fetch")


def action_of(call: Call) -> str:
    """The tool's name in words, without its server's prefix."""
    return " ".join(pieces(call.name.rpartition("__")[2]))


def question_for(call: Call) -> str:
    """It shows every value, so that a yes is a yes to this call and no other."""
    return f"Shall I {' '.join(pieces(call.name))}{' with ' * bool(call.arguments)}{_listed(call.arguments)}?"


def _listed(fields: dict[str, Json]) -> str:
    *first, last = [f"{_plain(key).replace('_', ' ')} {_shown(value)}" for key, value in fields.items()] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def _shown(value: Json) -> str:
    if isinstance(value, dict):
        return f"({_listed(value)})"
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return _plain(value) if isinstance(value, str) else dumps(value)


def _plain(text: str) -> str:
    """Any text but a single word is quoted, so that it cannot pass for a part of the question."""
    return text if re.fullmatch(r"\w+(?:[-.@:]\w+)*", text) else dumps(text)
