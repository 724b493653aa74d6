"""A user's checks and hooks, from the file to the exit code."""

import hashlib
import hmac
import json
import re
from pathlib import Path

import pytest

from resthound.cli.main import build_app, run
from resthound.model.api import Api
from resthound.model.errors import UsageError
from resthound.model.http import Request
from resthound.plugins.checks import checks_of
from resthound.plugins.hooks import Hooks
from resthound.store.reader import Recording
from resthound.store.redaction import Redactor
from tests.support.library import body, document, library
from tests.support.servers import reply, serving
from tests.support.shelves import Shelves

GUIDE = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text()
AMOUNT = {
    "type": "object",
    "required": ["amount"],
    "properties": {"amount": {"type": "integer", "minimum": 1, "maximum": 1000}, "memo": {"type": "string"}},
}
SPEC = document(
    {"/withdrawals": {"post": {"requestBody": body(AMOUNT), "responses": {"200": body({}), "4XX": body({})}}}}
)
KEY = "a key for this test"


class Bank:
    def __init__(self):
        self.mended, self.signatures = False, []

    def __call__(self, request):
        signature = hmac.new(KEY.encode(), request.body, hashlib.sha256).hexdigest()
        if request.header("x-signature") != signature:
            return reply(403, {})
        self.signatures.append(signature)
        sent = request.json()
        amount = sent.get("amount") if isinstance(sent, dict) else None
        if type(amount) is not int or not 1 <= amount <= 1000 or (self.mended and amount > 2):
            return reply(400, {})
        return reply(200, {"balance": 2 - amount})


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SIGNING_KEY", KEY)
    Path("api.json").write_text(json.dumps(SPEC))
    Path("rules.py").write_text(re.findall(r"```python\n(.*?)```", GUIDE, re.S)[0])

    def command(line, code):
        ended = run(build_app(), line.split())
        out, err = capsys.readouterr()
        assert ended == code, out + err
        return out + err

    return command


@pytest.mark.external
def test_the_guides_plugin_is_reported_gated_baselined_and_replayed(command):
    bank = Bank()
    with serving(bank) as url:
        said = command(f"test api.json --url {url} --seed 1 --budget 60 --plugin rules.py --out r.rec", 0)
        assert "the balance is negative" in said and "curl" in said and "No faults found" not in said
        [fault] = [
            each
            for each in json.loads(command("faults r.rec --plugin rules.py --json", 0))["faults"]
            if each["check"] == "no_overdraft"
        ]
        assert fault["operations"] == ["POST /withdrawals"]
        [shown] = [
            each
            for each in json.loads(command("report r.rec --plugin rules.py --format json", 0))["faults"]
            if each["id"] == fault["id"]
        ]
        assert len(shown["case"]) == 1 and "memo" not in shown["case"][0]["curl"]
        Path("merge.yaml").write_text("merge: [{name: In the red, check: no_overdraft}]")
        assert "In the red" in command("faults r.rec --plugin rules.py --rules merge.yaml", 0)
        assert "no_overdraft" not in command("faults r.rec --json", 0)  # a recording never loads a plugin
        for name in ("html", "json", "csv", "markdown", "junit", "sarif", "pytest"):
            text = command(f"report r.rec --plugin rules.py --fail-on all --format {name} -o -", 0)
            assert "the balance is negative" in text, name
        command("report r.rec --plugin rules.py --format wfc -o wfc.json", 0)
        assert "RESTHOUND_PLUGIN_CHECK" in Path("wfc.json").read_text()

        gated = f"--url {url} --plugin rules.py --fail-on no_overdraft"
        command(f"test api.json {gated} --seed 2 --budget 60", 1)
        command("faults r.rec --plugin rules.py --write-baseline known.json", 0)
        command(f"test api.json {gated} --seed 2 --budget 60 --baseline known.json", 0)
        assert "still fails" in command(f"replay r.rec {gated}", 1)
        bank.mended = True
        assert "passes" in command(f"replay r.rec {gated}", 0)
    with Recording("r.rec") as recording:
        assert {each.request.header("x-signature") for each in recording.exchanges()} == {"REDACTED"}
    assert len(bank.signatures) > 60


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("@resthound.check('funds')\ndef f(seen):\n  return seen.exchange.id > 4 and {}['sum']", "the check funds"),
        ("@resthound.before_request\ndef sign(r, left=[0] * 5):\n  return {'X-Left': left.pop()}", "the hook sign"),
    ],
)
def test_a_plugin_that_raises_is_named_once_and_the_recording_survives(command, source, named):
    Path("bad.py").write_text(f"import resthound\n{source}")
    with serving(lambda _: reply(200, {})) as url:
        said = command(f"test api.json --url {url} --budget 20 --workers 2 --plugin bad.py --out r.rec", 2)
    assert said.count(f"plugin bad.py, line 4: {named} raised") == 1 and "Traceback" not in said
    with Recording("r.rec") as recording:
        assert recording.count >= 5


