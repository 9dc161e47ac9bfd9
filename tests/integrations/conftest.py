import pytest

import assay


@pytest.fixture
def guard_with():
    """Makes a guard with a ledger and these rules for tools."""
    guards = []

    def make(**rules):
        policy = assay.Policy(fast=True, checks={"tools": {"rules": rules}})
        guards.append(assay.Guard(policy=policy, ledger="assay.db"))
        return guards[-1]

    yield make
    for guard in guards:
        guard.close()
