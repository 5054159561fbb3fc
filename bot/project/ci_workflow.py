"""Reads a project's own CI workflows for what its checks need, and what cannot be carried over.

Each job of CI has a machine to itself, and gpte has one for all. So it takes only the jobs that
add a check, and leaves out those that repeat one for another platform or with other settings.
"""

import posixpath
import re
import shlex
from dataclasses import dataclass, field, replace
from typing import Any

from bot.project.ci_commands import Purpose, program_words
from bot.project.ci_fidelity import (
    CHECKS,
    USUAL_CONDITION,
    ecosystems_of,
    reaches_tests,
    spoils,
    tests_alike,
    variables_in,
    weakness,
)
from bot.project.ci_jobs import EXPRESSION, CiCommand, CiJob, Table, find_jobs, port_pair, texts
from bot.project.ci_keys import CHECKOUT_KEYS, other_keys, unread_keys
from bot.project.manifest_formats import table
from bot.project.package_managers import upwards
from bot.project.schema_files import MIGRATES
from bot.tree import Tree

TOOLCHAIN_ACTION = re.compile(r"[\w.-]+/[\w.-]*(setup|toolchain|install)[\w.-]*@[\w./-]+")
NEEDLESS_ACTION = re.compile(
    r"(?i)(actions/(cache(/\w+)?|upload-[\w-]*artifact)|swatinem/rust-cache|codecov/[\w-]+"
    r"|coverallsapp/github-action|step-security/harden-runner)@"
)
GPTES_VARIABLES = re.compile(r"(ANTHROPIC|OPENAI|AZURE|AWS|GOOGLE|CLOUD_ML|GITHUB|GH|INPUT)_|CI$")
"""In gpte's job these would steer gpte itself."""
INSTALLERS_VARIABLES = re.compile(r"(?i)(PIP|UV|POETRY|NPM_CONFIG|YARN|COREPACK)_|DEBIAN_FRONTEND")
USUAL_PORTS = {
    "postgres": "5432", "postgis": "5432", "pgvector": "5432", "mysql": "3306", "mariadb": "3306",
    "redis": "6379", "valkey": "6379", "mongo": "27017", "memcached": "11211", "rabbitmq": "5672",
}  # fmt: skip
MAIN_WORKFLOW = re.compile(r".*/(ci|main|tests?|build)\.ya?ml", re.IGNORECASE)
MAX_NAMED = 3
WHOLE_WORKSPACE = re.compile(r" (--workspaces?|\./\.\.\.|-r|--recursive)( |$)")


@dataclass
class Ci:
    """What the jobs that test or lint the project have between them."""

    files: list[str] = field(default_factory=list)
    toolchains: dict[str, dict[str, str]] = field(default_factory=dict)
    """The settings of each action that installs a toolchain, by its `uses`."""
    services: dict[str, dict[str, Any]] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    tests_variables: dict[str, set[str]] = field(default_factory=dict)
    """For each folder whose tests were taken, the names of the variables that CI gives them."""
    seen_by_tests: set[str] = field(default_factory=set)
    """The names of the variables that CI gives to any test, or to a script that may be one."""
    commands: list[CiCommand] = field(default_factory=list)
    builds: list[CiCommand] = field(default_factory=list)
    """Those that come before a command which was left out, and which may be the tests."""
    left: list[str] = field(default_factory=list)
    """What could not be carried over, each with the reason."""

    @property
    def ports(self) -> list[int]:
        return sorted({port for service in self.services.values() for port in _ports(service)})

    def others_variables(self, folder: str) -> list[str]:
        """Those that CI sets for other folders' tests, and not for this one's."""
        own = self.tests_variables.get(folder)
        every = {name for names in self.tests_variables.values() for name in names}
        return [] if own is None else sorted(filter(str.isidentifier, every - own))

    def texts(self, purpose: Purpose, folder: str, *, borrowed: bool = True) -> list[str]:
        found = (c for c in self.commands if (c.purpose, c.folder) == (purpose, folder))
        return list(dict.fromkeys(c.text for c in found if borrowed or not c.is_borrowed))


