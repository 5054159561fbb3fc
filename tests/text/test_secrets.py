import base64
import hashlib
import html
import json
from functools import partial
from urllib.parse import quote

import pytest

from bot.run import Call, Check, Evidence, Run, Task, Usage
from bot.text.secrets import Redactor, adds_credential, holds_credential, redact_run

CANARY = "canary/9f3+Kq=7 zR41"
NOISE = base64.b32encode(hashlib.sha512(b"canary").digest()).decode().rstrip("=")
SHAPED = {
    "GitHub token": "ghp_" + NOISE[:36],
    "AWS access key": "AKIA" + NOISE[:16],
    "Anthropic key": "sk-ant-api03-" + NOISE,
    "OpenAI key": "sk-proj-" + NOISE,
    "Slack token": "xoxb-1234-" + NOISE[:30],
    "Stripe key": "sk_live_" + NOISE[:24],
    "Google key": "AIza" + NOISE[:35],
    "npm token": "npm_" + NOISE[:36],
    "PyPI token": "pypi-AgE" + NOISE,
    "private key": "-----BEGIN RSA PRIVATE " + f"KEY-----\n{NOISE[:64]}\n{NOISE[30:94]}",
}


@pytest.mark.parametrize(
    "form",
    [CANARY, quote(CANARY, safe=""), CANARY.encode().hex(), base64.b64encode(CANARY.encode())],
)
def test_the_jobs_own_value_is_masked_in_every_encoding(form):
    text = form if isinstance(form, str) else form.decode()
    assert Redactor([CANARY])(f"a {text} b") == "a [redacted] b"
    assert Redactor([CANARY]).found_in(text.encode())


@pytest.mark.parametrize("prefix", ["x-access-token:", "user:", "a:b:"])
def test_a_value_is_found_inside_longer_base64(prefix):
    data = f"{prefix}{CANARY}\n".encode()
    assert "[redacted]" in Redactor([CANARY])(base64.b64encode(data).decode())
    assert Redactor([CANARY]).found_in(base64.encodebytes(b"." * 45 + data))


def test_what_a_cut_leaves_of_a_value_is_masked():
    redact = Redactor([CANARY])

    assert redact(f"a={CANARY[:-1]}[…] b={CANARY[:6]}…") == "a=[redacted][…] b=[redacted]…"
    assert redact(f"[…]{CANARY[1:]} c") == "[…][redacted] c"
    assert redact("can… a canary, […] 41") == "can… a canary, […] 41"


def test_what_a_test_runner_leaves_of_a_value_is_masked():
    key = "sk-ant-api03-Cfe6z8Vc1PDX43jB8Vdz326B2i1pkjtDzuLYie5dR"
    redact = Redactor([key, "grün-und-blau"])

    assert redact(f"'{key[:-3]}[25 chars]' '[9 chars]{key[9:]}'").count("[redacted]") == 2
    assert redact(f"'{key[:12]}...{key[-13:]}'") == "'[redacted]...[redacted]'"
    assert redact(f"'{key[:30]}...'") == "'[redacted]...'"
    assert redact(repr("grün-und-blau".encode())) == "b'[redacted]'"
    assert redact("KEY=sk-ant-api03-...") == "KEY=sk-ant-api03-..."


def test_trivial_values_leave_ordinary_text_alone():
    redact = Redactor(["", "1", "true", "anything"])
    assert redact("anything is true of 1") == "anything is true of 1"
    assert not redact.found_in(b"anything")


@pytest.mark.parametrize(("kind", "credential"), SHAPED.items())
def test_a_known_shape_is_masked_and_counts_only_when_new(kind, credential):
    file = f'key = "{credential}"\n'
    assert Redactor([])(file) == 'key = "[redacted]"\n'
    assert adds_credential(b"", file.encode()) == kind
    assert adds_credential(file.encode(), f"# A note\n{file}".encode()) is None


@pytest.mark.parametrize("credential", SHAPED.values())
@pytest.mark.parametrize("before", ["l", "production", "GitHub"])
def test_a_known_shape_is_found_right_after_a_length_byte_or_another_column(before, credential):
    row = f"\0{before}{credential}\0"
    assert Redactor([])(row) == f"\0{before}[redacted]\0"
    assert holds_credential(row.encode())


@pytest.mark.parametrize(
    "text",
    [
        "AKIAIOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "sk-ant-your-key-goes-here-and-is-long",
        "task-" + NOISE,
        "task-ant-colony-optimization-in-parallel",
        "pnpm_" + hashlib.sha256(b"canary").hexdigest(),
        NOISE[:30] + SHAPED["Google key"],
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
    ],
)
def test_placeholders_are_not_credentials(text):
    assert adds_credential(b"", text.encode()) is None


