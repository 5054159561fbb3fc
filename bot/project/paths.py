"""What a path alone says about a file."""

import re
from collections.abc import Callable, Sequence

from pathspec import GitIgnoreSpec

from bot.errors import ConfigError

_TEST_FOLDER = re.compile(
    r"""tests? | testing | testdata | testsuite | specs? | e2e | cypress
    | __(tests|mocks|snapshots)__ | (unit|integration|functional|system)[-_]?tests?
    | [\w.]*Tests | ([\w.]+\.)?Test | androidTest | integrationTest""",
    re.VERBOSE,
)
_TEST_NAME = re.compile(
    r"""test[-_].* | tests?\.\w+ | conftest\.py | .*[-_.](tests?|unittest)(-d)?\.\w+
    | .*(\.(spec|cy)\.[cm]?[jt]sx? | _spec\.(rb|lua|cr) | _SUITE\.erl | \.bats | \.feature)
    | (.*[a-z0-9](Tests?|TestCase|IT) | Test[A-Z]\w*)\.(java|kt|scala|groovy|cs|swift|php|m|cpp)
    | .*[a-z0-9](Spec|Suite)\.(kt|scala|groovy|hs)""",
    re.VERBOSE,
)
_SECRET = re.compile(
    r"""
    (^|/)(
        \.env([-_.][^/]*)? | [^/]+\.env | \.envrc(\.[^/]+)? | \.dev\.vars | \.secrets?
        | env\.((\w+\.)?local | dev(elopment)? | staging | prod(uction)? | bak | backup | old)
        | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf | \.htpasswd | \.git-credentials
        | \.dockercfg | \.s3cfg | \.boto | \.vault[-_](pass[^/]*|token) | kubeconfig
        | id_(rsa|dsa|ecdsa|ed25519)[\w-]* | secring\.\w+ | pgpass\.conf
        | [^/]+\.(pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|ovpn|tfstate(\.backup)?)
        | ([^/]*[-_.])?(secrets?|credentials?)([-_.][^/]*)?
            \.(json|ya?ml|toml|ini|cfg|conf|properties|tfvars|csv|enc)
        | \.?(secrets?|credentials?|passwords?)(\.(txt|xml))? | terraform\.tfvars(\.json)?
        | (service[-_]?account|gha-creds-|msal_token_cache)[^/]*\.json
        | \.docker/config\.json | \.kube/config | \.(ssh|aws|gnupg|secrets)/.+
        | secrets/[^/.]+(\.(txt|json|ya?ml))?
    )$
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SAMPLE = re.compile(r"[-_.](example|sample|template|tmpl|dist|schema)(\.\w+)?$", re.IGNORECASE)
_MARK_OF_A_COPY = re.compile(
    r"""~$ | (?<![^/])\#(?=[^/]+\#$) | \#$
    | [-_.](bak|backup|old|orig|save|sw[op]|tmp)([-_.]?\d+){0,6}$
    | (\ ?\(\d+\) | (\ -)?\ copy(\ \d+)?)(?=(\.\w+)?$)""",
    re.VERBOSE | re.IGNORECASE,
)
"""What an editor, a browser, a file manager or a person adds to the name of a file's copy."""


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Whether a path matches these patterns, which are lines of a `.gitignore`."""
    # Git gives `./src` no meaning, but an exclude that silently matched nothing would leak.
    lines = [re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns]
    if lines == ["**"]:
        return lambda path: True
    if not lines:
        return lambda path: False
    try:
        return GitIgnoreSpec.from_lines(lines).match_file
    except (ValueError, re.error) as error:
        cause = f"The patterns {', '.join(patterns)} cannot be used: {error}."
        raise ConfigError(cause, "Write them as lines of a .gitignore file.") from error


def is_test(path: str) -> bool:
    *folders, name = path.split("/")
    return any(map(_TEST_FOLDER.fullmatch, folders)) or bool(_TEST_NAME.fullmatch(name))


def is_secret(path: str) -> bool:
    """By name alone, a copy's too. Samples like `.env.example`, and source code, are not secret."""
    return _has_secret_name(path) or _has_secret_name(_MARK_OF_A_COPY.sub("", path))


def _has_secret_name(path: str) -> bool:
    workflow = path.startswith(".github/workflows/") and path.endswith((".yml", ".yaml"))
    return bool(_SECRET.search(path)) and not (workflow or _SAMPLE.search(path))
