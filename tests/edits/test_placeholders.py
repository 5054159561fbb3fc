import pytest

from tests.edits.replies import CART, create, run, search

BODY = CART.partition("def tax(amount, rate):\n")[2]
WORDINGS = [
    "# ... rest of code unchanged ...",
    "// ... existing code ...",
    "/* same as before */",
    "<!-- remaining content omitted -->",
    "{/* other handlers stay the same */}",
    "# (previous implementation)",
    "# keep what was here",
    "# Your original logic goes here",
    "# etc.",
    "# … el resto igual …",
    "# 其余代码保持不变",
    "# Rest bleibt unverändert",
    "[rest of the function]",
    "pass  # unchanged",
    "# snip",
    "<unchanged>",
    '"...": "existing entries",',
    "run(() => { /* same as before */ })",
    "# ...",
    "...",
    "func tax(amount int) int { ... }",
    "def tax(amount: int) -> int: ...",
    'rates = [..., "reduced"]',
    '"rates": { "...": "...", "reduced": 5 },',
]


@pytest.mark.parametrize("words", WORDINGS)
def test_a_placeholder_never_replaces_code(words):
    lazy = f"    {words}\n"
    for reply in (search(BODY, lazy), f"cart.py\n```\n{CART.replace(BODY, lazy)}```\n"):
        outcome = run(reply, seen={"cart.py"})
        assert not outcome.files
        assert "placeholder" in outcome.reasons


def test_a_known_wording_does_not_replace_two_lines_above_new_code():
    old, new = "  check(signal)\n  listen(signal)\n", "  // same as before\n  log(signal)\n"
    assert "placeholder" in run(search(old, new, "a.js"), {"a.js": old}).reasons


@pytest.mark.parametrize("words", ["existing code", "same as before", "keep existing checks"])
@pytest.mark.parametrize(("kept", "status"), [(False, "rejected"), (True, "placed")])
def test_new_code_does_not_make_up_for_what_a_known_wording_replaces(words, kept, status):
    old = "    owed = amount * rate\n    owed = math.ceil(owed)\n    log_payment(owed)\n"
    code = "    audit.start()\n    for hook in HOOKS:\n        hook()\n    audit.stop()\n"
    new = f"    # {words}\n{old.replace('owed', 'due') * kept}{code}"
    assert run(search(old, new)).statuses == [status]


@pytest.mark.parametrize(
    ("remark", "status"),
    [
        ("__call__ stays the same", "rejected"),
        ("`__call__` wie oben", "rejected"),
        ("__call__ is inherited now", "placed"),
        ("Retries end here", "placed"),
    ],
)
def test_a_remark_that_only_names_a_short_definition_does_not_replace_it(remark, status):
    old = "    def __call__(self, state):\n        return self.wait\n"
    result = run(
        search(old, f"    # {remark}\n", "a.py"), {"a.py": f"class Wait:\n    n = 1\n{old}"}
    )
    assert result.statuses == [status]


def test_a_new_file_may_not_point_at_code_that_it_lacks():
    assert run(create("b.py", "import os\n# ... existing code ...")).statuses == ["rejected"]


@pytest.mark.parametrize(
    "new",
    [
        "    # The caller works out tax now.\n",
        "    # Leave existing files unchanged.\n    if rate:\n        return 1\n    return 0\n",
        "    return grid[..., 0]\n",
        "    rates: tuple[int, ...] = Field(...)\n",
        '    return "{...}"\n',
        "    return { ...rest }\n",
        "    # TODO: restore the following.\n" + BODY.replace("    ", "    # "),
        "    return {\n        ...rest,\n    }\n",
        '    """\n    >>> for x in y:\n    ...     pass\n    """\n',
    ],
)
def test_real_comments_and_ellipses_may_replace_code(new):
    assert run(search(BODY, new)).files == {"cart.py": CART.replace(BODY, new)}


def test_a_stub_may_have_an_ellipsis_for_a_body():
    stub = "class Priced(Protocol):\n    def price(self):\n        ...\n"
    assert run(search("import math\n", "import math\n" + stub)).statuses == ["placed"]
    assert run(create("b.py", stub)).files == {"b.py": stub}


