"""Repair with a model: the faults and the best passages go to it for a rewrite, within limits."""

import time
from collections.abc import Sequence

from assay.core.jsontext import Json
from assay.core.verdict import Finding
from assay.models.calls import Calls
from assay.models.replies import estimate_tokens
from assay.repair.layout import Layout
from assay.repair.loop import rewrite_loop
from assay.repair.remainder import evades, is_on_topic
from assay.repair.settings import RepairSettings
from assay.repair.shelf import Shelf
from assay.repair.trial import ADMITTED, Mended, Trial, risk
from assay.repair.wording import pattern, prompt, quoted, table
from assay.text.markup import squeeze
from assay.text.passages import Passage
from assay.text.reasoning import separate_reasoning

_MOST_PROBLEMS = 20
_FEWEST_REPLY_TOKENS = 16
_WORTH_ANOTHER_TRY = ("empty", "cut_off")


def by_model(trial: Trial, settings: RepairSettings, calls: Calls) -> Mended | None:
    rewriter, before = _Rewriter(trial, settings, calls), trial.attempts
    result = rewrite_loop(
        trial.answer,
        score=rewriter.score,
        diagnose=rewriter.diagnose,
        retrieve=rewriter.retrieve,
        rewrite=rewriter.rewrite,
        rewrites=settings.rewrites,
    )
    if not result.converged:
        return None
    return Mended(trial.verdict(result.best.payload, rewriter.added), range(before + 1, trial.attempts + 1))


def outcome_of(trial: Trial, text: str, added: Sequence[Json] = ()) -> str:
    """A model may change the subject, or leave the fault where the checks now pass it by a hair."""
    outcome = trial.outcome(text, added)
    if outcome != ADMITTED:
        return outcome
    passed = [found for found in trial.verdict(text, added).findings if found.status == "pass"]
    failed = [fault for fault in trial.faults(trial.answer) if trial.judges_support(fault) and fault.status == "fail"]
    contradicted = [fault for fault in failed if fault.kind == "contradicted"]
    if not any(map(trial.judges_result, passed)):
        question, shelf = trial.case.question, Shelf([*(trial.case.sources or ()), *added]) if added else trial.shelf
        against, behind = _cited(shelf, contradicted), [*_cited(shelf, passed), *shelf.best([text], 1)]
        if not is_on_topic(question, trial.answer, text) or evades(question or "", trial.answer, text, against, behind):
            return "does_not_answer"
    # Added sources may bear out what the first ones lacked, but do not overrule them.
    spans = [fault.span for fault in (contradicted if added else failed) if fault.span]
    old, new = Layout(trial.answer, trial.ids), Layout(text, trial.ids)
    wrong = {squeeze(old.sentences[at].text) for span in spans for at in old.at(span)}
    return outcome if wrong.isdisjoint(squeeze(sentence.text) for sentence in new.sentences) else "fault_remains"


def _cited(shelf: Shelf, findings: Sequence[Finding]) -> list[Passage]:
    return [passage for found in findings for place in found.evidence if (passage := shelf.holding(place))]


def entry_of(code: str, old: str, new: str | None, passages: Sequence[Passage]) -> dict[str, Json]:
    evidence = [passage.evidence().model_dump() for passage in passages]
    return {"code": code, "span": [0, len(old)], "old": old, "new": new, "evidence": evidence}


def _unwrapped(reply: str) -> str:
    """The prompt gives the answer in quotation marks and under a label, and a model may follow suit."""
    text = pattern(r"\A\W{0,4}{answer_label}\W{0,4}:[*_]*\s*").sub("", separate_reasoning(reply).answer.strip())
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1]
    return text[1:-1].replace("\\n", "\n") if is_quoted else text


class _Rewriter:
    def __init__(self, trial: Trial, settings: RepairSettings, calls: Calls) -> None:
        self._trial, self._settings, self._calls = trial, settings, calls
        self._shelf, self._outcome = trial.shelf, str(trial.first.verdict.decision)
        self._tokens, self._until = settings.max_tokens, time.monotonic() + settings.seconds
        self._notes: dict[str, Json] = {}
        self.added: list[Json] = []
        """What the user's retriever found. It joins the sources, after the case's own."""

    def score(self, _: str) -> float:
        return risk(self._outcome)

    def diagnose(self, text: str) -> Sequence[Finding]:
        return self._trial.faults(text, self.added)[:_MOST_PROBLEMS] if self._outcome != "too_large" else ()

    def retrieve(self, text: str, faults: Sequence[Finding]) -> list[Passage]:
        case, layout = self._trial.case, Layout(text, self._trial.ids)
        places = dict.fromkeys(at for fault in faults if fault.span for at in layout.at(fault.span))
        queries = [case.question or "", *(squeeze(layout.sentences[at].text) for at in places)]
        self._notes = self._search(" ".join(queries).strip() or text) if self._calls.has("retriever") else {}
        pointed = [evidence for fault in faults for evidence in fault.evidence]
        others = (sentence.text for sentence in layout.sentences)
        return self._shelf.best([*queries, *others], self._settings.passages, pointed)

    def _search(self, query: str) -> dict[str, Json]:
        found, fault = self._calls.retrieve(query, most=self._settings.passages, until=self._until)
        own, new = self._trial.case.sources or [], []
        for source in found:
            if source not in own and source not in self.added:
                self.added.append(source)
                new.append(source)
        self._shelf = Shelf([*own, *self.added], self._trial.case.open_sources)
        return {"sources": new} | ({"error": f"the retriever failed: {fault}"} if fault else {})

    def rewrite(self, text: str, faults: Sequence[Finding], passages: list[Passage]) -> str | None:
        question = self._trial.case.question
        messages = prompt(
            "rewrite",
            passages=self._shelf.listed(passages, text),
            question=quoted(question) if question else "(none)",
            answer=quoted(text),
            problems="\n".join(f"- {problem}" for problem in self._problems(text, faults)),
        )
        room = self._tokens - estimate_tokens(messages)
        if room < _FEWEST_REPLY_TOKENS:
            self._log("token_limit", text, None, passages)
            return None
        prompts = {f"rewrite {self._trial.attempts + 1}": messages}
        (reply,) = self._calls.chat(prompts, expected=estimate_tokens(text), most=room, until=self._until)
        self._tokens -= reply.tokens
        if not reply.ok:
            self._notes["error"] = reply.fault
            self._log(f"reply_{reply.status}", text, None, passages)
            return text if reply.status in _WORTH_ANOTHER_TRY else None
        new = _unwrapped(reply.text)
        self._outcome = outcome_of(self._trial, new, self.added)
        self._log(self._outcome, text, new, passages)
        return None if self._outcome == "too_large" else new

    def _problems(self, text: str, faults: Sequence[Finding]) -> list[str]:
        general = table("prompts")["problems"]
        places = (f"At {quoted(text[slice(*fault.span)])}: " if fault.span else "" for fault in faults)
        found = [place + quoted(fault.message) for place, fault in zip(places, faults, strict=True)]
        return found or [general.get(self._outcome, general["refused"])]

    def _log(self, outcome: str, old: str, new: str | None, passages: Sequence[Passage]) -> None:
        self._trial.log("model", outcome, [entry_of("rewrite", old, new, passages) | self._notes])
