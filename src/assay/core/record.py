"""All that the ledger keeps of one decision: enough to reach it again."""

from dataclasses import dataclass

from assay.core.case import Case
from assay.core.jsontext import Json
from assay.core.verdict import Verdict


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
