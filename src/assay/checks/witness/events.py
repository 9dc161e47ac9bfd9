"""The witness's event: how its answer, the model's and the one that the ledger already holds stand to each other."""

from dataclasses import dataclass, field

from assay.core.record import CheckEvent, NewestEvent, Record


@dataclass(frozen=True, kw_only=True)
class ComputedAnswer(CheckEvent):
    kind: str = "providence_canonical_witness"
    form: str
    question_key: str
    """The same for every wording of one question."""
    answer: str
    text: str
    """All that the model wrote."""
    said: str | None
    """The answer in that text; None, like `agrees`, if none could be read."""
    agrees: bool | None
    seconds: float = field(compare=False)

    def _agreement(self, held: str | None) -> str:
        if held is not None and held != self.answer:
            return "CACHE-DRIFT"
        if self.agrees is None:
            return "KERNEL-ONLY"
        if held is not None:
            return "STRICT-WITNESSED" if self.agrees else "LLM-DIVERGED"
        return "KERNEL-LLM-AGREE" if self.agrees else "KERNEL-LLM-DIVERGED"

    def to_store(self, record: Record, newest: NewestEvent) -> list[CheckEvent]:
        tag = f"canonical_question={self.question_key}"
        held, spent = (newest(self.kind, tag) or {}).get("canonical_answer_text"), record.verdict.cost or {}
        data = {
            "pi_star_ref": self.form,
            "question_text": record.case.question,
            "agreement_label": self._agreement(held),
            "canonical_answer_text": self.answer,
            "llm_raw_text": self.text,
            "llm_canonical_bytes": self.said,
            "cache_status": "miss" if held is None else "hit" if held == self.answer else "drift",
        }
        tokens = spent.get("input_tokens", 0) + spent.get("output_tokens", 0)
        cost = {"calls": spent.get("calls", 0), "tokens": tokens, "seconds": round(self.seconds, 6)}
        return [CheckEvent(self.kind, data, [tag]), CheckEvent("cost", cost)]