def test_every_string_of_a_record_is_redacted_and_its_patch_is_exact_but_marked(repo):
    repo.commit({"a.txt": f"{SHAPED['npm token']}\nold\n"})
    repo.write({"a.txt": f"{SHAPED['npm token']}\n{CANARY}\n"})
    patch = (repo.git("diff") + "\n").encode()
    repo.git("checkout", ".")
    inner = Run(
        task=Task(prompt=CANARY),
        calls=[Call(role="edit", model="m", usage=Usage(), cost=1, reply=CANARY)],
        evidence=Evidence(verdict="failing", after=Check(command=CANARY, status="failed")),
        state={"key": CANARY},
    )
    run = redact_run(Run(task=inner.task, patch=patch, others=[inner]), Redactor([CANARY]))
    assert CANARY not in run.model_dump_json(exclude={"patch"})
    assert (run.patch, run.secret_in_patch) == (patch, True)


@pytest.mark.parametrize("prefix", ["E       ", "E   + ", "# ", "> ", "web-1 | 10:00:01.5Z "])
@pytest.mark.parametrize("headers", [[], ["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES,0F", ""]])
def test_a_private_key_is_masked_whatever_stands_before_its_lines(prefix, headers):
    begin, *body = SHAPED["private key"].splitlines()
    lines = [begin, *headers, *body, NOISE[:10] + "==", begin.replace("BEGIN", "END"), "after"]
    text = "".join(f"{prefix}{line}\n" for line in lines)
    assert Redactor([])(text) == f"{prefix}[redacted]\n{prefix}after\n"


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\\n", "\nE       ", "\nweb-1 | 10:00:01.5Z "])
def test_a_private_key_is_masked_though_its_start_was_cut_off(gap):
    lines = [NOISE[:64], NOISE[10:74], NOISE[20:84], NOISE[:10] + "==", "-----END PRIVATE KEY-----"]
    text = f"[9,000 characters left out]\n{gap.join(lines)}\nafter"
    assert Redactor([])(text) == "[9,000 characters left out]\n[redacted]\nafter"


@pytest.mark.parametrize(
    "above",
    [
        f'SUM = "{hashlib.sha256(b"canary").hexdigest()}"',
        f"{NOISE[:64]}\n-----END CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----\n...",
    ],
)
def test_other_text_above_a_keys_last_line_is_no_key(above):
    text = f"{above}\n-----END PRIVATE KEY-----\n"
    assert Redactor([])(text) == text


def test_a_checksum_below_a_keys_banner_is_no_key():
    banner = SHAPED["private key"].splitlines()[0]
    text = f'BANNER = "{banner}"\nSUM = "{hashlib.sha256(b"canary").hexdigest()}"\n'
    assert Redactor([])(text) == text


@pytest.mark.parametrize("before", ["token%3D", "Bearer%20", "t%253d", "\\u003d", "\\n", "\x1b[1m"])
def test_a_token_is_masked_straight_after_an_escape(before):
    assert Redactor([])(before + SHAPED["GitHub token"]) == before + "[redacted]"


@pytest.mark.parametrize("value", ["q7Lm\\2Zp9", "q7'Lm\\2Zp9", "q7'Lm\"2Zé9", "q7&Lm<2Zp9"])
@pytest.mark.parametrize("show", [repr, partial(json.dumps, ensure_ascii=False), html.escape])
def test_a_value_with_punctuation_is_masked_as_programs_print_it(value, show):
    assert Redactor([value])(show(value)).strip("'\"") == "[redacted]"


@pytest.mark.parametrize(
    "line",
    [
        '"SecretAccessKey": "{}"',
        "secretAccessKey: '{}',",
        'AWS_SECRET_ACCESS_KEY       = "{}"',
        'os.environ["AWS_SECRET_ACCESS_KEY"] = "{}"',
        "aws-secret-access-key: {}",
        'aws_secret_access_key: str = "{}"',
        'os.environ.get("AWS_SECRET_ACCESS_KEY", "{}")',
        'env("AWS_SECRET_ACCESS_KEY", default="{}")',
        'secretAccessKey := "{}"',
        "aws configure set aws_secret_access_key {}",
        "${{AWS_SECRET_ACCESS_KEY:-{}}}",
        "- name: AWS_SECRET_ACCESS_KEY\n  value: {}",
        "<SecretAccessKey>{}</SecretAccessKey>",
        r"\"SecretAccessKey\": \"{}\"",
        "SessionToken: IQoJb3JpZ2lu{0}{0}{0}",
        'AWS_SECRET_KEY = "{}"',
        'secret_key = "{}"',
        "s3SecretAccessKey: '{}',",
        "cloud.aws.credentials.secret-key={}",
        "AWS_SECRET={}",
        'AZURE_ACCOUNT_KEY = "{0}{0}Zp9Rt4=="',
        "DefaultEndpointsProtocol=https;AccountKey={0}{0}Zp9Rt4==;",
        'connect("{0}t8JhCAqO3vKezXpzNWIxubhikbiw5Lm2Zp9R+AStZp9RtA==")',
        "/a.zip?sv=2022-11-02&sp=r&sig={}%2BZp%3D",
        "gloas-{}",
        "glcbt-64_{}",
        "glrt-{}",
        "sk-None-{}",
        "sk-or-v1-{}",
        "whsec_{}",
    ],
)
@pytest.mark.parametrize("last", "a/")
def test_a_promised_kind_is_found_as_its_tools_write_it(line, last):
    body = "t8JhCAqO3vKezXpzNWIxubhikbiw5Lm2Zp9Rt4V"
    assert body not in Redactor(())(line.format(body + last))


