"""What every built-in sandbox promises."""

import os
import select
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.config import SandboxConfig
from bot.errors import ConfigError, SandboxError
from bot.sandbox import choose_sandbox, isolates

every_kind = pytest.mark.parametrize("job", ["bubblewrap", "container", "none"], indirect=True)
isolating = pytest.mark.parametrize("job", ["bubblewrap", "container"], indirect=True)
HOLD_THE_PIPE = "setsid sh -c 'echo up; exec sleep 600' > pipe & sleep 600"


@every_kind
def test_a_command_runs_as_a_workflow_step_does(job):
    result = job.run("[[ $CI ]]; echo out; echo err >&2; echo 1 > made; (exit 3) | cat; echo late")
    assert (result.exit_code, sorted(result.output.split())) == (3, ["err", "out"])
    assert (job.copy / "made").read_text() == "1\n"


@every_kind
def test_only_named_variables_get_in(job):
    secret = dict.fromkeys(["ANTHROPIC_API_KEY", "GITHUB_TOKEN", "DEPLOY_PASSWORD"], "CANARY-123")
    logins = dict.fromkeys(["HTTPS_PROXY", "PIP_INDEX_URL"], "http://me:CANARY@127.0.0.1")
    job.env |= secret | logins | {"WANTED": "yes", "NO_PROXY": "inside"}
    job.open(env=["WANTED", "UNSET"])
    output = job.run("env", network=True).output
    assert {"WANTED=yes", "NO_PROXY=inside"} <= set(output.splitlines())
    assert "CANARY" not in output


@every_kind
def test_a_command_that_outstays_its_time_has_no_exit_code(job):
    assert job.run("sleep 600", timeout=0.5).exit_code is None


@every_kind
def test_ending_a_command_ends_the_children_that_left_its_group(job):
    os.mkfifo(job.copy / "pipe")
    job.open()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(job.run, HOLD_THE_PIPE)
        with (job.copy / "pipe").open() as pipe:
            assert pipe.readline() == "up\n"
            job.sandbox.release(job.copy)
            assert running.result().exit_code is None
            assert select.select([pipe], [], [], 30)[0], "the child still holds the pipe"


@pytest.mark.parametrize("job", ["bubblewrap", "none"], indirect=True)
def test_a_flood_of_output_keeps_its_start_and_its_end(job):
    output = job.run(r"printf 'first\377\n'; yes | head -c 30000000 || echo last").output
    assert output.startswith("first\ufffd\n")
    assert output.endswith("last\n")
    assert len(output) < 1_100_000


@isolating
def test_the_jobs_files_and_processes_are_out_of_reach(job):
    places = [
        "home/.ssh/id_ed25519", "home/.gitconfig", "home/.git-credentials", "home/.netrc",
        "home/.config/gh/hosts.yml", "home/.cargo/credentials.toml", "checkout/.env",
        "checkout/.git/config", "temp/git-credentials-1.config", "temp/_runner_file_commands/env",
    ]  # fmt: skip
    files = " ".join(str(job.write(place)) for place in places)
    job.env |= {"RUNNER_TEMP": str(job.root / "temp"), "GITHUB_TOKEN": "CANARY-TOKEN"}
    job.env["PATH"] += f":{job.root}/temp:{job.home}"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": "CANARY"}):
        command = f"cat {files} /proc/[0-9]*/environ /proc/self/status || true"
        output = job.run(command).output
    assert "CANARY" not in output
    assert "CapEff:\t0000000000000000" in output
    assert "NoNewPrivs:\t1" in output


@isolating
def test_the_copy_stands_at_the_checkouts_path_and_named_paths_are_read_only(job):
    data = job.write("data/file", "shown")
    job.open(paths=[str(data.parent)])
    result = job.run(f"pwd; cat {data}; echo 1 > {job.checkout}/made; echo 1 > {data}")
    assert result.output.startswith(f"{job.checkout}\nshown")
    assert (result.exit_code, data.read_text()) == (1, "shown")
    assert [(folder / "made").exists() for folder in (job.copy, job.checkout)] == [True, False]


@isolating
def test_a_server_on_the_host_is_reached_only_with_the_network(job):
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f"echo hello > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert job.run(command).exit_code == 1
        assert job.run(command, network=True).exit_code == 0


@isolating
def test_what_setup_installs_lasts_until_the_folder_is_released(job):
    job.run(
        "mkdir -p /tmp ~/.local/bin; ln -s /bin/cat ~/.local/bin/show; echo 1 > /tmp/made",
        network=True,
    )
    assert job.run("show /tmp/made").output == "1\n"
    job.sandbox.release(job.copy)
    assert job.run("show /tmp/made").exit_code == 127
    assert not (job.home / ".local/bin").exists()


@pytest.mark.parametrize("job", ["container"], indirect=True)
def test_no_container_or_image_outlasts_the_folder(job):
    job.run("echo 1 > /made", network=True)
    job.run("sleep 600", timeout=0.5)
    job.sandbox.release(job.copy)
    for words, left in (("ps", 0), ("images", 1)):
        listed = subprocess.check_output(["podman", words, "--all", "--quiet"], env=job.env)
        assert len(listed.split()) == left


@pytest.mark.parametrize("job", ["container"], indirect=True)
def test_an_image_that_cannot_be_had_is_named_as_the_cause(job):
    with pytest.raises(SandboxError, match=r"image cannot be pulled.*`sandbox\.image`"):
        choose_sandbox(SandboxConfig(image="Not A Name"), job.checkout, job.env)


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "GITHUB_TOKEN", "ALIAS"])
def test_gptes_own_keys_cannot_be_passed_in_under_any_name(tmp_path, name):
    env = {"OPENAI_API_KEY": "canary-key", "ALIAS": "Bearer canary-key"}
    with pytest.raises(ConfigError, match=name):
        choose_sandbox(SandboxConfig(kind="none", env=[name]), tmp_path, env)


@pytest.mark.parametrize(("image", "cause"), [(None, "bubblewrap is not"), ("x", "neither Podman")])
def test_a_missing_sandbox_is_never_replaced_by_a_weaker_one(tmp_path, image, cause):
    with pytest.raises(SandboxError, match=cause):
        choose_sandbox(SandboxConfig(image=image), tmp_path, {"PATH": str(tmp_path)})


def test_a_bubblewrap_that_cannot_start_is_found_out_at_once(job):
    broken = job.write("bin/bwrap", "#!/bin/sh\necho no namespaces; exit 1", 0o755)
    job.env["PATH"] = str(broken.parent)
    with pytest.raises(SandboxError, match=r"no namespaces.*sysctl"):
        job.open()


@every_kind
def test_a_listener_gets_the_output_that_the_cap_leaves_out(job):
    job.open()
    heard = []
    command = "yes | head -c 1200000 || true"
    job.sandbox.stream(command, job.copy, timeout=120, network=False, listen=heard.append)
    assert b"".join(heard) == b"y\n" * 600_000
    assert isolates(job.sandbox) == (job.kind != "none")
