import socket
import sys
import tempfile
from pathlib import Path

import pytest

from bot.sandbox import explain_hidden
from tests.packages import shell

SCRIPT = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/data"\n'


def test_toolchains_on_the_path_work_but_their_credentials_are_hidden(job):
    for prefix in ("temp/tool", "home/.local/share/linked"):
        job.write(f"{prefix}/lib/data", "works\n")
        job.write(f"{prefix}/bin/{Path(prefix).name}", SCRIPT, 0o755)
    job.write("home/bin/other")
    (job.home / "bin/linked").symlink_to(job.home / ".local/share/linked/bin/linked")
    secrets = [
        job.write("temp/tool/.env"),
        job.write("temp/tool/etc/npmrc", "_authToken=CANARY"),
        job.write("home/.local/share/keyrings/login"),
        job.write("home/lib/notes"),
    ]
    job.env["PATH"] += f":{job.root}/temp/tool/bin:{job.home}/bin"
    job.env["RUNNER_TEMP"] = str(job.root / "temp")
    output = job.run(f"tool; linked; cat {' '.join(map(str, secrets))}").output
    assert output.startswith("works\nworks\n")
    assert "CANARY" not in output


def test_an_interpreter_that_is_not_on_the_path_can_be_called_in_full(job):
    other = job.write("application/bin/run", "#!/bin/sh\necho CANARY", 0o755)
    job.write("application/lib/code")
    result = job.run(f"{sys.executable} -c 'import unidiff; print(1)'; {other}")
    assert (result.exit_code, result.output[:2]) == (127, "1\n")


def test_a_socket_inside_a_shown_folder_cannot_be_reached(job):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/daemon")
        server.listen()
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/daemon')"
        job.open(paths=[folder])
        assert "ConnectionRefusedError" in job.run(f'{sys.executable} -c "{connect}"').output
        job.sandbox.release(job.copy)
        job.open(paths=[f"{folder}/daemon"])
        assert job.run(f'{sys.executable} -c "{connect}"').exit_code == 0


def test_a_package_cache_can_be_read_and_added_to_without_changing_the_hosts(job):
    crate = job.write("home/.cargo/registry/src/index/crate-1.0/lib.rs", "old\n")
    job.write("copy/Cargo.toml")
    job.run(f"echo new > {crate.parent.parent}/added; echo bad > {crate}")
    assert job.run(f"cat {crate} {crate.parent.parent}/added").output == "old\nnew\n"
    assert [path.name for path in crate.parent.parent.iterdir()] == ["crate-1.0"]


@pytest.mark.parametrize(
    ("manifest", "clone"),
    [
        ("Cargo.toml", ".cargo/git/db/tax"),
        ("go.mod", "go/pkg/mod/cache/vcs/tax"),
        ("uv.lock", ".cache/uv/git-v0/db/tax"),
    ],
)
def test_a_cached_git_dependency_takes_a_new_commit(job, manifest, clone):
    job.write(f"copy/{manifest}")
    commit = "git -c user.name=a -c user.email=a@b commit -q --allow-empty -m"
    shell(f"git init -q {clone}; cd {clone}; {commit} old; git gc -q", job.home, job.env)
    update = f"git clone -q ~/{clone} up && cd up && {commit} new && cd ~/{clone}"
    result = job.run(f"{update} && git pull -q {job.checkout}/up && git log --format=%s")
    assert result.output == "new\nold\n"
    assert shell("git log --format=%s", job.home / clone, job.env) == "old\n"


def test_a_mirrors_address_gets_in_unless_it_comes_with_a_login(job):
    job.write("home/.npmrc", "registry=http://127.0.0.1/\n_authToken=CANARY\n")
    job.write("home/.config/pip/pip.conf", "[global]\nindex-url = http://127.0.0.1/simple\n")
    job.env["SSL_CERT_FILE"] = str(job.write("company/bundle.pem", "a certificate\n"))
    output = job.run("cat ~/.npmrc ~/.config/pip/pip.conf $SSL_CERT_FILE", network=True).output
    assert "/simple\na certificate" in output
    assert "CANARY" not in output


