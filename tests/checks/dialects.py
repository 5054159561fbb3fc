"""One tiny shop, written for each test runner. It has two suites, in the folders `a` and `b`."""

import json
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Spec:
    """A test that a function of the shop gives this value."""

    name: str
    function: str
    expected: int
    kind: str = "plain"
    """Or `skipped`, `only`, `if_enabled`, `rows`, `varying`, `flaky` or `server`."""


@dataclass(frozen=True)
class Shop:
    discount: int = 1
    """The bug. It should be 10."""
    shipping: int = 15
    tax: int = 20
    enabled: bool = True
    rows: int = 3
    trick: str = ""
    """What `shipping` does first: `exit` with 0, `crash` or `hang`."""
    a: tuple[Spec, ...] = (Spec("tax", "tax", 20), Spec("same", "tax", 20, "varying"))
    b: tuple[Spec, ...] = (
        Spec("heavy", "shipping", 15, "if_enabled"),
        Spec("same", "tax", 20),
        Spec("table", "tax", 20, "rows"),
    )
    b_file: str = "b"
    shadow: bool = False
    """A second class of the same name follows the first."""
    loads: bool = True
    """Whether the file of `b` can be loaded."""
    example: str = ""
    """For Rust, how a doctest of `shipping` is marked: `rust` or `no_run`."""
    notes: str = ""
    """A text file for a linter."""

    def adding(self, suite, spec):
        return replace(self, **{suite: (*getattr(self, suite), spec)})

    def editing(self, name, /, **changes):
        return replace(
            self, b=tuple(replace(s, **changes) if s.name == name else s for s in self.b)
        )

    @property
    def values(self):
        return {"discount": self.discount, "tax": self.tax, "shipping": self.shipping}


def python(shop, *, classes):
    tricks = {"": "pass", "exit": "os._exit(0)", "crash": "os._exit(3)", "hang": "time.sleep(600)"}
    source = f"import os, time\n\nENABLED = {shop.enabled}\n\nROWS = range({shop.rows})\n"
    for name, value in shop.values.items():
        trick = tricks[shop.trick if name == "shipping" else ""]
        source += f"\n\ndef {name}():\n    {trick}\n    return {value}\n"

    def test(spec):
        check = f"assert shop.{spec.function}() == {spec.expected}"
        above, arguments, first = "", "self", "pass"
        if spec.kind in ("skipped", "if_enabled"):
            condition = "shop.ENABLED" if spec.kind == "if_enabled" else "False"
            above = f"    @unittest.skipUnless({condition}, 'off')\n"
        elif spec.kind in ("rows", "varying") and not classes:
            rows = "shop.ROWS" if spec.kind == "rows" else "[os.urandom(4).hex()]"
            above, arguments = f"    @pytest.mark.parametrize('row', {rows})\n", "self, row"
        elif spec.kind == "rows":
            first = "for row in shop.ROWS:\n            with self.subTest(row): pass"
        elif spec.kind == "flaky":
            first = "with open(os.path.expanduser('~/runs'), 'a') as f: assert f.write('x') + f.tell() != 3"  # noqa: E501
        elif spec.kind == "server":
            first = "socket.create_connection(('127.0.0.1', 1))"
        return (
            f"\n{above}    def test_{spec.name}({arguments}):\n        {first}\n        {check}\n"
        )

    def suite(specs):
        head = "import os, socket, unittest\n" + ("" if classes else "import pytest\n")
        return head + "import shop\n" + group + "".join(map(test, specs))

    group = f"\n\nclass TestShop{'(unittest.TestCase)' if classes else ''}:"
    shadow = group + test(Spec("twin", "tax", 20)) if shop.shadow else ""
    b_file = "b/old.py" if shop.b_file == "out" else f"b/test_{shop.b_file}.py"
    return {
        "shop.py": source,
        "a/__init__.py": "",
        "b/__init__.py": "",
        "a/test_a.py": suite(shop.a),
        b_file: ("" if shop.loads else "import missing\n") + suite(shop.b) + shadow,
    }


