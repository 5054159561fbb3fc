"""OpenAI's Responses API, and the Chat API that most other servers speak."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bot.models import sign_in
from bot.models.faults import Fault
from bot.models.protocol import Message, RawItems, Reply, Request
from bot.models.providers import Endpoint
from bot.models.streamed import (
    OBJECTIONS,
    Dropped,
    NewMessage,
    Stop,
    StreamedModel,
    StreamEvent,
    Thought,
    load,
)
from bot.run import Usage

if TYPE_CHECKING:
    from openai import OpenAI
    from openai.types.chat import ChatCompletionChunk
    from openai.types.responses import ResponseStreamEvent

OPENAI_MODEL = re.compile(r"gpt-\d|o\d\b")
REASONING_MODEL = re.compile(r"gpt-([5-9]|\d\d)\b|o\d\b")
RESPONSES_ONLY = re.compile(r"(gpt-\d|o\d).*-(pro|codex|deep-research)\b")
INLINE_THOUGHT = re.compile(r"\A\s*<think>.*?(</think>\s*|\Z)", re.DOTALL)
NEEDS_RESPONSES = r"v1/responses|responses api|chatcompletion operation does not work"

FINISHED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
AT_THE_CAP = ("length", "max_tokens", "max_output_tokens", "model_length")
FILTERED = ("content_filter", "safety", "sensitive", "recitation", "prohibited_content")
CHAT_FIELDS = {"role", "content", "refusal", "tool_calls", "function_call", "annotations", "audio"}
"""OpenAI's own fields of a message. Any other is the server's, and goes back to it."""


class OpenAIModel(StreamedModel):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        at_openai = endpoint.provider == "openai" and not endpoint.compatible
        self._responses = at_openai or bool(OPENAI_MODEL.match(endpoint.model))
        # Many gateways serve OpenAI's models through Chat alone, and each says so in its own way.
        self._responses_is_a_guess = not (at_openai or RESPONSES_ONLY.match(endpoint.model))
        self._api_is_settled = False
        self._reasons = bool(REASONING_MODEL.match(endpoint.model))
        # Ollama ignores the newer name without a word, which would leave the reply uncapped.
        older = endpoint.compatible and not self._reasons
        self._cap_name = "max_tokens" if older else "max_completion_tokens"
        self._counts_usage = True

    @cached_property
    def _client(self) -> "OpenAI":
        from openai import OpenAI, Timeout

        endpoint = self.endpoint
        # The SDK insists on a key, even for a local server.
        key: str | Callable[[], str] = endpoint.key or "none"
        if endpoint.sign_in == "identity":
            key = sign_in.openai_identity(endpoint)
        timeout = Timeout(endpoint.timeout, connect=10)
        return OpenAI(api_key=key, base_url=endpoint.url, timeout=timeout, max_retries=0)

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        reply = super().complete(request, on_text)
        if reply.text or reply.stop != "cut":
            self._api_is_settled = True
        elif self._responses_is_a_guess and not self._api_is_settled:
            self._responses = False  # An unknown path can give a web page, or a closed connection.
        if not self.endpoint.compatible:
            return reply
        # Drafts inside a local model's reasoning must not be taken for edits.
        return replace(reply, text=INLINE_THOUGHT.sub("", reply.text))

    def adapt(self, fault: Fault, request: Request) -> bool:
        if self._responses and self._reasons and fault.mentions(r"\binclude\b"):
            self._reasons = False
            return True
        if super().adapt(fault, request):
            return True
        return not self._responses and self._adapt_chat(fault)

    def switch_api(self, fault: Fault) -> bool:
        if self._api_is_settled or fault.holds_for_every_api:
            return False
        if self._responses and self._may_lack_responses(fault):
            self._responses = False
            return True
        if not self._responses and fault.mentions(NEEDS_RESPONSES):
            self._responses = self._api_is_settled = True
            return True
        return False

    def _may_lack_responses(self, fault: Fault) -> bool:
        """Even at OpenAI, a key can be valid for one API and not for the other."""
        no_such_path = fault.status in (404, 405, 501) and not fault.mentions("model_not_found")
        named = fault.status in OBJECTIONS and fault.mentions("responses")
        return self._responses_is_a_guess or no_such_path or named

    def _adapt_chat(self, fault: Fault) -> bool:
        if self._counts_usage and fault.mentions("stream_options"):
            self._counts_usage = False
            return True
        if fault.mentions(self._cap_name) and fault.mentions("support|unrecognized|permitted"):
            older = self._cap_name == "max_tokens"
            self._cap_name = "max_completion_tokens" if older else "max_tokens"
            return True
        return False

    def events(self, request: Request) -> Iterator[StreamEvent]:
        load("openai")
        import openai

        try:
            if self._responses:
                with self._client.responses.create(**self._responses_body(request)) as stream:
                    yield from _responses_events(stream)
            else:
                with self._client.chat.completions.create(**self._chat_body(request)) as stream:
                    yield from _chat_events(stream)
        except openai.APIStatusError as error:
            raise Fault.read(error.status_code, error.body, error.response.headers) from error
        except openai.APIConnectionError as error:
            raise self.lost(error) from error
        except openai.APIError as error:
            raise Fault.read(None, error.body) from error
        except (ValueError, AttributeError) as garbled:
            raise Dropped from garbled

    def _chat_body(self, request: Request) -> dict[str, Any]:
        messages = [_chat_message(message) for message in request.messages]
        if request.system:
            messages.insert(0, {"role": "system", "content": request.system})
        body: dict[str, Any] = {"model": self.endpoint.model, "messages": messages, "stream": True}
        body[self._cap_name] = request.max_tokens
        if self._counts_usage:
            body["stream_options"] = {"include_usage": True}
        if request.effort:
            body["reasoning_effort"] = request.effort
        return body

    def _responses_body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.endpoint.model,
            "input": [item for message in request.messages for item in _input_items(message)],
            "max_output_tokens": request.max_tokens,
            "store": False,
            "stream": True,
        }
        if request.system:
            body["instructions"] = request.system
        if self._reasons:  # Older servers send reasoning in a form that can go back only if asked.
            body["include"] = ["reasoning.encrypted_content"]
        if request.effort:
            body["reasoning"] = {"effort": request.effort}
        return body


def _image_urls(message: Message) -> list[str]:
    return [f"data:{i.media_type};base64,{b64encode(i.data).decode()}" for i in message.images]


def _chat_message(message: Message) -> dict[str, Any]:
    images = [{"type": "image_url", "image_url": {"url": url}} for url in _image_urls(message)]
    parts = [*images, {"type": "text", "text": message.text}]
    own_fields = message.raw.items[0] if message.raw else {}
    return own_fields | {"role": message.role, "content": parts if images else message.text}


def _input_items(message: Message) -> Iterable[dict[str, Any]]:
    if message.raw:
        return message.raw.items
    images = [{"type": "input_image", "image_url": url} for url in _image_urls(message)]
    parts = [*images, {"type": "input_text", "text": message.text}]
    return [{"role": message.role, "content": parts if images else message.text}]


def _chat_events(stream: "Iterable[ChatCompletionChunk]") -> Iterator[StreamEvent]:
    own_fields: dict[str, Any] = {}
    refusal, finished_id = "", None
    ids: list[str] = []
    has_text = False
    for chunk in stream:
        if chunk.usage and chunk.usage.prompt_tokens:
            yield _usage(chunk.usage.to_dict(warnings=False), "prompt", "completion")
        for choice in (choice for choice in chunk.choices or () if not choice.index):
            delta: Any = choice.delta.to_dict(warnings=False) if choice.delta else {}
            # Some servers give each chunk an id of its own, so a new id alone says nothing.
            is_new = len(ids) > 1 and ids[-2] == ids[-1] != chunk.id
            if is_new and has_text and delta.get("role") and finished_id is None:
                raise Dropped  # A gateway has started over.
            ids.append(chunk.id)
            for name in delta.keys() - CHAT_FIELDS:
                if delta[name]:
                    own_fields[name] = _joined(own_fields.get(name), delta[name])
            refusal += delta.get("refusal") or ""
            yield Thought(delta.get("reasoning_content") or delta.get("reasoning") or "")
            if text := delta.get("content") or delta.get("refusal"):
                if finished_id not in (None, chunk.id):
                    finished_id = None
                    yield NewMessage()
                    yield Stop("cut")  # Until this one has a finish of its own.
                has_text = True
                yield text
            if choice.finish_reason:
                finished_id = chunk.id
                yield Stop("refused", refusal) if refusal else _stop(choice.finish_reason)
    if own_fields:
        yield RawItems((own_fields,))


def _joined(earlier: Any, piece: Any) -> Any:
    """A field that arrives in pieces: text runs on, and lists and mappings grow."""
    if isinstance(earlier, str) and isinstance(piece, str):
        return earlier + piece
    if isinstance(earlier, dict) and isinstance(piece, dict):
        return earlier | piece
    if isinstance(earlier, list) and isinstance(piece, list):
        return earlier + piece
    return piece


def _responses_events(stream: "Iterable[ResponseStreamEvent]") -> Iterator[StreamEvent]:
    items: list[dict[str, Any]] = []
    refusal, writing = "", None
    for event in stream:
        if event.type == "response.created" and writing is not None:
            raise Dropped  # A gateway has started over.
        if event.type == "response.output_text.delta":
            if (event.output_index or 0) != writing:
                writing = event.output_index or 0
                yield NewMessage()
            yield event.delta
        elif event.type == "response.refusal.delta":
            refusal += event.delta
            yield event.delta
        elif event.type == "response.reasoning_text.delta":
            yield Thought(event.delta)
        elif event.type == "response.output_item.done":
            items.append(event.item.to_dict(exclude_none=True, warnings=False))
        elif event.type == "error":
            raise Fault.read(None, event.to_dict(warnings=False))
        elif event.type in ("response.completed", "response.incomplete", "response.failed"):
            ending: Any = event.to_dict(exclude_none=True, warnings=False)
            yield from _ending(ending, items, refusal)


def _ending(
    event: dict[str, Any], items: list[dict[str, Any]], refusal: str
) -> Iterator[StreamEvent]:
    response = event.get("response", {})
    if response.get("usage"):
        yield _usage(response["usage"], "input", "output")
    if event["type"] == "response.failed" or response.get("error"):
        raise Fault.read(None, response)
    items = items or response.get("output", [])
    # Reasoning is taken back only with its encrypted form, and with the message that followed it.
    items = [item for item in items if item.get("type") != "reasoning" or _can_go_back(item)]
    more_than_text = any(item.get("type") != "message" or "phase" in item for item in items)
    if more_than_text and items[-1].get("type") == "message":
        yield RawItems(tuple(items))
    status = response.get("status", event["type"].removeprefix("response."))
    reason = response.get("incomplete_details", {}).get("reason")
    if refusal:
        yield Stop("refused", refusal)
    elif status == "completed" and not reason:
        yield Stop("done")
    else:
        yield _stop(reason or status)


def _can_go_back(reasoning: dict[str, Any]) -> bool:
    return bool(reasoning.get("encrypted_content") or reasoning.get("content"))


def _stop(reason: str) -> Stop:
    """Only a reason that is known to mean a whole reply counts as one."""
    word = reason.lower().partition(":")[0]
    if word in FINISHED:
        return Stop("done")
    if word in AT_THE_CAP:
        return Stop("length")
    return Stop("refused" if word in FILTERED else "cut", reason)


def _usage(counts: dict[str, Any], into: str, out: str) -> Usage:
    """The two APIs report the same figures under different names."""
    cache = counts.get(f"{into}_tokens_details") or {}
    prompt, output = counts.get(f"{into}_tokens") or 0, counts.get(f"{out}_tokens") or 0
    reasoning = (counts.get(f"{out}_tokens_details") or {}).get("reasoning_tokens") or 0
    # Gemini bills for thinking that only its total shows.
    unlisted = max((counts.get("total_tokens") or 0) - prompt - output, 0)
    return Usage(
        input=prompt,
        output=output + unlisted,
        cache_read=cache.get("cached_tokens") or 0,
        cache_write=cache.get("cache_write_tokens") or 0,
        reasoning=max(reasoning, unlisted),
    )
