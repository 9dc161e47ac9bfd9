"""Assay's own files: the TOML that ships inside the package, and those in which it keeps users' text."""

import tomllib
from functools import cache
from pathlib import Path

from assay.core.jsontext import Json


@cache
def load_toml(module_file: str, name: str) -> dict[str, Json]:
    """The file `name` beside a module, as in `load_toml(__file__, "words.toml")`. Do not change the result."""
    return tomllib.loads((Path(module_file).parent / name).read_text(encoding="utf-8"))


def private_file(path: Path) -> Path:
    """Make the file if it is not there, and leave it for its owner alone to read and write."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    path.chmod(0o600)
    return path
