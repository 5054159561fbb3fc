import pytest
import yaml

from bot.cli.init_templates import config_text, workflow_text
from bot.config.loading import parse_config
from bot.project.ci_commands import formatter_for, purpose_of, simple_commands
from bot.project.init_plan import plan_init
from bot.tree import File, MemoryTree
from tests.packages import package_json

PYTEST = "def test_it(): ...\n"
DJANGO = {"manage.py": "", "requirements.txt": "django\n", "shop/migrations/__init__.py": ""}
DJANGO_CI = """
on: {pull_request: }
env: {DEBUG: 0}
jobs:
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix: {os: [ubuntu-latest, windows-latest], python: [3.9, 3.10, 3.16-dev]}
    services:
      db:
        image: postgres:16
        env: {POSTGRES_PASSWORD: postgres}
        ports: [5432/tcp]
      cache: redis
    env:
      DB_PORT: ${{ job.services.db.ports[5432] }}
      DB_PASSWORD: postgres
      STRIPE_KEY: ${{ secrets.STRIPE }}
      OPENAI_BASE_URL: http://localhost:1
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python }}", cache: pip}
      - run: |
          sudo apt-get install -y libpq-dev
          pip install -r requirements.txt \\
            ruff
      - run: ruff format --check . && ruff check .
      - run: ./scripts/seed.sh
      - run: python manage.py test --parallel
  deploy:
    runs-on: ubuntu-latest
    environment: production
    steps: [{run: make build}]
"""


def planned(files):
    return plan_init(MemoryTree({path: File(text.encode()) for path, text in files.items()}))


def ci(*steps):
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": step} for step in steps]}
    return {".github/workflows/ci.yml": yaml.safe_dump({"on": "push", "jobs": {"a": job}})}


def test_versions_services_variables_and_commands_come_from_ci():
    plan = planned(DJANGO | {".github/workflows/ci.yml": DJANGO_CI})
    config = parse_config(config_text(plan).encode())
    job = yaml.safe_load(workflow_text("a/b@c", "gpte", plan))["jobs"]["gpte"]
    # In the job's `env`, gpte would take the word `postgres` for a secret.
    password = "export DB_PASSWORD=postgres && "
    assert config.test == f"{password}python manage.py test --noinput --parallel"
    assert config.lint == f"{password}ruff format --check . && ruff check ."
    assert config.format == f"{password}ruff format ."
    assert config.generate == f"{password}python3 manage.py makemigrations"
    assert (config.sandbox.ports, config.sandbox.env) == ((5432, 6379), ("DEBUG", "DB_PORT"))
    assert job["env"] == {"DEBUG": "0", "DB_PORT": "5432"}
    assert job["services"]["db"] == {
        "image": "postgres:16",
        "env": {"POSTGRES_PASSWORD": "postgres"},
        "ports": ["5432:5432"],
    }
    assert job["steps"][1]["with"] == {"python-version": "3.10"}
    assert job["steps"][2]["run"].splitlines() == [
        "sudo apt-get install -y libpq-dev",
        "pip install -r requirements.txt ruff",
    ]


def test_what_cannot_be_carried_over_is_named():
    left = planned(DJANGO | {".github/workflows/ci.yml": DJANGO_CI}).ci.left
    names = ("other rows", "STRIPE_KEY", "OPENAI_BASE_URL", "seed.sh", "`make build`")
    for text, name in zip(left, names, strict=True):
        assert text.startswith("ci.yml, job `")
        assert name in text


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[1]",
        "on: push\njobs: [a]",
        "on: push\njobs: {a: {steps: 1, services: {b: [c], d: {image: e, ports: {f: g}}}}}",
        "on: push\njobs: {a: {env: x, steps: [1, {run: [a]}, {run: 'pytest \"', with: 1}]}}",
    ],
)
def test_a_broken_workflow_leaves_detection_to_work(text):
    plan = planned({".github/workflows/ci.yml": text, "go.mod": ""})
    assert plan.config["test"] == "go test ./..."


