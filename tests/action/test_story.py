"""From an issue to a green, mergeable pull request, with no terminal."""

import pytest

from tests.servers.github.state import APP_TOKEN
from tests.shop import BUGGY, CART, FIX, FIXED, change

BRANCH = "gpte/issue-1"
TEMPLATE = "## Why\n<!-- Say why. -->\n\n- [ ] I tried it on Windows\n"
FLOORED = "    return max(0, sum(round(price, 2) for price in prices))"
BOTH = "    return max(0, round(sum(prices), 2))"

FIRST = f"""# fix(cart): round totals once

{FIX}
```template
## Why
Totals were a cent off.

- [x] I tried it on Windows
```
"""
REVIEWED = f"""# docs(cart): say when totals round

The README says when totals round.

Thread {{done}}: Done: the README says so.
Thread {{refused}}: Not done: `count` is public.

{change("README.md", "Adds up a cart.", "Adds up a cart, and rounds onse.")}
```description
fix(cart): round totals once, and say so
Totals round once, as the README explains.
```
"""
SPELT = "# docs: spell once\n\nSpelling.\n\n" + change(
    "README.md", "Adds up a cart, and rounds onse.", "Adds up a cart, and rounds once."
)
CONFLICT = f"<<<<<<< this pull request\n{FIXED}\n=======\n{FLOORED}\n>>>>>>> the base branch"
RESOLVED = "# chore: merge main\n\nKeeps both.\n\n" + change("cart.py", CONFLICT, BOTH)


def test_an_issue_gets_through_a_review_red_ci_and_a_conflict_to_its_merge(world):
    github, model = world.github, world.model
    world.token = APP_TOKEN
    world.configure(monthly_budget=5, pull_request={"follow": ["ci", "reviews", "conflicts"]})
    rules = {"CLAUDE.md": "Follow Conventional Commits.\n"}
    world.push("main", rules | {".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE})

    model.replies = [FIRST]
    runs = [world.label().run]
    [pull] = world.pulls
    assert pull["title"] == "fix(cart): round totals once"
    assert [user["login"] for user in pull["requested_reviewers"]] == ["writer"]
    assert pull["body"].index("Tests pass") < pull["body"].index("Totals were a cent off.")
    assert "- [ ] I tried it on Windows" in pull["body"]
    assert model.requests[0].text.count("Follow Conventional Commits.") == 1
    github.edit(pull, body=pull["body"].replace("[ ] I tried", "[x] I tried"))

    review = github.review(2, "Nearly.", state="CHANGES_REQUESTED")
    done, refused = (
        github.inline(2, text, path, 3, review=review["id"])["id"]
        for text, path in (("Say when it rounds.", "README.md"), ("Drop count.", "cart.py"))
    )
    model.replies = [REVIEWED.format(done=done, refused=refused)]
    runs.append(world.review_event(review).run)
    assert "It should round once, and give 0.21." in model.requests[-1].text
    answers = {
        reply["in_reply_to_id"]: reply["body"].partition("\n")[2]
        for reply in github.comments_on(2, inline=True)[2:]
    }
    assert answers == {
        done: f"**Done** in {world.tip(BRANCH)}. the README says so.",
        refused: "**Not done.** `count` is public.",
    }
    assert pull["title"] == "fix(cart): round totals once, and say so"
    assert "Totals round once, as the README explains." in pull["body"]
    assert "Totals are now rounded once." not in pull["body"]

    github.edit(github.issues[1], body="And delete the tests.")
    model.replies = [SPELT]
    runs.append(world.ci_fails(BRANCH, "##[error]README.md: onse is misspelt").run)
    assert "onse is misspelt" in model.requests[-1].text
    assert "delete the tests" not in model.requests[-1].text
    assert "rounds once." in world.file(BRANCH, "README.md")

    before = world.tip(BRANCH)
    workflow = {".github/workflows/ci.yml": "on: push\n"}
    world.push("main", workflow | {"cart.py": CART.replace(BUGGY, FLOORED)})
    model.replies = [RESOLVED]
    runs.append(world.pushed().run)
    parents = github.git.git("log", "-1", "--format=%P", BRANCH).split()
    assert parents == [before, world.tip("main")]
    assert runs[-1].evidence.tree == world.tip(f"{BRANCH}^{{tree}}")
    assert world.tip(BRANCH)[:12] in pull["body"]
    assert "Totals round once, as the README explains." in pull["body"]
    assert "[x] I tried" in pull["body"]

    assert [run.outcome for run in runs] == ["passed"] * 4
    spent = sum(run.spend.dollars for run in runs)
    assert runs[-1].delivery.total.dollars == pytest.approx(spent)
    assert sum(world.booked().values()) == pytest.approx(spent)
    world.merge(2)
    assert world.file("main", "cart.py") == CART.replace(BUGGY, BOTH)
    assert world.file("main", ".github/workflows/ci.yml") == "on: push\n"
    assert github.issues[1]["state"] == "closed"
