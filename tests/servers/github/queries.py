"""GraphQL: each query is validated against GitHub's published schema, and then run on the state."""

import re
from functools import cache

from graphql import GraphQLError, build_schema, execute_sync, parse, validate

from tests.servers.github import spec
from tests.servers.github.schema import Violation
from tests.servers.github.state import REPOSITORY, closed_by


@cache
def _schema():
    sdl = re.sub(r"\n\s+", "\n", spec.load()["graphql"])
    return build_schema(sdl, assume_valid=True, no_location=True)


@cache
def _valid(query):
    document = parse(query)
    if errors := validate(_schema(), document):
        raise Violation(f"GitHub's schema refuses the query: {errors[0].message}")
    return document


def answer(state, request):
    def repository(_, owner, name, **defaults):
        if f"{owner}/{name}" != REPOSITORY:
            raise _not_found("Repository")
        return _repository(state)

    root = {"viewer": {"login": request.login}, "repository": repository}
    query, variables = request.body["query"], request.body.get("variables")
    result = execute_sync(_schema(), _valid(query), root, variable_values=variables)
    reply = {"data": result.data}
    for error in result.errors or ():
        if "type" not in error.extensions:
            raise Violation(f"The query failed: {error.message}")
        reply.setdefault("errors", []).append({"message": error.message, **error.extensions})
    return reply


def _not_found(kind):
    return GraphQLError(f"Could not resolve to a {kind}.", extensions={"type": "NOT_FOUND"})


def _repository(state):
    def finder(*kinds):
        def find(_, number):
            found = state.issues.get(number)
            if found and (node := _node(state, found))["__typename"] in kinds:
                return node
            raise _not_found(kinds[0])

        return find

    return {
        "issue": finder("Issue"),
        "pullRequest": finder("PullRequest"),
        "issueOrPullRequest": finder("Issue", "PullRequest"),
    }


def _node(state, record):
    number = record["number"]
    node = {
        "number": number,
        "lastEditedAt": record["edited_at"],
        "state": record["state"].upper(),
        "author": {"__typename": record["user"]["type"]},
        "repository": {"nameWithOwner": REPOSITORY},
    }
    if "head" not in record:
        closers = [
            _node(state, pull)
            for pull in state.pulls
            if pull["state"] == "open" and number in closed_by(pull)
        ]
        return node | {"__typename": "Issue", "closedByPullRequestsReferences": _paged(closers)}
    threads = [
        {
            "isResolved": first["id"] in state.resolved,
            "comments": _paged([{"fullDatabaseId": str(first["id"])}]),
        }
        for first in state.comments_on(number, inline=True)
        if "in_reply_to_id" not in first
    ]
    own = {"headRefName": record["head"]["ref"], "reviewThreads": _paged(threads)}
    return node | own | {"__typename": "PullRequest"}


def _paged(nodes):
    def connection(_, first, after="0", **defaults):
        assert 1 <= first <= 100, "GitHub gives at most 100 nodes"
        end = int(after) + first
        page = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
        return {"nodes": nodes[int(after) : end], "pageInfo": page}

    return connection
