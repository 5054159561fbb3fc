"""A lock that only an earlier install left must not fail `setup` on a change of dependencies."""

import json

from tests.checks.projects import CART, checking

# Like pnpm in CI, it writes a lock where there is none, and refuses one that is out of date.
SETUP = "test -f pnpm-lock.yaml || cp package.json pnpm-lock.yaml; cmp package.json pnpm-lock.yaml"


def test_a_dependency_changes_where_pnpms_lock_is_not_committed(repo):
    old, new = (json.dumps({"dependencies": {"a": version}}) for version in ("1.0.0", "1.0.1"))
    files = CART | {"package.json": old, "pnpm-workspace.yaml": "", "bin/pnpm": "#!/bin/sh\n"}
    setup = f"mkdir -p ~/.local/bin && install bin/pnpm ~/.local/bin && {SETUP}"
    with checking(repo, files, setup=setup) as subject:
        evidence = subject.check({"package.json": new})
    assert (evidence.verdict, evidence.setup.status) == ("passed", "passed")


def test_a_folder_that_leaves_the_workspace_loses_its_packages(repo):
    files = CART | {".gitignore": "node_modules", "bin/pnpm": "#!/bin/sh\n"}
    files |= dict.fromkeys(("package.json", "a/package.json", "b/package.json"), "{}")
    files["pnpm-workspace.yaml"] = "packages: [a, b]"
    repo.commit(files)
    repo.write({"a/node_modules/pad.js": "", "b/node_modules/pad.js": ""})
    setup = "mkdir -p ~/.local/bin && install bin/pnpm ~/.local/bin"
    lint = "test -e a/node_modules/pad.js && test ! -e b/node_modules"
    with checking(repo, files | {"README.md": ""}, setup=setup, lint=lint) as subject:
        evidence = subject.check({"pnpm-workspace.yaml": "packages: [a]"})
    assert evidence.lint.status == "passed"
