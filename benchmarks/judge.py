"""The judge on held-out rows, with replies that a model wrote blind, or live with a small model.

    python -m benchmarks.judge prompts FOLDER     write the product's prompts to FOLDER/prompts
    python -m benchmarks.judge play FOLDER        play FOLDER/replies back through a local server
    python -m benchmarks.judge live [--model NAME] [--rows N]

A prompt's file is named by its hash and holds no label. Its first line names the system message, in `prompts/system`,
and the rest is the user message. The reply goes in `replies`, under the same name. `prompts` leaves out those that have
a reply, so after a change of the local model it writes only what is new. Of a pair of answers, or of the answers to
one question, only one is drawn, so that no prompt gives another away. `play` also keeps the replies to the cases in
`tests/judge/recorded.jsonl` there.
"""

import argparse
import random
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from assay import Guard, Policy, Verdict
from assay.core.jsontext import digest, dumps
from assay.repair import Endpoint, FunctionModel, Reply
from assay.stats.distributions import interval
from benchmarks.common import SHARED, held_out, read_rows, table_head, table_row
from benchmarks.grounding import CachedGrounding
from tests.fake_endpoint import FakeEndpoint
from tests.real_model import serve
from training.answers import labelled_answers

Row = tuple[dict[str, Any], bool]
"""A case, and whether its answer is right."""

SIZES = {"assistant-d": 100, "assistant-e": 80, "ragtruth": 150, "evouna": 300}
_REPORTED = {
    "EVOUNA": ["evouna"],
    "Assistants in seven languages": ["assistant-d", "assistant-e"],
    "Those in English": ["assistant-d"],
    "RAGTruth": ["ragtruth"],
}
LIVE_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_LIVE_TOKENS = 300
_FIXTURES = Path(__file__).parents[1] / "tests" / "judge" / "recorded.jsonl"


def drawn_rows(sets: list[str]) -> dict[str, list[Row]]:
    groups: dict[str, dict[str, list[Row]]] = {name: {} for name in SIZES}
    for row in labelled_answers():
        name = "ragtruth" if row.set.startswith("ragtruth") else row.set
        if row.split == "test" and name in groups:
            kin = row.id if name == "ragtruth" else row.id.rpartition("-")[0]
            groups[name].setdefault(kin, []).append((row.case(), row.right))
    for row in filter(held_out, read_rows(SHARED / "data" / "answers" / "evouna.jsonl")):
        case = {name: row[name] for name in ("id", "question", "answer", "reference")}
        groups["evouna"].setdefault(row["group"], []).append((case, row["right"]))
    draw = random.Random(0)
    drawn = {name: [draw.choice(kin) for kin in draw.sample([*groups[name].values()], SIZES[name])] for name in SIZES}
    return {name: drawn[name] for name in sets}


def name_of(messages: list[dict[str, Any]]) -> str:
    return f"{digest([message['content'] for message in messages])[:12]}.txt"


def write_prompts(folder: Path, sets: list[str]) -> None:
    prompts = folder / "prompts"
    (prompts / "system").mkdir(parents=True, exist_ok=True)
    (folder / "replies").mkdir(exist_ok=True)
    for stale in prompts.glob("*.txt"):
        stale.unlink()

    def write(messages: list[dict[str, Any]]) -> Reply:
        system, user = messages
        (prompts / "system" / name_of([system])).write_text(system["content"], encoding="utf-8")
        if not (folder / "replies" / name_of(messages)).exists():
            text = f"System message: system/{name_of([system])}\n\n{user['content']}\n"
            (prompts / name_of(messages)).write_text(text, encoding="utf-8")
        return Reply(status="failed")

    guard = Guard(judge=True, model=FunctionModel(write, concurrency=1), checks=[CachedGrounding()])
    guard.with_policy(Policy(fast=True, judge=True)).check_many(row["case"] for row in read_rows(_FIXTURES))
    for name, rows in drawn_rows(sets).items():
        verdicts = guard.check_many(case for case, _ in rows)
        print(f"{name}: {sum(bool(verdict.judge) for verdict in verdicts)} of {len(rows)} rows need a call", flush=True)
    print(f"{len([*prompts.glob('*.txt')])} prompts in {prompts} have no reply")


@contextmanager
def recorded(replies: Path) -> Iterator[Endpoint]:
    def respond(request: dict[str, Any]) -> Any:
        reply = replies / name_of(request["messages"])
        if not reply.exists():
            return 404, {"error": {"message": "no reply is recorded"}}
        return {"choices": [{"finish_reason": "stop", "message": {"content": reply.read_text(encoding="utf-8")}}]}

    with FakeEndpoint() as server:
        server.respond = respond
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield Endpoint("recorded", base_url=server.base_url, retries=0, concurrency=1)
        server.shutdown()


