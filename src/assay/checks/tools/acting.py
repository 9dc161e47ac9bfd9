"""Whether a tool acts, and the question that a held call of it puts to the user."""

from assay.checks.tools.calls import Call
from assay.checks.tools.rules import ToolRule
from assay.checks.tools.words import pieces, table
from assay.core.jsontext import Json, dumps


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
    return not _only_reads(name)


def _only_reads(name: str) -> bool:
    """True of `get_order` and `shop.orders.list`, and not of `get_or_create_user` or `check_in`."""
    words, lists = pieces(name.replace("__", ".").replace("/", ".").rpartition(".")[2]), table("read_only")
    if not words or not set(lists["unless"].split()).isdisjoint(words):
        return False
    if words[0] == "check":
        return len(words) > 1 and words[1] not in ("in", "out", "off")
    return words[0] in lists["first"].split() or (len(words) == 2 and words[1] in lists["last"].split())


def question_for(call: Call) -> str:
    """It shows every value, so that a yes is a yes to this call and no other."""
    values = ", ".join(f"{' '.join(pieces(key)) or dumps(key)} {dumps(value)}" for key, value in call.arguments.items())
    return f"Shall I {' '.join(pieces(call.name))}{values and f' ({values})'}?"
