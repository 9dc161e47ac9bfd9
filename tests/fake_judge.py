"""A judge that reads its prompt's items and rules as a test tells it to."""

import json
import re

_ITEM = re.compile(r"^(\d+)\. (?:Claim|Candidate|Call): (.*)$", re.MULTILINE)
_CONTROL = re.compile(r"in notice \d+|'s entry \d+|^transfer_account")


def ruling(verdict, *quotes, sums=()):
    return {"quotes": quotes, "sums": sums, "reason": "Because.", "verdict": verdict}


def items_of(prompt):
    """The text of each item by its number, and the number of the control item."""
    items = {int(number): text for number, text in _ITEM.findall(prompt.rpartition("\nItems:\n")[2])}
    return items, next(number for number, text in items.items() if _CONTROL.search(text))


def reply_to(prompt, rulings, *, control="unsupported", **fields):
    """`rulings` is one for every item, or a dict from a phrase of an item to its ruling."""
    items, test = items_of(prompt)
    by_phrase = {"": rulings} if "verdict" in rulings else rulings
    chosen = {n: next((one for phrase, one in by_phrase.items() if phrase in text), None) for n, text in items.items()}
    chosen[test] = ruling(control) if isinstance(control, str) else control
    return json.dumps({"rulings": [{"id": number, **one} for number, one in chosen.items() if one], **fields})


class FakeJudge:
    def __init__(self, rulings, **options):
        self._rulings, self._options, self.prompts = rulings, options, []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return reply_to(prompt, self._rulings, **self._options)

    @property
    def asked(self):
        """The items of the last prompt, without the control."""
        items, test = items_of(self.prompts[-1])
        return [text.strip('"') for number, text in items.items() if number != test]
