"""The tags in which some models think aloud before they answer."""

import re

_NAME = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|scratchpad)"
OPENING_TAG = re.compile(
    rf"""\s*(<(?i:{_NAME})> | \[THINK\] | ◁think▷ | <\|(?:begin_of_thought|START_THINKING)\|>
    | <\|channel\|>analysis<\|message\|>)""",
    re.VERBOSE,
)
_CLOSING_TAGS = {
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
_UNOPENED = re.compile(r"(?:.*?\n)?</think>\n", re.DOTALL)
"""Some servers put the opening tag in the prompt."""


def closing_tag(opening: str) -> str:
    return _CLOSING_TAGS.get(opening, f"{opening[0]}/{opening[1:]}")


def without_thinking(reply: str) -> str:
    reply = reply.replace("\r\n", "\n")
    if (opening := OPENING_TAG.match(reply)) and (close := closing_tag(opening[1])) in reply:
        return reply.partition(close)[2]
    thinking = _UNOPENED.match(reply)
    return reply[thinking.end() :] if thinking else reply