def workflow(on="pull_request", **jobs):
    """Each job is a table, or only its steps. A step is a table, or only its command."""
    for name, job in jobs.items():
        jobs[name] = job = job if isinstance(job, dict) else {"steps": job}
        job["steps"] = [s if isinstance(s, dict) else {"run": s} for s in job.get("steps", [])]
    return yaml.safe_dump({"on": on, "jobs": jobs}, sort_keys=False)


def test_jobs_for_other_platforms_and_projects_stay_out_of_the_tests():
    text = workflow(
        downstream=[{"uses": "actions/checkout@v4", "with": {"repository": "a/b"}}, "go test ./x"],
        user=["git clone $USER_OF_OURS", "cd user && go test ."],
        cross={"env": {"GOOS": "plan9"}, "steps": ["go build ./..."]},
        vet={"env": {"CGO_ENABLED": 0}, "steps": ["go vet ./..."]},
        test=["go test -race ./..."],
        fuzz={"services": {"db": "redis"}, "steps": ["go run ./fuzz"]},
    )
    plan = planned({"go.mod": "", ".github/workflows/ci.yml": text})
    assert plan.config == {"lint": "CGO_ENABLED=0 go vet ./...", "test": "go test -race ./..."}
    assert {text.split("`")[1] for text in plan.ci.left} == {"downstream", "user", "cross", "fuzz"}


def test_the_projects_own_workflows_and_actions_are_followed():
    node = {"uses": "actions/setup-node@v4", "with": {"node-version": "${{ inputs.node }}"}}
    action = {"inputs": {"node": {"default": 18}}, "runs": {"steps": [node, {"run": "npm ci"}]}}
    setup = {"uses": "./.github/setup", "with": {"node": "${{ inputs.version }}"}}
    both = {"parallel": [{"run": "npm run lint"}, {"run": "npm test"}]}
    files = {
        "package.json": "{}",
        ".github/setup/action.yml": yaml.safe_dump(action),
        ".github/workflows/called.yml": workflow("workflow_call", test=[setup, both]),
        ".github/workflows/autofix.yml": workflow(mend=["npm run lint -- --fix"]),
        ".github/workflows/ci.yml": workflow(
            call={"uses": "./.github/workflows/called.yml", "with": {"version": 22}}
        ),
    }
    plan = planned(files)
    assert plan.config == {"lint": "npm run lint", "test": "npm test"}
    assert plan.toolchains == {"actions/setup-node@v4": {"node-version": "22"}}
    assert plan.installs == {"": ["npm ci"]}


def test_tests_on_a_push_are_read_though_a_pull_request_starts_another_workflow():
    label = {".github/workflows/label.yml": workflow(label=[{"uses": "actions/labeler@v5"}])}
    assert planned(label | ci("go test -short .")).config == {"test": "go test -short ."}


def test_each_check_repeats_the_build_that_came_before_it():
    steps = ci("pnpm install", "pnpm -r build", "pnpm lint", "pnpm -r test")
    plan = planned({"package.json": "{}", "pnpm-lock.yaml": ""} | steps)
    assert plan.config == {
        "lint": "pnpm -r build && pnpm lint",
        "test": "pnpm -r build && pnpm -r test",
    }
    assert plan.installs == {"": ["npm install --global pnpm@10", "pnpm install"]}


@pytest.mark.parametrize(("built", "place"), [(".", "../.."), ("apps/lib", "../lib")])
def test_a_check_repeats_the_builds_of_other_folders(built, place):
    files = {"apps/lib/package.json": "{}", "apps/web/package.json": "{}", "package.json": "{}"}
    steps = ci(f"cd {built} && npm run build", "cd apps/web && npm run build && npm test")
    test = planned(files | steps).config["suites"]["apps-web"]["test"]
    assert test == f"(cd {place} && npm run build) && npm run build && npm test"


