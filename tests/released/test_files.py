"""The files that the first release read and wrote open whole."""

import hashlib
import json
import shutil
import subprocess

import pytest

import bot
from bot.config.loading import config_in_folder
from bot.models.reply_cache import CachedModel
from bot.run import Image
from tests import shop
from tests.bench.samples import mbpp, write_rows
from tests.cli import scenes
from tests.released.conftest import SAMPLES
from tests.repos import gpte
from tests.servers.model import ModelServer

MODEL = "anthropic/claude-sonnet-5-5"


class Scripted:
    name = MODEL

    def __init__(self, *replies):
        self.replies = list(replies)
        self.requests = []

    def complete(self, request, on_text):
        self.requests.append(request)
        return bot.Reply(self.replies.pop(0), bot.Usage(input=10, output=10))


def only_the_keys_of(old, new):
    """`new` without the keys that were added since, at any depth."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: only_the_keys_of(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [only_the_keys_of(*pair) for pair in zip(old, new, strict=True)]
    return new


def test_a_config_with_every_key_means_what_it_meant(repo):
    repo.write({".github/gpte.yml": (SAMPLES / "gpte.yml").read_bytes()})
    config = config_in_folder(repo.path)
    meant = json.loads((SAMPLES / "gpte.json").read_text())

    assert config.model_dump(mode="json", exclude_unset=True) == meant
    assert (config.for_task("template").budget, config.budget) == (0.5, 1.5)


@pytest.mark.parametrize("name", ["run.json", "run-of-two-tasks.json"])
def test_a_run_record_loses_nothing_when_it_is_opened_and_saved(name, tmp_path):
    bot.Run.load(SAMPLES / name).save(tmp_path / name)
    old, new = (json.loads((folder / name).read_bytes()) for folder in (SAMPLES, tmp_path))
    assert only_the_keys_of(old, new) == old


def test_a_run_record_gives_its_values():
    run = bot.Run.load(SAMPLES / "run.json")

    assert (run.outcome, run.spend.dollars) == ("partial", 0.0036025)
    assert b" caf\xe9\n-price 1\n+price 2\n" in run.patch
    assert run.held[0].patch.endswith(b"+on: push\n")
    assert (run.evidence.after.passed, run.evidence.proven) == (3, True)


def test_a_cached_reply_is_replayed():
    image = Image(media_type="image/png", data=b"png")
    request = bot.Request("Be brief.", (bot.Message("user", "Is the café open?", (image,)),), 100)
    reply = CachedModel(Scripted(), SAMPLES / "reply-cache").complete(request, print)

    assert (reply.text, reply.replayed) == ("Café is open.", True)
    assert reply.usage == bot.Usage(input=12, output=5, cache_read=2)


def test_a_local_plan_goes_on_from_its_open_question(repo):
    history = (SAMPLES / "local/history.fast-export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.path, input=history, check=True)
    repo.git("reset", "--hard")
    store = shutil.copytree(SAMPLES / "local/store", repo.path / ".git/gpte")

    replies = [scenes.creating("two.py")]
    done = scenes.manual("run", "--continue", "A plus", cwd=repo.path, replies=replies)

    assert done.data["branch"] == "gpte/count"
    assert repo.git("log", "--format=%s", "main..gpte/count") == "Add two.py\nAdd one.py"
    assert "1. Which sign?" in scenes.last_prompt(repo)
    assert next(store.glob("plans/*.md")).read_text().count("- [x]") == 2


def test_a_bench_resumes_without_paying_again(tmp_path):
    suite = write_rows(tmp_path / "mbpp.jsonl", map(mbpp, (1, 2)))
    identity = json.dumps(["mbpp", str(suite.resolve()), "1/1", "bot:solve", MODEL])
    journal = tmp_path / f".gpte/bench/{hashlib.sha256(identity.encode()).hexdigest()[:16]}.jsonl"
    journal.parent.mkdir(parents=True)
    shutil.copy(SAMPLES / "bench-journal.jsonl", journal)

    with ModelServer() as server:
        words = ["bench", "mbpp", suite, "--model", MODEL, "--resume", "--json"]
        results = json.loads(gpte(*words, cwd=tmp_path, env=server.env("anthropic")).stdout)

    assert (results["solved"], results["total"], results["cost"]) == (1, 2, 0.006)
    assert not server.requests


LOOKUP = "```lookup\nread README.md\n```"
QUESTIONS = "# Questions\n\n1. Which rounding?"
OBJECTION = "- cart.py: `total` drops the cents."


@pytest.mark.parametrize(
    ("mode", "replies", "outcome"),
    [
        ("clarify", ["Nothing to clarify.", LOOKUP, shop.FIX, "No objections."], "untested"),
        ("edit", [shop.WRONG_FIX, OBJECTION, shop.REPAIR, "No objections."], "untested"),
        ("clarify", ["1. Which rounding? I would assume half up."], "asked"),
        ("edit", [QUESTIONS], "asked"),
        ("plan", [QUESTIONS], "asked"),
        ("plan", ["## Steps\n\n- [ ] Round once\n"], "planned"),
        ("ask", ["It rounds each price."], "answered"),
    ],
)
def test_replies_that_follow_the_releases_prompts_are_understood(repo, mode, replies, outcome):
    overrides = {
        f".github/gpte/prompts/{file.name}": f"Our own. {file.read_text()}"
        for file in (SAMPLES / "prompts").iterdir()
    }
    repo.commit(shop.FILES | overrides | {".github/gpte.yml": "sandbox: none\nroles: {review: {}}"})
    model = Scripted(*replies)

    run = bot.solve(bot.Task(prompt=shop.REQUEST, mode=mode), repo.path, model=model)

    assert (run.outcome, run.objections, model.replies) == (outcome, [], [])
    assert (shop.FIXED.encode() in run.patch) == (outcome == "untested")
    assert "Our own. You are gpte" in model.requests[0].system
