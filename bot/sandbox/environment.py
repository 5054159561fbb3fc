"""Which variables a command gets. Whatever is not listed here or in `sandbox.env` stays out."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from bot.errors import ConfigError

OWN_KEYS = re.compile(
    r"(ANTHROPIC|ANTHROPIC_FOUNDRY|OPENAI|AZURE_OPENAI)_(API_KEY|\w*TOKEN)"
    r"|AWS_BEARER_TOKEN_BEDROCK|(GITHUB|GH)_TOKEN"
    r"|(INPUT|ACTIONS)_[\w-]*(KEY|TOKEN)"
)
LOCALE = ("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ")
PROXIES = (
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "http_proxy", "https_proxy", "all_proxy", "no_proxy",
)  # fmt: skip
REGISTRIES = (
    "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "UV_INDEX_URL", "UV_DEFAULT_INDEX",
    "UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "NPM_CONFIG_REGISTRY", "npm_config_registry",
    "COREPACK_NPM_REGISTRY", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE",
)  # fmt: skip
CERTIFICATES = (
    "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT",
    "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
)  # fmt: skip
TOOL_FOLDERS = (
    "VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON_INSTALL_DIR", "UV_TOOL_DIR",
    "PYENV_ROOT", "PYTHONPATH", "PIP_FIND_LINKS", "NODE_PATH", "NVM_DIR", "COREPACK_HOME",
    "BUNDLE_PATH", "RUSTUP_HOME", "GOROOT", "JAVA_HOME", "MAVEN_HOME", "GRADLE_HOME",
    "ANDROID_HOME", "DOTNET_ROOT", "GEM_HOME", "GEM_PATH", "RUNNER_TOOL_CACHE", "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
)  # fmt: skip
"""Variables whose folders are shown, read-only."""
TOOL_SETTINGS = (
    "PATH", "USER", "LOGNAME", "PYENV_VERSION", "PYTHONHASHSEED", "PYTHONUTF8", "PIP_NO_INDEX",
    "PIP_DISABLE_PIP_VERSION_CHECK", "UV_PYTHON", "UV_CACHE_DIR", "UV_FROZEN", "UV_OFFLINE",
    "NODE_ENV", "NODE_OPTIONS", "CARGO_HOME", "CARGO_INCREMENTAL", "RUSTUP_TOOLCHAIN", "RUSTFLAGS",
    "GOPATH", "GOMODCACHE", "GOCACHE", "GOFLAGS", "GOTOOLCHAIN", "CGO_ENABLED", "GRADLE_USER_HOME",
    "CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "BUNDLE_GEMFILE", "BUNDLE_WITH", "BUNDLE_WITHOUT",
    "PRE_COMMIT_HOME", "PLAYWRIGHT_BROWSERS_PATH", "PUPPETEER_CACHE_DIR", "CYPRESS_CACHE_FOLDER",
)  # fmt: skip
OFFLINE = {
    "UV_OFFLINE": "1",
    "CARGO_NET_OFFLINE": "true",
    "npm_config_offline": "true",
    "PIP_RETRIES": "0",
}
"""Without the network, tools should use what they have instead of retrying for minutes."""
LOGIN_IN_URL = re.compile(r"(://|^)[^/\s@]*:[^/\s@]*@|://[^/\s@]+@")


def refuse_own_keys(names: Iterable[str], env: Mapping[str, str]) -> None:
    keys = [value for name, value in env.items() if OWN_KEYS.fullmatch(name) and len(value) >= 8]
    for name in names:
        if OWN_KEYS.fullmatch(name) or any(key in env.get(name, "") for key in keys):
            raise ConfigError(
                f"`sandbox.env` would hand one of gpte's own keys to generated code, as {name}.",
                "Remove it, or give the tests a key of their own under another name.",
            )


def portable(env: Mapping[str, str], named: Iterable[str], *, network: bool) -> dict[str, str]:
    """The variables that mean the same in any file system."""
    variables = {"CI": "true", "LANG": "C.UTF-8"} | _without_logins(env, LOCALE + REGISTRIES)
    variables |= _without_logins(env, PROXIES) if network else OFFLINE
    return variables | {name: env[name] for name in named if name in env}


def for_host_tools(
    env: Mapping[str, str], named: Iterable[str], directory: Path, *, network: bool
) -> dict[str, str]:
    """The variables for a command that uses this machine's toolchains."""
    variables = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(home_of(env))}
    variables |= _without_logins(env, CERTIFICATES + TOOL_FOLDERS + TOOL_SETTINGS)
    if not network and (directory / ".venv").is_dir():
        # To uv a copied project is a changed one, which it would need the network to rebuild.
        variables["UV_NO_SYNC"] = "1"
    return variables | portable(env, named, network=network)


def home_of(env: Mapping[str, str]) -> Path:
    home = Path(env.get("HOME", ""))
    return home if home.is_absolute() and home.name else Path("/home/gpte")


def _without_logins(env: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    return {name: env[name] for name in names if name in env and not LOGIN_IN_URL.search(env[name])}
