"""An MCP server for the tests. It writes each refund to refunds.txt."""

import os
from pathlib import Path
from typing import Annotated

import anyio
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("shop", log_level="CRITICAL")


class Order(BaseModel):
    order_id: str
    returned: bool


class Reason(BaseModel):
    text: str


@server.tool()
def get_order(order_id: str) -> Order:
    if not order_id.startswith("KT-"):
        raise ToolError("we have nothing like that")
    return Order(order_id=order_id, returned=order_id == "KT-80355")


@server.tool()
def refund(order_id: str, amount: int) -> str:
    with Path("refunds.txt").open("a") as file:
        print(order_id, amount, file=file)
    return "sent"


def _reason() -> Elicit[Reason]:
    return Elicit("Why?", Reason)


@server.tool()
def close_account(reason: Annotated[Reason, Resolve(_reason)]) -> str:
    return f"closed: {reason.text}"


@server.tool()
async def wait(context: Context) -> str:
    await context.report_progress(1)
    await anyio.sleep_forever()


@server.tool()
def crash() -> str:
    os._exit(1)


@server.resource("shop://name")
def name() -> str:
    return os.environ.get("SHOP_NAME", "")


if __name__ == "__main__":
    server.run()
