"""The tags in which some models think aloud before they answer."""

import re

OPENING_TAG = re.compile(r"\s*<(think|thinking|reasoning)>")
_AT_THE_START = re.compile(rf"{OPENING_TAG.pattern}.*?</\1>|(?:.*?\n)?</think>\n", re.DOTALL)
"""Some servers put the opening tag in the prompt."""


def without_thinking(reply: str) -> str:
    reply = reply.replace("\r\n", "\n")
    thinking = _AT_THE_START.match(reply)
    return reply[thinking.end() :] if thinking else reply