SYNTAXES = {
    "sql": "-- {}", "html": "<!-- {} -->", "jsx": "{{/* {} */}}", "clj": ";; {}", "tex": "%{}",
    "ml": "(* {} *)", "hs": "{{- {} -}}", "vb": "'{}", "bat": "REM {}", "f90": "! {}",
    "j2": "{{# {} #}}", "erb": "<%# {} %>", "ps1": "<# {} #>", "hbs": "{{{{!-- {} --}}}}",
    "cshtml": "@* {} *@", "vim": '" {}', "py": "#{}", "md": "<!-- {} -->", "c": "/*\n * {}\n */",
    "xml": "<!--\n{}\n-->", "go": "// {}", "unheard": "~~ {} ~~",
}  # fmt: skip
STEPS = "".join(f"  step_{n}(order)\n" for n in range(8))


@pytest.mark.parametrize("kept", ["", "  start(order)\n"])
@pytest.mark.parametrize("suffix", SYNTAXES)
def test_a_remark_in_any_syntax_and_tongue_does_not_replace_code(suffix, kept):
    remark = SYNTAXES[suffix].format("loput pysyy ennallaan")
    outcome = run(search(STEPS, f"{kept}  {remark}\n", f"a.{suffix}"), {f"a.{suffix}": STEPS})
    assert not outcome.files
    assert "placeholder" in outcome.reasons


@pytest.mark.parametrize(
    "comment",
    ["Skip unchanged files", "If n is 1 we skip the 1", "Alles in einem Schritt", "Same for all"],
)
def test_a_comment_on_the_new_code_under_it_is_ordinary(comment):
    new = f"    # {comment}\n    return amount * rate\n"
    assert run(search(BODY, new)).files == {"cart.py": CART.replace(BODY, new)}


@pytest.mark.parametrize(
    ("words", "status"), [("Best effort", "placed"), ("As before", "rejected")]
)
def test_a_new_handler_may_hold_only_a_comment(words, status):
    new = f"try {{\n  go()\n}} catch (e) {{\n  // {words}\n}}\n"
    assert run(search(STEPS, new, "a.js"), {"a.js": STEPS}).statuses == [status]


@pytest.mark.parametrize(
    ("new", "status"),
    [
        ("    # loput pysyy ennallaan\n    return owed + 1\n", "rejected"),
        ("    # Rounding and logging are handled as before.\n", "rejected"),
        ("    # Tax is flat.\n    return amount + 1\n", "placed"),
    ],
)
def test_a_comment_does_not_stand_for_lines_that_are_still_needed(new, status):
    assert run(search(BODY, new)).statuses == [status]


@pytest.mark.parametrize(
    ("old", "code"),
    [
        (STEPS, "  notify(customer)\n"),
        ("  open()\n  fill()\n  seal()\n  send(parcel)\n", "  send(parcel, fast)\n"),
    ],
)
def test_an_unknown_wording_does_not_replace_code_though_new_code_follows(old, code):
    outcome = run(search(old, f"  // loput pysyy ennallaan\n{code}", "a.js"), {"a.js": old})
    assert (outcome.files, "placeholder" in outcome.reasons) == ({}, True)
    assert run(search(old, code, "a.js"), {"a.js": old}).files == {"a.js": code}


DOCSTRING = '"""Work out the tax on an amount.\n\nThe rate is a fraction, not a percentage.\n"""\n'
COMMENT = "// Work out the tax on an amount.\n// The rate is a fraction, not a percentage.\n"


def with_new_documentation(old, new):
    path = "tax.py" if old == DOCSTRING else "tax.js"
    before = f"{old}rate = 1\n"
    reply = f"{path}\n<<<<<<< SEARCH\n{before}=======\n{new}\nrate = 2\n>>>>>>> REPLACE\n"
    return run(reply, {path: before})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (DOCSTRING, '"""(docstring unchanged)"""'),
        (DOCSTRING, '"""[existing docstring]"""'),
        (DOCSTRING, '"""Work out the tax..."""'),
        (DOCSTRING, '"""Work out the tax on an amount. (rest unchanged)"""'),
        (DOCSTRING, 'r"""..."""'),
        (COMMENT, "// ..."),
        (COMMENT, "/** ... */"),
        (COMMENT, "// (doc comment unchanged)"),
        (COMMENT, "// Work out the tax on an amount.\n// ..."),
    ],
)
def test_a_placeholder_never_replaces_documentation(old, new):
    outcome = with_new_documentation(old, new)
    assert not outcome.files
    assert "placeholder" in outcome.reasons


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (DOCSTRING, '"""Work out the tax on an amount."""'),
        (DOCSTRING, '"""Tax as a tuple[float, ...]."""'),
        (COMMENT, "// Leaves the amount unchanged."),
        (COMMENT, "// One of 1, 2, 3, ..."),
    ],
)
def test_documentation_may_get_shorter(old, new):
    assert with_new_documentation(old, new).statuses == ["placed"]


