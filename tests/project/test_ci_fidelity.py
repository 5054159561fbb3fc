"""Each check of a project's CI is carried over as it is, or is named as left."""

import pytest

from tests.packages import package_json
from tests.project.test_init_plan import PYTEST, planned, workflow

DETECTED = "python3 -m pytest -q"
SHARDS = {"strategy": {"matrix": {"part": ["a", "b"]}}}
PART = "${{ matrix.part }}"


def plan_for(job, **files):
    return planned({"test_a.py": PYTEST, ".github/workflows/ci.yml": workflow(test=job)} | files)


@pytest.mark.parametrize(
    ("script", "test"),
    [
        ('echo "Testing" && pytest -x', "pytest -x"),
        ("set -e; pytest -x", "pytest -x"),
        ("set -ea\n. ./vars\nset +a\npytest", "set -a && . ./vars && set +a && pytest"),
        ("set -o allexport; . ./vars; pytest", "set -a && . ./vars && pytest"),
        ("set -euo pipefail; pytest -x", "pytest -x"),
        ("env TZ=UTC pytest -x", "env TZ=UTC pytest -x"),
        ('export A="b c" && pytest -x', 'export A="b c" && pytest -x'),
        ("pytest -k 'a;b|c' 2>&1  # It's quick", "pytest -k 'a;b|c' 2>&1"),
        ("pytest $(ls tests | sort) --basetemp=$HOME/t", None),
        ("python -u -m pytest --cov", None),
    ],
)
def test_a_check_is_found_wherever_it_stands_in_its_line(script, test):
    plan = plan_for([script])
    assert (plan.config["test"], plan.ci.left, plan.detected) == (test or script, [], [])


def test_a_variable_that_only_an_install_has_is_named_since_the_tests_get_it_too():
    install = {"run": "pip install .", "env": {"PURE": "1", "PIP_PRE": "1", "BOTH": "1"}}
    (left,) = plan_for([install, {"run": "pytest", "env": {"BOTH": "1"}}]).ci.left
    assert "`unset PURE &&`" in left


def test_the_test_database_is_not_kept_from_run_to_run():
    assert plan_for(["pytest --reuse-db -x"]).config["test"] == "pytest -x"


def test_what_follows_a_check_in_its_line_is_not_taken_with_it():
    plan = plan_for(['pytest -m "not slow" && twine upload dist/*'])
    assert plan.config["test"] == 'pytest -m "not slow"'
    assert "twine upload" in plan.ci.left[0]


@pytest.mark.parametrize(
    ("job", "named"),
    [
        (["pytest -x | tee log"], "pytest -x"),
        (["pytest -x &"], "pytest -x"),
        (["cat list | xargs pytest -x"], "pytest -x"),
        (["pushd tests\npytest -x"], "pushd"),
        (["source run_tests.sh"], "run_tests.sh"),
        (["pytest --collect-only"], "--collect-only"),
        (["pytest --snapshot-update"], "--snapshot-update"),
        (["pytest $(git diff --name-only origin/main)"], "history"),
        (["pytest $FROM_AN_EARLIER_STEP"], "does not have"),
        ([{"run": "pytest -x", "continue-on-error": True}], "lets it fail"),
        ({"runs-on": "macos-14", "steps": ["pytest -x"]}, "pytest -x"),
        ({"environment": "staging", "steps": ["pytest -x"]}, "pytest -x"),
        (SHARDS | {"env": {"P": PART}, "steps": ["pytest $P"]}, "`$P`"),
        (SHARDS | {"steps": [{"run": "pytest", "working-directory": PART}]}, "expression"),
        (SHARDS | {"steps": [f"mypy {PART}"]}, "expression"),
        (["tox -e docs,py"], "`tox -e docs,py`"),
        (["tox -e py --notest"], "--notest"),
        (["pre-commit run"], "pre-commit"),
        (["turbo run test deploy"], "deploy"),
        (["turbo run test --dry=json"], "--dry"),
    ],
)
def test_a_check_that_would_be_weaker_is_named_and_not_taken(job, named):
    plan = plan_for(job, **{"b/x": ""})
    assert (plan.config, plan.detected) == ({"test": DETECTED}, [DETECTED])
    assert named in plan.ci.left[0]


