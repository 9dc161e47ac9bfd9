"""Grades JSON Lines files with Math-Verify, and prints true or false for each row. `benchmarks.reference` runs it.

It imports nothing of Assay, since it may run under another interpreter.
"""

import json
import sys
from pathlib import Path

from math_verify import parse, verify


def main() -> None:
    for name in sys.argv[1:]:
        with Path(name).open(encoding="utf-8") as lines:
            for row in map(json.loads, lines):
                # Math-Verify reads LaTeX only between delimiters.
                reference = row["reference"] if "$" in row["reference"].replace("\\$", "") else f"${row['reference']}$"
                print(json.dumps(verify(parse(reference), parse(row["answer"]))))


if __name__ == "__main__":
    main()