@pytest.mark.parametrize("fatal", [14, 26, 28, 34])  # 26 and 28 are among requests sent at once
def test_what_was_created_is_deleted_after_a_hook_raised(command, fatal):
    hook = f"@resthound.before_request\ndef sign(r, seen=[]):\n  seen.append(r)\n  assert len(seen) != {fatal}"
    Path("bad.py").write_text(f"import resthound\n{hook}")
    Path("api.json").write_text(json.dumps(library()))
    with serving(server := Shelves()) as url:
        said = command(f"test api.json --url {url} --budget 60 --seed 1 --protect-existing --plugin bad.py", 2)
    assert "the hook sign raised AssertionError" in said
    assert server.requests[-1].method == "DELETE" and list(server.shelves) == ["500"]


def test_a_login_that_a_hook_supplies_is_guarded(command):
    Path("login.py").write_text(
        "import resthound\nresthound.before_request(lambda _: {'Authorization': 'Bearer t0ken'})"
    )
    Path("api.json").write_text(json.dumps({**SPEC, "paths": {**SPEC["paths"], "/logout": {"post": {}}}}))
    asked = set()
    with serving(lambda request: asked.add(request.path) or reply(200, {})) as url:
        command(f"test api.json --url {url} --budget 6 --plugin login.py", 0)
    assert asked == {"/withdrawals"}


def test_the_exported_test_of_a_check_fails_until_the_server_is_mended(command):
    rule = (
        "@resthound.check('funds')\ndef f(seen):\n  return seen.operation == 'POST /withdrawals' and seen.json['sum']"
    )
    Path("funds.py").write_text(f"import resthound\n{rule}")
    answer, exported = {"sum": "overdrawn"}, {}
    with serving(lambda _: reply(200, answer)) as url:
        command(f"test api.json --url {url} --budget 3 --plugin funds.py --out r.rec", 0)
        exec(command("report r.rec --plugin funds.py --format pytest -o -", 0), exported)
        [test] = [each for name, each in exported.items() if "funds" in str(each.__doc__) and name[:5] == "test_"]
        with pytest.raises(AssertionError, match="overdrawn"):
            test(exported["Api"](url))
        answer["sum"] = None
        test(exported["Api"](url))
        Path("funds.py").write_text(f"import resthound\n{rule} or seen.history")
        with pytest.raises(pytest.skip.Exception, match=r"seen\.history"):
            test(exported["Api"](url))


def test_a_plugins_check_is_unknown_without_its_plugin(command):
    assert "needs its --plugin" in command("test api.json --url http://127.0.0.1:9 --fail-on no_overdraft", 2)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def f(:", "line 2: loading it raised SyntaxError"),
        ("import no_such_module", "line 2: loading it raised ModuleNotFoundError"),
        ("raise SystemExit(0)", "loading it raised SystemExit"),
        ("def f(seen): pass", "has no check and no hook"),
        ("@resthound.check\ndef f(seen): pass", "a check needs a name"),
        ("@resthound.check('a:b')\ndef f(seen): pass", "a check's name is a letter"),
        ("@resthound.check('a')\nasync def f(seen): pass", "not an async one"),
        ("@resthound.check('Server-Error')\ndef f(seen): pass", "has a name that is taken"),
        ("for _ in 'ab': resthound.check('a')(lambda seen: None)", "has a name that is taken"),
    ],
)
def test_a_mistake_in_a_plugin_shows_as_it_is_loaded(tmp_path, source, said):
    (tmp_path / "p.py").write_text(f"import resthound\n{source}")
    with pytest.raises(UsageError, match=f"plugin .*p.py.*{said}"):
        checks_of([tmp_path / "p.py"])


def test_checks_made_in_a_loop_or_imported_count_however_the_file_was_saved(tmp_path):
    (tmp_path / "team_rules.py").write_text("import resthound\n@resthound.check('shared')\ndef shared(seen): pass")
    source = "import resthound\r\nfrom team_rules import shared\r\nfor n in 'ab': resthound.check(n)(lambda seen: None)"
    for name, encoding in (("p.py", "utf-8-sig"), ("q.py", "utf-16")):
        (tmp_path / name).write_bytes(source.encode(encoding))
        assert sorted(each.name for each in checks_of([tmp_path / name] * 2)) == ["a", "b", "shared"]


def hooked(tmp_path, returned, with_login=True):
    (tmp_path / "p.py").write_text(f"import resthound\nresthound.before_request(lambda request: {returned})")
    request = Request("GET", b"/", ((b"x-tenant", b"old"),))
    return Hooks([tmp_path / "p.py"], Api({}), Redactor())(request, with_login)


def test_a_hook_replaces_headers_and_gives_no_credentials_to_a_request_that_must_lack_them(tmp_path):
    returned = {"X-Tenant": 7, "Authorization": "Bearer t"}
    assert hooked(tmp_path, returned).headers == ((b"X-Tenant", b"7"), (b"Authorization", b"Bearer t"))
    assert hooked(tmp_path, returned, with_login=False).headers == ((b"X-Tenant", b"7"),)
    assert hooked(tmp_path, None).headers == ((b"x-tenant", b"old"),)


@pytest.mark.parametrize("returned", ["request", {"A": "1\r\nB: 2"}, {"A B": "1"}, {"A": None}, {"Content-Length": 1}])
def test_a_hook_returns_nothing_but_sound_headers(tmp_path, returned):
    with pytest.raises(UsageError, match=r"plugin .*p\.py: the hook"):
        hooked(tmp_path, returned)