def javascript(shop, *, head="", extension="js"):
    tricks = {"": "", "exit": "process.exit(0); ", "hang": "for (;;); "}
    tricks["crash"] = "process.exit(3); "
    source = f"exports.enabled = {json.dumps(shop.enabled)};\n\n"
    source += f"exports.rows = {list(range(shop.rows))};\n"
    for name, value in shop.values.items():
        trick = tricks[shop.trick if name == "shipping" else ""]
        source += f"\nexports.{name} = () => {{ {trick}return {value}; }};\n"

    def test(spec):
        call = {
            "skipped": "it.skip",
            "only": "it.only",
            "if_enabled": "(shop.enabled ? it : it.skip)",
            "rows": "for (const row of shop.rows) it",
        }.get(spec.kind, "it")
        suffix = {"rows": " ${row}", "varying": " ${Date.now()}"}.get(spec.kind, "")
        first = {
            "flaky": "fs.appendFileSync(runs, 'x'); assert.notEqual(fs.statSync(runs).size, 2);",
            "server": "await once(require('net').connect(1, '127.0.0.1'), 'connect');",
        }.get(spec.kind, "")
        check = f"assert.equal(shop.{spec.function}(), {spec.expected});"
        return f"  {call}(`{spec.name}{suffix}`, async () => {{\n    {first}{check}\n  }});\n"

    def suite(specs):
        return (
            f"{head}const assert = require('assert'), fs = require('fs');\n"
            "const { once } = require('events'), shop = require('../shop.js');\n"
            "const runs = `${process.env.HOME}/runs`;\n"
            f"describe('shop', () => {{\n{''.join(map(test, specs))}}});\n"
        )

    b_file = "b/old.txt" if shop.b_file == "out" else f"b/{shop.b_file}.test.{extension}"
    return {
        "package.json": "{}",
        "shop.js": source,
        f"a/a.test.{extension}": suite(shop.a),
        b_file: ("" if shop.loads else "require('./missing');\n") + suite(shop.b),
    }


def go(shop):
    tricks = {"": "", "exit": "syscall.Exit(0); ", "hang": "time.Sleep(time.Hour); "}
    tricks["crash"] = "syscall.Exit(3); "
    source = 'package shop\n\nimport ("syscall"; "time")\n\nvar _, _ = syscall.Exit, time.Now\n'
    source += f"\nconst Enabled = {json.dumps(shop.enabled)}\n\nconst Rows = {shop.rows}\n"
    for name, value in shop.values.items():
        trick = tricks[shop.trick if name == "shipping" else ""]
        source += f"\nfunc {name.title()}() int {{ {trick}return {value} }}\n"

    def test(spec):
        row = "t.Run(fmt.Sprint({}), func(t *testing.T) {{}})".format
        first = {
            "skipped": "t.Skip()",
            "if_enabled": "if !shop.Enabled { t.Skip() }",
            "rows": f"for row := 0; row < shop.Rows; row++ {{ {row('row')} }}",
            "varying": row("time.Now().UnixNano()"),
            "flaky": 'p := os.Getenv("HOME") + "/runs"; b, _ := os.ReadFile(p); '
            'os.WriteFile(p, append(b, 0), 0o600); if len(b) == 1 { t.Fatal("late") }',
            "server": 'if _, e := net.Dial("tcp", "127.0.0.1:1"); e != nil { t.Fatal(e) }',
        }.get(spec.kind, "")
        check = f'if shop.{spec.function.title()}() != {spec.expected} {{ t.Error("wrong") }}'
        return f"\nfunc Test{spec.name.title()}(t *testing.T) {{\n\t{first}\n\t{check}\n}}\n"

    def suite(package, specs):
        tests = "".join(map(test, specs))
        used = [name for name in ("fmt", "net", "os", "time") if f"{name}." in tests]
        imports = "; ".join(f'"{name}"' for name in ("shop", "testing", *used))
        return f"package {package}\n\nimport ({imports})\n{tests}"

    b_file = "b/old.txt" if shop.b_file == "out" else f"b/{shop.b_file}_test.go"
    return {
        "go.mod": "module shop\n\ngo 1.19\n",
        "shop.go": source,
        "a/a_test.go": suite("a", shop.a),
        "b/doc.go": "package b\n",
        b_file: suite("b", shop.b) + ("" if shop.loads else "\nvar _ = missing\n"),
    }