def test_another_folders_build_does_not_stand_for_its_tests():
    files = {"requirements.txt": "", "test_a.py": PYTEST}
    files["web/package.json"] = package_json(scripts={"test": "jest"})
    config = planned(files | ci("cd web && npm run build", "pytest")).config
    assert config["test"] == "(cd web && npm run build) && pytest"
    assert config["suites"] == {"web": {"path": "web", "lint": "npm run build", "test": "npm test"}}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("npm run format", {"format": "npm run format"}),
        ("npx prettier -c .", {"format": "npx prettier --write .", "lint": "npx prettier -c ."}),
    ],
)
def test_a_folder_without_tests_keeps_its_check_of_formatting(command, expected):
    files = {"test_a.py": PYTEST, "web/package.json": "{}"}
    config = planned(files | ci("pytest", f"cd web && {command}")).config
    assert config == {"test": "pytest"} | {k: f"(cd web && {v})" for k, v in expected.items()}


def test_without_ci_a_workspace_builds_the_members_that_others_import():
    files = {
        "package.json": "{}",
        "pnpm-workspace.yaml": "packages: [packages/*]",
        "packages/lib/package.json": package_json(name="lib", scripts={"build": "tsc"}),
        "packages/app/package.json": package_json(
            scripts={"test": "vitest"}, dependencies={"lib": "workspace:*"}
        ),
    }
    assert planned(files).config == {"test": "pnpm -r run build && pnpm -r --no-bail test"}


def test_uv_installs_in_the_workflow_what_ci_installs_as_it_goes():
    plan = planned({"pyproject.toml": "", "uv.lock": ""} | ci("uv run --group qa pytest"))
    assert plan.config["test"] == "uv run --no-sync --group qa pytest"
    assert plan.installs == {"": ["uv sync --locked", "uv sync --inexact --group qa"]}


@pytest.mark.parametrize(
    ("steps", "install"),
    [
        (["uv run --python=3.14 pytest"], "uv sync --python 3.14 --locked"),
        (["uv sync -p 3.13", "uv run -p 3.13 pytest"], "uv sync -p 3.13"),
        (["uv run --python 3.9 mypy", "uv run pytest -p xdist"], "uv sync --locked"),
    ],
)
def test_uv_installs_for_the_python_that_the_tests_ask_for(steps, install):
    plan = planned({"pyproject.toml": "", "uv.lock": ""} | ci(*steps))
    assert plan.installs[""][-1] == install


@pytest.mark.parametrize(
    "step",
    [
        "{uses: astral-sh/setup-uv@v9, with: {python-version: '${{ matrix.python }}'}}",
        "run: uv sync --python ${{ matrix.python }}",
        "{run: uv sync, env: {UV_PYTHON: '${{ matrix.python }}'}}",
        "run: uv python install ${{ matrix.python }}",
    ],
)
def test_the_job_has_the_python_that_ci_gives_to_uv(step):
    workflow = f"""
on: pull_request
jobs:
  test:
    strategy: {{matrix: {{python: ['3.10', '3.14']}}}}
    steps:
      - {step}
      - run: uv run pytest
"""
    plan = planned({"pyproject.toml": "", "uv.lock": "", ".github/workflows/ci.yml": workflow})
    assert plan.toolchains["actions/setup-python"]["python-version"] == "3.14"


def test_projects_side_by_side_become_suites():
    files = {
        "backend/requirements.txt": "",
        "backend/test_a.py": PYTEST,
        "frontend/package.json": package_json(scripts={"test": "vitest"}),
        "examples/demo/go.mod": "",
    }
    plan = planned(files | ci("cd frontend && npm ci && npm run lint"))
    assert plan.config["suites"] == {
        "backend": {"path": "backend", "test": "python3 -m pytest -q"},
        "frontend": {"path": "frontend", "lint": "npm run lint", "test": "npm test"},
    }
    assert "test" not in plan.config
    assert plan.installs["frontend"] == ["npm ci"]


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"pyproject.toml": "project.requires-python = '>=3.13'"}, "3.13"),
        ({"pyproject.toml": "project.requires-python = '>=3.7'"}, "3.10"),
        ({"pyproject.toml": "project.requires-python = '>=3.9, <3.10'"}, "3.9"),
        ({"pom.xml": "<java.version>1.8</java.version>"}, "8"),
        ({"build.gradle": "", "gradle/wrapper/gradle-wrapper.properties": "gradle-7.6-bin"}, "17"),
    ],
)
def test_python_and_java_are_of_a_version_that_the_project_can_use(files, version):
    (settings,) = planned(files).toolchains.values()
    assert version in settings.values()


