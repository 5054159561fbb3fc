import subprocess
import sys

PROGRAM = """
import sys
from bot.models.preload import load

load("anthropic")
from anthropic import Anthropic

Anthropic(api_key="unused", base_url="http://localhost").messages
print(sum(name.startswith("anthropic.") for name in sys.modules))

from anthropic import MessageStream  # Exported by `*`, which only the whole `__init__` reveals.
print(MessageStream.__name__, hasattr(sys.modules["anthropic"], "no_such_name"))
"""


def test_little_of_the_sdk_is_imported_yet_all_of_it_stays_reachable():
    """After an upgrade of the SDK this fails, until `TESTED_RELEASE` follows."""
    count, *rest = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).split()
    assert int(count) < 1500
    assert rest == ["MessageStream", "False"]
