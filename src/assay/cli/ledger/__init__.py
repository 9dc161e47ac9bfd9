"""`assay ledger`: reading, proving and erasing. The ledger itself is imported only once a command runs."""

import typer

from assay.cli.ledger import harvest, proofs, reading, redact

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Read, prove, replay and erase what was recorded.")
app.command()(reading.show)
app.command()(proofs.verify)
app.command()(reading.replay)
app.command()(proofs.receipt)
app.command()(proofs.checkpoint)
app.command()(proofs.key)
app.command()(redact.redact)
app.command(epilog="Example: assay ledger harvest --out errors.jsonl")(harvest.harvest)