def read_ci(tree: Tree) -> Ci:
    jobs, unread = find_jobs(tree)
    ci = Ci()
    folders = {""} | {up for path in tree.paths() for up in upwards(posixpath.dirname(path))}
    for job in sorted(jobs, key=_rank):
        _JobReader(ci, job, folders).read()
    ci.left += _leaked_variables(ci)
    ci.files, ci.left = sorted(set(ci.files)), list(dict.fromkeys(ci.left + unread))
    return ci


def _leaked_variables(ci: Ci) -> list[str]:
    """gpte's job has one set of variables, so its own installs get them, and so do the tests."""
    return [
        f"Keeping the variable `{name}` from the tests (CI gives it only to other steps; if it "
        f"changes the tests, start `test` with `unset {name} &&`)."
        for name in ci.variables
        if ci.tests_variables and not (name in ci.seen_by_tests or INSTALLERS_VARIABLES.match(name))
    ]


def _rank(job: CiJob) -> tuple[bool, ...]:
    """Tests come first, so that their versions and variables win, and of those the plainest."""
    purposes = {command.purpose for _, command in job.commands}
    is_aside = not MAIN_WORKFLOW.fullmatch(job.path)
    oddities = "container" in job.keys, is_aside, "if" in job.keys
    return "test" not in purposes, "lint" not in purposes, *oddities


