"""What the model adapters add to a whole run."""

from pathlib import Path

from tests.servers.model import JOB_TOKEN, Status
from tests.shop import FIX


def test_a_job_with_no_stored_key_opens_a_pull_request_and_shows_no_token(world):
    world.configure(test="env; python3 -m unittest")
    world.model.replies = [
        lambda request: Status(400, f"stream: {request.headers['authorization']}"),
        lambda request: f"{FIX}\nSigned in with {request.headers['authorization']}.",
    ]
    env = world.model.identity_env()

    failed, passed = world.label(env=env), world.label(env=env)

    assert (failed.outcome, passed.outcome) == ("error", "passed")
    tokens = [JOB_TOKEN, *world.model.identities, *world.model.access_tokens]
    shown = [world.pulls[0]["body"], *world.comments(), *(r.text for r in world.model.requests)]
    for result in (failed, passed):
        shown += [result.log, result.summary, Path(result.outputs["run-file"]).read_text()]
    assert len(tokens) == 5
    assert [token for token in tokens if token in "\n".join(shown)] == []
