"""`assay serve`: the proxy, the API and the console."""

import logging
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from assay.cli.options import (
    DEFAULT_LEDGER,
    ApiKeyEnvOption,
    BaseUrlOption,
    FastOption,
    JudgeOption,
    LedgerOption,
    ModelOption,
    NoLedgerOption,
    OnlyOption,
    check_names,
    listed,
    with_model,
)
from assay.core.errors import InputError, MissingExtraError
from assay.guard.guard import Guard
from assay.guard.policy import Policy, resolve_policy

_NEEDED = ("aiohttp", "fastapi", "prometheus_client", "uvicorn")


def _upstream_key(variable: str | None, upstream: str | None) -> str | None:
    if variable is None:
        return None
    if upstream is None:
        raise InputError("--upstream-key-env goes with --upstream URL")
    key = os.environ.get(variable, "").strip()
    # The name is left out, in case it is a key that was given in place of a name.
    if not (key and key.isascii() and key.isprintable()):
        raise InputError("the environment variable that --upstream-key-env names is not set, or holds no key")
    return key


def serve(
    upstream: Annotated[str | None, typer.Option(metavar="URL", help="The base URL of the server to guard.")] = None,
    upstream_key_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="The environment variable that holds its key.")
    ] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Beyond loopback it needs a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="Names that clients reach this server by.")
    ] = None,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A policy in TOML; see its [serve] table.")
    ] = None,
    only: OnlyOption = None,
    fast: FastOption = False,
    repair: Annotated[
        bool, typer.Option("--repair", help="Hold each reply whole, and repair what is refused.")
    ] = False,
    judge: JudgeOption = False,
    watch: Annotated[bool, typer.Option("--watch", help="Label and record replies, and withhold nothing.")] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most processes that check. By default, one a core.")
    ] = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    api_key_env: ApiKeyEnvOption = None,
    ledger: LedgerOption = DEFAULT_LEDGER,
    no_ledger: NoLedgerOption = False,
    study: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Give this study's ballots to raters, in the console.")
    ] = None,
    otel_endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="Send an event for each verdict to this OTLP/HTTP collector.")
    ] = None,
) -> None:
    """Guard an OpenAI, Azure or Anthropic client by changing its base URL, and serve the API and the console.

    The keys for calling, rating and reading the ledger come from ASSAY_CALL_KEY, ASSAY_RATE_KEY and ASSAY_READ_KEY.
    A person's own key, which names their labels and votes, comes from one such as ASSAY_READ_KEY_FOR_ANA.
    """
    if not all(map(find_spec, _NEEDED)):
        raise MissingExtraError("server", "assay serve")
    from loky import cpu_count

    from assay.server.access import Keys
    from assay.server.app import create_app
    from assay.server.listen import bind, serve_until_stopped, server_of, url_of
    from assay.server.monitor import Collector
    from assay.server.upstream import Upstream

    rules = resolve_policy(policy, only=check_names(only), fast=fast, repair=repair, judge=judge)
    rules = with_model(rules, model, base_url, api_key_env)
    if rules.judge and not (rules.model or upstream):
        raise InputError("the judge needs a chat model: give --upstream, or --model and --base-url")
    if (model or base_url) and not (rules.judge or rules.repair or rules.panel):
        raise InputError(
            "--model and --base-url name the model for --judge or --repair; the server to guard is --upstream"
        )
    if watch:
        rules = Policy(**dict(rules) | {"serve": rules.serve.model_copy(update={"watch": True})})
    keys, key = Keys.from_environment(os.environ), _upstream_key(upstream_key_env, upstream)
    if key and keys.has(key):
        raise InputError("the upstream's key is also a key of this server, and those are never sent upstream")
    behind = None if upstream is None else Upstream(upstream, key=key)

    with bind(host, port, keys) as listener, Guard(policy=rules, ledger=None if no_ledger else ledger) as guard:
        if guard.ledger is not None:
            guard.ledger.open()
        collector = Collector(otel_endpoint) if otel_endpoint else None
        hosts = [host, *(listed(allow_host) or ())]
        app = create_app(
            guard,
            upstream=behind,
            keys=keys,
            hosts=hosts,
            study=study,
            collector=collector,
            workers=workers or cpu_count(),
        )
        logging.basicConfig(format="assay: %(message)s")
        url = url_of(listener)
        proxy = f"Proxy    {url}/v1 for {behind.url}\n" if behind else ""
        print(f"{proxy}API      {url}/openapi.json\nConsole  {url}/console/", file=sys.stderr, flush=True)
        serve_until_stopped(server_of(app), listener)
