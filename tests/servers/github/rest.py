"""The routes that gpte uses. Each takes the state and the request, and gives (status, value)."""

import base64
import re

from tests.servers.github.state import ACTIONS, OWNER, Refusal, invalid, user

ROUTES = []
"""(name in GitHub's description, pattern, permission, function)"""


def route(verb, path, permission=None):
    name = f"{verb} {path if path == '/user' else '/repos/{owner}/{repo}' + path}"
    pattern = re.sub(r"{(?!workflow_id)\w+_(number|id)}", r"(\\d+)", f"{verb} {path or '/'}")
    pattern = re.sub(r"{\w+}", "([^/]+)", pattern.replace("{ref}", "(.+)"))

    def register(function):
        ROUTES.append((name, re.compile(pattern), permission, function))
        return function

    return register


def find(records, key, having="id"):
    if having not in records.get(int(key), {}):
        raise Refusal(404, "Not Found")
    return records[int(key)]


def recent(records, request):
    return [one for one in records if one["updated_at"] >= request.query.get("since", "")]


def in_state(records, request):
    wanted = request.query.get("state", "open")
    return [one for one in reversed(records) if wanted in ("all", one["state"])]


@route("GET", "/user")
def viewer(state, request):
    if request.login.endswith("[bot]"):
        raise Refusal(403, "Resource not accessible by integration")
    return 200, user(request.login) | {"user_view_type": "private"}


@route("GET", "")
def repository(state, request):
    return 200, state.repository()


@route("GET", "/collaborators/{username}/permission")
def permission(state, request, login):
    if login in ("Copilot", "ghost"):
        raise Refusal(404, f"{login} is not a user")
    role = state.roles.get(login, "none" if state.private or "[" in login else "read")
    coarse = {"maintain": "write", "triage": "read"}.get(role, role)
    return 200, {"permission": coarse, "role_name": role, "user": user(login)}


@route("GET", "/issues", "issues")
def issues(state, request):
    wanted = set(filter(None, request.query.get("labels", "").lower().split(",")))
    found = in_state(state.issues.values(), request)
    return 200, [one for one in found if wanted <= {x["name"].lower() for x in one["labels"]}]


@route("GET", "/issues/{issue_number}", "issues")
def issue(state, request, number):
    found = find(state.issues, number)
    counts = found["reactions"]
    return 200, found | {"reactions": counts | {"total_count": sum(counts.values())}}


@route("GET", "/issues/{issue_number}/events", "issues")
def events(state, request, number):
    return 200, find(state.issues, number)["events"]


@route("POST", "/issues/{issue_number}/labels", "issues")
def add_labels(state, request, number):
    found = find(state.issues, number)
    for name in request.body["labels"]:
        state.label(found["number"], name, request.login)
    return 200, found["labels"]


@route("DELETE", "/issues/{issue_number}/labels/{name}", "issues")
def remove_label(state, request, number, name):
    found = find(state.issues, number)
    state.unlabel(found["number"], name, request.login)
    return 200, found["labels"]


@route("GET", "/issues/{issue_number}/comments", "issues")
def comments(state, request, number):
    return 200, recent(state.comments_on(find(state.issues, number)["number"]), request)


@route("GET", "/issues/comments", "issues")
def all_comments(state, request, inline=False):
    found = [one for one in state.comments.values() if ("path" in one) == inline]
    found = [{k: v for k, v in one.items() if v is not None} for one in recent(found, request)]
    return 200, found[::-1] if request.query.get("direction") == "desc" else found


@route("GET", "/pulls/comments", "pull-requests")
def all_review_comments(state, request):
    return all_comments(state, request, inline=True)


@route("POST", "/issues/{issue_number}/comments", "issues")
def comment(state, request, number):
    found = find(state.issues, number)
    return 201, state.comment(found["number"], request.body["body"], request.login)


