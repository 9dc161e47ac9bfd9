"""SARIF 2.1.0, with the fields that GitHub's code scanning needs and within its limits."""

import gzip
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Literal, TextIO
from urllib.parse import quote

from assay.core.jsontext import Json, dumps, ordered_digest
from assay.files.rows import Region
from assay.reports.escape import one_line, shortened

Level = Literal["error", "warning", "note"]

MOST_RESULTS = 25_000
MOST_GZIPPED_BYTES = 10_000_000
_LONGEST_TEXT = 1_000
_LEVELS: tuple[Level, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Rule:
    id: str
    summary: str
    help: str
    """What a result under it means, and what to do about one."""


@dataclass(frozen=True)
class Result:
    rule: Rule
    level: Level
    message: str
    region: Region
    identity: str
    """Tells it from the rule's other results, and stays the same when its row moves to another line."""
    properties: dict[str, Json] = field(default_factory=dict)


def _text(text: str) -> dict[str, str]:
    """In a message, `{0}` would be a placeholder and `[a](b)` a link."""
    text = one_line(shortened(text, 4 * _LONGEST_TEXT)).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text.strip() or "No message."}


def _uri(file: str) -> str:
    """From the root of the repository that the command runs in, or else from the working folder."""
    path, here = Path(file).resolve(), Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    return quote(path.relative_to(root).as_posix(), errors="replace") if path.is_relative_to(root) else path.as_uri()


def _rule(rule: Rule) -> Json:
    summary, advice = ({"text": one_line(text)[:_LONGEST_TEXT]} for text in (rule.summary, rule.help))
    return {"id": one_line(rule.id), "shortDescription": summary, "fullDescription": advice, "help": advice}


class _Run:
    """It keeps the gravest results that fit, in the order in which they came."""

    def __init__(self, category: str) -> None:
        self._category = category
        self._kept: dict[Level, list[tuple[int, Rule, Json]]] = {level: [] for level in _LEVELS}
        self._uris: dict[str, str] = {}
        self._seen = 0

    def add(self, result: Result) -> None:
        self._seen += 1
        if len(kept := self._kept[result.level]) < MOST_RESULTS:
            kept.append((self._seen, result.rule, self._result(result)))

    def _result(self, result: Result) -> Json:
        file, start, end = result.region.file, result.region.start, result.region.end
        uri = self._uris.get(file) or self._uris.setdefault(file, _uri(file))
        region = {"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column}
        digest = ordered_digest([result.rule.id, uri, result.identity])
        return {
            "ruleId": one_line(result.rule.id),
            "level": result.level,
            "message": _text(result.message),
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
            "partialFingerprints": digest[:16],
            "properties": result.properties,
        }

    def document(self, most: int) -> str:
        kept = sorted([one for level in _LEVELS for one in self._kept[level]][:most], key=lambda one: one[0])
        repeats: Counter[str] = Counter()
        results = []
        for _, _, result in kept:
            repeats[digest := result["partialFingerprints"]] += 1
            results.append(result | {"partialFingerprints": {"primaryLocationLineHash": f"{digest}:{repeats[digest]}"}})
        rules = {rule.id: rule for _, rule, _ in kept}
        driver = {"name": "Assay", "version": version("assay"), "rules": [_rule(rules[id]) for id in sorted(rules)]}
        run = {"tool": {"driver": driver}, "automationDetails": {"id": f"assay/{self._category}/"}}
        run |= {"columnKind": "unicodeCodePoints", "results": results} | self._left_out(len(kept))
        return dumps({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})

    def _left_out(self, kept: int) -> dict[str, Json]:
        if kept == self._seen:
            return {}
        told = f"This holds the gravest {kept:,} of {self._seen:,} results, which is all that GitHub takes."
        notes = [{"level": "warning", "message": {"text": told}}]
        return {"invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}]}


def write_sarif(results: Iterable[Result], out: TextIO, *, category: str) -> None:
    """`category` names the command, so that one command's upload does not close the alerts of another."""
    run, most = _Run(category), MOST_RESULTS
    for result in results:
        run.add(result)
    while len(gzip.compress((document := run.document(most)).encode(), 1)) > MOST_GZIPPED_BYTES:
        most //= 2
    print(document, file=out)
