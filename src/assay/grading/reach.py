"""How far a "not", an "if" or a "the answer is" reaches along a sentence."""

from dataclasses import dataclass, field

from assay.grading.cues import Token
from assay.grading.mention import Mention, Stance
from assay.grading.passage import Sentence
from assay.text.plain import BOX

NEW_CLAUSE = frozenset({"pause", "stop", "contrast", "concluding", "subordinate", "and"})

_TURNS = frozenset({"contrast", "concluding", "retraction", "rethinking"})
# The cues that start each force.
_STARTED_BY = {
    "negated": {"negation", "negated_verb", "disbelief"},
    "disbelieved": {"disbelief"},
    "tentative": {"maybe"},
    "unclaimed": {"hearsay", "unsure"},
    "unsure": {"unsure"},
    "faulted": {"fault"},
    "conditional": {"condition"},
    "subordinate": {"subordinate"},
    "after_contrast": {"contrast", "rethinking"},
    "concluding": {"concluding"},
    "continuing": {"continuing"},
    "total": {"total"},
    "answer_named": {"answer"},
}
_TRAITS = frozenset({"subordinate", "after_contrast", "concluding", "continuing", "total", "aside"})
_MAIN_VERBS = ("is", "are", ":", "=")


@dataclass
class Reach:
    """The forces of the words met so far that still hold."""

    forces: set[str] = field(default_factory=set)
    brackets: int = 0
    since_negation: int = 0
    opens_clause: bool = True
    last_value: Mention | None = None
    """The last value, while the clause goes on."""

    def meet(self, token: Token) -> None:
        tags, forces = token.tags, self.forces
        self.since_negation += "filler" not in tags
        opens, self.opens_clause = self.opens_clause, token.text in "(;,—"
        if token.text in "()":
            self.brackets = max(self.brackets + (1 if token.text == "(" else -1), 0)
            forces -= {"negated", "aside"} if token.text == ")" else set()
        if self.last_value and {"total", "concluding"} <= tags:  # "21 km in total" looks back
            self.last_value.traits.add("total")
        elif tags:
            if "belief" in tags and forces & {"negated", "faulted"}:
                forces.add("unclaimed")
            self._end_forces(token)
            forces.update(force for force, cues in _STARTED_BY.items() if tags & cues)
            forces.update({"aside"} if opens and "checking" in tags else ())
            self.since_negation *= not tags & _STARTED_BY["negated"]
            if "answer_named" in forces and (tags & {"copula", "linking", "stop"} or token.text == "should be"):
                forces.add("answer_due")

    def _end_forces(self, token: Token) -> None:
        tags, forces = token.tags, self.forces
        if tags & _TURNS or token.text == ";":
            forces -= {"disbelieved", "tentative", "unclaimed", "subordinate"}
        if "pause" in tags or token.text in ("then", ";", "—"):
            forces -= {"conditional", "subordinate", "total"}
        if tags & NEW_CLAUSE:
            self.last_value = None
            forces -= {"unsure", "faulted"}
        if tags & NEW_CLAUSE or "copula" in tags:
            forces.discard("negated")
        # The main verb ends a clause that describes its subject: "the number who came is 5".
        if token.text in _MAIN_VERBS and "describing" in forces:
            forces -= {"subordinate", "describing"}
        if "subordinate" in tags and token.text not in ("because", "since", "although", "though", "while", "whereas"):
            forces.add("describing")

    def judge(self, mention: Mention, sentence: Sentence) -> None:
        boxed = sentence.flat.has(BOX, mention.start) or sentence.flat.has(BOX, mention.end - 1)
        if "computed" in mention.traits:  # working is asserted, whatever story leads up to it
            self.forces -= {"conditional", "negated"} | ({"subordinate"} if "describing" in self.forces else set())
        mention.traits |= self.forces & _TRAITS - ({"concluding"} if "distanced" in mention.traits else set())
        mention.traits |= {"boxed", "marked"} if boxed else {"marked"} if "answer_due" in self.forces else set()
        if self.brackets and sentence.flat.text[sentence.start] != "(" and "label" not in mention.traits:
            mention.traits.add("bracketed")
        asked = sentence.flat.text[sentence.end - 1] == "?"
        mention.stance = "unclaimed" if asked else self._boxed_stance() if boxed else self._stance(sentence)
        self.since_negation += 1
        self.last_value, self.opens_clause = mention, False
        if mention.stance == "asserted" and {"marked", "after_copula"} <= mention.traits:
            self.forces -= {"answer_named", "answer_due"}

    def _boxed_stance(self) -> Stance:
        """A box is a commitment, whatever doubts lead up to it."""
        if ("negated" in self.forces and self.since_negation <= 1) or "disbelieved" in self.forces:
            return "denied"
        return "unclaimed" if "unsure" in self.forces or {"conditional", "unclaimed"} <= self.forces else "asserted"

    def _stance(self, sentence: Sentence) -> Stance:
        if self.forces & {"unclaimed", "conditional"}:
            return "unclaimed"
        if self.forces & {"negated", "disbelieved"}:
            return "denied"
        return "tentative" if "tentative" in self.forces or "unsure" in sentence.tags else "asserted"