def test_an_environment_outside_the_checkout_takes_installs_in_a_copy(job):
    job.write("venv/pyvenv.cfg", "")
    job.write("venv/bin/python3", "", 0o755)
    job.env["PATH"] = f"{job.root}/venv/bin:{job.env['PATH']}"
    old = job.write("venv/lib/python3.11/site-packages/old/code.py", "old\n")
    job.write("copy/requirements.txt")
    command = f"install /bin/true {job.root}/venv/bin/added && echo new > {old}"
    assert job.run(command, network=True).exit_code == 0
    assert (job.run(f"cat {old}").output, old.read_text()) == ("new\n", "old\n")
    assert job.run("added").exit_code == 0
    assert not (job.root / "venv/bin/added").exists()


def test_a_link_left_in_place_of_a_mount_point_is_not_followed(job):
    job.write("home/.nvm/versions/tool", "shown")
    outside = job.root / "outside"
    outside.mkdir()
    assert job.run(f"mv ~/.nvm ~/moved; ln -s {outside} ~/.nvm").exit_code == 0
    assert job.run("cat ~/.nvm/versions/tool").output == "shown"
    assert list(outside.iterdir()) == []


def test_an_environment_outside_the_checkout_takes_new_packages_without_the_network(job):
    site = job.write("venv/lib/python3.11/site-packages/old/code.py", "old\n").parent.parent
    job.write("venv/pyvenv.cfg", "")
    job.write("venv/pip.conf", "password = CANARY")
    job.write("venv/bin/python3", "", 0o755)
    job.env["PATH"] = f"{job.root}/venv/bin:{job.env['PATH']}"
    assert job.run(f"echo new > {site}/new.py").exit_code == 0
    output = job.run(f"cat {site}/old/code.py {site}/new.py {job.root}/venv/pip.conf").output
    assert output.startswith("old\nnew\n")
    assert "CANARY" not in job.run("grep -r CANARY /run/gpte").output + output
    assert not (site / "new.py").exists()


def test_a_tool_in_a_node_modules_bin_folder_finds_its_package(job):
    job.write("home/setup/node_modules/tool/data", "works")
    job.write("home/setup/node_modules/.bin/tool", '#!/bin/sh\ncat "${0%/*}/../tool/data"', 0o755)
    job.env["PATH"] += f":{job.home}/setup/node_modules/.bin"
    assert job.run("tool").output == "works"


def test_browsers_and_hooks_that_were_installed_are_there_but_stashed_work_is_not(job):
    job.write("copy/.pre-commit-config.yaml")
    job.write("home/.cache/puppeteer/chrome/linux-1/chrome", "browser\n")
    job.write("home/.cache/pre-commit/repo1/hook", "hook\n")
    job.write("home/.cache/pre-commit/db.db", "x" * 5000)
    job.write("home/.cache/pre-commit/patch1")
    job.write("home/.bundle/config", "BUNDLE_JOBS: '4'\nBUNDLE_GEMS__TEST: me:CANARY\n")
    command = "cd ~/.cache; cat puppeteer/*/*/* pre-commit/*/hook ../.bundle/config"
    result = job.run(f"{command}; echo 1 > pre-commit/db.db; ! grep -rs CANARY ~ /run/gpte")
    assert (result.exit_code, result.output) == (0, "browser\nhook\nBUNDLE_JOBS: '4'\n")


def test_uvs_unpacked_packages_are_real_folders_and_the_hosts_stay_as_they_are(job):
    module = job.write("home/.cache/uv/archive-v0/abc/six/__init__.py", "old\n")
    job.write("copy/uv.lock")
    output = job.run(f"find ~/.cache/uv -type d; cat {module}; echo bad > {module}").output
    assert f"{module.parent}\nold\n" in output
    assert module.read_text() == "old\n"


def test_a_failure_that_names_a_hidden_path_is_explained_unless_that_is_a_login(job):
    data, key = job.write("home/.cache/models/small"), job.write("home/.ssh/known_hosts")
    output = job.run(f"cat {data} {key} {job.home}/nowhere").output
    assert explain_hidden(job.sandbox, job.copy, output) == {
        str(data): f"gpte hides {data} from the sandbox. To show it, list it in `sandbox.paths`."
    }
