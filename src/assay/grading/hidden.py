"""The parts of an answer that its reader never sees."""

import re

_THOUGHT = "(?:think|thinking|thought|reasoning|scratchpad|reflection)"
_THOUGHT_TAG = re.compile(rf"<(/?){_THOUGHT}>", re.IGNORECASE)
_UNSEEN = re.compile(r"~~[^~\n]{1,200}~~|<!--[^<>]{0,2000}-->")
_IS_FULL_WIDTH = re.compile("[\uff01-\uff5e]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) not in "，；"}


def visible(text: str) -> str:
    """The text at its own length, with hidden reasoning and struck-out words blanked."""
    if not text.isascii() and _IS_FULL_WIDTH.search(text):
        text = text.translate(_FULL_WIDTH)
    if "~~" in text or "<!--" in text:
        text = _UNSEEN.sub(lambda found: " " * len(found[0]), text)
    pieces: list[str] = []
    start, hidden = 0, False
    for tag in _THOUGHT_TAG.finditer(text):
        hidden = hidden or bool(tag[1])  # some templates put the opening tag in the prompt
        pieces += [" " * (tag.start() - start) if hidden else text[start : tag.start()], "\n" * len(tag[0])]
        start, hidden = tag.end(), not tag[1]
    return "".join([*pieces, " " * (len(text) - start) if hidden else text[start:]])
