"""Anthropic's Messages API."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bot.models.faults import Fault
from bot.models.protocol import Message, Request
from bot.models.streamed import Dropped, Stop, StreamedModel, StreamEvent, Thought, load
from bot.run import Usage

if TYPE_CHECKING:
    from anthropic import Anthropic
    from anthropic.types import MessageDeltaUsage, RawMessageStreamEvent
    from anthropic.types import Usage as StartUsage

CACHED = {"cache_control": {"type": "ephemeral"}}
STOPS = {
    "max_tokens": Stop("length"),
    "model_context_window_exceeded": Stop("length"),
    "refusal": Stop("refused"),
}


class AnthropicModel(StreamedModel):
    @cached_property
    def _client(self) -> "Anthropic":
        from anthropic import Anthropic, Timeout

        endpoint = self.endpoint
        timeout = Timeout(endpoint.timeout, connect=10)
        return Anthropic(
            api_key=endpoint.key, base_url=endpoint.url, timeout=timeout, max_retries=0
        )

    def events(self, request: Request) -> Iterator[StreamEvent]:
        load("anthropic")
        import anthropic

        messages: list[Any] = [_message(message) for message in request.messages]
        # Each call of a run extends the last, so the next one finds this prefix in the cache.
        messages[-1]["content"][-1] |= CACHED
        system: Any = [{"type": "text", "text": request.system} | CACHED]
        create = self._client.messages.create
        try:
            with create(
                model=self.endpoint.model,
                system=system if request.system.strip() else anthropic.omit,
                messages=messages,
                max_tokens=request.max_tokens,
                stream=True,
            ) as stream:
                yield from _translate(stream)
        except anthropic.APIStatusError as error:
            status = error.status_code if error.status_code >= 300 else None
            wait = error.response.headers.get("retry-after")
            raise Fault.read(status, error.body, wait) from error
        except anthropic.APIConnectionError as error:
            raise self.lost(error) from error
        except (ValueError, AttributeError) as garbled:
            raise Dropped from garbled


def _message(message: Message) -> dict[str, Any]:
    sources = [
        {"type": "base64", "media_type": image.media_type, "data": b64encode(image.data).decode()}
        for image in message.images
    ]
    # The API rejects a blank block.
    text = {"type": "text", "text": message.text if message.text.strip() else "..."}
    images = [{"type": "image", "source": source} for source in sources]
    return {"role": message.role, "content": [*images, text]}


def _translate(stream: "Iterable[RawMessageStreamEvent]") -> Iterator[StreamEvent]:
    counts: dict[str, Any] = {}
    for event in stream:
        if event.type == "message_start" and event.message.usage:
            counts = _stated(event.message.usage)
            yield _usage(counts, estimated=True)
        elif event.type == "content_block_start" and event.content_block.type == "text":
            if event.content_block.text:
                yield event.content_block.text
        elif event.type == "content_block_delta":
            if event.delta.type == "text_delta":
                yield event.delta.text
            elif event.delta.type == "thinking_delta":
                yield Thought(event.delta.thinking)
        elif event.type == "message_delta":
            if event.usage:
                counts |= _stated(event.usage)
                yield _usage(counts, estimated=False)
            if event.delta.stop_reason:
                yield STOPS.get(event.delta.stop_reason, Stop("done"))


def _stated(usage: "StartUsage | MessageDeltaUsage") -> dict[str, Any]:
    return usage.to_dict(exclude_none=True, warnings=False)


def _usage(counts: dict[str, Any], estimated: bool) -> Usage:
    read = counts.get("cache_read_input_tokens", 0)
    written = counts.get("cache_creation_input_tokens", 0)
    return Usage(
        input=counts.get("input_tokens", 0) + read + written,
        output=counts.get("output_tokens", 0),
        cache_read=read,
        cache_write=written,
        reasoning=counts.get("output_tokens_details", {}).get("thinking_tokens", 0),
        estimated=estimated,
    )
