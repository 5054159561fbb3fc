import os
import subprocess
import sys

CANCELLED = """
import signal
from bot.disk import erase, temporary_folder
from bot.errors import Cancelled
from bot.work.signals import cancel_on_signals

cancel_on_signals()
copy = temporary_folder("copy-")
(copy / "part").mkdir()
try:
    signal.raise_signal(signal.SIGTERM)
except Cancelled:
    erase(copy / "part", copy)
    print(list(copy.iterdir()))
"""


def test_after_a_signal_the_copies_are_erased_only_at_the_exit(tmp_path):
    env = os.environ | {"RUNNER_TEMP": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", CANCELLED], env=env, text=True)

    assert said == "[]\n"
    assert not list(tmp_path.glob("copy-*"))
