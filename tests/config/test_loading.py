import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.config import Config
from bot.config.loading import config_in_folder, config_in_tree, parse_config
from bot.errors import ConfigError
from bot.tree import SYMLINK, File, MemoryTree


def parse(text):
    return parse_config(text.encode())


def complaint(text):
    with pytest.raises(ConfigError) as caught:
        parse(text)
    return str(caught.value)


@pytest.mark.parametrize(
    "text", ["", "# later\n", "---\n", "files:\n  # include: src\nsandbox:\ntasks:\ntest: ''\n"]
)
def test_a_config_that_sets_nothing_gives_the_defaults(text):
    assert parse(text).model_dump() == Config().model_dump()


def test_short_forms_are_understood():
    config = parse(
        "budget: $1.50\nsandbox: none\nroles:\n  review:\npull_request: {reviewers: '@octocat'}\n"
        "files:\n\xa0\xa0include: |\n    src/**\n    docs/**\n  protect:\n    - LICENSE\n    -\n"
        "tasks:\n  on: {run: make}\n  2024: {prompt: Tidy.}\n---\n"
    )
    assert (config.budget, config.sandbox.kind) == (1.5, "none")
    assert list(config.roles) == ["review"]
    assert config.pull_request.reviewers == ("octocat",)
    assert (config.files.include, config.files.protect) == (("src/**", "docs/**"), ("LICENSE",))
    assert list(config.tasks) == ["on", "2024"]


def test_tasks_can_share_keys_through_an_alias():
    config = parse("tasks:\n  a: &a {run: make, budget: 1}\n  b:\n    budget: 3\n    <<: *a\n")
    assert (config.tasks["b"].run, config.tasks["b"].budget) == ("make", 3)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("label: x\nbugdet: 2", 2, "Did you mean `budget`?"),
        ("Budget:", 1, "Did you mean `budget`?"),
        ("files:\n  tokens: 5\n  exlude: a", 3, "Did you mean `exclude`?"),
        ("files:\ninclude: a", 2, "Did you mean `files.include`?"),
        ("files:\n  test: make", 2, "`test`, without the indent"),
        ("roles:\n  reveiw: {}", 2, "Did you mean `review`?"),
        ("tasks:\n  a:\n    run: x\n    files: {token: 1}", 4, "Did you mean `tokens`?"),
        ("budget: 1\ntest: a\nbudget: 2", 3, "`budget` is set twice, first on line 1"),
        ("attempts: yes", 1, "`attempts` must be a number; it is `true`"),
        ("attempts: 0", 1, "must be greater than 0"),
        ("timeout: 10m", 1, "`timeout` must be a number"),
        ("test: true", 1, "Put it in quotes"),
        ("test: [a, b]", 1, "`test` must be text"),
        ("pull_request:\n  base: 1.10", 2, "Put it in quotes"),
        ("files:\n  include:\n    - a\n    - ../b", 4, "from the repository's root"),
        ("files: [a]", 1, "`files` must hold keys and values"),
        ("sandbox: docker", 1, "'container'"),
        ("sandbox: off", 1, "'none'"),
        ("prices:\n  openai/m: {input: 1}", 2, "`prices.openai/m.output` is missing"),
        ("tasks:\n  docs:", 2, "needs `run`, `prompt` or both"),
        ("tasks:\n  my task: {run: x}", 2, "fits in a branch's"),
        ("tasks:\n  uv.lock: {run: x}", 2, "fits in a branch's"),
        ("# gpte\nbudget:2", 2, "must hold keys and values"),
        ("files:\n\tinclude: a", 2, "spaces, not tabs"),
        ("files:\n  include: *.py", 2, "in quotes"),
        ("files:\n  include:\n    - !docs", 3, "in quotes"),
        ('files:\n  include: "src\\main"', 2, "forward slashes"),
        ('test: "make\nlabel: x\nbudget: 1\n', 1, "quotes and brackets"),
        ("```yaml\nlabel: x\n```", 1, "not Markdown"),
        ("test: {{ name }}", 1, "in quotes"),
        ("label: x\ntest: \x07", 2, "control character"),
        ("label: x\n---\nbudget: 1", 3, "second document"),
        ("test: !!python/name:os.getcwd ''", 1, "not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, said):
    message = complaint(text)
    assert message.startswith(f".github/gpte.yml, line {line}: ")
    assert said in message


def test_several_mistakes_are_named_at_once_in_order():
    message = complaint("tset: a\nbudget: lots")
    assert message.index("line 1: `tset`") < message.index("line 2: `budget`")


@pytest.mark.parametrize("text", ["api_key: hunter2", "sandbox: {env: [KEY=hunter2]}"])
def test_a_misplaced_secret_is_not_repeated(text):
    assert "hunter2" not in complaint(text)


def test_a_message_carries_no_terminal_escape():
    assert "\x1b" not in complaint('"\\e[2J": 1\nbudget: "\\e[2J"')


ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("#" * 300_000, "the limit is 256,000"),
        ("a: " + "[" * 5000, "nested more than 20"),
        ("a: &a [*a]", "nested more than 20"),
        ("a: &a {<<: *a}", "nested more than 20"),
        ("a0: &a0 x\n" + ALIASES, "aliases written out"),
        (f"a: &a {'x' * 30_000}\nb: [{'*a, ' * 99}]", "aliases written out"),
    ],
    ids=["size", "nesting", "own alias", "own merge", "many aliases", "long aliases"],
)
def test_a_config_past_a_limit_is_refused(text, said):
    assert said in complaint(text)


PIECES = [*Config.model_fields, *":-[]{},\n\"'&*!|?", ": ", "\n  ", "<<: ", "a", "1", "2024-13-45"]


@given(st.binary(max_size=40) | st.lists(st.sampled_from(PIECES)).map("".join).map(str.encode))
def test_any_file_gives_a_config_or_a_config_error(data):
    with contextlib.suppress(ConfigError):
        assert isinstance(parse_config(data), Config)


def test_either_extension_is_found_but_not_both(repo):
    assert config_in_folder(repo.path) == Config()
    repo.write({".github/gpte.yaml": "budget: 1"})
    assert config_in_folder(repo.path).budget == 1
    repo.write({".github/gpte.yml": ""})
    with pytest.raises(ConfigError, match="Keep one"):
        config_in_folder(repo.path)


def test_a_tree_gives_its_config_unless_that_is_a_link():
    assert config_in_tree(MemoryTree({".github/gpte.yaml": File(b"budget: 1")})).budget == 1
    with pytest.raises(ConfigError, match="is a link"):
        config_in_tree(MemoryTree({".github/gpte.yml": File(b"../gpte.yml", SYMLINK)}))
