"""Size budgets. Below them nothing is truncated; past them work stops at once, with the reason."""

MAX_ANSWER_BYTES = 2**20
MAX_SOURCES_BYTES = 10 * 2**20
MAX_STEPS = 1_000
MAX_JSON_DEPTH = 64
MAX_LINE_CHARS = 80 * 2**20  # the largest case, with every character written as a JSON escape

MAX_EXPRESSION_CHARS = 4_096
MAX_EXPRESSION_DEPTH = 64
MAX_INTEGER_BITS = 100_000
