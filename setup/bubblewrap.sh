#!/usr/bin/env bash
# Makes bubblewrap work on GitHub's Ubuntu runners. Any other machine is its owner's to set up.
# It never fails: without a sandbox gpte still runs, and reports the change as untested.

works() { bwrap --unshare-all --ro-bind / / true 2>/dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then timeout 120 "$@"; else sudo -n timeout 120 "$@"; fi; }
apt() { as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=60 "$@"; }

if [ "${RUNNER_ENVIRONMENT-}/${RUNNER_OS-}" != github-hosted/Linux ] || works; then
  exit 0
fi
# The image's package lists are usually fresh enough, and updating them is the slow part.
command -v bwrap >/dev/null || apt install bubblewrap || { apt update && apt install bubblewrap; }
# Ubuntu's AppArmor policy denies the user namespaces that bubblewrap is built on.
works || as_root sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0
works || echo "::warning::bubblewrap could not be set up, so gpte may be unable to run tests." \
  "A container job needs \`options: --privileged\`, and ubuntu-slim cannot run it."