def test_a_share_does_not_reach_the_tests_through_a_variable():
    plan = plan_for(SHARDS | {"env": {"SHARD": PART}, "steps": ["make test"]})
    assert (plan.config["test"], plan.variables) == ("make test", {})
    assert "`SHARD`" in plan.ci.left[1]


def test_a_share_does_not_reach_the_tests_through_a_called_workflow():
    called = workflow("workflow_call", test=["pytest tests/${{ inputs.part }}"])
    job = SHARDS | {"uses": "./.github/workflows/called.yml", "with": {"part": PART}}
    plan = plan_for(job, **{".github/workflows/called.yml": called})
    assert plan.config == {"test": DETECTED}


def test_a_workflow_that_is_not_read_is_named():
    push = {".github/workflows/full.yml": workflow("push", test=["pytest --slow"])}
    assert plan_for(["mypy ."], **push).ci.left == ["full.yml: all of it (it runs on push)."]


@pytest.mark.parametrize(
    ("steps", "test", "is_installed"),
    [
        (["pytest", "pip install 'six<1'", "pytest old"], "pytest", False),
        (["make test", "uv pip uninstall six", "make test"], "make test", False),
        (["pytest", "pip install 'six<1'", "./old.sh"], "pytest", False),
        (["pytest", "npm ci", "./browser.sh"], "pytest", True),
        (["pytest", "pip install mypy", "mypy ."], "pytest", True),
        (["pytest", "npm ci", "npm test"], "pytest && npm test", True),
        (["make test", "npm ci", "npm test"], "make test && npm test", True),
    ],
)
def test_the_first_run_never_gets_the_packages_of_a_second(steps, test, is_installed):
    plan = plan_for(steps)
    assert (plan.config["test"], steps[1] in plan.installs[""]) == (test, is_installed)


def test_the_first_run_never_gets_the_toolchain_of_a_second():
    steps = ["cargo test", "rustup default nightly", "cargo test --all-features"]
    plan = planned({".github/workflows/ci.yml": workflow(test=steps)})
    assert (plan.config, plan.installs) == ({"test": "cargo test"}, {"": []})


def test_a_later_runs_packages_are_left_out_in_any_folder():
    plan = plan_for(["pnpm test", "cd b && pnpm i react@16 && ./old.sh"], **{"b/x": ""})
    assert "react@16" not in str(plan.installs)
    assert "react@16" in plan.ci.left[0]


@pytest.mark.parametrize(
    ("condition", "is_installed"),
    [
        ("github.event_name == 'schedule'", False),
        ("matrix.python != '3.12'", False),
        ("${{ matrix.oldest }}", False),
        ("matrix.python != '3.9'", True),
        ("${{ matrix.python == '3.12' }}", True),
        ("runner.os == 'Linux'", True),
        ("steps.cache.outputs.cache-hit != 'true'", True),
    ],
)
def test_versions_that_ci_picks_only_sometimes_are_not_installed(condition, is_installed):
    steps = [{"run": "pip install 'six<1'", "if": condition}, "pytest"]
    plan = plan_for({"strategy": {"matrix": {"python": ["3.9", "3.12"]}}, "steps": steps})
    assert ("six" in str(plan.installs), "six" in str(plan.ci.left)) == (
        is_installed,
        not is_installed,
    )


