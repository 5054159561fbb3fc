"""What only GitHub's GraphQL API can tell."""

from bot.forge.api import Api, Purpose
from bot.forge.types import Json

VIEWER = "query { viewer { login } }"
LAST_EDIT = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issueOrPullRequest(number: $number) {
      ... on Issue { lastEditedAt }
      ... on PullRequest { lastEditedAt }
    }
  }
}"""
THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}"""
CLOSERS = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      closedByPullRequestsReferences(first: 20) {
        nodes { number state headRefName author { __typename } repository { nameWithOwner } }
      }
    }
  }
}"""


def last_edit(api: Api, repository: str, number: int) -> str | None:
    """When the body of an issue or a pull request last changed, if it ever did."""
    purpose = Purpose(f"check #{number} for edits", "issues: read")
    found = _ask(api, purpose, LAST_EDIT, repository, number=number)
    edited: str | None = found["issueOrPullRequest"]["lastEditedAt"]
    return edited


def resolved_threads(api: Api, repository: str, number: int) -> set[int]:
    """The id of each resolved review thread's first comment."""
    purpose = Purpose(f"read the review threads of #{number}", "pull-requests: read")
    resolved: set[int] = set()
    page: dict[str, str] = {}
    while True:
        found = _ask(api, purpose, THREADS, repository, number=number, **page)
        threads = found["pullRequest"]["reviewThreads"]
        for thread in threads["nodes"]:
            if thread["isResolved"]:
                resolved |= {int(first["fullDatabaseId"]) for first in thread["comments"]["nodes"]}
        if not threads["pageInfo"]["hasNextPage"]:
            return resolved
        page = {"after": threads["pageInfo"]["endCursor"]}


def closing_pulls(api: Api, repository: str, number: int) -> dict[int, str]:
    """The branch of each open pull request by a person here that would close the issue.

    That includes those that were linked in the sidebar, whose descriptions do not say so.
    """
    purpose = Purpose(f"look for pull requests that close #{number}", "pull-requests: read")
    found = _ask(api, purpose, CLOSERS, repository, number=number)
    branches = {}
    for pull in filter(None, found["issue"]["closedByPullRequestsReferences"]["nodes"]):
        is_here = pull["repository"]["nameWithOwner"].casefold() == repository.casefold()
        by_bot = (pull["author"] or {}).get("__typename") == "Bot"
        if pull["state"] == "OPEN" and is_here and not by_bot:
            branches[pull["number"]] = pull["headRefName"]
    return branches


def _ask(api: Api, purpose: Purpose, query: str, repository: str, **variables: str | int) -> Json:
    owner, _, name = repository.partition("/")
    found: Json = api.graphql(purpose, query, owner=owner, name=name, **variables)["repository"]
    return found