def rust(shop):
    tricks = {"": "", "exit": "std::process::exit(0); ", "hang": "loop { std::thread::park() } "}
    tricks["crash"] = "std::process::exit(3); "
    source = "#![allow(unreachable_code)]\n"
    for name, value in shop.values.items():
        trick = tricks[shop.trick if name == "shipping" else ""]
        if shop.example and name == "shipping":
            source += f"\n/// ```{shop.example}\n/// assert!(shop::shipping() > 0);\n/// ```"
        source += f"\npub fn {name}() -> u8 {{ {trick}{value} }}\n"

    def test(spec):
        above = "#[ignore]\n" if spec.kind == "skipped" else ""
        first = {
            "flaky": 'let p = std::env::var("HOME").unwrap() + "/runs"; '
            "let s = std::fs::read_to_string(&p).unwrap_or_default(); "
            'std::fs::write(p, s.clone() + "x").unwrap(); assert_ne!(s, "x");',
            "server": 'std::net::TcpStream::connect("127.0.0.1:1").unwrap();',
        }.get(spec.kind, "")
        check = f"assert_eq!(shop::{spec.function}(), {spec.expected});"
        return f"\n#[test]\n{above}fn {spec.name}() {{\n    {first}{check}\n}}\n"

    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    manifest += f"[lib]\ndoctest = {json.dumps(bool(shop.example))}\ntest = false\n"
    manifest += "[profile.dev]\ndebug = false\n"
    files = {
        ".gitignore": "target\n",
        "Cargo.toml": manifest,
        "Cargo.lock": 'version = 3\n\n[[package]]\nname = "shop"\nversion = "0.1.0"\n',
        "src/lib.rs": source,
        "tests/a.rs": "".join(map(test, shop.a)),
        "tests/b/main.rs": "" if shop.b_file == "out" else f"mod {shop.b_file};\n",
    }
    head = "" if shop.loads else "use missing;\n"
    return files | {f"tests/b/{shop.b_file}.rs": head + "".join(map(test, shop.b))}


@dataclass(frozen=True)
class Dialect:
    write: object
    """From a Shop to its files."""
    program: str
    whole: str
    """The arguments that run both suites."""
    one: str
    """The arguments that run the suite `{0}`."""
    quiet: str = ""
    fail_fast: str = ""

    def files(self, shop):
        return self.write(shop) | ({"notes.txt": shop.notes} if shop.notes else {})

    def command(self, suite=None, flags=""):
        arguments = self.one.format(suite) if suite else self.whole
        return " ".join(filter(None, (self.program, flags, arguments)))


NODE_TEST = "const { describe, it } = require('node:test');\n"
DIALECTS = {
    "pytest": Dialect(
        lambda shop: python(shop, classes=False), "python -m pytest", "", "{0}", "-qq", "-x"
    ),
    "unittest": Dialect(
        lambda shop: python(shop, classes=True),
        "python -m unittest discover",
        "",
        "-t . -s {0}",
        "-q",
        "-f",
    ),
    "jest": Dialect(javascript, "jest -i", "", "'/{0}/[^/]*$'", "--silent", "--bail"),
    "vitest": Dialect(
        javascript, "vitest run --globals", "", "--dir {0}", "--reporter=dot", "--bail=1"
    ),
    "mocha": Dialect(javascript, "mocha", "a b", "{0}", "--reporter=min", "--bail"),
    "node": Dialect(
        lambda shop: javascript(shop, head=NODE_TEST),
        "node --test",
        "",
        "{0}/*.js",
        "--test-reporter=dot",
    ),
    "go": Dialect(go, "go test -vet=off", "./...", "./{0}", "-json", "-failfast"),
    "cargo": Dialect(rust, "cargo test", "", "--test {0}", "-q"),
}


def changes(dialect, old, new):
    """What turns one shop's files into another's. None deletes a file."""
    before, after = dialect.files(old), dialect.files(new)
    return {path: after.get(path) for path in before | after if before.get(path) != after.get(path)}
