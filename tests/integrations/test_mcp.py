"""`assay mcp` in its own process, between the official SDK's client and a server built on it."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult
from typer.testing import CliRunner

import assay
from assay.cli.main import app

SERVER = [sys.executable, str(Path(__file__).with_name("shop_server.py"))]
POLICY = """
[checks.tools.rules]
close_account = { max_calls = 1 }
crash = { allowed = false }

[checks.tools.rules.refund]
after = "get_order"
require = [{ that = "records.order_id.returned", because = "the goods must be back" }]
arguments.amount = { max = 100, max_sum = 50 }
"""


def gateway(*options):
    return [sys.executable, "-m", "assay", "mcp", "--ledger", "assay.db", *options, "--", *SERVER]


def recorded(kind):
    with assay.Guard(policy=assay.Policy(fast=True), ledger="assay.db") as guard:
        return [entry.data for entry in guard.ledger.entries(kind=kind, tags=["mcp"])]


@pytest.mark.parametrize("mode", ["auto", pytest.param("legacy", marks=pytest.mark.full)])
def test_a_session_is_checked_and_recorded_and_the_rest_is_relayed(mode):
    Path("policy.toml").write_text(POLICY)
    command, *args = gateway("--policy", "policy.toml")
    started = StdioServerParameters(command=command, args=args, env=os.environ | {"SHOP_NAME": "Kettles"})

    async def give_reason(*_):
        return ElicitResult(action="accept", content={"text": "moving"})

    async def session():
        async with Client(started, mode=mode, elicitation_callback=give_reason) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                return ("error: " if result.is_error else "") + result.content[0].text

            assert client.server_info.name == "shop"
            assert (await client.read_resource("shop://name")).contents[0].text == "Kettles"
            assert "error: `refnd` was refused" in await call("refnd")
            assert "does not allow `crash`" in await call("crash")
            assert "nothing like that" in await call("get_order", order_id="ZZ-1")
            assert "get_order" in await call("refund", order_id="ZZ-1", amount=20)
            for order in ("KT-80355", "KT-1"):
                await call("get_order", order_id=order)
            assert "the goods must be back" in await call("refund", order_id="KT-1", amount=20)
            assert "/amount" in await call("refund", order_id="KT-80355", amount="all")
            at_once = await asyncio.gather(*(call("refund", order_id="KT-80355", amount=30) for _ in range(2)))
            assert sorted(text[:5] for text in at_once) == ["error", "sent"]
            assert await call("close_account") == "closed: moving"

            with anyio.CancelScope() as waiting:

                async def give_up(*_):
                    waiting.cancel()

                await client.call_tool("wait", progress_callback=give_up)
            assert "was refused" in await call("close_account")

    asyncio.run(session())
    assert Path("refunds.txt").read_text() == "KT-80355 30\n"
    results = {data["name"]: data for data in recorded("tool_result")}
    assert results["refund"]["result"] == {"result": "sent"}
    assert "Cancelled" in results["wait"]["error"]


def test_it_says_what_it_cannot_check_and_ends_with_its_server():
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    refund = {"name": "refund", "arguments": {"order_id": "KT-1", "amount": 5}}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(gateway(), text=True, **pipes) as process:

        def send(method, params, **number):
            print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | number), file=process.stdin)
            process.stdin.flush()
            return json.loads(process.stdout.readline() or "null") if number else None

        assert send("initialize", hello, id=1)["result"]["protocolVersion"] == "2025-06-18"
        send("notifications/initialized", {})
        send("tools/call", refund)
        assert send("tools/call", {"name": 7}, id=2)["error"]["code"] == -32602
        assert [send("tools/call", refund, id=3)["result"]["isError"] for _ in range(2)] == [False, False]
        assert send("tools/call", {"name": "crash"}, id=4) is None
        assert process.wait(timeout=60) == 2
        said = process.stderr.read()
    assert "never sent the conversation" in said
    assert said.endswith("has exited\n")
    assert Path("refunds.txt").read_text() == "KT-1 5\n" * 2


@pytest.mark.parametrize(
    ("rule", "command", "complaint"),
    [("confirm = true", SERVER, "needs the conversation"), ("", ["no-such-server"], "no command `no-such-server`")],
)
def test_a_gateway_that_cannot_work_does_not_start(rule, command, complaint):
    Path("policy.toml").write_text(f"[checks.tools.rules.refund]\n{rule}")
    with pytest.raises(assay.AssayError, match=complaint):
        CliRunner().invoke(app, ["mcp", "--policy", "policy.toml", "--", *command], catch_exceptions=False)