@pytest.mark.parametrize(
    ("first", "second", "word"),
    [
        (["cargo test"], ["rustup default nightly", "cargo clippy"], "nightly"),
        (["npm ci", "npm test"], ["npm ci --omit=dev", "npm run build"], "--omit"),
        (
            [{"uses": "dtolnay/rust-toolchain@stable"}, "cargo test"],
            [{"uses": "dtolnay/rust-toolchain@nightly"}, "cargo clippy"],
            "nightly",
        ),
    ],
)
def test_a_second_job_does_not_change_what_the_tests_run_with(first, second, word):
    plan = planned({".github/workflows/ci.yml": workflow(a=first, b=second)})
    assert word not in str((plan.installs, plan.toolchains))
    assert [word in left for left in plan.ci.left] == [True]


@pytest.mark.parametrize(
    ("steps", "test"),
    [(["make build", "tox"], f"make build && {DETECTED}"), (["tox", "make build"], DETECTED)],
)
def test_a_detected_command_gets_the_build_that_cis_tests_had(steps, test):
    assert plan_for(steps).config["test"] == test


def test_a_detected_command_that_builds_does_not_build_twice():
    files = {
        "package.json": package_json(),
        "pnpm-workspace.yaml": "packages: [a]",
        "pnpm-lock.yaml": "",
        "a/package.json": package_json(scripts={"build": "tsc", "test": "vitest"}),
        ".github/workflows/ci.yml": workflow(test=["pnpm -r build", "./test.sh"]),
    }
    assert planned(files).config["test"].count("build") == 1


def test_two_runs_with_different_variables_stay_two():
    steps = [{"run": "pytest", "env": env} for env in ({"TZ": "UTC"}, {"TZ": "UTC", "PURE": 1})]
    plan = plan_for(steps)
    assert (plan.config["test"], plan.variables) == ("pytest && PURE=1 pytest", {"TZ": "UTC"})


def test_one_jobs_sync_does_not_remove_anothers_packages():
    text = workflow(a=["uv sync --group test", "pytest"], b=["uv sync --group lint", "mypy ."])
    installs = planned({".github/workflows/ci.yml": text}).installs
    assert installs == {"": ["uv sync --group test", "uv sync --inexact --group lint"]}


@pytest.mark.parametrize(
    ("step", "test"), [("npm test", f"npm test && {DETECTED}"), ("make test", "make test")]
)
def test_one_languages_tests_do_not_stand_for_anothers(step, test):
    files = {"pyproject.toml": "", "package.json": package_json(scripts={"test": "vitest"})}
    assert plan_for([step, "tox"], **files).config["test"] == test


@pytest.mark.parametrize(
    ("install", "is_own"),
    [
        ("go install", True),
        ("go install -v ./...", True),
        ("cargo install --locked --path .", True),
        ("go install example.test/tool@latest", False),
        ("cargo install tool", False),
    ],
)
def test_installing_the_projects_own_program_is_repeated_for_each_change(install, is_own):
    plan = plan_for([install, "pytest -x"])
    assert plan.config["test"].endswith(f'/bin:$PATH" && {install} && pytest -x') == is_own
    assert (install in plan.installs[""]) != is_own


CHECKOUT = "actions/checkout@v4"


def checkout(**settings):
    return {"uses": CHECKOUT, "with": settings}


@pytest.mark.parametrize(
    ("job", "named"),
    [
        ([checkout(), checkout(repository="a/b", path="fixtures"), "pytest -x"], "`fixtures`"),
        ([{"uses": "actions/download-artifact@v4"}, "pytest -x"], "download-artifact"),
        ({"runs-on": ["self-hosted", "gpu"], "steps": ["pytest -x"]}, "its runner"),
        ({"services": {"db": {"image": "redis", "volumes": ["a:/b"]}}, "steps": ["pytest -x"]},
         "`volumes`"),
    ],
)  # fmt: skip
def test_what_the_tests_had_around_them_is_named(job, named):
    plan = plan_for(job)
    assert plan.config["test"] == "pytest -x"
    (left,) = plan.ci.left
    assert named in left


