import os
import re
import subprocess
from pathlib import Path
from typing import Annotated

import pytest
import typer

from resthound.cli.configurable import make_configurable
from resthound.cli.main import build_app, run
from resthound.cli.options import grouped
from resthound.settings.access import Access
from tests.support.cli import RESTHOUND, resthound


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """Runs a small application with a settings file. Returns what the command got, or the error line."""
    monkeypatch.chdir(tmp_path)
    app, got = typer.Typer(), {}

    @app.command()
    @grouped
    def test(spec: str, access: Access, out: Path | None = None, max_budget: int = 0):
        got.update(spec=spec, access=access, out=out, budget=max_budget)

    @app.command()
    def replay(out: Path | None = None, value: Annotated[list[str] | None, typer.Option(metavar="K=V")] = None):
        got.update(out=out, value=value)

    make_configurable(app)

    def call(text, *arguments, file="resthound.yaml"):
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).write_text(text)
        got.clear()
        code, error = run(app, list(arguments)), capsys.readouterr().err
        assert (code, error.count("\n")) == ((0, 0) if got else (2, 1))
        return got or error

    return call


def test_later_layers_win(call):
    text = "spec: s\nmax_budget: 1\ntest: {max-budget: 2}\napis: {a: {max-budget: 3}, b: {test: {max-budget: 4}}}"
    choices = ([], ["--api", "a"], ["--api", "b"], ["--api", "b", "--max-budget", "5"])
    assert [call(text, "test", *choice)["budget"] for choice in choices] == [2, 3, 4, 5]


def test_paths_are_relative_to_the_file(call):
    got = call("spec: api.yaml\nout: a.rec\nauth: who.yaml", "test", "--config", "ci/s.yaml", file="ci/s.yaml")
    assert (got["spec"], got["out"], got["access"].auth) == ("ci/api.yaml", Path("ci/a.rec"), "ci/who.yaml")


def test_out_at_the_top_does_not_reach_a_command_that_reads_it(call):
    assert call("out: a.rec\nvalues: {id: 7}", "replay") == {"out": None, "value": ["id=7"]}


def test_headers_merge_by_name_and_auth_stands_inline(call, monkeypatch):
    monkeypatch.setenv("TOKEN", "t${x}")
    text = "headers: {A: 1, B: 2}\ninsecure: true\nauth:\n  bearer: ${TOKEN}"
    access = call(text, "test", "s", "-H", "b: 3")["access"]
    assert access.insecure
    assert access.credentials(None)[0].headers == ((b"Authorization", b"Bearer t${x}"), (b"A", b"1"), (b"b", b"3"))


def test_a_replaced_credential_needs_no_variable(call):
    access = call("bearer: ${NOT_SET}", "test", "s", "--basic", "a:b")["access"]
    assert (access.basic, access.bearer) == ("a:b", None)


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        ("max-budgt: 1", ["s"], "unknown key 'max-budgt'; did you mean 'max-budget'"),
        ("apis: {a: {replay: {spec: s}}}", ["s"], "unknown key 'apis.a.replay.spec'"),
        ("max-budget: many", ["s"], "it is set as 'max-budget' in resthound.yaml"),
        ("max-budget: [1]", ["s"], "single value"),
        ("headers:\n  X-Tenant:", ["s"], "the header X-Tenant has no value"),
        ("- 1", ["s"], "key: value"),
        ("bearer: ${NOT_SET}", ["s"], "NOT_SET"),
        ("apis: {orders: {}}", ["--api", "order"], "did you mean 'orders'"),
        ("apis: {a: {spec: s}, b: {spec: t}}", [], "--api: a, b"),
        ("", ["s", "--bearr", "x"], "--bearer"),
        ("", ["s", "--config", "none.yaml"], "no such file"),
    ],
)
def test_mistakes_get_one_line(call, text, arguments, words):
    assert words in call(text, "test", *arguments)


def test_init_writes_a_valid_file_and_never_overwrites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOKEN", "t")
    monkeypatch.setenv("PASSWORD", "p")
    Path("api.yaml").write_text("openapi: 3.0.3\ninfo: {title: t, version: '1'}\npaths: {/a: {get: {}}}")
    app, file = build_app(), Path("resthound.yaml")
    assert run(app, ["init", "api.yaml"]) == 0
    assert run(app, ["inspect"]) == 0
    listed = re.search(r"fail-on:\n((?:  - .*\n)+)", file.read_text())[1].replace("-", "").split()
    assert listed[:2] == ["server_error", "no_response"]
    assert {"use_after_delete", "cross_user_access", "lost_write", "wrong_listing", "race"} <= set(listed)
    assert "http_rule" not in file.read_text()
    examples = re.sub(r"(?m)^# (?=[a-z ][ \w-]*:)", "", file.read_text()).replace("orders/openapi", "api")
    file.write_text(examples)
    assert "\n  budget: 2000" in examples and run(app, ["inspect"]) == 0
    assert run(app, ["init"]) == 2 and file.read_text() == examples


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt(), 130), (PermissionError(13, "Denied", "a.rec"), 2)])
def test_exit_codes(error, code):
    app = typer.Typer()

    @app.command()
    def fail():
        raise error

    assert run(app, []) == code


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*RESTHOUND, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_shell_completion():
    words = {"_RESTHOUND_COMPLETE": "complete_bash", "COMP_WORDS": "resthound test --bea", "COMP_CWORD": "2"}
    assert resthound(env=os.environ | words).stdout.split() == ["--bearer"]
