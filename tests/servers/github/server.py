"""The server: who may ask what, and where each request goes.

    with GitHubServer(tmp_path) as github:
        github.fail(Lost(), "POST /pulls")
        gpte(..., env=github.env())

Its addresses are laid out as on an Enterprise Server.
"""

import re
import threading
import traceback
from html import escape
from http.server import ThreadingHTTPServer
from urllib.parse import unquote, urlencode

from tests.servers.github import queries, rest, schema, spec
from tests.servers.github.faults import Rule
from tests.servers.github.state import REPOSITORY, TOKEN, Refusal, State
from tests.servers.github.wire import API, GIT, GRAPHQL, Handler


class GitHubServer(State):
    def __init__(self, folder, port=0):
        spec.load()
        self._http = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self._http.owner = self
        super().__init__(folder, f"http://127.0.0.1:{self._http.server_port}")
        self.api_url = self.url + API
        self.requests = []
        self.violations = []
        """Whatever broke GitHub's description, or this server. Any of them fails the test."""
        self.rules = []
        self.hanging = threading.Event()
        self.closing = threading.Event()
        self._lock = threading.RLock()

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()
        assert not self.violations, "\n".join(self.violations)

    def env(self, token=TOKEN):
        return {
            "GITHUB_TOKEN": token,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": self.api_url,
            "GITHUB_GRAPHQL_URL": self.url + GRAPHQL,
        }

    def fail(self, fault, match="", *, at=1, forever=False):
        """Spoil the `at`th request from now whose `line` has `match`, a regular expression."""
        self.rules.append(Rule(fault, match, at, forever))
        return self.rules[-1]

    def before(self, match, hook, *, at=1):
        """Call `hook(request)` just before that request is answered."""
        return self.fail(hook, match, at=at)

    def lines(self, match=""):
        return [request.line for request in self.requests if re.search(match, request.line)]

    @property
    def api_requests(self):
        """Those that count towards the rate limit."""
        return [request for request in self.requests if request.path.startswith("/api/")]

    def admit(self, request):
        """Log the request, run its hooks, and return its fault, if it has one."""
        with self._lock:
            self.requests.append(request)
            actions = [rule.action for rule in self.rules if rule.applies(request)]
        for hook in filter(callable, actions):
            try:
                hook(request)
            except Exception:
                self.violations.append(traceback.format_exc())
        return next((action for action in actions if not callable(action)), None)

    def answer(self, request):
        request.token = self.tokens.get(request.secret)
        try:
            with self._lock:
                if git := GIT.fullmatch(request.path):
                    return self._git(request, *git.groups())
                if not request.path.startswith("/api/"):
                    return self._file(request)
                if not request.token:
                    raise Refusal(401, "Bad credentials")
                if request.path == GRAPHQL:
                    return 200, {}, queries.answer(self, request)
                return self._rest(request)
        except Refusal as refusal:
            return refusal.status, {}, refusal.body
        except Exception as error:
            self.violations.append(traceback.format_exc())
            return 400, {}, {"message": str(error)}

    def _rest(self, request):
        if request.line.split()[1].startswith("/repos/"):
            raise Refusal(404, "Not Found")
        for name, pattern, permission, function in rest.ROUTES:
            if found := pattern.fullmatch(request.line):
                granted = request.token.reads if request.verb == "GET" else request.token.writes
                if permission and permission not in granted:
                    raise Refusal(403, "Resource not accessible by integration")
                schema.check_request(name, request.query, request.body)
                status, value = function(self, request, *map(unquote, found.groups()))
                return self._reply(name, request, status, value)
        raise schema.Violation(f"{request.line} is not a route of this server")

    def _reply(self, name, request, status, value):
        if status == 302:
            return status, {"Location": schema.reply(name, status, value)}, b""
        headers = {}
        if isinstance(value, list):
            page = int(request.query.get("page", 1))
            size = min(int(request.query.get("per_page", 30)), 100)
            if len(value) > page * size:
                query = urlencode(request.query | {"page": page + 1})
                headers["Link"] = f'<{self.url}{request.path}?{query}>; rel="next"'
            value = value[(page - 1) * size : page * size]
        if ".full" in request.headers.get("accept", ""):
            value = self._rendered(value)
        return status, headers, schema.reply(name, status, value)

    def _rendered(self, value):
        if isinstance(value, list):
            return [self._rendered(one) for one in value]
        if not value.get("body"):
            return value
        signed = rf'<img src="{self.url}/storage/7-\1.png?v=4&amp;jwt=signed">'
        html = re.sub(
            rf"{self.url}/user-attachments/assets/([\w-]+)", signed, escape(value["body"])
        )
        return value | {"body_html": f"<p>{html}</p>"}

    def _git(self, request, repository, path):
        pushing = "git-receive-pack" in (path[1:], request.query.get("service"))
        if not request.token and (pushing or self.private or request.secret):
            return 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b""
        if repository not in self.repositories:
            raise Refusal(404, "Repository not found.")
        if pushing and not self._may_push(request.token, repository):
            denial = f"Permission to {repository}.git denied to {request.login}.\n"
            return 403, {"Content-Type": "text/plain"}, denial.encode()
        workflows = pushing and "workflows" in request.token.writes
        reply = self.repositories[repository].serve(request, path, workflows=workflows)
        if request.line == "GIT push":
            self.follow_branches()
        return reply

    def _may_push(self, token, repository):
        invited = (p for p in self.pulls if p["maintainer_can_modify"] and p["state"] == "open")
        allowed = {REPOSITORY, *(pull["head"]["repo"]["full_name"] for pull in invited)}
        return "contents" in token.writes and repository in allowed

    def _file(self, request):
        if request.secret:
            raise schema.Violation(f"A token was sent to {request.path}")
        signed = "signed" in request.query.values()
        if signed and request.path.startswith("/storage/logs/"):
            return 200, {}, self.jobs[int(request.path.rpartition("/")[2])]["log"].encode()
        for name, data in self.attachments.items():
            if signed and request.path == f"/storage/7-{name}.png":
                return 200, {}, data
            if request.path == f"/user-attachments/assets/{name}" and not self.private:
                return 302, {"Location": f"/storage/7-{name}.png?jwt=signed"}, b""
        raise Refusal(404, "Not Found")