@pytest.mark.parametrize(
    ("path", "test"),
    [("app", DETECTED), ("./", "pytest app"), ("${{ github.workspace }}", "pytest app")],
)
def test_commands_are_taken_only_where_the_project_is_the_workspace(path, test):
    plan = plan_for([checkout(path=path), "pytest app"])
    assert (plan.config["test"], bool(plan.ci.left)) == (test, test == DETECTED)


def two_jobs(first, second):
    jobs = {
        name: keys | {"steps": [*keys.get("steps", ()), f"cd {name} && pytest"]}
        for name, keys in (("a", first), ("b", second))
    }
    files = {"a/test_a.py": PYTEST, "b/test_b.py": PYTEST}
    return planned(files | {".github/workflows/ci.yml": workflow(**jobs)})


@pytest.mark.parametrize(
    ("second", "images", "is_left"),
    [
        ({"db": "mysql"}, {"db": "postgres", "b-db": "mysql"}, False),
        ({"pg": "postgres"}, {"db": "postgres"}, False),
        ({"db": "postgres:12"}, {"db": "postgres"}, True),
        ({"pg": "postgis/postgis"}, {"db": "postgres"}, True),
    ],
)
def test_two_jobs_services_share_no_name_and_no_port(second, images, is_left):
    ci = two_jobs({"services": {"db": "postgres"}}, {"services": second}).ci
    assert {name: service["image"] for name, service in ci.services.items()} == images
    assert ["port 5432" in left for left in ci.left] == [True] * is_left


@pytest.mark.parametrize("version", ["3.9", "3.12"])
def test_a_second_version_of_a_toolchain_is_named(version):
    def python(version):
        return {"steps": [{"uses": "actions/setup-python@v5", "with": {"python-version": version}}]}

    left = two_jobs(python("3.12"), python(version)).ci.left
    assert ["python-version: 3.9" in text for text in left] == [True] * (version == "3.9")


def action(uses, **keys):
    return [{"uses": uses, **keys}, "pytest -x"]


@pytest.mark.parametrize(
    ("job", "named"),
    [
        ({"snapshot": "image", "steps": ["pytest -x"]}, "`snapshot`"),
        ([{"run": "pytest -x", "background": True}], "`background`"),
        ([{"run": "pytest -x", "shell": "bash -el {0}"}], "`bash -el {0}`"),
        ({"defaults": {"run": {"shell": "pwsh"}}, "steps": ["pytest -x"]}, "`pwsh`"),
        (action("awalsh128/cache-apt-pkgs-action@v1"), "cache-apt-pkgs"),
        (action("someone/checkout-data@v1"), "checkout-data"),
        (action("actions/setup-python@v5", env={"MIRROR": "a"}), "`MIRROR`"),
        (action("actions/setup-python@v5", **{"if": "github.ref == 'a'"}), "condition"),
        ([checkout(**{"fetch-depth": 0}), "pytest -x"], "`fetch-depth`"),
        (["echo $(./check.sh)", "pytest -x"], "check.sh"),
        (["pytest -x", "source check.sh\nexport A=1"], "check.sh"),
        (["pytest -x", {"run": "mypy .", "env": {"AWS_REGION": "a"}}], "`AWS_REGION`"),
        ({"runs-on": "${{ vars.RUNNER }}", "steps": ["pytest -x"]}, "its runner"),
        ({"strategy": {"matrix": "${{ fromJSON(a) }}"}, "steps": ["pytest -x"]}, "other rows"),
        ({"strategy": {"matrix": {"py": [1], "include": [{"py": 2}]}}, "steps": ["pytest -x"]},
         "other rows"),
        ({"services": {"db": {"image": "redis", "options": "${{ a }}"}}, "steps": ["pytest -x"]},
         "`options`"),
        ({"services": {"db": {"image": "a", "ports": [1, "2/udp"]}}, "steps": ["pytest -x"]},
         "port of `db`"),
        ({"env": {"TZ": "UTC"}, "steps": ["mypy .", "tox"]}, "`TZ`"),
        (["pytest -x", "pip install mypy==1 'six<1'", "mypy ."], "six<1"),
    ],
)  # fmt: skip
def test_what_is_neither_carried_nor_known_to_be_harmless_is_named(job, named):
    assert named in "\n".join(plan_for(job).ci.left)