@route("PATCH", "/issues/comments/{comment_id}", "issues")
def edit_comment(state, request, id):
    if "path" in (found := find(state.comments, id)):
        raise Refusal(404, "Not Found")
    return 200, state.edit(found, body=request.body["body"])


@route("GET", "/pulls", "pull-requests")
def pulls(state, request):
    head = request.query.get("head", "").lower()
    found = in_state(state.pulls, request)
    return 200, [one for one in found if ":" not in head or one["head"]["label"].lower() == head]


@route("POST", "/pulls", "pull-requests")
def open_pull(state, request):
    asked, draft = request.body, request.body.get("draft", False)
    if request.login == ACTIONS and not state.actions_may_open_pulls:
        raise Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")
    if draft and not state.drafts:
        raise invalid("Draft pull requests are not supported in this repository.")
    if not asked.get("title", "").strip():
        raise invalid("title cannot be blank")
    branch = asked["head"].removeprefix(f"{OWNER}:")
    return 201, state.open_pull(
        branch, asked["base"], asked["title"], asked.get("body"), request.login, draft=draft
    )


@route("GET", "/pulls/{pull_number}", "pull-requests")
def pull(state, request, number):
    return 200, find(state.issues, number, "head")


@route("PATCH", "/pulls/{pull_number}", "pull-requests")
def edit_pull(state, request, number):
    found, asked = find(state.issues, number, "head"), request.body
    if "state" in asked and found["merged"]:
        raise invalid("state cannot be changed. The pull request is merged.")
    state.edit(found, body=asked.get("body"), title=asked.get("title"), by=request.login)
    found["state"] = asked.get("state", found["state"])
    state.follow_branches()
    return 200, found


@route("POST", "/pulls/{pull_number}/requested_reviewers", "pull-requests")
def request_reviewers(state, request, number):
    found, logins = find(state.issues, number, "head"), request.body.get("reviewers", [])
    if found["user"]["login"] in logins:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if set(logins) - state.roles.keys():
        raise Refusal(422, "Reviews may only be requested from collaborators.")
    found["requested_reviewers"] = [user(login) for login in logins]
    found["requested_teams"] = [{"slug": x} for x in request.body.get("team_reviewers", ())]
    return 201, found


@route("GET", "/pulls/{pull_number}/reviews", "pull-requests")
def reviews(state, request, number):
    found = (one for one in state.reviews.values() if one["number"] == int(number))
    return 200, [one | {"body": one["body"] or ""} for one in found]


@route("GET", "/pulls/{pull_number}/comments", "pull-requests")
def review_comments(state, request, number):
    found = state.comments_on(find(state.issues, number, "head")["number"], inline=True)
    # The description has no null `line`, so an outdated comment goes without one.
    found = [{k: v for k, v in one.items() if v is not None} for one in found]
    return 200, recent(found, request)


@route("POST", "/pulls/{pull_number}/comments/{comment_id}/replies", "pull-requests")
def reply(state, request, number, id):
    first = find({one["id"]: one for one in state.comments_on(int(number), inline=True)}, id)
    return 201, state.reply(first["id"], request.body["body"], request.login)


@route("PATCH", "/pulls/comments/{comment_id}", "pull-requests")
def edit_reply(state, request, id):
    return 200, state.edit(find(state.comments, id, "path"), body=request.body["body"])


@route("GET", "/actions/runs", "actions")
def runs(state, request):
    found = [job for job in state.jobs.values() if job["head_sha"] == request.query["head_sha"]]
    return 200, {"total_count": len(found), "workflow_runs": found}


@route("GET", "/actions/workflows/{workflow_id}/runs", "actions")
def runs_of_a_workflow(state, request, file):
    found = [
        job
        for job in state.jobs.values()
        if job["path"].endswith(f"/{file}")
        and request.query["status"] in (job["status"], job["conclusion"])
    ]
    return 200, {"total_count": len(found), "workflow_runs": found}


