"""What the model vendors accept and send: `messages` is Anthropic's API, the others OpenAI's."""

import base64
import hashlib
import json
import re
import struct
import zlib

FIELDS = {
    "messages": {"max_tokens", "messages", "system", "cache_control", "output_config", "thinking"},
    "chat": {
        "max_tokens",
        "max_completion_tokens",
        "messages",
        "stream_options",
        "store",
        "reasoning_effort",
    },
    "responses": {"max_output_tokens", "input", "instructions", "store", "include", "reasoning"},
}
OUTPUT_LIMITS = {"claude-haiku-4-5": 64_000, "gpt-4o": 16_384}
EFFORTS = {
    "claude-haiku-4-5": (),
    "claude-opus-4-5": ("low", "medium", "high"),
    "gpt-4o": (),
    "gpt-5-codex": ("low", "medium", "high"),
}
"""Any other model takes them all."""
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
THOUGHT, SEALED = "Let me think.", "sealed-reasoning"
ANTHROPIC_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def require(condition, message):
    if not condition:
        raise ValueError(message)


def read(api, body):
    """The request's (role, text) turns and images. ValueError for what the vendor rejects."""
    extra = body.keys() - FIELDS[api] - {"model", "stream"}
    require(not extra, f"{sorted(extra)}: Extra inputs are not permitted")
    require(body.get("model") and body.get("stream"), "A model and a stream are required")
    _check_limit(api, body)
    _check_effort(api, body)
    _check_signatures(api, body)
    system = body.get("system") or body.get("instructions")
    messages = body.get("input" if api == "responses" else "messages")
    require(messages, "messages: at least one message is required")
    turns, images = [], []
    for message in [{"role": "system", "content": system}] * bool(system) + messages:
        if message.get("type") == "reasoning":
            continue
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        blocks = [block for block in blocks if "thinking" not in block["type"]]
        texts = [block["text"] for block in blocks if "text" in block]
        images += [_image(block) for block in blocks if "text" not in block]
        turns.append((message["role"], "".join(texts)))
        turns[-1][1].encode()  # A lone surrogate raises a kind of ValueError.
        if api == "messages":
            require(blocks and all(map(str.strip, texts)), "text content blocks must be non-empty")
    if api == "messages":
        require({m["role"] for m in messages} <= {"user", "assistant"}, "Unexpected role")
        require(turns[-1][0] == "user", "This model does not support assistant message prefill")
        require(cache_marks(body) <= 4, "A maximum of 4 blocks with cache_control may be provided")
    return turns, images


def _check_limit(api, body):
    model = body["model"]
    if api == "chat" and re.match(r"gpt-[5-9]|o\d", model):
        require(
            "max_tokens" not in body,
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead.",
        )
        require(
            not re.search("-pro|-codex", model),
            "This model is only supported in v1/responses and not in v1/chat/completions.",
        )
    require(api != "messages" or "max_tokens" in body, "max_tokens: Field required")
    most = OUTPUT_LIMITS.get(model, 128_000)
    for name in (name for name in body if name.startswith("max_")):
        value = body[name]
        require(isinstance(value, int) and value >= 1, f"{name}: must be a positive integer")
        require(
            value <= most,
            f"max_tokens: {value} > {most}, which is the maximum allowed number of output tokens"
            if api == "messages"
            else f"max_tokens is too large: {value}. This model supports at most {most} "
            f"completion tokens, whereas you provided {value}.",
        )


def effort(body):
    nested = body.get("output_config") or body.get("reasoning") or {}
    return nested.get("effort") or body.get("reasoning_effort")


def _reasons(body):
    return not body["model"].startswith("gpt-4")


def _check_effort(api, body):
    model, asked = body["model"], effort(body)
    if "thinking" in body:
        require(body["thinking"] == {"type": "adaptive"}, "thinking.type: only adaptive is allowed")
        require("-4-5" not in model, "adaptive thinking is not supported on this model")
    field = {"messages": "output_config.effort", "chat": "reasoning_effort"}.get(api)
    allowed = EFFORTS.get(model, ("low", "medium", "high", "xhigh", "max"))
    require(
        asked is None or asked in allowed,
        f"Unsupported value: '{field or 'reasoning.effort'}' does not support '{asked}'.",
    )
    require(
        _reasons(body) or "include" not in body,
        "include: Encrypted content is not supported with this model.",
    )


