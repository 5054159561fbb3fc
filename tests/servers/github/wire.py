"""HTTP itself: reading a request, and sending a reply or failing to."""

import base64
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from tests.servers.github.faults import Drop, Hang, Lost, Status
from tests.servers.github.state import REPOSITORY, Token

API = "/api/v3"
GRAPHQL = "/api/graphql"
GIT = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?(/info/refs|/git-upload-pack|/git-receive-pack)")


@dataclass
class Request:
    verb: str
    path: str
    query: dict
    headers: dict
    raw: bytes
    token: Token | None = None
    status: int | None = None
    """None if no reply was sent."""

    @property
    def line(self):
        """As in `POST /issues/1/comments` or `POST /graphql`.

        Each git command opens with `GIT refs`. Then come `GIT push` or, for `ls-remote` too,
        `GIT fetch`.
        """
        if git := GIT.fullmatch(self.path):
            return "GIT " + {"/git-upload-pack": "fetch", "/git-receive-pack": "push"}.get(
                git[2], "refs"
            )
        path = re.sub(f"^({API}/repos/{REPOSITORY}(?=/|$)|{API}|/api)", "", self.path)
        return f"{self.verb} {path or '/'}"

    @property
    def body(self):
        return json.loads(self.raw) if self.raw else None

    @property
    def login(self):
        return self.token.login

    @property
    def secret(self):
        kind, _, value = self.headers.get("authorization", "").partition(" ")
        return base64.b64decode(value).decode().partition(":")[2] if kind == "Basic" else value


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def date_time_string(self, timestamp=None):
        return super().date_time_string(self.server.owner.clock())

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def respond(self):
        owner, url = self.server.owner, urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), headers, self.read())
        outcome = owner.admit(request)
        if isinstance(outcome, Lost):
            owner.answer(request)
            outcome = outcome.then
        if isinstance(outcome, Hang):
            owner.hanging.set()
            owner.closing.wait()
        if isinstance(outcome, Drop | Hang):
            self.close_connection = True
        elif isinstance(outcome, Status):
            self.send(request, outcome.code, outcome.headers, {"message": outcome.message})
        else:
            self.send(request, *owner.answer(request))

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

    def read(self):
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(pieces)

    def send(self, request, status, headers, body):
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers = headers | {"Content-Type": "application/json; charset=utf-8"}
        request.status = status
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
