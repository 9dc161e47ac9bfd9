"""Erasure in the files where Assay keeps a model's replies: a comparison's, and those of a stopped battery.

Each is JSON Lines. A line is a generated answer with its prompt, or a cached reply with the digest of its question.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from assay.core.data import private_file
from assay.core.errors import LedgerError
from assay.core.jsontext import digest
from assay.ledger import search, tree
from assay.ledger.database import Transaction
from assay.ledger.erasure import holds, phrases_of
from assay.ledger.events import KEPT_FOLDER
from assay.ledger.search import Query
from assay.ledger.tree import EntryReader, pages

_HEX = "[0-9a-f]"
_OF_A_BATTERY = f"replies-{_HEX * 16}.jsonl"
_OF_A_COMPARISON = ("replies-1.jsonl", f"old-{_HEX * 8}.jsonl", f"new-{_HEX * 8}.jsonl")


class KeptLines:
    """The lines that go with these entries, or hold the `text`. `beside` is the folder of a ledger that is a file."""

    def __init__(self, transaction: Transaction, beside: Path | None, erased: Sequence[int], text: str | None) -> None:
        reader, self._phrases = EntryReader(transaction), phrases_of([text or ""])
        noted = reader.entries(search.find_all(transaction, Query(kind=KEPT_FOLDER), range(tree.size(transaction))))
        folders = [Path(str(entry.data.get("folder"))) for entry in noted if entry.data]
        folders += [beside / "compare"] if beside else []
        # The ledger's own folder may be the user's, where `new-20310131.jsonl` is not Assay's to change.
        files = [file for folder in folders for name in _OF_A_COMPARISON for file in folder.glob(name)]
        self._files = sorted({file.resolve() for file in (*files, *(beside.glob(_OF_A_BATTERY) if beside else ()))})
        self._questions, self._answers, self._of_an_arm = set[str](), set[str](), False
        for entry in (entry for page in pages(erased if self._files else ()) for entry in reader.entries(page)):
            if isinstance(case := (entry.data or {}).get("case"), dict):
                self._questions.add(digest(case.get("question") or ""))
                self._answers.add(digest([case.get("question"), case.get("answer")]))
                self._of_an_arm |= not {"arm=old", "arm=new"}.isdisjoint(entry.tags)

    def _goes(self, line: bytes) -> bool:
        if self._phrases and holds(line, self._phrases):
            return True
        with suppress(ValueError, RecursionError):
            match json.loads(line):
                case dict(row):
                    return digest([row.get("question"), row.get("answer")]) in self._answers
                case [_, _, question]:
                    return isinstance(question, str) and question in self._questions
        # A reply that does not say what it is about may be about this.
        return self._of_an_arm and line.startswith(b'["')

    def _sifted(self) -> Iterator[tuple[Path, list[bytes], int]]:
        """Each file that loses lines, with those that stay and the number that go."""
        for file in self._files:
            try:
                lines = file.read_bytes().splitlines(keepends=True)
            except OSError as error:
                raise LedgerError(f"nothing was erased, since {file} cannot be read: {error.strerror}") from None
            if len(rest := [line for line in lines if not self._goes(line)]) < len(lines):
                yield file, rest, len(lines) - len(rest)

    def count(self) -> dict[str, int]:
        return {str(file): gone for file, _, gone in self._sifted()}

    def erase(self) -> None:
        for file, rest, _ in list(self._sifted()):
            try:
                draft = private_file(file.with_suffix(".part"))
                draft.write_bytes(b"".join(rest))
                draft.replace(file)
            except OSError as error:
                raise LedgerError(f"no entry was erased, since {file} cannot be written: {error.strerror}") from None