def signature(body, before):
    """Binds thinking to the system text and to the turns before it, cache marks aside."""
    history = [body.get("system") or body.get("instructions"), before]
    unmarked = json.loads(
        json.dumps(history),
        object_hook=lambda block: {k: v for k, v in block.items() if k != "cache_control"},
    )
    return hashlib.sha256(json.dumps(unmarked, sort_keys=True).encode()).hexdigest()


def _check_signatures(api, body):
    turns = body.get("input" if api == "responses" else "messages") or []
    for at, turn in enumerate(turns):
        if turn.get("type") == "reasoning":
            require(
                "encrypted_content" in turn,
                f"Item with id '{turn['id']}' not found. Items are not persisted.",
            )
            require(turn["encrypted_content"] == SEALED, "The encrypted content is not valid.")
            following = turns[at + 1 : at + 2]
            require(
                following and following[0].get("type") == "message",
                "Item of type 'reasoning' was provided without its required following item.",
            )
        elif api == "messages" and isinstance(turn["content"], list):
            for block in (block for block in turn["content"] if block["type"] == "thinking"):
                require(
                    (block["thinking"], block["signature"])
                    == (THOUGHT, signature(body, turns[:at])),
                    f"messages.{at}.content.0: Invalid `signature` in `thinking` block. "
                    "The block is bound to a different conversation.",
                )


def aws_frame(event):
    """One event in the binary framing of Bedrock's streams."""
    headers = {":message-type": "event", ":event-type": "chunk"}
    payload = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
    if event["type"] == "error":
        headers = {":message-type": "exception", ":exception-type": "throttlingException"}
        payload = {"message": event["error"]["message"]}
    head = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in headers.items()
    )
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(head) + len(data), len(head))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + head + data
    return frame + struct.pack(">I", zlib.crc32(frame))


def _image(block):
    if block["type"] == "image":
        kind, data = block["source"]["media_type"], block["source"]["data"]
    else:
        url = block["image_url"] if block["type"] == "input_image" else block["image_url"]["url"]
        kind, data = url.removeprefix("data:").split(";base64,")
    require(kind in IMAGE_TYPES, f"Unsupported image type {kind}")
    return base64.b64decode(data, validate=True)


def cache_marks(value):
    if isinstance(value, dict):
        return ("cache_control" in value) + sum(map(cache_marks, value.values()))
    return sum(map(cache_marks, value)) if isinstance(value, list) else 0


def error(api, status, message, code=None):
    if api == "messages":
        body = {"type": ANTHROPIC_ERRORS.get(status, "api_error"), "message": message}
        details = {"details": {"error_code": code}} if code else {}
        return {"type": "error", "error": body | details}
    kind = "server_error" if status >= 500 else "invalid_request_error"
    kind = code if code == "insufficient_quota" else kind
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def overflow(api):
    """The message, the wait and the vendor's code."""
    if api == "messages":
        return "prompt is too long: 1000321 tokens > 1000000 maximum", 0, None
    return "Your input exceeds the context window of this model.", 0, "context_length_exceeded"


def quota(api):
    if api == "messages":
        return "Your organization has reached its monthly limit.", 0, "enforced_spend_limit_reached"
    return "You exceeded your current quota, please check your plan.", 0, "insufficient_quota"


def stream_error(api):
    if api == "responses":
        failure = {"code": "server_error", "message": "Overloaded"}
        return {"type": "response.failed", "response": {"status": "failed", "error": failure}}
    return error(api, 529, "Overloaded")


def events(api, body, pieces, stop, usage):
    """The events up to the last piece of text, and those that end the stream."""
    write = {"messages": _messages, "chat": _chat, "responses": _responses}[api]
    return write(body, pieces, stop, usage)


