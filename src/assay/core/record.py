"""All that the ledger keeps of one decision: enough to reach it again."""

from dataclasses import dataclass, field

from assay.core.case import Case
from assay.core.jsontext import Json
from assay.core.verdict import Verdict


@dataclass(frozen=True)
class Testimony:
    """What the witness leaves for the ledger. No verdict rests on it."""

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


@dataclass(frozen=True)
class Record:
    case: Case
    verdict: Verdict
    """With `receipt` None: the entry's index is not known until it is written."""
    policy: dict[str, Json]
    """In full, with the checks that ran under `only` and every default written out."""
    checks: dict[str, str]
    """The version of each check, by name."""
    observations: dict[str, Json]
    """Model outputs and time-outs, from `Context.observe`."""
    testimony: Testimony | None = None
    """On the answer as the model gave it, before any repair."""
