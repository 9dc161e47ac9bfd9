"""How often the witness speaks on word problems, whether it refuses a right answer, and what its silence costs."""

import statistics
import time
from collections import Counter

from assay.checks.witness import Witness
from assay.core.case import Case
from assay.core.check import Context
from benchmarks.common import SHARED, read_rows, table_head, table_row

SETS = {
    "ProcessBench MATH": ["answers/processbench_math"],
    "ProcessBench OlympiadBench": ["answers/processbench_olympiadbench"],
    "Word problems and trivia (GSM8K, EVOUNA)": ["answers/processbench_gsm8k", "arms/*", "answers/evouna"],
}


def main() -> None:
    witness = Witness()
    mistaken = "Right refused, or wrong passed"
    table_head("Set", "Rows", "Silent", "Right, passed", "Wrong, failed", mistaken, "A silent row's median CPU")
    for title, names in SETS.items():
        rows = [row for name in names for path in SHARED.glob(f"data/{name}.jsonl") for row in read_rows(path)]
        counts, silent = Counter(), []
        for row in rows:
            case = Case(**row)
            started = time.process_time()
            outcome = witness.run(case, Context(case=case))
            if outcome is None:
                silent.append(time.process_time() - started)
            else:
                counts[row["right"], outcome.findings[0].status] += 1
        spoken = counts[True, "pass"], counts[False, "fail"], counts[True, "fail"] + counts[False, "pass"]
        table_row(title, f"{len(rows):,}", f"{len(silent):,}", *spoken, f"{1000 * statistics.median(silent):.2f} ms")


if __name__ == "__main__":
    main()
