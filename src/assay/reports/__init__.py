"""Verdicts and ledger entries as people and other programs read them."""
