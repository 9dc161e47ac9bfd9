"""Whether sources support what an answer says. Grounding, citations and the agents all ask here.

`scorer.score` takes a `windows.Reading`. This module holds only the choice of model, so that it loads quickly.
"""

from typing import NamedTuple

from assay.core.check import ModelRef
from assay.models.entailment import load_entailment
from assay.models.runtime import CPU
from assay.support.trained import CHANGES, load_trained

BUILT_IN = "built-in"


class Model(NamedTuple):
    name: str = BUILT_IN
    """`built-in`, or an NLI model: a folder, or `owner/name` or `owner/name@revision` on the Hugging Face hub."""
    provider: str = CPU

    def needs(self) -> list[ModelRef]:
        if self.name == BUILT_IN:
            return [ModelRef(checkpoint, load_trained, self.provider) for checkpoint in CHANGES]
        return [ModelRef(self.name, load_entailment, self.provider)]
