"""Measures the `reference` check on short answers that people graded (EVOUNA), beside normalised containment."""

import argparse
import re
import string
from collections.abc import Sequence
from typing import Any

import assay
from assay.compare import compare
from benchmarks.common import SHARED, held_out, read_rows, table_head, table_row

_LONG_WORDS = 25
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def normalised(text: str) -> str:
    """As SQuAD's script does it: lower case, without punctuation, articles or extra spaces."""
    return " ".join(_ARTICLES.sub(" ", text.lower().translate(str.maketrans("", "", string.punctuation))).split())


def contains(row: dict[str, Any]) -> bool:
    return any(one and one in normalised(row["answer"]) for one in map(normalised, row["reference"]))


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / len(flags):.1%}"


def figures(rows: list[dict[str, Any]], decisions: list[str]) -> list[str]:
    pairs = list(zip(rows, decisions, strict=True))
    agrees = [(row, row["right"] == (decision == "admitted")) for row, decision in pairs]
    columns = [
        [agreed for _, agreed in agrees],
        [agreed for row, agreed in agrees if len(row["answer"].split()) > _LONG_WORDS],
        [decision == "refused" for row, decision in pairs if row["right"]],
        [decision == "admitted" for row, decision in pairs if not row["right"]],
        [decision == "unverified" for decision in decisions],
    ]
    return list(map(share, columns))


def case_of(row: dict[str, Any]) -> dict[str, Any]:
    return {"id": row["id"].rpartition("-")[0], **{name: row[name] for name in ("question", "answer", "reference")}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the two thirds that are not held out")
    is_held_out = not parser.parse_args().tuning
    rows = [row for row in read_rows(SHARED / "data/answers/evouna.jsonl") if held_out(row) == is_held_out]
    guard = assay.Guard(policy=assay.Policy(only=["reference"]))
    decisions = [verdict.decision for verdict in guard.check_many(list(map(case_of, rows)))]

    print(f"{len(rows):,} rows")
    errors = ("Right answers refused", "Wrong answers admitted", "Unverified")
    table_head("", "Agreement", f"On answers over {_LONG_WORDS} words", *errors)
    table_row("Assay", *figures(rows, decisions))
    table_row("Containment", *figures(rows, ["admitted" if contains(row) else "refused" for row in rows]))

    arms = [{case_of(row)["id"]: case_of(row) for row in rows if row["system"] == name} for name in ("fid", "gpt4")]
    old, new = ([arm[id] for id in sorted(arms[0].keys() & arms[1].keys())] for arm in arms)
    result = compare(old, new, guard=guard)
    checks = result.to_dict()["checks"]
    table_head("Questions", "Only FiD's answer admitted", "Only GPT-4's", "`compare` says")
    table_row(len(old), checks["only_old"], checks["only_new"], f"`{result.decision}`")


if __name__ == "__main__":
    main()
