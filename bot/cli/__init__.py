"""The `gpte` command."""

import sys


def main() -> None:
    # The action starts for many events that are not ours, so it does not wait for typer to load.
    if sys.argv[1:] == ["action"]:
        from bot.action import main as action

        sys.exit(action())
    from bot.cli.app import main as command_line

    command_line(sys.argv[1:])
