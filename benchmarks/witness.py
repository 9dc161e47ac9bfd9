"""How often the witness speaks on word problems, whether it refuses a right answer, and what its silence costs."""

import time
from collections import Counter

from assay.checks.witness import Witness
from assay.core.case import Case
from assay.core.check import Context
from benchmarks.common import SHARED, read_rows

DATA = SHARED / "data"


def main() -> None:
    witness = Witness()
    for path in sorted([*DATA.glob("answers/*.jsonl"), *DATA.glob("arms/*.jsonl")]):
        counts: Counter[str] = Counter()
        silent = []
        for row in read_rows(path):
            case = Case(**row)
            started = time.process_time()
            outcome = witness.run(case, Context())
            if outcome is None:
                silent.append(time.process_time() - started)
            else:
                counts[f"{'right' if row['right'] else 'wrong'} {outcome.findings[0].status}"] += 1
        median = sorted(silent)[len(silent) // 2] * 1e6
        print(f"{path.stem}: silent on {len(silent)} (median {median:.0f} µs); {dict(sorted(counts.items()))}")


if __name__ == "__main__":
    main()