class _JobReader:
    def __init__(self, ci: Ci, job: CiJob, folders: set[str]) -> None:
        self._ci, self._job, self._folders = ci, job, folders
        self._earlier = [command for command in ci.commands if not command.is_borrowed]
        """What the jobs before this one gave."""
        self._shared: set[str] = set()
        """The names of its variables that go into gpte's job."""

    def read(self) -> None:
        job = self._job
        if reason := self._why_needless():
            self._leave(_whole(job), reason)
            return
        self._ci.files.append(job.path)
        if job.rows:
            self._leave("the other rows of its matrix", f"gpte runs one of `{job.rows}`")
        for key in unread_keys(job):
            self._leave(key, "gpte does not read it")
        runners = map(job.filled, texts(job.keys.get("runs-on")))
        if not all(runner.startswith("ubuntu-") for runner in runners):
            self._leave("its runner", "if the tests need it, set the workflow's `runs-on`")
        if "container" in job.keys:
            self._leave("its container", "set `sandbox.image`, and reach services at localhost")
        for name, service in table(job.keys, "services").items():
            self._read_service(name, service)
        for step in job.steps:
            if isinstance(step.get("uses"), str) and not job.skips(step):
                self._read_action(step)
        self._read_commands()

    def _why_needless(self) -> str | None:
        job = self._job
        if re.search("(?i)windows|macos", job.resolved(job.keys.get("runs-on")) or ""):
            return "it is for another platform"
        if "environment" in job.keys:
            return "it uses a deployment environment"
        if "uses" in job.keys:
            return "it calls another workflow"
        checkouts = [table(step, "with") for step in job.steps if _is_checkout(step)]
        if any("repository" in keys and not _subfolder(keys) for keys in checkouts):
            return "it works on another repository"
        if checkouts and all(map(_subfolder, checkouts)):
            return "it checks the project out into a folder, so its paths are not gpte's"
        checks = [pair for pair in job.commands if pair[1].purpose in CHECKS]
        obstacles = [self._obstacle(step, command) for step, command in checks]
        if None in obstacles:
            return None
        # A job with no known check may still be the one that tests, through a script of its own.
        script = CiCommand("test", " ".join(command.text for _, command in job.commands))
        if "services" in job.keys and "container" not in job.keys and not self._repeats(script):
            return None
        return obstacles[0] if obstacles else "no command in it is a known test, linter or build"

    def _obstacle(self, step: Table, command: CiCommand) -> str | None:
        if command.purpose == "unknown" and MIGRATES.search(command.text):
            return "if it migrates a database, have `test` empty that and then run this"
        if command.purpose == "unknown":
            return "gpte does not know what it is for"
        if "${{" in command.text + command.folder:
            return "it holds an expression"
        if command.folder not in self._folders:
            return "its folder is not in the repository"
        if "if" in step and (command.purpose != "install" or self._job.skips(step)):
            return "it runs only on a condition"
        if re.search(r"\bcargo .*--target[ =]", command.text):
            return "it is for another platform"
        if self._repeats(command):
            return "gpte takes such a command from one job only"
        if spoils(command, self._earlier):
            return "it would change what another job's tests run with"
        return weakness(self._job, step, command)

    def _repeats(self, command: CiCommand) -> bool:
        def covers(other: CiCommand) -> bool:
            is_above = other.folder in upwards(command.folder)
            is_wide = is_above and bool(WHOLE_WORKSPACE.search(other.text))
            return other.folder == command.folder or is_wide

        earlier = [other for other in self._earlier if covers(other)]
        if command.purpose == "lint":
            return any(_linter(other.text) == _linter(command.text) for other in earlier)
        if command.purpose in ("test", "build"):
            tests = (other for other in earlier if other.purpose == "test")
            # Tests compile Go and Rust. A bundler's build can fail where the tests do not.
            is_compiled = bool({"go", "rust"} & set(ecosystems_of(command)))
            same = any(ecosystems_of(other) == ecosystems_of(command) for other in tests)
            return same and (command.purpose == "test" or is_compiled)
        return False

    def _read_commands(self) -> None:
        job = self._job
        tests = "services" in job.keys or any(
            command.purpose == "test" and not self._obstacle(step, command)
            for step, command in job.commands
        )
        self._read_variables(job.env if tests else table(job.workflow, "env"))
        if not tests and any(c.purpose not in ("lint", "build") for _, c in job.commands):
            for name in table(job.keys, "env"):
                self._leave(f"the variable `{name}`", "only this job's linters and builds get it")
        builds: list[CiCommand] = []
        unused: list[CiCommand] = []
        tested: dict[str, set[str]] = {}  # For each folder, what its tests' own steps set.
        for step, command in job.commands:
            if command.purpose in ("test", "unknown"):
                self._ci.seen_by_tests.update(job.env, table(step, "env"))
            if reason := self._obstacle(step, command):
                self._leave(_short(command.text), reason)
                if command.purpose in ("test", "unknown"):
                    self._ci.builds += builds
                continue
            if command.purpose == "install":
                self._read_variables(table(step, "env"))
                if reaches_tests(job, command, self._ci.commands):
                    why = "gpte installs once, so the tests get these versions too"
                    self._leave(f"keeping {_short(command.text)} from the tests", why)
            elif command.purpose == "test":
                command = self._with_tests_variables(step, command)
                tested.setdefault(command.folder, set()).update(table(step, "env"))
            else:
                command = self._with_own_variables(command, job.env | table(step, "env"))
            if command.purpose == "build":
                builds.append(command)
                unused.append(command)
                continue
            if command.purpose in ("test", "lint"):
                # Each check starts from a clean copy, so each repeats the builds before it.
                self._ci.commands += [_repeated(build, command) for build in builds]
                unused = [build for build in unused if build.folder != command.folder]
            self._ci.commands.append(command)
        self._ci.commands += [replace(build, purpose="lint") for build in unused]
        for folder, own in tested.items():
            others = set().union(*tested.values()).difference(own, job.env)
            self._ci.tests_variables.setdefault(folder, set()).update(self._shared - others)

    def _with_tests_variables(self, step: Table, command: CiCommand) -> CiCommand:
        """Where a job runs its tests in several ways, each keeps the variables that only it has."""
        others = [
            table(other_step, "env")
            for other_step, other in self._job.commands
            if tests_alike(other, command) and not self._obstacle(other_step, other)
        ]
        given = table(step, "env")
        own = {name: v for name, v in given.items() if any(env.get(name) != v for env in others)}
        self._read_variables({name: given[name] for name in given if name not in own})
        return self._with_own_variables(command, self._job.env | given)

    def _with_own_variables(self, command: CiCommand, variables: Table) -> CiCommand:
        """The command sets those that gpte's job lacks, or has with another job's value.

        A build's or a linter's variables, such as `NODE_ENV`, must not reach the tests.
        """
        # The shell expands `$NAME` before it sets a variable for one command.
        expanded = variables_in(command.text)
        shared = {n: v for n, v in variables.items() if n in expanded or not n.isidentifier()}
        self._read_variables(shared)
        settings = {
            name: f"{name}={shlex.quote(value)}"
            for name, value in self._variables(variables).items()
            if name.isidentifier() and self._ci.variables.get(name) != value
        }
        if not settings:
            return command
        words = " ".join(settings.values())
        if settings.keys() & expanded:
            return replace(command, text=f"(export {words} && {command.text})")
        context = re.match(r"((source|\.|export|set) .*? && )*", command.text)
        start = context.end() if context else 0
        return replace(command, text=f"{command.text[:start]}{words} {command.text[start:]}")

    def _read_action(self, step: Table) -> None:
        uses, settings = step["uses"], table(step, "with")
        if TOOLCHAIN_ACTION.fullmatch(uses):
            for name in table(step, "env"):
                self._leave(f"the variable `{name}` of `{uses}`", "add it to that step")
            condition = EXPRESSION.sub(r"\1", str(step.get("if", "")))
            if condition and not USUAL_CONDITION.fullmatch(condition):
                self._leave(f"the condition of `{uses}`", "gpte's workflow always runs it")
            kept = {key: value for key, value in settings.items() if "cache" not in key}
            name = uses.partition("@")[0]
            known = (one for one in self._ci.toolchains if one.startswith(f"{name}@"))
            taken = next(known, uses)
            first = self._ci.toolchains.get(taken)
            if self._job.resolved(kept.get("toolchain", "")) is None:  # It fails without one.
                self._leave(f"the action `{uses}`", "its version comes from an expression")
            elif first is None:
                self._ci.toolchains[uses] = self._plain(kept, f"{name}'s")
            else:
                if taken != uses and name.endswith("/rust-toolchain"):  # Its ref is Rust's version.
                    self._leave(f"the action `{uses}`", "an earlier step sets it up otherwise")
                self._read_toolchain_again(name, first, kept)
        elif _is_checkout(step):
            if folder := _subfolder(settings):
                self._leave(f"the checkout into `{folder}`", "add that step to the workflow")
            for key in other_keys(settings, CHECKOUT_KEYS):
                if settings[key] != "false":
                    can_add = key in ("submodules", "lfs")
                    why = "add it to gpte's checkout step" if can_add else "checks get one commit"
                    self._leave(f"the checkout's `{key}`", why)
        elif not NEEDLESS_ACTION.match(uses):
            self._leave(f"the action `{uses}`", "gpte runs only commands")

    def _read_toolchain_again(self, name: str, first: dict[str, str], settings: Table) -> None:
        for key, value in self._plain(settings, f"{name}'s").items():
            if key == "components":  # Rust's, such as Clippy.
                first[key] = ", ".join(filter(None, (first.get(key), value)))
            elif first.get(key) != value:
                self._leave(f"{name}'s `{key}: {value}`", "an earlier step sets it up otherwise")

    def _read_service(self, name: str, value: Any) -> None:
        given = {"image": value} if isinstance(value, str) else table(value)
        image = self._job.resolved(given.get("image"))
        if not image or "credentials" in given:
            return self._leave(f"the service `{name}`", "its image needs a login or an expression")
        service: dict[str, Any] = {"image": image}
        if env := self._plain(table(given, "env"), f"the service `{name}`'s"):
            service["env"] = env
        usual = USUAL_PORTS.get(re.split("[:@]", posixpath.basename(image))[0], "")
        pairs = [port_pair(self._job.filled(port)) for port in texts(given.get("ports")) or [usual]]
        if any(pairs):
            service["ports"] = list(filter(None, pairs))
        if not all(pairs):
            self._leave(f"the port of `{name}`", "add it to the service and to `sandbox.ports`")
        if options := self._job.resolved(given.get("options")):
            service["options"] = options.strip()
        for key in sorted(given.keys() - {"env", "ports", *service}):
            self._leave(f"the service `{name}`'s `{key}`", "add it to the workflow")
        return self._add_service(name, service)

    def _add_service(self, name: str, service: Table) -> None:
        """Jobs have names and ports to themselves. In one job, a port used twice stops it."""
        services = self._ci.services
        if service in services.values():
            return
        if taken := _ports(service) & set(self._ci.ports):
            self._leave(f"the service `{name}`", f"another one has port {min(taken)}")
        else:
            services[f"{self._job.name}-{name}" if name in services else name] = service

    def _read_variables(self, variables: dict[str, Any]) -> None:
        for name, value in self._variables(variables).items():
            self._shared.add(name)
            if self._ci.variables.setdefault(name, value) != value:
                why = "an earlier step gives it another, so only this job's known checks get it"
                self._leave(f"this value of `{name}`", why)

    def _variables(self, given: Table) -> dict[str, str]:
        plain = self._plain(given, "the variable", any_row=False)
        for name in filter(GPTES_VARIABLES.match, list(plain)):
            self._leave(f"the variable `{name}`", "gpte reads or sets it itself")
            del plain[name]
        return {name: self._job.on_loopback(name, value) for name, value in plain.items()}

    def _plain(self, values: Table, whose: str, *, any_row: bool = True) -> dict[str, str]:
        plain = {}
        for name, value in values.items():
            text = self._job.resolved(value, any_row=any_row)
            if text is None:
                self._leave(f"{whose} `{name}`", "it comes from a secret or another expression")
            else:
                plain[name] = text
        return plain

    def _leave(self, what: str, why: str) -> None:
        place = f"{posixpath.basename(self._job.path)}, job `{self._job.name}`"
        self._ci.left.append(f"{place}: {what} ({why}).")