def test_a_linters_own_pin_is_harmless_and_another_jobs_pins_are_named():
    assert plan_for(["pytest -x", "pip install mypy==1.0", "mypy ."]).ci.left == []
    text = workflow(a=["pytest"], b=["pip install -r lint.txt", "mypy ."])
    (left,) = planned({".github/workflows/ci.yml": text}).ci.left
    assert "lint.txt" in left


@pytest.mark.parametrize("script", ["${{ matrix.task }}", "make ${{ matrix.task }}", "tox"])
def test_a_matrix_of_tasks_is_named_with_its_values(script):
    plan = plan_for({"strategy": {"matrix": {"task": ["lint", "test"]}}, "steps": [script]})
    assert plan.config == {"test": DETECTED}
    assert all(word in plan.ci.left[0] for word in (script, "task: lint, test"))


def test_the_matrix_of_a_job_that_calls_a_workflow_is_named():
    job = SHARDS | {"uses": "./.github/workflows/called.yml"}
    plan = plan_for(
        job, **{".github/workflows/called.yml": workflow("workflow_call", a=["pytest"])}
    )
    assert "other rows" in plan.ci.left[0]


def test_an_inner_step_keeps_the_variables_of_the_step_around_it():
    step = {"env": {"A": 1}, "parallel": [{"run": "pytest", "env": {"B": 2}}]}
    assert plan_for([step]).variables == {"A": "1", "B": "2"}


@pytest.mark.parametrize(
    ("options", "given", "written"),
    [
        ("--reuse-db", "python -m pytest -x", "python -m pytest --create-db -x"),
        (
            "--reuse-db",
            "make test",
            'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS --create-db" && make test',
        ),
        ("--reuse-db", "python manage.py test", "python manage.py test --noinput"),
        ("-q", "./manage.py test shop --no-input", "./manage.py test shop --no-input"),
        ("-q  # --reuse-db", "pytest", "pytest"),
    ],
)
def test_a_database_that_pytests_settings_keep_is_made_afresh(options, given, written):
    files = {"pytest.ini": f"[pytest]\naddopts = {options}\n", "Makefile": "test:\n\tpytest\n"}
    files["tox.ini"] = "[testenv]\ncommands = pytest --create-db\n"
    assert plan_for([given], **files).config["test"] == written


@pytest.mark.parametrize(
    ("env", "command", "test"),
    [
        ({"MODE": "lax"}, "pytest", "pytest"),
        ({"MODE": "strict"}, "pytest", "MODE=strict pytest"),
        ({"MODE": "strict"}, "pytest -m $MODE", "(export MODE=strict && pytest -m $MODE)"),
        ({}, "pytest", "unset MODE && pytest"),
    ],
)
def test_each_suite_gets_its_own_jobs_variables(env, command, test):
    text = workflow(
        a={"env": {"MODE": "lax"}, "steps": ["cd a && pytest"]},
        b={"env": env, "steps": [f"cd b && {command}"]},
    )
    plan = planned({"a/x": "", "b/x": "", ".github/workflows/ci.yml": text})
    assert [suite["test"] for suite in plan.config["suites"].values()] == ["pytest", test]


@pytest.mark.parametrize(("env", "test"), [({}, "unset MODE && pytest"), ({"MODE": "a"}, "pytest")])
def test_a_steps_variable_does_not_reach_another_suite_of_its_job(env, test):
    steps = [{"run": "cd a && pytest", "env": {"MODE": "lax"}}, "cd b && pytest"]
    text = workflow(both={"env": env, "steps": steps})
    plan = planned({"a/x": "", "b/x": "", ".github/workflows/ci.yml": text})
    assert plan.config["suites"]["b"]["test"] == test