@pytest.mark.parametrize(
    ("command", "purpose", "formatter"),
    [
        ("CI=1 uv run --python 3.12 python -m pytest", "test", None),
        (".venv/bin/pytest -x", "test", None),
        ("npm --prefix web run test:unit", "test", None),
        ("npm run test:e2e", "unknown", None),
        ("pnpm vitest run --coverage", "test", None),
        ("yarn jest --ci", "test", None),
        ("pnpm vitest run -u", "unknown", None),
        ("node_modules/.bin/jest --ci", "test", None),
        ("./node_modules/.bin/tsc", "lint", None),
        ("pnpm add vitest", "unknown", None),
        ("npm publish", "unknown", None),
        ("pytest || true", "unknown", None),
        ("yarn --frozen-lockfile", "install", None),
        ("cargo fmt --all -- --check", "lint", "cargo fmt --all"),
        ("npx prettier --check .", "lint", "npx prettier --write ."),
        ('test -z "$(gofmt -l .)"', "lint", "gofmt -w ."),
        ("python manage.py makemigrations --check", "lint", None),
    ],
)
def test_a_commands_purpose_comes_from_its_program(command, purpose, formatter):
    assert (purpose_of(command), formatter_for(command)) == (purpose, formatter)


@pytest.mark.parametrize("end", ["; ", "\n  "])
def test_a_test_of_gofmts_output_is_one_command(end):
    block = end.join(['if [ -n "$(gofmt -s -l .)" ]', "then echo Format it", "exit 1", "fi"])
    check, vet = simple_commands(f"{block}\ngo vet ./...")
    assert (check, vet) == ('test -z "$(gofmt -s -l .)"', "go vet ./...")
    assert (purpose_of(check), formatter_for(check)) == ("lint", "gofmt -s -w .")


def test_a_member_of_a_bun_workspace_gets_a_command_that_exists():
    root = {"package.json": package_json(workspaces=["web"]), "bun.lock": ""}
    plan = planned(root | {"web/package.json": package_json(scripts={"test": "vitest"})} | {
        "requirements.txt": "", "test_a.py": PYTEST
    })  # fmt: skip
    assert plan.config["suites"]["web"]["test"] == "npm test"


def test_npm_does_not_install_first_where_ci_uses_pnpm_without_a_lock():
    plan = planned({"package.json": "{}"} | ci("pnpm install --no-frozen-lockfile", "pnpm test"))
    assert plan.installs == {"": ["pnpm install --no-frozen-lockfile"]}


def test_a_bun_workspace_is_installed_by_bun():
    files = {"package.json": package_json(workspaces=["web"]), "bun.lock": ""}
    plan = planned(files | {"web/package.json": package_json(scripts={"test": "vitest"})})
    assert plan.installs == {"": ["npm install --global bun", "bun install"]}


def test_a_toolchain_step_that_would_fail_without_its_version_is_left_out():
    step = {"uses": "dtolnay/rust-toolchain@master", "with": {"toolchain": "${{ needs.a.b }}"}}
    workflow = {"on": "push", "jobs": {"a": {"steps": [step, {"run": "cargo test"}]}}}
    plan = planned({"Cargo.toml": "", ".github/workflows/ci.yml": yaml.safe_dump(workflow)})
    assert plan.toolchains == {}
    assert "rust-toolchain@master" in plan.ci.left[0]


def test_a_coverage_job_does_not_run_the_same_tests_again():
    (again,) = ci("coverage run manage.py test").values()
    plan = planned(DJANGO | ci("python manage.py test") | {".github/workflows/cover.yml": again})
    assert plan.config["test"] == "python manage.py test --noinput"