@pytest.mark.parametrize(
    "name", ["getSecretAccessKeyFromEnvironmentOrVault", "defaultS3StorageCredentialsSecretKeyText"]
)
def test_a_name_as_long_as_a_secret_key_is_none_unless_it_is_quoted(name):
    code = f"const secretAccessKey = {name};"
    assert Redactor(())(code) == code
    assert name not in Redactor(())(f'secretAccessKey = "{name}"')


@pytest.mark.parametrize(
    "code",
    [
        f'SECRET_KEY = "{hashlib.sha256(b"canary").hexdigest()[:40]}"',
        "connect(secret_access_key, session_token_of_the_assumed_role_for_s3)",
        "sign(secretAccessKey, defaultS3StorageCredentialsSecretKeyText)",
        "Set AWS_SECRET_ACCESS_KEY https://docs.aws.amazon.com/cli/latest/userguide/envvars",
        'setenv("AWS_SECRET_ACCESS_KEY", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY")',
    ],
)
def test_what_merely_follows_the_name_of_a_secret_key_is_none(code):
    assert Redactor(())(code) == code


@pytest.mark.parametrize(
    "show",
    [
        lambda key: repr(json.dumps(key)),
        lambda key: json.dumps(json.dumps(json.dumps(key))),
        lambda key: json.dumps(key).replace("/", "\\/"),
        lambda key: key.replace("\n", "&#10;"),
    ],
)
def test_a_private_key_is_masked_however_it_is_escaped(show):
    line = f"{NOISE[:10]}/{NOISE[10:63]}\n"
    key = "-----BEGIN PRIVATE " + f"KEY-----\n{line * 3}-----END PRIVATE KEY-----"
    assert NOISE[20:40] not in Redactor(())(show(key))


def encoded(label, body=NOISE):
    pem = f"-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"
    return base64.b64encode(pem.encode()).decode()


@pytest.mark.parametrize("kind", ["", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED "])
def test_a_private_key_is_found_in_base64(kind):
    line = f"client-key-data: {encoded(f'{kind}PRIVATE KEY')}"
    assert Redactor(())(line) == "client-key-data: [redacted]"


@pytest.mark.parametrize(
    "text", [encoded("CERTIFICATE"), encoded("PUBLIC KEY"), encoded("RSA PRIVATE KEY", "...")]
)
def test_certificates_and_sample_keys_in_base64_are_left_alone(text):
    assert Redactor(())(text) == text


@pytest.mark.parametrize(
    "written",
    [
        r"made/up+k3y\u0026it's=",  # Go's and Rails' JSON
        r"made\/up+k3y&it's=",  # PHP's
        r"made/up+k3y\u0026it\u0027s\u003d",  # Gson's
        r"made/up\u002Bk3y\u0026it\u0027s=",  # .NET's
        r"made\\/up+k3y\\u0026it's=",  # JSON in a string
        "made/up+k3y&amp;it&#39;s=",  # Jinja's HTML
        "made%2Fup%2Bk3y%26it's%3D",  # JavaScript's encodeURIComponent
    ],
)
def test_a_value_is_found_whichever_of_its_marks_are_escaped(written):
    redactor = Redactor(["made/up+k3y&it's="])
    assert redactor(f'{{"key": "{written}"}}') == '{"key": "[redacted]"}'
    assert redactor.found_in(written.encode())
    assert not redactor.found_in(written.replace("k3y", "k4y").encode())


@pytest.mark.parametrize("credential", SHAPED.values())
def test_a_patch_that_shows_a_known_kind_as_context_is_marked(credential):
    lines = "".join(f" {line}\n" for line in credential.splitlines())
    run = Run(task=Task(prompt=""), patch=f"{lines}-a\n+b\n".encode())

    assert redact_run(run, Redactor(())).secret_in_patch


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_a_private_key_is_found_wherever_it_stands_in_base64(encode):
    for length in range(57):
        account = json.dumps({"project_id": "p" * length, "private_key": SHAPED["private key"]})
        encoded = encode(account.encode()).decode().strip().replace("\n", "\n  ")
        text = f"key.json: |\n  {encoded}\nkind: Secret\n"
        assert holds_credential(text.encode())
        assert Redactor([])(text) == "key.json: |\n  [redacted]\nkind: Secret\n"
    assert not holds_credential(encode(SHAPED["private key"].replace("PRIVATE", "PUBLIC").encode()))


@pytest.mark.parametrize(
    "text",
    [
        quote(SHAPED["private key"]),
        "jwt.key=MIIEvQIBADANBgkqhkiG9w0BAQEFAAS" + NOISE,
        "jwt.key=MIIEpAIBAAKCAQEA" + NOISE,
        f"Private-Lines: 1\n{NOISE[:64]}\n",
        json.dumps({"kty": "EC", "d": NOISE[:43]}),
    ],
)
def test_a_private_key_is_found_without_its_plain_banner(text):
    assert holds_credential(text.encode())
    assert NOISE[10:30] not in Redactor([])(text)
