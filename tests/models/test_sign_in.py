"""Every address here is the loopback server's, and no cloud's chain of credentials can start."""

import json

import azure.identity
import botocore.credentials
import google.auth
import google.oauth2.credentials
import pytest
from azure.core.credentials import AccessToken

from bot.config import Config
from bot.errors import ConfigError, ModelError
from bot.models import extras
from bot.models.choose import model_name, open_model, refuse_shared_credentials, secrets
from bot.models.providers import find_endpoint
from bot.text.secrets import Redactor
from tests.servers.model import AWS_KEY_ID, JOB_TOKEN, KEY, Cut, Status, StreamError

BEDROCK = "bedrock/global.anthropic.claude-sonnet-5-5"
CLOUDS = [BEDROCK, "vertex/claude-sonnet-5-5", "foundry/claude-sonnet-5-5"]
AWS_SECRET = "loopback/secret+0a1b2c3d"


@pytest.fixture(autouse=True)
def no_default_chains(monkeypatch):
    def refuse(*_, **__):
        pytest.fail("A cloud's default chain was started.")

    monkeypatch.setattr(botocore.credentials.CredentialResolver, "load_credentials", refuse)
    monkeypatch.setattr(google.auth, "default", refuse)
    monkeypatch.setattr(azure.identity, "DefaultAzureCredential", refuse)


def without_key(server, name):
    return {k: v for k, v in server.env(name.partition("/")[0]).items() if v != KEY}


@pytest.mark.parametrize("name", CLOUDS)
def test_a_cloud_holds_a_priced_conversation_with_thinking(server, connect, session, name):
    server.replies, model = ["One.", StreamError(), "Two."], connect(name)
    assert [session.say(model, "Hi").text, session.say(model, "Go on").text] == ["One.", "Two."]
    last = server.requests[-1]
    assert (last.model, server.rejected) == (name.partition("/")[2], [])
    assert last.body["messages"][1]["content"][0]["type"] == "thinking"
    assert session.calls[-1].cost == pytest.approx(
        (last.usage["input"] * 2 + last.usage["output"] * 10) / 1e6
    )
    assert session.notes == []


@pytest.mark.parametrize("name", CLOUDS)
def test_a_clouds_broken_stream_is_cut(server, connect, session, name):
    server.replies = [Cut("Half")]
    reply = session.ask(connect(name))
    assert (reply.text, reply.stop) == ("Half", "cut")


def test_bedrock_signs_with_the_keys_that_a_login_step_exported(server, session, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "")  # As an unset secret arrives.
    keys = {
        "AWS_ACCESS_KEY_ID": AWS_KEY_ID,
        "AWS_SECRET_ACCESS_KEY": AWS_SECRET,
        "AWS_SESSION_TOKEN": "session-0a1b2c3d",
    }
    server.replies = ["Fine."]
    assert session.ask(open_model(BEDROCK, without_key(server, BEDROCK) | keys)).text == "Fine."
    assert server.requests[0].headers["x-amz-security-token"] == "session-0a1b2c3d"


def test_keys_that_aws_finds_are_used_and_hidden(server, session, monkeypatch):
    found = botocore.credentials.Credentials(AWS_KEY_ID, "found/secret+0a1b", "found-token-0a1b")
    resolver = botocore.credentials.CredentialResolver
    monkeypatch.setattr(resolver, "load_credentials", lambda self: found)
    server.replies, redact = ["Fine."], Redactor([])
    session.ask(open_model(BEDROCK, without_key(server, BEDROCK)))
    assert redact(f"{found.secret_key} {found.token}") == "[redacted] [redacted]"


def test_a_cloud_without_credentials_costs_nothing_and_says_so(server, session, monkeypatch):
    resolver = botocore.credentials.CredentialResolver
    monkeypatch.setattr(resolver, "load_credentials", lambda self: None)
    with pytest.raises(ModelError, match=r"no AWS credentials.*login action"):
        session.ask(open_model(BEDROCK, without_key(server, BEDROCK)))
    assert (session.spent, session.waits, server.requests) == (0, [], [])


def test_googles_token_is_renewed_and_hidden(server, session, monkeypatch):
    login = google.oauth2.credentials.Credentials(
        None, KEY, token_uri=f"{server.url}/oauth/token", client_id="c", client_secret="s"
    )
    monkeypatch.setattr(google.auth, "default", lambda scopes: (login, None))
    server.default, server.token_seconds, redact = "Fine.", 1, Redactor([])
    model = open_model(CLOUDS[1], without_key(server, CLOUDS[1]))
    session.ask(model)
    session.ask(model)
    assert list(map(redact, server.access_tokens)) == ["[redacted]"] * 2


def test_azures_token_is_used_and_hidden(server, session, monkeypatch):
    class Login:
        def get_token(self, scope, **_):
            return AccessToken("entra-0a1b2c3d4e", 2**40)

    monkeypatch.setattr(azure.identity, "DefaultAzureCredential", Login)
    server.replies, server.key, redact = ["Fine."], "entra-0a1b2c3d4e", Redactor([])
    session.ask(open_model(CLOUDS[2], without_key(server, CLOUDS[2])))
    assert redact(server.requests[0].headers["authorization"]) == "Bearer [redacted]"


@pytest.fixture(params=["anthropic", "openai"])
def job(request, server):
    return server.identity_env(request.param)


def keyless(env):
    return open_model(model_name(Config(), "edit", env), env)


def test_a_job_signs_in_once_with_its_identity_and_every_token_is_hidden(server, session, job):
    server.default, model, redact = "Fine.", keyless(job), Redactor(secrets(job))
    assert server.identities == {}
    assert session.ask(model).text == session.ask(model).text == "Fine."
    (audience,) = server.identities.values()
    assert audience.startswith(f"https://api.{model.endpoint.provider}.com")
    tokens = [JOB_TOKEN, *server.identities, *server.access_tokens]
    assert list(map(redact, tokens)) == ["[redacted]"] * 3


