"""A strict loopback stand-in for Anthropic's and OpenAI's streaming APIs.

    with ModelServer(["a reply", Status(529), lambda request: request.text[-9:]]) as server:
        gpte("run", ..., env=server.env())

Four characters make a token.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.servers import model_wire as wire

KEY = "sk-test-0a1b2c3d4e5f6g7h8i9j"
PATHS = {
    "/v1/messages": "messages",
    "/v1/chat/completions": "chat",
    "/v1/responses": "responses",
    "/openai/v1/chat/completions": "chat",
    "/openai/v1/responses": "responses",
}


@dataclass(frozen=True)
class Status:
    """An HTTP error with the vendor's body."""

    code: int
    message: str = "The server could not take the request."
    retry_after: float = 0
    reason: str | None = None
    """The vendor's own code for the error."""


@dataclass(frozen=True)
class Text:
    """A reply. `usage` replaces figures that the server counted; `silent` reports none."""

    text: str = ""
    thinking: int = 0
    usage: dict | None = None
    silent: bool = False


class Cut(Text):
    """The connection drops after the text."""


class EarlyEnd(Text):
    """The stream closes cleanly after the text, with no stop reason."""


class StreamError(Text):
    """An error event follows the text."""


class Hang(Text):
    """Nothing follows the text. `server.hanging` is set once it has been sent."""


class Refusal(Text):
    """The provider's filter stops the reply."""


class Overflow:
    """The prompt does not fit the window."""


class Quota:
    """The account is out of money."""


@dataclass
class Received:
    api: str
    path: str
    headers: dict
    body: dict
    turns: list
    """(role, text) pairs, the system text first."""
    images: list
    usage: dict | None = None
    """input (with both cache figures), output, cache_read, cache_write and reasoning."""

    @property
    def text(self):
        return "\n\n".join(text for _, text in self.turns)

    @property
    def model(self):
        return self.body["model"]

    @property
    def max_tokens(self):
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[name] for name in names if name in self.body), None)


class ModelServer:
    def __init__(self, replies=(), *, key=KEY):
        self.replies = list(replies)
        self.default = Status(400, "The test scripted no further reply.")
        """What answers once `replies` is used up."""
        self.requests = []
        self.rejected = []
        """Why each malformed or unauthorised request was turned away."""
        self.key = key
        self.hanging = threading.Event()
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self._cached = []

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def env(self, provider="anthropic"):
        return {
            "anthropic": {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.url},
            "openai": {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{self.url}/v1"},
            "azure": {"AZURE_OPENAI_API_KEY": KEY, "AZURE_OPENAI_ENDPOINT": self.url},
        }[provider]

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            reply = self.replies.pop(0) if self.replies else self.default
        reply = reply(request) if callable(reply) and not isinstance(reply, type) else reply
        reply = reply() if isinstance(reply, type) else reply
        return Text(reply) if isinstance(reply, str) else reply

    def count_prompt(self, request):
        """Serve from the cache the longest earlier prompt that starts this one."""
        total = tokens(request.text) + 1000 * len(request.images)
        usage = {"input": total, "cache_read": 0, "cache_write": 0}
        if total >= 1024 and request.api == "messages" and wire.cache_marks(request.body):
            with self._lock:
                earlier = [n for text, n in self._cached if request.text.startswith(text)]
                self._cached.append((request.text, total))
            read = max(earlier, default=0)
            usage |= {"cache_read": read, "cache_write": total - read}
        return usage


def tokens(text):
    return -(-len(text) // 4)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.api = "chat"
        self.fail(Status(404, "Not found."))

    def do_POST(self):
        owner = self.server.owner
        raw = self.rfile.read(int(self.headers["content-length"]))
        self.api = PATHS.get(self.path)
        if self.api is None:
            return self.reject(404, f"No such path: {self.path}")
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        if owner.key and owner.key not in (self.headers.get("x-api-key"), bearer):
            return self.reject(401, "Incorrect API key provided.")
        try:
            body = json.loads(raw)
            turns, images = wire.read(self.api, body)
        except ValueError as error:
            return self.reject(400, str(error))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.api, self.path, headers, body, turns, images)
        reply = owner.answer(request)
        if isinstance(reply, Overflow):
            return self.fail(Status(400, *wire.overflow(self.api)))
        if isinstance(reply, Quota):
            return self.fail(Status(429, *wire.quota(self.api)))
        return self.fail(reply) if isinstance(reply, Status) else self.stream(request, reply)

    def reject(self, code, message):
        self.server.owner.rejected.append(message)
        self.fail(Status(code, message))

    def fail(self, status):
        data = json.dumps(wire.error(self.api, status.code, status.message, status.reason)).encode()
        self.send_response(status.code)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.send_header("retry-after", str(status.retry_after))
        self.end_headers()
        self.wfile.write(data)

    def stream(self, request, reply):
        owner = self.server.owner
        limit = request.max_tokens or 1_000_000
        thinking = min(reply.thinking, limit)
        text = reply.text[: (limit - thinking) * 4]
        stop = "refused" if isinstance(reply, Refusal) else "done"
        stop = "length" if text != reply.text else stop
        output = {"output": tokens(text) + thinking, "reasoning": thinking}
        request.usage = owner.count_prompt(request) | output | (reply.usage or {})
        pieces = [text[at : at + 200] for at in range(0, len(text), 200)]
        usage = None if reply.silent else request.usage
        opening, ending = wire.events(self.api, request.body, pieces, stop, usage)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        self.send_events(opening)
        if isinstance(reply, Hang):
            owner.hanging.set()
            owner.closing.wait()
        if isinstance(reply, Cut | Hang):
            self.close_connection = True
            return
        if isinstance(reply, StreamError):
            self.send_events([wire.stream_error(self.api)])
        elif not isinstance(reply, EarlyEnd):
            self.send_events(ending)
        self.wfile.write(b"0\r\n\r\n")

    def send_events(self, events):
        for event in events:
            name = "" if self.api == "chat" else f"event: {event['type']}\n"
            data = f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
