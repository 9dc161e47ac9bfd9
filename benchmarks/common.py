"""What the measuring and fitting scripts share: the public data, its split, a cache, and Markdown tables."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

SHARED = Path(os.environ.get("ASSAY_SHARED", Path(__file__).resolve().parents[2] / "shared"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "assay" / "benchmarks"


def read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def held_out(row: dict[str, Any]) -> bool:
    """A fixed third of the groups. Nothing is fitted or tuned on them, and accuracy is reported on them."""
    return hashlib.sha256(str(row["group"]).encode()).digest()[0] % 3 == 0


def table_row(*cells: object) -> None:
    print("|" + "".join(f" {cell} |" if cell != "" else " |" for cell in cells), flush=True)


def table_head(*names: str) -> None:
    """Starts a table of docs/figures.md, where its heading row finds it."""
    print()
    table_row(*names)
    print("|---" * len(names) + "|", flush=True)