def report(name: str, rows: list[Row], verdicts: list[Verdict]) -> None:
    """The verdict holds the local decision too, so one run gives both sides."""
    right, wrong = (sum(label is wanted for _, label in rows) for wanted in (True, False))
    local = [one.judge["local"] if one.judge else one.decision for one in verdicts]
    uncalled = f"{sum(not one.judge for one in verdicts) / len(rows):.0%}"
    for title, decisions in (("off", local), ("on", [one.decision for one in verdicts])):
        counts = Counter(zip((label for _, label in rows), decisions, strict=True))
        caught, agreed = counts[False, "refused"], counts[True, "admitted"] + wrong - counts[False, "admitted"]
        table_row(
            f"{name}, {len(rows)}" if title == "off" else "",
            title,
            f"{counts[True, 'refused']} of {right}",
            f"{counts[False, 'admitted']} of {wrong}",
            decisions.count("unverified"),
            "{:.1%} ({:.1%} to {:.1%})".format(agreed / len(rows), *interval(agreed, len(rows))),
            f"{2 * caught / (wrong + caught + counts[True, 'refused'] or 1):.2f}",
            "" if title == "off" else uncalled,
        )


def faults_of(verdicts: list[Verdict]) -> Counter[str]:
    """The reasons for which rulings did not count, such as a reply that is missing or unreadable."""
    return sum((Counter(one.judge["faults"]) for one in verdicts if one.judge), Counter())


def show_misjudged(rows: list[Row], verdicts: list[Verdict]) -> None:
    for (case, right), verdict in zip(rows, verdicts, strict=True):
        if verdict.decision != ("admitted" if right else "refused"):
            print(f"  {case['id']} right={right} {verdict.decision} {verdict.judge}")
            for found in (found for found in verdict.findings if found.status != "pass"):
                print(f"    {found.code} {case['answer'][slice(*found.span or (0, 0))]!r}: {found.message}")


def keep_fixtures(replies: Path) -> None:
    """The tests' own cases are checked with no local model, so that their prompts stay the same."""
    rows, names = read_rows(_FIXTURES), []
    guard = Guard(policy=Policy(fast=True), judge=True, model=lambda messages: names.append(name_of(messages)))
    for row in rows:
        if guard.check(row["case"]).judge and (replies / names[-1]).exists():
            row["reply"] = (replies / names[-1]).read_text(encoding="utf-8").strip()
    _FIXTURES.write_text("".join(f"{dumps(row)}\n" for row in rows), encoding="utf-8")


def play(folder: Path, sets: list[str], *, show: bool) -> None:
    keep_fixtures(folder / "replies")
    rows = drawn_rows(sets)
    with recorded(folder / "replies") as model:
        guard = Guard(judge=True, model=model, checks=[CachedGrounding()])
        verdicts = {name: guard.check_many(case for case, _ in some) for name, some in rows.items()}
    for name in rows:
        print(f"{name}: rulings that did not count: {dict(faults_of(verdicts[name]))}")
        if show:
            show_misjudged(rows[name], verdicts[name])
    errors = ("Right refused", "Wrong admitted", "Unverified")
    table_head("Held-out rows", "Judge", *errors, "Agreement (95% interval)", "F1 of refusals", "Needed no call")
    for title, names in _REPORTED.items():
        if rows.keys() >= set(names):
            report(title, *([one for name in names for one in table[name]] for table in (rows, verdicts)))


def live(name: str, count: int, *, show: bool) -> None:
    """With no local model, nearly every claim is left to the judge, so it has the most room to do harm."""
    drawn = drawn_rows(["assistant-d"])["assistant-d"]
    rows = [row for row in drawn if not row[1]][: count - count // 4] + [row for row in drawn if row[1]][: count // 4]
    with serve(name) as served:
        model = Endpoint(name, base_url=served.base_url, max_tokens=_LIVE_TOKENS, timeout=3600, concurrency=1)

        def ask(messages: list[dict[str, Any]], schema: Any) -> Reply:
            reply = model.complete(messages, schema=schema, temperature=0)
            print(f"{reply.status} {reply.error or reply.text!r}\n" * show, end="", flush=True)
            return reply

        guard = Guard(policy=Policy(fast=True), judge=True, model=FunctionModel(ask, timeout=3600, concurrency=1))
        verdicts = guard.check_many(case for case, _ in rows)
    changed = sum(one.decision != one.judge["local"] for one in verdicts if one.judge)
    admitted = [one.decision == "admitted" for (_, right), one in zip(rows, verdicts, strict=True) if not right]
    faults = ", ".join(f"{times} `{fault}`" for fault, times in sorted(faults_of(verdicts).items()))
    table_head("Judge", "Answers", "Verdicts changed", "Wrong admitted", "Rulings that did not count")
    table_row(name.rpartition("/")[2], len(rows), changed, f"{sum(admitted)} of {len(admitted)}", faults)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["prompts", "play", "live"])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SIZES, default=[*SIZES])
    parser.add_argument("--model", default=LIVE_MODEL)
    parser.add_argument("--rows", type=int, default=8, help="for `live`; three in four are wrong answers")
    parser.add_argument("--show", action="store_true", help="print each row that is misjudged")
    options = parser.parse_args()
    if options.command == "live":
        live(options.model, options.rows, show=options.show)
    elif options.folder is None:
        parser.error("name the folder")
    elif options.command == "prompts":
        write_prompts(options.folder, options.sets)
    else:
        play(options.folder, options.sets, show=options.show)


if __name__ == "__main__":
    main()
