"""Reading the TOML files that ship inside the package."""

import tomllib
from functools import cache
from pathlib import Path

from assay.core.jsontext import Json


@cache
def load_toml(module_file: str, name: str) -> dict[str, Json]:
    """The file `name` beside a module, as in `load_toml(__file__, "words.toml")`. Do not change the result."""
    return tomllib.loads((Path(module_file).parent / name).read_text(encoding="utf-8"))
