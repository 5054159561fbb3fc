"""A strict loopback stand-in for Anthropic's and OpenAI's streaming APIs, clouds included.

    with ModelServer(["a reply", Status(529), lambda request: request.text[-9:]]) as server:
        gpte("run", ..., env=server.env())

Four characters make a token.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from secrets import token_hex
from urllib.parse import parse_qs, unquote, urlsplit

from tests.servers import model_wire as wire

KEY = "sk-test-0a1b2c3d4e5f6g7h8i9j"
PATHS = {
    "/v1/messages": "messages",
    "/v1/chat/completions": "chat",
    "/v1/responses": "responses",
    "/openai/v1/chat/completions": "chat",
    "/openai/v1/responses": "responses",
    "/anthropic/v1/messages": "messages",
}
BEDROCK_PATH = re.compile(r"/model/(.+)/invoke-with-response-stream")
VERTEX_PATH = re.compile(
    r"/v1/projects/shop/locations/global/publishers/anthropic/models/(.+):streamRawPredict"
)
JOB_TOKEN = "job-request-token-0a1b2c3d"
AWS_KEY_ID = "AKIDLOOPBACK"


@dataclass(frozen=True)
class Status:
    """An HTTP error with the vendor's body."""

    code: int
    message: str = "The server could not take the request."
    retry_after: float = 0
    reason: str | None = None
    """The vendor's own code for the error."""
    body: object = None
    """Sent in place of the vendor's body."""


@dataclass(frozen=True)
class Text:
    """A reply. `usage` replaces figures that the server counted; `silent` reports none."""

    text: str = ""
    thinking: int = 0
    usage: dict | None = None
    silent: bool = False
    stop: str = "done"
    """Or a reason in the vendor's own words."""
    edit: object = None
    """A function from the stream's events to those that are sent."""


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
    def effort(self):
        return wire.effort(self.body)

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
        self.identities = {}
        """The audience of each identity token that the job was given."""
        self.exchanges = []
        """The body of each request that traded an identity token, or a refresh token."""
        self.access_tokens = []
        self.token_seconds = 3600
        self.lacks = ()
        """APIs that this server does not have."""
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
            "bedrock": {
                "AWS_BEARER_TOKEN_BEDROCK": KEY,
                "AWS_REGION": "us-east-1",
                "ANTHROPIC_BEDROCK_BASE_URL": self.url,
            },
            "vertex": {
                "CLOUDSDK_AUTH_ACCESS_TOKEN": KEY,
                "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
                "ANTHROPIC_VERTEX_BASE_URL": f"{self.url}/v1",
            },
            "foundry": {
                "ANTHROPIC_FOUNDRY_API_KEY": KEY,
                "ANTHROPIC_FOUNDRY_BASE_URL": f"{self.url}/anthropic",
            },
        }[provider]

    def identity_env(self, provider="anthropic"):
        """A job with `id-token: write`, and no key."""
        job = {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/identity?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": JOB_TOKEN,
        }
        rule = {
            "anthropic": {"ANTHROPIC_FEDERATION_RULE_ID": "rule", "ANTHROPIC_ORGANIZATION_ID": "o"},
            "openai": {"OPENAI_IDENTITY_PROVIDER_ID": "rule", "OPENAI_SERVICE_ACCOUNT_ID": "s"},
        }[provider]
        return self.env(provider) | {f"{provider.upper()}_API_KEY": ""} | job | rule

    def exchange(self, body):
        """An access token, or None. An identity token works once, and only under its rule."""
        identity = body.get("assertion") or body.get("subject_token")
        used = [old.get("assertion") or old.get("subject_token") for old in self.exchanges]
        self.exchanges.append(body)
        rule = body.get("federation_rule_id") or body.get("identity_provider_id")
        trusted = rule == "rule" and identity in self.identities and identity not in used
        if not trusted and body.get("refresh_token") != [KEY]:
            return None
        self.access_tokens.append(f"access-{token_hex(12)}")
        return self.access_tokens[-1]

    def accepts(self, headers):
        authorization = headers.get("authorization", "")
        if authorization.startswith(f"AWS4-HMAC-SHA256 Credential={AWS_KEY_ID}/"):
            return "/us-east-1/bedrock/aws4_request" in authorization
        given = {headers.get("x-api-key"), authorization.removeprefix("Bearer ")}
        return not self.key or bool(given & {self.key, *self.access_tokens[-1:]})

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
        self.api, address = "chat", urlsplit(self.path)
        query = parse_qs(address.query)
        if address.path != "/identity" or "api-version" not in query:
            return self.fail(Status(404, "Not found."))
        if self.headers["authorization"] != f"Bearer {JOB_TOKEN}":
            return self.reject(401, "The job may not ask for an identity token.")
        identity = f"identity-{token_hex(12)}"
        self.server.owner.identities[identity] = query["audience"][0]
        return self.send_json(200, {"value": identity})

    def issue_token(self, raw):
        owner = self.server.owner
        body = json.loads(raw) if raw.startswith(b"{") else parse_qs(raw.decode())
        if token := owner.exchange(body):
            return self.send_json(200, {"access_token": token, "expires_in": owner.token_seconds})
        # Token servers have been known to quote what they were sent.
        said = f"No rule matches {body.get('assertion') or body.get('subject_token')}"
        return self.send_json(401, {"error": "invalid_grant", "error_description": said})

    def do_POST(self):
        owner = self.server.owner
        raw = self.rfile.read(int(self.headers["content-length"]))
        if self.path in ("/v1/oauth/token", "/oauth/token"):
            return self.issue_token(raw)
        in_cloud = BEDROCK_PATH.fullmatch(self.path) or VERTEX_PATH.fullmatch(self.path)
        self.api = "messages" if in_cloud else PATHS.get(self.path)
        if self.api is None or self.api in owner.lacks:
            return self.reject(404, f"No such path: {self.path}")
        if not owner.accepts(self.headers):
            return self.reject(401, "Incorrect API key provided.")
        try:
            body = json.loads(raw)
            if in_cloud:
                wire.require("model" not in body, "model: Extra inputs are not permitted")
                wire.require(body.pop("anthropic_version", None), "anthropic_version: required")
                body |= {"model": unquote(in_cloud[1]), "stream": True}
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
        body = status.body or wire.error(self.api, status.code, status.message, status.reason)
        self.send_json(status.code, body, status.retry_after)

    def send_json(self, code, body, retry_after=0):
        data = json.dumps(body).encode()
        self.send_response(code)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.send_header("retry-after", str(retry_after))
        self.end_headers()
        self.wfile.write(data)

    def stream(self, request, reply):
        owner = self.server.owner
        limit = request.max_tokens or 1_000_000
        thinking = min(reply.thinking, limit)
        text = reply.text[: (limit - thinking) * 4]
        stop = "refused" if isinstance(reply, Refusal) else reply.stop
        stop = "length" if text != reply.text else stop
        output = {"output": tokens(text) + thinking, "reasoning": thinking}
        request.usage = owner.count_prompt(request) | output | (reply.usage or {})
        pieces = [text[at : at + 200] for at in range(0, len(text), 200)]
        usage = None if reply.silent else request.usage
        opening, ending = wire.events(self.api, request.body, pieces, stop, usage)
        if reply.edit:
            opening, ending = reply.edit(opening + ending), []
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
            if BEDROCK_PATH.fullmatch(self.path):
                data = wire.aws_frame(event)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
