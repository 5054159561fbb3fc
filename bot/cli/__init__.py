"""The `gpte` command."""

import io
import sys


def main() -> None:
    # An ASCII locale is an unset one. Believing it would garble a pasted reply.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding == "ascii":
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    # The action starts for many events that are not ours, so it does not wait for typer to load.
    if sys.argv[1:] == ["action"]:
        from bot.action import main as action

        sys.exit(action())
    from bot.cli.app import main as command_line

    command_line(sys.argv[1:])
