"""The form of a propositional formula."""

from assay.canon.form import Written
from assay.maths.logic import prime_implicates, truth_table


def kernel(text: str) -> Written:
    table = truth_table(text)
    clauses = prime_implicates(table)
    idle = set(table.names) - {name for clause in clauses for name, _ in clause}
    parts = [" | ".join("~" * (not sign) + name for name, sign in clause) or "false" for clause in clauses]
    written = " & ".join(f"({part})" if "|" in part and len(parts) > 1 else part for part in parts)
    return written or "true", ["idle_variables"] * bool(idle)
