import pytest

from bot.errors import ConfigError
from bot.project.paths import is_secret, is_test, matcher

TESTS = """tests/cart.py test_cart.py pkg/conftest.py app/tests.py cart_test.go src/cart.test.tsx
    src/cart.spec.js src/__tests__/cart.js src/test/java/Cart.java CartTest.java spec/cart_spec.rb
    Shop.Tests/Cart.cs cart_unittest.cc src/tests.rs ShopTests/Cart.swift"""
NOT_TESTS = """src/latest.py contest/entry.go Contest.java attestation.rs openapi.spec.yaml
    src/specification.ts testimony.js"""
SECRETS = """.env api/.env.production prod.env id_rsa deploy/id_ed25519 tls/server.key cert.p12
    credentials.json config/secrets.yml .aws/credentials .npmrc .netrc terraform.tfstate
    service-account-1.json client_secret_12.json secrets/db_password env.local web/env.production
    env.bak"""
NOT_SECRETS = """.env.example .env.sample secrets.py credentials.go src/env.ts keys.js
    docs/secrets.md secrets.example.yml secrets/store.go .github/workflows/secret-scan.yml
    env.local.example env.d.ts env.dev.js design/token.json"""


@pytest.mark.parametrize("path", [*TESTS.split(), *NOT_TESTS.split()])
def test_tests_are_known_by_each_languages_convention(path):
    assert is_test(path) == (path in TESTS.split())


@pytest.mark.parametrize("path", [*SECRETS.split(), *NOT_SECRETS.split()])
def test_secret_files_are_told_from_samples_and_code(path):
    assert is_secret(path) == (path in SECRETS.split())


@pytest.mark.parametrize(
    "copy",
    ["{0}{1}~", "#{0}{1}#", "{0}{1}.bak", "{0}{1}.orig", "{0}{1}.backup-2026-01-31",
     "{0} (1){1}", "{0} copy{1}", "{0} - Copy{1}"],
)  # fmt: skip
def test_a_copy_is_as_secret_as_its_original(copy):
    for name in [(".env", ""), ("prod", ".env"), ("credentials", ".json"), (".envrc", ".local")]:
        assert is_secret("api/" + copy.format(*name))
    for name in [("secrets", ".py"), ("settings", ".json"), ("keys", ".js")]:
        assert not is_secret("api/" + copy.format(*name))


def test_patterns_follow_gitignore():
    matches = matcher(["src/", "*.md", "!src/old/*", "./setup.py"])
    files = ["src/a.py", "src/old/b.py", "docs/c.md", "setup.py", "lib/setup.py"]
    assert list(filter(matches, files)) == ["src/a.py", "docs/c.md", "setup.py"]


def test_a_broken_pattern_is_named():
    with pytest.raises(ConfigError, match=r"\[z-a\]"):
        matcher(["[z-a]"])