def _repeated(build: CiCommand, check: CiCommand) -> CiCommand:
    """The build, as a part of this check."""
    if build.folder == check.folder:
        return replace(build, purpose=check.purpose)
    place = shlex.quote(posixpath.relpath(build.folder or ".", check.folder or "."))
    return replace(check, text=f"(cd {place} && {build.text})", is_borrowed=True)


def _ports(service: Table) -> set[int]:
    return {int(pair.partition(":")[0]) for pair in service.get("ports", ())}


def _is_checkout(step: Table) -> bool:
    return str(step.get("uses")).startswith("actions/checkout@")


def _subfolder(checkout: Table) -> str:
    """Empty if the step checks out into the workspace itself."""
    path = re.sub(r"^\$\{\{ *github\.workspace *\}\}", ".", str(checkout.get("path", "")))
    return "" if posixpath.normpath(path) == "." else path


def _whole(job: CiJob) -> str:
    """A job, by what it does besides installing."""
    work = [command for _, command in job.commands if command.purpose != "install"]
    work.sort(key=lambda command: (command.purpose not in CHECKS, "GITHUB_" in command.text))
    named = list(dict.fromkeys(_short(command.text) for command in work))
    more = ", …" if len(named) > MAX_NAMED else ""
    whole = f"all of it, with {', '.join(named[:MAX_NAMED])}{more}" if named else "all of it"
    return f"{whole}, for `{job.rows}`" if job.rows else whole


def _linter(command: str) -> list[str]:
    """The words that tell one linter from another, such as `cargo clippy` or `npm run lint`."""
    words = program_words(command.rpartition(" && ")[2])
    return words[:2] if words[:1] in (["cargo"], ["go"]) else words


def _short(command: str) -> str:
    first, more, _ = command.partition("\n")
    return f"`{first[:80]}{'…' if more or len(first) > 80 else ''}`"
