import json

import pytest

from bot.cli.live_call import call_live
from bot.config import Config
from tests.repos import gpte
from tests.servers.model import KEY, Cut, ModelServer, Status, Text


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


def test_one_tiny_call_is_reported_with_its_usage_and_price(server):
    server.replies = [Text("OK", usage={"input": 1000, "output": 50, "reasoning": 40})]
    live = call_live(Config(effort="low"), server.env())
    (request,) = server.requests
    assert (request.effort, request.max_tokens, live.fault) == ("low", 1000, None)
    assert "claude-sonnet-5-5: 1,000 tokens in and 50 out (40 thinking), $0.0025," in live.result
    assert "sign-in: key" in live.bug_report
    assert server.url not in live.bug_report


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [(Status(529), "Try again later"), (Status(404), "name in `model`"), (Cut("O"), "proxy")],
)
def test_a_fault_is_reported_with_its_remedy_and_not_retried(server, reply, remedy):
    server.default = reply
    live = call_live(Config(), server.env())
    assert remedy in live.fault.remedy
    assert live.fault.cause in live.bug_report
    assert len(server.requests) == 1


@pytest.mark.parametrize("config", [{"budget": 0}, {"model": "openai/gpt-6.2-sol"}])
def test_no_call_is_made_without_money_or_a_key(server, config):
    live = call_live(Config(**config), server.env())
    assert live.fault.remedy
    assert (live.result, server.requests) == ("", [])


def test_the_command_prints_a_report_that_holds_no_key(server, tmp_path):
    server.default = Status(401, f"Bad key {KEY}")
    done = gpte("doctor", "--live", "--json", cwd=tmp_path, env=server.env())
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["ok"]) == (1, False)
    assert "ANTHROPIC_API_KEY" in answer["checks"][0]["remedy"]
    assert "HTTP 401: Bad key [redacted]" in answer["report"]