def test_an_expired_token_is_replaced_with_a_new_identity(server, session):
    server.default, server.token_seconds = "Fine.", 0
    model = keyless(server.identity_env())
    session.ask(model)
    session.ask(model)
    assert len(server.identities) == len(server.access_tokens) > 1


def test_a_rule_that_does_not_match_is_explained_without_the_token(server, session, job):
    job = {name: "other" if value == "rule" else value for name, value in job.items()}
    with pytest.raises(ModelError, match=r"Signing in.*No rule matches.*rule matches") as failure:
        session.ask(keyless(job))
    (identity,) = server.identities
    assert identity not in str(failure.value)
    assert (session.spent, session.waits) == (0, [])


def test_an_access_token_that_the_provider_echoes_is_hidden(server, session, job):
    server.default = lambda request: Status(403, f"No: {request.headers['authorization']}")
    with pytest.raises(ModelError, match=r"Bearer \[redacted\].*workload identity"):
        session.ask(keyless(job))


def test_a_job_without_the_permission_is_told_to_add_it(session, job):
    with pytest.raises(ModelError, match=r"HTTP 401.*id-token: write"):
        session.ask(keyless(job | {"ACTIONS_ID_TOKEN_REQUEST_TOKEN": "expired"}))
    with pytest.raises(ConfigError, match="id-token: write"):
        keyless(job | {"ACTIONS_ID_TOKEN_REQUEST_URL": ""})


def test_a_key_wins_over_the_identity(server, session):
    server.replies = ["Fine."]
    session.ask(keyless(server.identity_env() | server.env()))
    assert server.identities == {}


@pytest.mark.parametrize(
    ("name", "env", "host"),
    [
        (BEDROCK, {"AWS_DEFAULT_REGION": "eu-west-1"}, "bedrock-runtime.eu-west-1.amazonaws.com"),
        ("vertex/x", {"GOOGLE_CLOUD_PROJECT": "p"}, "aiplatform.googleapis.com/v1"),
        ("foundry/x", {"ANTHROPIC_FOUNDRY_RESOURCE": "r"}, "r.services.ai.azure.com/anthropic"),
    ],
)
def test_a_clouds_address_follows_from_its_settings(name, env, host):
    assert find_endpoint(name, env).url == f"https://{host}"


@pytest.mark.parametrize(
    ("name", "env", "words"),
    [
        (BEDROCK, {}, "AWS_REGION"),
        (BEDROCK, {"AWS_REGION": "example.com/"}, "plain name"),
        (BEDROCK, {"OPENAI_BASE_URL": "http://localhost/v1"}, "`openai/bedrock/global"),
        ("vertex/x", {}, "ANTHROPIC_VERTEX_PROJECT_ID"),
        ("foundry/x", {}, "ANTHROPIC_FOUNDRY_RESOURCE"),
        ("anthropic/x", {"ANTHROPIC_FEDERATION_RULE_ID": "r"}, "ANTHROPIC_ORGANIZATION_ID"),
    ],
)
def test_a_missing_setting_is_named(name, env, words):
    with pytest.raises(ConfigError, match=words):
        find_endpoint(name, env)


def test_secrets_in_a_clouds_files_are_known(tmp_path):
    (tmp_path / "token").write_text("web-identity\n")
    (tmp_path / "google.json").write_text(json.dumps({"refresh_token": "renews", "type": "user"}))
    env = {
        "AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "token"),
        "AZURE_FEDERATED_TOKEN_FILE": str(tmp_path / "missing"),
        "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "google.json"),
    }
    assert secrets(env) == ["web-identity", "renews"]


def test_tests_may_have_a_clouds_keys_only_if_the_model_does_not_use_them():
    env = {"AWS_SECRET_ACCESS_KEY": AWS_SECRET, "COPY": f"key={AWS_SECRET}"}
    refuse_shared_credentials(Config(model="claude-opus-5-5", sandbox={"env": list(env)}), env)
    for name in env:
        config = Config(roles={"review": {"model": BEDROCK}}, sandbox={"env": [name]})
        with pytest.raises(ConfigError, match=name):
            refuse_shared_credentials(config, env)


def test_a_gateway_serves_a_clouds_name_and_leaves_its_keys_to_the_tests(server, session):
    env = server.env("openai") | {"AWS_REGION": "eu-west-1", "AWS_SECRET_ACCESS_KEY": AWS_SECRET}
    config = Config(model=BEDROCK, sandbox={"env": ["AWS_SECRET_ACCESS_KEY"]})
    refuse_shared_credentials(config, env)
    assert model_name(config, "edit", env) == f"openai/{BEDROCK}"
    server.replies = ["Fine."]
    assert session.ask(open_model(BEDROCK, env)).text == "Fine."
    assert server.requests[0].model == BEDROCK


def test_a_missing_extra_is_installed_only_when_needed(server, connect, monkeypatch, tmp_path):
    monkeypatch.setattr(extras, "MODULES", dict.fromkeys(extras.MODULES, "absent.module"))
    monkeypatch.setattr(extras, "INSTALLER", installer := tmp_path / "install-extra")
    with pytest.raises(ConfigError, match=r"\.\[bedrock\]"):
        connect(BEDROCK)
    installer.write_text(f'#!/bin/sh\necho "$1" >>{tmp_path}/asked')
    installer.chmod(0o755)
    for name in ["anthropic/claude-sonnet-5-5", *CLOUDS]:
        connect(name)
    open_model(CLOUDS[1], without_key(server, CLOUDS[1]))
    assert (tmp_path / "asked").read_text().split() == ["bedrock", "vertex"]
