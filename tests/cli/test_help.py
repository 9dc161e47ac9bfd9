import shlex

import pytest
import typer.main
from typer.testing import CliRunner

from assay.cli.main import app

ROOT = typer.main.get_command(app)


def commands(command, path):
    yield path, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


COMMANDS = dict(commands(ROOT, "assay"))


@pytest.mark.parametrize("path", COMMANDS)
def test_each_help_has_an_example_with_real_flags(path):
    example = COMMANDS[path].epilog.partition("Example: ")[2].splitlines()[0]
    assert example.startswith(path)
    shown = COMMANDS[max(filter(example.startswith, COMMANDS), key=len)]
    flags = {flag for parameter in shown.params for flag in parameter.opts}
    assert {word for word in shlex.split(example) if word.startswith("--")} <= flags | {"--"}


@pytest.mark.parametrize("path", [path for path, command in COMMANDS.items() if hasattr(command, "commands")])
def test_a_list_of_commands_cuts_no_summary_short(path):
    listed = CliRunner().invoke(app, [*path.split()[1:], "--help"]).stdout.partition("Commands:")[2]
    assert all(f"\n  {name} " in listed for name in COMMANDS[path].commands)
    assert "..." not in listed