WHEEL = "tox -e py -x testenv.package=wheel"
WITH = "--with 'six <2' pytest"


@pytest.mark.parametrize(
    ("command", "files", "config"),
    [
        ("tox -e py -- -x", {}, {"setup": f"{WHEEL} --notest", "test": f"{WHEEL} -- -x"}),
        (
            "tox -e ${{ matrix.tox || format('py{0}', matrix.python) }}",
            {"tox.ini": "[testenv]\npackage = editable"},
            {"setup": "tox -e py --notest", "test": "tox -e py"},
        ),
        (
            f"uv run {WITH} -x",
            {},
            {"setup": f"uv run {WITH} --version", "test": f"uv run --no-sync {WITH} -x"},
        ),
        ("uvx mypy .", {}, {"setup": "uvx mypy --version", "lint": "uvx mypy ."}),
        ("pnpm turbo run lint", {}, {"lint": "pnpm turbo run lint --force"}),
        ("turbo build test", {}, {"test": "turbo build test --force"}),
    ],
)
def test_a_tool_that_fetches_or_caches_is_made_fit_for_the_sandbox(command, files, config):
    plan = plan_for([command], **files)
    assert config.items() <= plan.config.items()
    assert plan.ci.left == []


@pytest.mark.parametrize(
    "flag", ["-r", "-vr", "--recreate", "--skip-pkg-install", "--installpkg dist/a.whl"]
)
def test_tox_keeps_what_setup_fetched_and_installs_the_change(flag):
    config = plan_for([f"tox {flag} -e py -- -r a"]).config
    assert (config["setup"], config["test"]) == (f"{WHEEL} --notest", f"{WHEEL} -- -r a")


@pytest.mark.parametrize(
    ("flags", "files", "key"),
    [
        ("", {"tox.toml": "env_list = []", "setup.cfg": "[flake8]"}, "env_run_base"),
        ("", {"tox.toml": "env_run_base.package = 'editable'"}, None),
        ("", {"pyproject.toml": "[tool.tox.env_run_base]"}, "tool.tox.env_run_base"),
        ("", {"pyproject.toml": "tool.tox.legacy_tox_ini = '[tox]'"}, "testenv"),
        ("", {"tox.ini": "[testenv:dev]\npackage = editable", "tox.toml": "a = 1"}, "testenv"),
        (" -c ci/a.toml", {"ci/a.toml": "env_list = []", "tox.ini": "[tox]"}, "env_run_base"),
    ],
)
def test_a_wheel_is_asked_for_in_the_format_of_the_settings_that_tox_reads(flags, files, key):
    override = f" -x {key}.package=wheel" if key else ""
    assert plan_for([f"tox -e py{flags}"], **files).config["test"] == f"tox -e py{flags}{override}"


@pytest.mark.parametrize(
    ("path", "text", "section"),
    [
        ("tox.ini", "[testenv]\nrecreate = True\n[testenv:a]\nrecreate = false", "testenv"),
        ("tox.ini", "[testenv:py]\nrecreate = true", "testenv:py"),
        ("pyproject.toml", "tool.tox.env.py.recreate = true", "tool.tox.env.py"),
    ],
)
def test_toxs_settings_cannot_throw_away_what_setup_fetched(path, text, section):
    test = plan_for(["tox -e py"], **{path: text}).config["test"]
    assert test.endswith(f"=wheel -x {section}.recreate=false")


def test_the_workflow_fetches_the_hooks_of_pre_commit():
    plan = plan_for(["pre-commit run --all-files"])
    assert plan.config["lint"] == "pre-commit run --all-files"
    assert plan.installs[""][-1] == "pre-commit install-hooks"
