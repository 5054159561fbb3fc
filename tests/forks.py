"""Starts gpte in a process of its own.

Starting Python and importing an SDK takes seconds, so the process is normally forked from one
that has done so already.
"""

import gc
import multiprocessing
import os
import sys
import tempfile
from functools import cache
from pathlib import Path

COMMAND = [sys.executable, "-I", "-m", "bot"]


def start(words, cwd, env, *, stdin=os.devnull, stdout, stderr, cold=False):
    """The three streams are paths. `cold` starts a real new Python."""
    streams = (stdin, stdout, stderr)
    process = _forks().Process(target=_main, args=(words, cwd, env, streams, cold))
    process.start()
    return process


@cache
def _forks():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.warm_up", __name__])
    return context


def _main(words, cwd, env, streams, cold):
    gc.freeze()  # Collecting would walk, and so copy, all that was imported.
    gc.enable()
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    tempfile.tempdir = None
    for number, (path, mode) in enumerate(zip(streams, ("rb", "ab", "ab"), strict=True)):
        with Path(path).open(mode) as file:
            os.dup2(file.fileno(), number)
    if cold:
        os.execv(sys.executable, [*COMMAND, *words])
    sys.stdin = os.fdopen(0, encoding="utf-8")
    sys.stdout.reconfigure(line_buffering=True)
    sys.argv = ["gpte", *words]
    from bot.action import live_status
    from bot.cli import main
    from bot.forge import api
    from bot.workspace import remote

    for module in (api, remote):  # As many retries, without the wait.
        module.PAUSES = tuple(pause / 100 for pause in module.PAUSES)
    # Otherwise the number of requests would depend on the speed of the machine.
    live_status.pause_after = lambda seconds: float(env.get("STATUS_PAUSE", 3600))
    main()