def test_an_ellipsis_that_the_old_comment_had_is_no_placeholder():
    old = "// show('Loading...'), and then wait for the server to answer\n"
    assert with_new_documentation(old, "// show('Loading...')").statuses == ["placed"]


@pytest.mark.parametrize(
    "remark", ["    # __call__ stays", "    def __call__(self, state):\n        ..."]
)
def test_a_new_method_does_not_make_up_for_a_lost_one(remark):
    old = "    def __call__(self, state):\n        return self.wait\n"
    new = f"{remark}\n\n    def size(self):\n        return 1\n"
    result = run(search(old, new, "a.py"), {"a.py": f"class Wait:\n    n = 1\n{old}"})
    assert result.statuses == ["rejected"]


def test_a_new_setting_that_looks_like_a_lost_one_does_not_excuse_a_placeholder():
    old = 'default = ["std"]\nserde = ["dep:serde"]\nstd = []\n'
    reply = search(old, "# existing features\nfast = []\n", "Cargo.toml")
    assert run(reply, {"Cargo.toml": f"[features]\n{old}"}).statuses == ["rejected"]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.js", "  this.code = code;\n  return this;\n", "  log(1);\n  check(2);\n  // ...\n"),
        ("a.py", "    active: bool = True\n", "    age: int = 0\n    ...\n"),
        ("a.yml", "  - POSTGRES_DB=app\n", "  - ...\n  - TZ=UTC\n"),
        ("a.json", '  "accepts": "~1.3",\n', '  "zod": "3",\n  "...": "...",\n'),
        (
            "a.py",
            "    item = find(id)\n    if not item:\n        raise Missing\n    drop(item)\n",
            "    # lookup and its checks as before\n    item.deleted = True\n",
        ),
    ],
)
def test_new_lines_on_either_side_do_not_excuse_a_placeholder(path, old, new):
    assert "placeholder" in run(search(old, new, path), {path: f"start\n{old}end\n"}).reasons


RAISE = 'raise BadData("Invalid base64-encoded data") from error'


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (RAISE, "...", "rejected"),
        (RAISE, "...  # unchanged", "rejected"),
        (RAISE, "pass  # same as before", "rejected"),
        (RAISE, "raise ...  # as before", "rejected"),
        (RAISE, "raise BadData(...) from error", "rejected"),
        (RAISE, 'raise BadData("...") from error', "rejected"),
        (RAISE, 'raise BadData("Invalid...") from error', "rejected"),
        ('show("Saving now")', 'show("Saving...")', "placed"),
        ("int size() { return 1; }", "long size() { /* unchanged */ }", "rejected"),
        (RAISE, "pass  # The caller retries.", "placed"),
        (RAISE, "return data  # unchanged", "placed"),
        ("pass", "...", "placed"),
        ("name: str = Field(None)", "name: str = Field(...)", "placed"),
        ("f: Callable[[Request, Response], int]", "f: Callable[..., int]", "placed"),
    ],
)
def test_one_line_cannot_stand_in_for_one_line(old, new, status):
    reply = search(f"    {old}\n", f"    {new}\n")
    assert run(reply, {"cart.py": f"def load():\n    {old}\n"}).statuses == [status]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("+x = 1\n+# ... (38 more lines)\n", "rejected"),
        ("+x = 1\n...\n+y = 2\n", "rejected"),
        ("", "rejected"),
        ("+x = 1\n+# ...and its double.\n+y = 2\n", "placed"),
        ("+def close():\n+    ...\n", "placed"),
    ],
)
def test_a_new_file_is_written_out(body, status):
    reply = f"```diff\n--- /dev/null\n+++ b/new.py\n@@ -0,0 +1,40 @@\n{body}```\n"
    assert run(reply, {}).statuses == [status]
