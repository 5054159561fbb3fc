"""Anthropic's Messages API, from Anthropic itself or through Bedrock, Vertex or Foundry."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bot.models import sign_in
from bot.models.faults import Fault
from bot.models.protocol import Message, RawItems, Request
from bot.models.providers import Endpoint
from bot.models.streamed import Dropped, NewMessage, Stop, StreamedModel, StreamEvent, Thought, load
from bot.run import Usage

if TYPE_CHECKING:
    from anthropic import Anthropic, AnthropicBedrock, AnthropicVertex
    from anthropic.types import MessageDeltaUsage, RawMessageStreamEvent
    from anthropic.types import Usage as StartUsage

    Client = Anthropic | AnthropicBedrock | AnthropicVertex

CACHED = {"cache_control": {"type": "ephemeral"}}
STOPS = {
    "end_turn": Stop("done"),
    "stop_sequence": Stop("done"),
    "max_tokens": Stop("length"),
    "model_context_window_exceeded": Stop("length"),
}
DELTA_FIELDS = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}


class AnthropicModel(StreamedModel):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._adaptive = True

    @cached_property
    def _signed_in(self) -> "Callable[[], Client]":
        return _connect(self.endpoint)

    def adapt(self, fault: Fault, request: Request) -> bool:
        if request.effort and self._adaptive and fault.mentions("adaptive"):
            self._adaptive = False
            return True
        return super().adapt(fault, request)

    def events(self, request: Request) -> Iterator[StreamEvent]:
        load("anthropic")
        import anthropic

        try:
            create: Any = self._signed_in().messages.create
            with create(**self._body(request), stream=True) as stream:
                yield from _translate(stream)
        except anthropic.APIStatusError as error:
            status = error.status_code if error.status_code >= 300 else None
            raise Fault.read(status, error.body, error.response.headers) from error
        except anthropic.APIConnectionError as error:
            raise self.lost(error) from error
        except (ValueError, AttributeError, KeyError) as garbled:
            raise Dropped from garbled

    def _body(self, request: Request) -> dict[str, Any]:
        messages = [_message(message) for message in request.messages]
        # Each call of a run extends the last, so the next one finds this prefix in the cache.
        cached = {} if request.last else CACHED
        messages[-1]["content"][-1] |= cached
        body: dict[str, Any] = {
            "model": self.endpoint.model,
            "messages": messages,
            "max_tokens": request.max_tokens,
        }
        if request.system.strip():
            body["system"] = [{"type": "text", "text": request.system} | cached]
        if request.effort:
            body["output_config"] = {"effort": request.effort}
            if self._adaptive:  # Before Claude 5, a model thinks only when it is told that it may.
                body["thinking"] = {"type": "adaptive"}
        return body


def _connect(endpoint: Endpoint) -> "Callable[[], Client]":
    """Gives the provider's client, with credentials that are valid now."""
    import anthropic

    options: dict[str, Any] = {
        "base_url": endpoint.url,
        "timeout": anthropic.Timeout(endpoint.timeout, connect=10),
        "max_retries": 0,
    }
    if endpoint.provider == "bedrock":
        return _bedrock(endpoint, options)
    if endpoint.provider == "vertex":
        return _vertex(endpoint, options)
    if endpoint.sign_in == "identity":
        options["credentials"] = sign_in.anthropic_identity(endpoint)
    elif endpoint.sign_in == "cloud":
        options["azure_ad_token_provider"] = sign_in.azure_token(endpoint)
    else:
        options["api_key"] = endpoint.key
    kind = anthropic.AnthropicFoundry if endpoint.provider == "foundry" else anthropic.Anthropic
    client = kind(**options)
    return lambda: client


def _bedrock(endpoint: Endpoint, options: dict[str, Any]) -> "Callable[[], Client]":
    from anthropic import AnthropicBedrock

    client = AnthropicBedrock(api_key=endpoint.key, aws_region=endpoint.region, **options)
    if endpoint.sign_in == "key":
        return lambda: client
    # The client could find keys itself, but then gpte would not know which secrets to hide.
    keys = sign_in.aws_keys(endpoint)
    client.api_key = None

    def signed_in() -> "Client":
        client.aws_access_key, client.aws_secret_key, client.aws_session_token = keys()
        return client

    return signed_in


def _vertex(endpoint: Endpoint, options: dict[str, Any]) -> "Callable[[], Client]":
    from anthropic import AnthropicVertex

    client = AnthropicVertex(
        access_token=endpoint.key, region=endpoint.region, project_id=endpoint.project, **options
    )
    if endpoint.sign_in == "key":
        return lambda: client
    token = sign_in.google_token(endpoint)

    def signed_in() -> "Client":
        client.access_token = token()
        return client

    return signed_in


def _message(message: Message) -> dict[str, Any]:
    if message.raw:
        return {"role": message.role, "content": [dict(block) for block in message.raw.items]}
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
    blocks: dict[int, dict[str, Any]] = {}
    for event in stream:
        if event.type == "message_start":
            if blocks:  # A gateway has started over, and what follows does not continue this text.
                raise Dropped
            if event.message.usage:
                counts = _stated(event.message.usage)
                yield _usage(counts, estimated=True)
        elif event.type == "content_block_start":
            blocks[event.index] = event.content_block.to_dict(exclude_none=True, warnings=False)
            if event.content_block.type == "text":
                yield NewMessage()
                yield event.content_block.text or ""
        elif event.type == "content_block_delta" and event.delta.type in DELTA_FIELDS:
            name = DELTA_FIELDS[event.delta.type]
            piece = getattr(event.delta, name)
            block = blocks.setdefault(event.index, {"type": name})
            block[name] = block.get(name, "") + piece
            if name != "signature":
                yield piece if name == "text" else Thought(piece)
        elif event.type == "message_delta":
            if event.usage:
                counts |= _stated(event.usage)
                yield _usage(counts, estimated=False)
            if event.delta.stop_reason:
                yield from _raw(blocks.values())
                yield _stop(event.delta.to_dict(warnings=False))


def _raw(blocks: Iterable[dict[str, Any]]) -> Iterator[RawItems]:
    """The content as it came, less what the API would not take back. None without thinking."""
    kept = [block for block in blocks if _is_whole(block)]
    if any(block["type"] != "text" for block in kept):
        yield RawItems(tuple(kept))


def _is_whole(block: dict[str, Any]) -> bool:
    if block["type"] == "text":
        return bool(block.get("text", "").strip())
    return block["type"] == "redacted_thinking" or bool(block.get("signature"))


def _stop(delta: dict[str, Any]) -> Stop:
    reason = delta["stop_reason"]
    if reason != "refusal":
        return STOPS.get(reason) or Stop("cut", reason)
    details = delta.get("stop_details") or {}
    words = [details.get("category"), details.get("explanation")]
    return Stop("refused", ": ".join(filter(None, words)))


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