def _messages(body, pieces, stop, usage):
    counts = usage and {
        "input_tokens": usage["input"] - usage["cache_read"] - usage["cache_write"],
        "cache_creation_input_tokens": usage["cache_write"],
        "cache_read_input_tokens": usage["cache_read"],
        "output_tokens": 1,
    }
    totals = usage and {
        "output_tokens": usage["output"],
        "output_tokens_details": {"thinking_tokens": usage["reasoning"]},
    }
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
    reason = {"done": "end_turn", "length": "max_tokens", "refused": "refusal"}.get(stop, stop)
    ending = {"stop_reason": reason}
    if stop == "refused":
        ending["stop_details"] = {"type": "refusal", "category": "cyber", "explanation": "Malware."}
    signed = signature(body, body["messages"])

    def block(step, index, **fields):
        return {"type": f"content_block_{step}", "index": index, **fields}

    return [
        {"type": "message_start", "message": message | {"content": [], "usage": counts}},
        {"type": "ping"},
        block("start", 0, content_block={"type": "thinking", "thinking": "", "signature": ""}),
        block("delta", 0, delta={"type": "thinking_delta", "thinking": THOUGHT}),
        block("delta", 0, delta={"type": "signature_delta", "signature": signed}),
        block("stop", 0),
        block("start", 1, content_block={"type": "text", "text": ""}),
        *(block("delta", 1, delta={"type": "text_delta", "text": piece}) for piece in pieces),
    ], [
        block("stop", 1),
        {"type": "message_delta", "delta": ending, "usage": totals},
        {"type": "message_stop"},
    ]


def _openai_usage(usage, into, out):
    return usage and {
        f"{into}_tokens": usage["input"],
        f"{out}_tokens": usage["output"],
        "total_tokens": usage["input"] + usage["output"] + usage.get("unlisted", 0),
        f"{into}_tokens_details": {
            "cached_tokens": usage["cache_read"],
            "cache_write_tokens": usage["cache_write"],
        },
        f"{out}_tokens_details": {"reasoning_tokens": usage["reasoning"]},
    }


def _chat(body, pieces, stop, usage):
    head = {"id": "chat_1", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
    reason = {"done": "stop", "length": "length", "refused": "content_filter"}.get(stop, stop)
    opening = {"role": "assistant"}
    thoughts = []
    if body["model"].startswith("deepseek"):
        thoughts = [{"reasoning_content": part} for part in (THOUGHT[:4], THOUGHT[4:])]

    def chunk(delta, reason=None):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    counted = usage and body.get("stream_options", {}).get("include_usage")
    totals = head | {"choices": [], "usage": _openai_usage(usage, "prompt", "completion")}
    return (
        [chunk(opening), *map(chunk, thoughts), *(chunk({"content": piece}) for piece in pieces)],
        [chunk({}, reason), *[totals] * bool(counted), "[DONE]"],
    )


def _responses(body, pieces, stop, usage):
    head = {"id": "resp_1", "object": "response", "model": body["model"], "output": []}
    reason = {"done": None, "length": "max_output_tokens", "refused": "content_filter"}.get(
        stop, stop
    )
    items = []
    if _reasons(body):
        items.append({"id": "rs_1", "type": "reasoning", "summary": []})
        if "reasoning.encrypted_content" in body.get("include", ()):
            items[0]["encrypted_content"] = SEALED
    if pieces:
        content = [{"type": "output_text", "text": "".join(pieces), "annotations": []}]
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": content}
        items.append(message | ({"phase": "final_answer"} if _reasons(body) else {}))
    status = "incomplete" if reason else "completed"
    last = {
        "status": status,
        "incomplete_details": reason and {"reason": reason},
        "usage": _openai_usage(usage, "input", "output"),
    }
    return [
        {"type": "response.created", "response": head | {"status": "in_progress"}},
        *(
            {"type": "response.output_text.delta", "output_index": 1, "delta": piece}
            for piece in pieces
        ),
    ], [
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": f"response.{status}", "response": head | last | {"output": items}},
    ]
