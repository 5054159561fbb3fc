import subprocess
import sys

import pytest

from bot.config import Config
from bot.errors import ConfigError
from bot.models.choose import DEFAULT_ANTHROPIC, model_name, open_model, secrets
from bot.models.providers import find_endpoint

LOCAL = {"OPENAI_BASE_URL": "http://localhost/v1"}
AZURE = {"AZURE_OPENAI_API_KEY": "k"}


@pytest.mark.parametrize(
    ("written", "env", "name"),
    [
        (None, {"ANTHROPIC_API_KEY": "k", "OPENAI_API_KEY": "k"}, DEFAULT_ANTHROPIC),
        ("", {"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": "k"}, "openai/gpt-6.2-sol"),
        (None, AZURE, "azure/gpt-6.2-sol"),
        ("claude-opus-5-5", {}, "anthropic/claude-opus-5-5"),
        ("gpt-6-luna", {}, "openai/gpt-6-luna"),
        ("gpt-6-luna", AZURE, "azure/gpt-6-luna"),
        ("Qwen/Qwen3-8B", LOCAL, "openai/Qwen/Qwen3-8B"),
        (" OpenAI/o3 ", {}, "openai/o3"),
        ("manual", LOCAL, "manual"),
        ("bedrock/x", LOCAL, "openai/bedrock/x"),
        ("Vertex/x", LOCAL | {"GOOGLE_CLOUD_PROJECT": "p"}, "openai/Vertex/x"),
        ("foundry/x", LOCAL | {"ANTHROPIC_FOUNDRY_API_KEY": ""}, "openai/foundry/x"),
        ("bedrock/x", LOCAL | {"AWS_REGION": "eu-west-1"}, "openai/bedrock/x"),
        ("bedrock/x", LOCAL | {"AWS_BEARER_TOKEN_BEDROCK": "k"}, "bedrock/x"),
        ("bedrock/x", LOCAL | {"ANTHROPIC_BEDROCK_BASE_URL": "http://localhost"}, "bedrock/x"),
        ("vertex/x", LOCAL | {"ANTHROPIC_VERTEX_PROJECT_ID": "p"}, "vertex/x"),
        ("foundry/x", LOCAL | {"ANTHROPIC_FOUNDRY_RESOURCE": "r"}, "foundry/x"),
        ("anthropic/x", LOCAL, "anthropic/x"),
    ],
)
def test_the_model_follows_from_the_config_and_the_keys(written, env, name):
    assert model_name(Config(model=written), "edit", env) == name


def test_a_role_has_its_own_model_and_repair_follows_edit():
    config = Config(model="openai/a", roles={"edit": {"model": "openai/b"}, "repair": {}})
    names = [model_name(config, role, {}) for role in ("plan", "edit", "repair")]
    assert names == ["openai/a", "openai/b", "openai/b"]


@pytest.mark.parametrize(
    ("written", "env", "words"),
    [
        (None, {}, "ANTHROPIC_API_KEY"),
        (None, LOCAL, "openai/NAME"),
        ("llama3", {}, "provider"),
        ("antropic/claude-opus-5-5", {}, "anthropic/NAME"),
        ("openai/", LOCAL, "openai/NAME"),
    ],
)
def test_an_unclear_choice_says_what_to_write(written, env, words):
    with pytest.raises(ConfigError, match=words):
        model_name(Config(model=written), "edit", env)


@pytest.mark.parametrize(
    ("name", "env", "words"),
    [
        (DEFAULT_ANTHROPIC, {"ANTHROPIC_API_KEY": " "}, "ANTHROPIC_API_KEY"),
        (DEFAULT_ANTHROPIC, {"ANTHROPIC_API_KEY": "sk-…"}, "characters"),
        ("openai/o3", {"OPENAI_BASE_URL": ""}, "OPENAI_API_KEY"),
        ("openai/o3", {"OPENAI_BASE_URL": "localhost:11434"}, "OPENAI_BASE_URL"),
        ("azure/o3", AZURE, "AZURE_OPENAI_ENDPOINT"),
        ("manual", {}, "terminal"),
    ],
)
def test_what_is_missing_is_named_before_any_call(name, env, words):
    with pytest.raises(ConfigError, match=words):
        open_model(name, env)


@pytest.mark.parametrize("path", ["", "/", "/openai", "/openai/v1/", "/openai/deployments/x?v=1"])
def test_an_azure_endpoint_works_however_it_was_copied(path):
    env = AZURE | {"AZURE_OPENAI_ENDPOINT": f"https://openai.example{path}"}
    assert find_endpoint("azure/x", env).url == "https://openai.example/openai/v1"


def test_every_key_is_a_secret():
    env = {"ANTHROPIC_API_KEY": "one\n", "OPENAI_API_KEY": "", "AZURE_OPENAI_API_KEY": "two"}
    assert secrets(env) == ["one", "two"]


def test_no_sdk_is_imported_until_a_model_needs_it():
    code = "import sys, bot.models.choose, bot.models.meter; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"anthropic", "openai", "genai_prices"} & set(loaded)
