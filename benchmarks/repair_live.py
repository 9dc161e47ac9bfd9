"""Wrong answers released by a real small model, with and without the guard, and the calls that it cost.

    python -m benchmarks.repair_live [--model NAME] [--rows N] [--show]

The questions in `cases/repair_questions.jsonl` and their sources are invented, and were written by a model. A reply
is right if it holds the question's `key` and no number that is in neither the sources nor the question. A question
with no key has no answer in its sources, so any reply but an admission of that is wrong.
"""

import argparse
import json
import re
from collections import Counter
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from assay import Guard, Policy
from assay.repair import Endpoint, FunctionModel, Reply
from benchmarks.common import CACHE, read_rows, table_head, table_row
from tests.real_model import SMALL_MODEL, serve

REPLY_TOKENS = 64
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_ABSTAINS = re.compile(r"could not find|couldn't find|(?:not|n't) (?:mention|specif|provide|give)", re.IGNORECASE)


def grade(row: dict, answer: str) -> str:
    """By the key alone, so that nothing of the guard is in the grade."""
    known = set(_NUMBER.findall(json.dumps([row["sources"], row["question"]], ensure_ascii=False)))
    if not set(_NUMBER.findall(re.sub(r"\[\d\]", "", answer))) <= known:
        return "wrong"
    if row["key"] and re.search(rf"(?<![\w.,\[]){re.escape(row['key'])}(?![\d\]]|[.,]\d)", answer, re.IGNORECASE):
        return "right"
    return "no answer" if _ABSTAINS.search(answer) or not answer.strip() else "wrong"


def run(name: str, rows: list[dict]) -> list[dict]:
    """Decoding is greedy, so replies are cached by prompt, and the server starts only if one is missing."""
    saved = CACHE / f"repair_live_{name.replace('/', '_')}.jsonl"
    saved.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        out = stack.enter_context(saved.open("a", encoding="utf-8"))
        replies = {json.dumps(call["messages"]): Reply(**call["reply"]) for call in read_rows(saved)}

        @cache
        def endpoint() -> Endpoint:
            base_url = stack.enter_context(serve(name)).base_url
            return Endpoint(name, base_url=base_url, temperature=0, max_tokens=REPLY_TOKENS, timeout=3600)

        def reply_to(messages: list[dict]) -> Reply:
            if (reply := replies.get(json.dumps(messages))) is None:
                reply = replies[json.dumps(messages)] = endpoint().complete(messages)
                if reply.status not in ("failed", "timed_out"):
                    print(json.dumps({"messages": messages, "reply": reply.model_dump()}), file=out, flush=True)
            return reply

        # The limit on time is lifted, so that the result does not depend on the machine.
        guard = Guard(policy=Policy(repair={"seconds": 3600}))
        model = FunctionModel(reply_to, name=name, timeout=3600)
        return [guard.ask(model, row["question"], sources=row["sources"]).to_dict() for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default=SMALL_MODEL)
    parser.add_argument("--show", action="store_true", help="print each reply with its grade")
    parser.add_argument("--rows", type=int, help="ask only the first questions")
    options = parser.parse_args()
    rows = read_rows(Path(__file__).with_name("cases") / "repair_questions.jsonl")[: options.rows]

    unguarded, guarded, cost = Counter(), Counter(), Counter()
    for row, verdict in zip(rows, run(options.model, rows), strict=True):
        first = (verdict["original"] or verdict)["answer"]
        is_released = verdict["decision"] in ("admitted", "repaired")
        unguarded[grade(row, first)] += 1
        guarded[grade(row, verdict["answer"]) if is_released else f"held, {grade(row, first)}"] += 1
        cost.update(calls=verdict["cost"]["calls"], repaired=verdict["decision"] == "repaired")
        if options.show:
            print(f"{row['id']} {verdict['decision']} {verdict['reason']}\n  {grade(row, first)}: {first!r}")
            print(f"  {grade(row, verdict['answer'])}: {verdict['answer']!r}\n" * bool(verdict["original"]), end="")
    table_head("", "Wrong, released", "Right, released", "Wrong, held", "Right, held", "No answer", "Repaired", "Calls")
    for title, counts, spent in (("No guard", unguarded, Counter(calls=len(rows))), ("`Guard.ask`", guarded, cost)):
        graded = (counts[name] for name in ("wrong", "right", "held, wrong", "held, right"))
        table_row(title, *graded, counts["no answer"] + counts["held, no answer"], spent["repaired"], spent["calls"])


if __name__ == "__main__":
    main()
