"""The skeptic panel: several roles review an answer at once, and their quotations are held to the sources."""

from collections.abc import Sequence

from assay.core.case import Case
from assay.models.calls import Calls
from assay.models.replies import Reply, estimate_tokens
from assay.repair.ballots import read_ballot
from assay.repair.settings import Panel, Role
from assay.repair.shelf import Shelf
from assay.repair.votes import Review, Vote, count
from assay.repair.wording import prompt, quoted

_MOST_QUOTATIONS = 100


def convene(panel: Panel, calls: Calls, case: Case, doubts: Sequence[str]) -> Review:
    """The votes on the case's answer. The panel sees its question and sources, and nothing else of it."""
    answer, shelf = case.answer or "", Shelf(case.sources, case.open_sources)
    parts = {
        "passages": shelf.listed(shelf.best([*doubts, case.question or ""], panel.passages), answer),
        "question": quoted(case.question) if case.question else "(none)",
        "answer": quoted(answer),
        "claims": "\n".join(f"- {quoted(doubt)}" for doubt in doubts) or "(all of them)",
    }
    prompts = {f"panel: {role.name}": prompt("review", brief=role.brief, **parts) for role in panel.roles}
    replies = calls.chat(prompts, expected=2 * estimate_tokens(answer))
    votes = [_vote(role, reply, shelf) for role, reply in zip(panel.roles, replies, strict=True)]
    return count(votes, trust=panel.weighting == "trust")


def _vote(role: Role, reply: Reply, shelf: Shelf) -> Vote:
    if not reply.ok:
        return Vote(role, fault=reply.fault)
    if (ballot := read_ballot(reply.text)) is None:
        return Vote(role, fault="the reply takes no one stance")
    found = [shelf.locate(quotation) for quotation in ballot.quotations[:_MOST_QUOTATIONS]]
    is_honest = all(found) and len(found) == len(ballot.quotations)
    passages = dict.fromkeys(passage for passages in found for passage in passages)
    return Vote(role, ballot, passages=list(passages) if is_honest else [])
