"""`assay ledger`: reading, proving and erasing. The ledger itself is imported only once a command runs."""

from assay.cli.ledger import proofs, reading, redact
from assay.cli.options import group

app = group(help="Read, prove, replay and erase what was recorded.", example="assay ledger verify")
app.command(epilog="Example: assay ledger show --decision refused --last 20")(reading.show)
app.command(epilog="Example: assay ledger verify --receipt receipt.json --key key.txt")(proofs.verify)
app.command(epilog="Example: assay ledger replay --last 100")(reading.replay)
app.command(epilog="Example: assay ledger receipt 1 --out receipt.json")(proofs.receipt)
app.command(epilog="Example: assay ledger checkpoint --out monday.txt")(proofs.checkpoint)
app.command(epilog="Example: assay ledger key --out key.txt")(proofs.key)
app.command("rotate-key", epilog="Example: assay ledger rotate-key")(proofs.rotate_key)
app.command(epilog="Example: assay ledger redact 1 --why 'Erasure request 114'")(redact.redact)
app.command(epilog="Example: assay ledger harvest --out errors.jsonl")(reading.harvest)
