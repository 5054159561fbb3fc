"""OpenAI's Chat and Responses APIs, which Azure and most local servers speak too."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bot.models.faults import Fault
from bot.models.protocol import Message, Reply, Request
from bot.models.providers import Endpoint
from bot.models.streamed import Dropped, Stop, StreamedModel, StreamEvent, Thought, load
from bot.run import Usage

if TYPE_CHECKING:
    from openai import OpenAI

REASONING_MODEL = re.compile(r"gpt-([5-9]|\d\d)\b|o\d\b")
RESPONSES_ONLY = re.compile(r"(gpt-\d|o\d).*-(pro|codex|deep-research)\b")
INLINE_THOUGHT = re.compile(r"\A\s*<think>.*?(</think>\s*|\Z)", re.DOTALL)
STOPS = {
    "length": Stop("length"),
    "max_output_tokens": Stop("length"),
    "content_filter": Stop("refused"),
}
# No tokenizer packs ordinary text or code as tightly as this.
MOST_CHARACTERS_PER_TOKEN = 7


class OpenAIModel(StreamedModel):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._responses = bool(RESPONSES_ONLY.match(endpoint.model))
        # Ollama ignores the newer name without a word, which would leave the reply uncapped.
        older = endpoint.compatible and not REASONING_MODEL.match(endpoint.model)
        self._cap_name = "max_tokens" if older else "max_completion_tokens"
        self._options: dict[str, Any] = {"stream_options": {"include_usage": True}}

    @cached_property
    def _client(self) -> "OpenAI":
        from openai import OpenAI, Timeout

        endpoint = self.endpoint
        key = endpoint.key or "none"  # The SDK insists on one, even for a local server.
        timeout = Timeout(endpoint.timeout, connect=10)
        return OpenAI(api_key=key, base_url=endpoint.url, timeout=timeout, max_retries=0)

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        reply = super().complete(request, on_text)
        if not self.endpoint.compatible:
            return reply
        # Drafts inside a local model's reasoning must not be taken for edits.
        text = INLINE_THOUGHT.sub("", reply.text)
        return replace(reply, text=text, notes=_truncation(request, reply.usage))

    def adapt(self, fault: Fault) -> bool:
        if self._responses or fault.status not in (400, 404, 422):
            return False
        if fault.mentions(r"v1/responses|responses api|chatcompletion operation does not work"):
            self._responses = True
        elif fault.mentions("stream_options") and self._options:
            self._options = {}
        elif fault.mentions(self._cap_name) and fault.mentions("support|unrecognized|permitted"):
            older = self._cap_name == "max_tokens"
            self._cap_name = "max_completion_tokens" if older else "max_tokens"
        else:
            return False
        return True

    def events(self, request: Request) -> Iterator[StreamEvent]:
        load("openai")
        import openai

        try:
            yield from self._respond(request) if self._responses else self._chat(request)
        except openai.APIStatusError as error:
            wait = error.response.headers.get("retry-after")
            raise Fault.read(error.status_code, error.body, wait) from error
        except openai.APIConnectionError as error:
            raise self.lost(error) from error
        except openai.APIError as error:
            raise Fault.read(None, error.body) from error
        except (ValueError, AttributeError) as garbled:
            raise Dropped from garbled

    def _chat(self, request: Request) -> Iterator[StreamEvent]:
        messages: list[Any] = [_chat_message(message) for message in request.messages]
        if request.system:
            messages.insert(0, {"role": "system", "content": request.system})
        options: dict[str, Any] = self._options | {self._cap_name: request.max_tokens}
        refused = False
        with self._client.chat.completions.create(
            model=self.endpoint.model, messages=messages, stream=True, **options
        ) as stream:
            for chunk in stream:
                if chunk.usage and chunk.usage.prompt_tokens:
                    yield _usage(chunk.usage.to_dict(warnings=False), "prompt", "completion")
                for choice in chunk.choices or ():
                    delta: Any = choice.delta.to_dict(warnings=False) if choice.delta else {}
                    refused = refused or bool(delta.get("refusal"))
                    yield Thought(delta.get("reasoning_content") or delta.get("reasoning") or "")
                    if text := delta.get("content") or delta.get("refusal"):
                        yield text
                    if reason := choice.finish_reason:
                        yield Stop("refused") if refused else STOPS.get(reason, Stop("done"))

    def _respond(self, request: Request) -> Iterator[StreamEvent]:
        messages: list[Any] = [_responses_message(message) for message in request.messages]
        stop = Stop("done")
        with self._client.responses.create(
            model=self.endpoint.model,
            instructions=request.system or None,
            input=messages,
            max_output_tokens=request.max_tokens,
            store=False,
            stream=True,
        ) as stream:
            for event in stream:
                if event.type == "response.output_text.delta":
                    yield event.delta
                elif event.type == "response.refusal.delta":
                    stop = Stop("refused")
                    yield event.delta
                elif event.type == "error":
                    raise Fault.read(None, event.to_dict(warnings=False))
                elif event.type == "response.failed":
                    raise Fault.read(None, event.response.to_dict(warnings=False))
                elif event.type == "response.completed" or event.type == "response.incomplete":
                    if usage := event.response.usage:
                        yield _usage(usage.to_dict(warnings=False), "input", "output")
                    unfinished = event.response.incomplete_details
                    yield STOPS.get(str(unfinished.reason), Stop("length")) if unfinished else stop


def _image_urls(message: Message) -> list[str]:
    return [f"data:{i.media_type};base64,{b64encode(i.data).decode()}" for i in message.images]


def _chat_message(message: Message) -> dict[str, Any]:
    images = [{"type": "image_url", "image_url": {"url": url}} for url in _image_urls(message)]
    parts = [*images, {"type": "text", "text": message.text}]
    return {"role": message.role, "content": parts if images else message.text}


def _responses_message(message: Message) -> dict[str, Any]:
    images = [{"type": "input_image", "image_url": url} for url in _image_urls(message)]
    parts = [*images, {"type": "input_text", "text": message.text}]
    return {"role": message.role, "content": parts if images else message.text}


def _usage(counts: dict[str, Any], into: str, out: str) -> Usage:
    """The two APIs report the same figures under different names."""
    cache = counts.get(f"{into}_tokens_details") or {}
    return Usage(
        input=counts.get(f"{into}_tokens") or 0,
        output=counts.get(f"{out}_tokens") or 0,
        cache_read=cache.get("cached_tokens") or 0,
        cache_write=cache.get("cache_write_tokens") or 0,
        reasoning=(counts.get(f"{out}_tokens_details") or {}).get("reasoning_tokens") or 0,
    )


def _truncation(request: Request, usage: Usage | None) -> tuple[str, ...]:
    """Some local servers cut a long prompt to their window, and report no error."""
    fewest = sum(map(len, request.texts)) // MOST_CHARACTERS_PER_TOKEN
    if usage is None or usage.estimated or usage.input >= fewest or fewest < 2048:
        return ()
    return (
        f"The server counted only {usage.input:,} prompt tokens, so it seems to have truncated the "
        "prompt. Raise its context length (`OLLAMA_CONTEXT_LENGTH`), or lower `files.tokens`.",
    )
