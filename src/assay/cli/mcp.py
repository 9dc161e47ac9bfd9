"""`assay mcp`: a gateway in front of an MCP server."""

import logging
import shutil
import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from assay.cli.options import DEFAULT_LEDGER, LedgerOption, NoLedgerOption, PolicyOption
from assay.core.errors import InputError, MissingExtraError
from assay.guard.guard import Guard
from assay.guard.policy import resolve_policy

_NO_CONVERSATION = (
    "assay: checking tool calls by their schemas and the policy's rules. An MCP server is never sent the conversation,"
    " so a made-up value or an action that nobody asked for passes unless a rule stops it."
)


def _without_traceback(record: logging.LogRecord) -> bool:
    """The SDK logs one for each line that a server prints and that is no message, such as a banner."""
    record.exc_info = None
    return True


def mcp(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="What starts the MCP server.")],
    policy: PolicyOption = None,
    ledger: LedgerOption = DEFAULT_LEDGER,
    no_ledger: NoLedgerOption = False,
) -> None:
    """Guard an MCP server's tools by their schemas and a policy's rules, and record each call.

    Give this to the client in place of the server's own command. It speaks MCP on standard input and output. It has no
    conversation, so it cannot tell whether the user asked for a call or gave its values.
    """
    if find_spec("mcp") is None:
        raise MissingExtraError("mcp", "assay mcp")
    import anyio

    from assay.integrations.mcp import run_gateway, without_conversation

    rules = without_conversation(resolve_policy(policy))
    if shutil.which(command[0]) is None:
        raise InputError(f"cannot start the MCP server: there is no command `{command[0]}`")
    with Guard(policy=rules, ledger=None if no_ledger else ledger) as guard:
        if guard.ledger is not None:
            guard.ledger.open()
        logging.getLogger("mcp.client.stdio").addFilter(_without_traceback)
        print(_NO_CONVERSATION, file=sys.stderr, flush=True)
        anyio.run(run_gateway, guard, command)