def test_one_row_of_a_matrix_is_read_and_its_database_needs_no_server():
    workflow = """
on: pull_request
jobs:
  test:
    strategy:
      matrix:
        db: [sqlite, mariadb]
        include: [{db: sqlite, name: a}, {db: mariadb, name: b, user: root}]
    steps:
      - {uses: ankane/setup-mariadb@v1, if: "matrix.db == 'mariadb'"}
      - {run: pip install mysqlclient, if: "${{ matrix.db == 'mariadb' }}"}
      - run: pytest
        env: {DB: "${{ matrix.db }}", NAME: "${{ matrix.name }}", DB_USER: "${{ matrix.user }}"}
"""
    plan = plan_init(MemoryTree({".github/workflows/ci.yml": File(workflow.encode())}))
    assert plan.variables == {"DB": "sqlite", "NAME": "a"}
    assert (plan.toolchains, plan.installs) == ({}, {"": []})


def test_a_container_job_is_put_as_the_runner_itself_needs_it():
    env = {
        "URL": "postgres://postgres:1@postgres:5432/postgres",
        "PGHOST": "postgres",
        "PGUSER": "postgres",
        "ADDRESS": "postgres:5432",
    }
    job = {"container": "golang", "services": {"postgres": "postgres"}, "env": env}
    text = workflow(test=job | {"steps": ["apt-get install -y libpq-dev", "go test ./..."]})
    plan = planned({"go.mod": "", ".github/workflows/ci.yml": text})
    assert plan.installs[""][0] == "sudo apt-get install -y libpq-dev"
    assert plan.variables == {
        "URL": "postgres://postgres:1@localhost:5432/postgres",
        "PGHOST": "localhost",
        "PGUSER": "postgres",
        "ADDRESS": "localhost:5432",
    }


@pytest.mark.parametrize(
    ("command", "matrix", "expected"),
    [
        ("pytest --splits 2 --group ${{ matrix.n }}", {"n": [1, 2]}, None),
        ("pytest tests/${{ matrix.dir }}", {"include": [{"dir": "a"}, {"dir": "b"}]}, None),
        ("pytest tests/${{ matrix.dir }}", {"dir": ["a"]}, "pytest tests/a"),
        ("python${{ matrix.python }} -m pytest", {"python": [3.11, 3.12]}, "python3.12 -m pytest"),
    ],
)
def test_one_shard_never_stands_for_all_the_tests(command, matrix, expected):
    steps = [{"run": f"pip install six==${{{{ matrix.six }}}} && {command}"}, {"run": "mypy ."}]
    job = {"strategy": {"matrix": matrix | {"six": [1, 2]}}, "steps": steps}
    text = yaml.safe_dump({"on": "pull_request", "jobs": {"test": job}})
    plan = planned({"test_a.py": PYTEST, ".github/workflows/ci.yml": text})
    assert plan.config["test"] == (expected or "python3 -m pytest -q")
    assert any(command in text for text in plan.ci.left) == (not expected)
    assert "pip install six==2" in plan.installs[""]


@pytest.mark.parametrize("path", [".circleci/config.yml", ".gitlab-ci.yml", "Jenkinsfile"])
def test_another_ci_systems_config_is_named_as_not_read(path):
    plan = planned({"test_a.py": PYTEST, path: "", f"tests/samples/{path}": ""})
    assert plan.ci.left == [f"{path}: all of it (gpte reads only GitHub's workflows)."]


def test_the_install_step_of_githubs_python_starter_is_carried_over():
    install = [
        "python -m pip install --upgrade pip",
        "pip install flake8 pytest",
        "if [ -f requirements.txt ]; then pip install -r requirements.txt; fi",
    ]
    files = {"requirements.txt": "six\n", "test_it.py": PYTEST}
    plan = planned(files | ci("\n".join(install), "flake8 .", "pytest"))
    assert (plan.installs, plan.ci.left) == ({"": install}, [])
    inside = f"if true; then\n{install[2]}\nfi"
    assert not planned(files | ci(inside, "pytest")).ci.texts("install", "")
