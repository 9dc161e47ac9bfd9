"""Reading a reviewer's reply strictly. Only a stance that it gives as its own counts, and two stances are none."""

import re
from dataclasses import dataclass, field
from typing import Literal

from assay.core.jsontext import Json, load_at
from assay.repair.wording import pattern
from assay.text.reasoning import separate_reasoning

Stance = Literal["stands", "revise", "reject"]

STANCES: tuple[Stance, ...] = ("reject", "revise", "stands")
"""In the order in which they win a tie."""

_MOST_OBJECTS = 8
_REACH = 200
_DRESS = r"""[\s*_`#>\[\]"'“”]*"""
_OPENING = rf"{_DRESS}(?:{{stance_label}}{_DRESS}[:=]{_DRESS})?(?P<word>{{stands}}|{{revise}}|{{reject}})[*_`\]\"'”]*"
_ALONE = re.compile(r"[ \t]*(?:[.,;:!—–(\n]|-\s|$)")
_OBJECT = re.compile(r"^[ \t]*(?:```(?:json)?[ \t]*)?(?=\{)", re.MULTILINE)
_FIELD = re.compile(r"^[ \t*_#-]{0,8}([A-Za-z]{4,12}(?: [a-z]{4,8})?)[*_]{0,2}[ \t]?:[*_]{0,2}", re.MULTILINE)
_FIELDS = ("stance", "verdict", "vote", "critique", "confidence", "quot", "evidence", "proposal")
_QUOTED = re.compile(r'"([^"\n]+)"|“([^“”\n]+)”')
_CONFIDENCE = re.compile(r"\s*(\d{1,3}(?:\.\d{1,20})?|\.\d{1,20})\s*(%|/\s?100?(?!\d))?")


@dataclass(frozen=True)
class Ballot:
    stance: Stance
    critique: str = ""
    confidence: float | None = None
    quotations: list[str] = field(default_factory=list)
    proposal: str | None = None


def read_ballot(reply: str) -> Ballot | None:
    """None if the reply takes no stance, or more than one."""
    text = separate_reasoning(reply).answer.strip()
    objects, prose = _objects(text)
    stated = [_stance(str(found.get("stance", found.get("verdict")))) for found in objects]
    lines = prose.splitlines()
    stated += [_stance(line) for line in lines if pattern(rf"{_DRESS}{{stance_label}}{_DRESS}[:=]").match(line)]
    stated += [opening] if (opening := _stance(prose)) else []
    if not objects and "stands" in stated and _dissents(prose):
        return None
    if len(set(stated)) != 1 or (stance := stated[0]) is None:
        return None
    fields = objects[0] if objects else _labelled(prose)
    quotations: Json = next((value for name, value in fields.items() if name.startswith(("quot", "evidence"))), [])
    proposal = fields.get("proposal")
    return Ballot(
        stance,
        str(fields.get("critique") or "").strip(),
        _confidence(fields.get("confidence")),
        [str(item) for item in (quotations if isinstance(quotations, list) else [quotations]) if item],
        proposal.strip() or None if isinstance(proposal, str) else None,
    )


def _dissents(prose: str) -> bool:
    """Whether a reviewer's own words, outside its quotations and labelled fields, find fault."""
    fields = (label.start() for label in _FIELD.finditer(prose) if label[1].lower().startswith(_FIELDS[3:]))
    own = _QUOTED.sub("", prose[: next(fields, len(prose))])
    clauses = (clause for clause in re.split(r"[.,;\n]", own) if pattern("{dissent}").search(clause))
    return any(not pattern(r"{no_fault}.*{dissent}").search(clause[-_REACH:]) for clause in clauses)


def _stance_of(word: str) -> Stance:
    return next(stance for stance in STANCES if pattern(f"{{{stance}}}").fullmatch(word))


def _stance(text: str) -> Stance | None:
    """The stance with which a text opens."""
    text = text.replace("_", " ")
    if not (opening := pattern(_OPENING).match(text)):
        return None
    word, rest = opening["word"], text[opening.end() :]
    stance = _stance_of(word)
    stressed = word.isupper() or rest.lower().startswith(" because")
    if not _ALONE.match(rest) and (not stressed or pattern("{plain_stance}").match(word) or rest[:1] in "?/|"):
        return None
    clause = re.split(r"[.!\n]", _QUOTED.sub("", rest), maxsplit=1)[0]
    others = {
        _stance_of(found[0]) for found in pattern("(?!{plain_stance})(?:{stands}|{revise}|{reject})").finditer(clause)
    }
    hedged = stance == "stands" and pattern(r"\W*{reservation}|\s*[:=]\W*no\W*(?:\n|$)").match(rest)
    return None if others - {stance} or hedged else stance


def _objects(text: str) -> tuple[list[dict[str, Json]], str]:
    """The JSON objects that begin a line and give a stance, and the text without them."""
    found, prose, end = [], [], 0
    for opening in list(_OBJECT.finditer(text))[:_MOST_OBJECTS]:
        if opening.start() < end:
            continue
        try:
            record, after = load_at(text, opening.end())
        except ValueError:
            # Its lines must not be read as prose: it may be cut short, or give two stances.
            return [{}], ""
        record = {name.lower(): value for name, value in record.items()}
        if "stance" in record or "verdict" in record:
            if text[after : after + _REACH].lstrip(" ,").startswith("{"):  # a second object on the same line
                return [{}], ""
            found.append(record)
            prose.append(text[end : opening.start()])
            end = after
    return found, "".join([*prose, text[end:]])


def _labelled(text: str) -> dict[str, Json]:
    """The fields of a reply in prose: each runs from its label to the next."""
    labels = [label for label in _FIELD.finditer(text) if label[1].lower().startswith(_FIELDS)]
    fields: dict[str, Json] = {"critique": text}
    quoting = []
    for label, end in zip(labels, [*(label.start() for label in labels[1:]), len(text)], strict=False):
        name, value = label[1].lower(), text[label.end() : end].strip()
        if name.startswith(("quot", "evidence")):
            quoting.append(value)
        elif value.lower().strip(".") not in ("none", "null", "n/a"):
            fields[name] = value.strip('"“”') if name == "proposal" else value
    if not quoting:
        return fields | {
            "quotations": _in_quotation_marks(text[: labels[-1].start()] if "proposal" in fields else text)
        }
    lines = [line.strip(" \t-*>") for value in quoting for line in value.splitlines()]
    return fields | {"quotations": [quote for line in lines for quote in _in_quotation_marks(line) or [line]]}


def _in_quotation_marks(text: str) -> list[str]:
    return [straight or curly for straight, curly in _QUOTED.findall(text)]


def _confidence(given: Json) -> float | None:
    if not (found := _CONFIDENCE.match(str(given))):
        return None
    number, scale = float(found[1]), found[2]
    whole = 10 if scale and scale.endswith("10") else 100 if scale or number > 1 else 1
    return round(number / whole, 6) if number <= whole else None