@route("GET", "/actions/runs/{run_id}/jobs", "actions")
def jobs(state, request, id):
    return 200, {"total_count": 1, "jobs": [find(state.jobs, id)]}


@route("GET", "/actions/runs/{run_id}/approvals", "actions")
def approvals(state, request, id):
    return 200, state.approvals


@route("GET", "/actions/jobs/{job_id}/logs", "actions")
def log(state, request, id):
    return 302, f"{state.url}/storage/logs/{find(state.jobs, id)['id']}?sig=signed"


def store(state, data):
    return state.git.git("hash-object", "-w", "--stdin", stdin=data)


def known(state, sha, kind):
    if not state.git.tip(f"{sha}^{{{kind}}}"):
        raise Refusal(422, f"The {kind} {sha} does not exist")
    return sha


@route("POST", "/git/blobs", "contents")
def create_blob(state, request):
    content, encoded = request.body["content"], request.body.get("encoding") == "base64"
    return 201, {"sha": store(state, base64.b64decode(content) if encoded else content.encode())}


@route("POST", "/git/trees", "contents")
def create_tree(state, request):
    base, rows = known(state, request.body["base_tree"], "tree"), []
    for entry in request.body["tree"]:
        path = entry["path"]
        if path.startswith(".github/workflows/") and "workflows" not in request.token.writes:
            raise Refusal(403, "Resource not accessible by integration")
        if ("content" in entry) == ("sha" in entry):
            raise Refusal(422, "Must supply either tree.sha or tree.content")
        sha = store(state, entry["content"].encode()) if "content" in entry else entry["sha"]
        if not (sha or state.git.tip(f"{base}:{path}")):
            raise Refusal(422, "GitRPC::BadObjectState")
        rows.append(f"{entry['mode']} {sha}\t{path}\0" if sha else f"0 {'0' * 40}\t{path}\0")
    state.git.git("read-tree", base)
    state.git.git("update-index", "-z", "--index-info", stdin="".join(rows).encode())
    return 201, {"sha": state.git.git("write-tree")}


@route("POST", "/git/commits", "contents")
def create_commit(state, request):
    asked = request.body
    words = [
        word for sha in asked.get("parents", ()) for word in ("-p", known(state, sha, "commit"))
    ]
    words.append(known(state, asked["tree"], "tree"))
    message = asked["message"].encode()
    sha = state.git.git("commit-tree", *words, stdin=message, GIT_AUTHOR_NAME=request.login)
    verified = request.login.endswith("[bot]") and not asked.keys() & {"author", "committer"}
    if verified:
        state.signed.add(sha)
    return 201, {"sha": sha, "verification": {"verified": verified}}


@route("GET", "/git/ref/{ref}", "contents")
def read_ref(state, request, ref):
    if not (sha := state.git.tip(f"refs/{ref}")):
        raise Refusal(404, "Not Found")
    return 200, {"ref": f"refs/{ref}", "object": {"type": "commit", "sha": sha}}


def set_ref(state, request, ref):
    state.git.git("update-ref", f"refs/{ref}", request.body["sha"])
    state.follow_branches()
    return read_ref(state, request, ref)[1]


@route("POST", "/git/refs", "contents")
def create_ref(state, request):
    known(state, request.body["sha"], "commit")
    if state.git.tip(request.body["ref"]):
        raise Refusal(422, "Reference already exists")
    return 201, set_ref(state, request, request.body["ref"].removeprefix("refs/"))


@route("PATCH", "/git/refs/{ref}", "contents")
def move_ref(state, request, ref):
    if not (old := state.git.tip(f"refs/{ref}")):
        raise Refusal(422, "Reference does not exist")
    new = known(state, request.body["sha"], "commit")
    if not (request.body.get("force") or state.git.contains(new, old)):
        raise Refusal(422, "Update is not a fast forward")
    return 200, set_ref(state, request, ref)
