"""The prompts and word lists of this folder, read on first use."""

import re
import tomllib
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from assay.core.jsontext import Json, dumps
from assay.models.replies import Message



@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


@cache
def phrases(name: str) -> str:
    """A list of `words.toml` as a pattern for any one of its phrases, the longest first."""
    listed = sorted((phrase.strip() for phrase in table("words")[name].split(",")), key=lambda text: (-len(text), text))
    return r"(?<!\w)(?:" + "|".join(re.escape(phrase).replace("'", "['’]") for phrase in listed) + r")(?!\w)"


@cache
def pattern(source: str) -> re.Pattern[str]:
    """A case-blind pattern in which `{name}` stands for a list of `words.toml`."""
    return re.compile(re.sub(r"\{([a-z_]+)\}", lambda name: phrases(name[1]), source), re.IGNORECASE)


def prompt(name: str, **parts: str) -> list[Message]:
    """The messages of one of `prompts.toml`."""
    turns = table("prompts")[name]
    return [{"role": role, "content": Template(turns[role]).substitute(parts).strip()} for role in ("system", "user")]


def quoted(text: Json) -> str:
    """Text on one line and in quotation marks that it cannot close, so that it never reads as part of the prompt."""
    return dumps(text)
