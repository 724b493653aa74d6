import asyncio
import json
import runpy
import subprocess
import sys
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import reduce
from pathlib import Path

import pytest
import typer
from fastapi import FastAPI
from flask import Flask

import resthound
from resthound.cli.main import build_app
from resthound.jobs.sessions import Connection
from resthound.jobs.testing import TestSettings, run_tests
from resthound.settings.declaring import Group, settings_of
from resthound.settings.values import from_keywords
from tests.support import keywords
from tests.support.har import entry, har
from tests.support.servers import reply, serving
from tests.support.traffic import exchange, recording_of

SPEC = {
    "openapi": "3.0.0",
    "paths": {f"/{name}": {"get": {"responses": {"200": {"description": ""}}}} for name in "ab"},
}
UNUSED_URL = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("openapi.yaml").write_text(json.dumps(SPEC))


def guarded(request):
    return reply(200 if request.header("authorization") == "Bearer token-of-a-test" else 401)


def test_three_lines_test_an_api():
    with serving(guarded) as url:
        result = resthound.test("openapi.yaml", url=url, bearer="token-of-a-test", budget=20)
    assert not result.failing
    assert result.recording == Path("resthound.rec") and result.summary.operations["GET /a"].statuses[200]


def test_a_run_that_proves_nothing_does_not_pass():
    with serving(guarded) as url, pytest.raises(resthound.UsageError, match="credentials"):
        resthound.test("openapi.yaml", url=url, budget=20)


def test_a_users_check_fails_the_run():
    Path("rules.py").write_text("""import resthound

@resthound.check("no_overdraft")
def no_overdraft(seen):
    if seen.status == 200 and seen.json["balance"] < 0:
        return "the balance is negative"

@resthound.before_request
def sign(request):
    return {"X-Signature": str(len(request.body))}
""")
    with serving(lambda request: reply(200 if request.header("x-signature") else 401, {"balance": -1})) as url:
        result = resthound.test("openapi.yaml", url=url, plugin="rules.py", fail_on="no_overdraft", budget=10)
    assert {fault.check for fault in result.failing} == {"no_overdraft"}


def test_an_asgi_application_needs_no_spec_and_its_exceptions_name_the_faults():
    app = runpy.run_path(str(Path(__file__).parents[1] / "examples/library/app.py"))["app"]
    result = resthound.test(app=app, budget=120, seed=1)
    for name in ("KeyError in remove_book", "ZeroDivisionError in rate_book"):
        assert sum(name in fault.title for fault in result.failing) == 1


def test_an_exception_that_a_wsgi_framework_only_logs_is_evidence():
    app = Flask(__name__)
    app.add_url_rule("/v1/a", "a", dict)
    app.add_url_rule("/v1/b", "b", lambda: {}["shelf"])
    Path("openapi.yaml").write_text(json.dumps({**SPEC, "servers": [{"url": "/v1"}]}))
    (fault,) = resthound.test("openapi.yaml", app=app, budget=20).failing
    assert "KeyError" in fault.title and fault.operations == ("GET /b",)


def test_an_application_that_cannot_start_says_why():
    @asynccontextmanager
    async def lifespan(_):
        raise ConnectionError("no database")
        yield

    with pytest.raises(resthound.UsageError, match=r"(?s)failed to start.*no database"):
        resthound.test(app=FastAPI(lifespan=lifespan))


def test_inside_an_event_loop():
    app, loops = FastAPI(), set()

    @app.get("/a")
    async def read():
        loops.add(asyncio.get_running_loop())

    async def main():
        first, second = await asyncio.gather(*(resthound.test_async(app=app, budget=5) for _ in range(2)))
        assert first.recording != second.recording and loops == {asyncio.get_running_loop()}
        assert resthound.test(app=app, budget=5).summary.requests

    asyncio.run(main())


def test_cancelling_ends_the_run():
    async def main(url):
        running = asyncio.create_task(resthound.test_async("openapi.yaml", url=url, time="1h", rate=50))
        while not asked and not running.done():
            await asyncio.sleep(0.01)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running

    asked = []
    with serving(lambda request: asked.append(request) or reply()) as url:
        asyncio.run(main(url))
    assert resthound.faults("resthound.rec").requests


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"time": -1}, "not a length of time"),
        ({"budget": 0}, "--budget must be at least 1"),
        ({"budget": 1.5}, "--budget takes a whole number"),
        ({"workers": "many"}, "--workers takes"),
        ({"read_only": "perhaps"}, "True or False"),
        ({"bearer": 5}, "--bearer takes text"),
        ({"budgte": 5}, "did you mean 'budget'"),
        ({"fail_on": "sever_error"}, "did you mean 'server_error'"),
        ({"header": "A: 1", "headers": "B: 2"}, "set twice"),
        ({"out": "openapi.yaml", "force": True}, "would replace"),
        ({"url": None}, "url is missing"),
        ({"url": None, "app": "app:app"}, "give the object itself"),
        ({"url": None, "app": lambda: None}, "call it first"),
    ],
)
def test_keywords_are_checked(flags, said):
    with pytest.raises(resthound.UsageError, match=said):
        resthound.test("openapi.yaml", **{"url": UNUSED_URL, **flags})


def test_keywords_take_pythons_own_values():
    given = {"time": timedelta(minutes=2), "rate": 5, "headers": {"A": 1}, "value": {"on": True}, "fail_on": []}
    settings = from_keywords(TestSettings, {"spec": Path("a.yaml"), "url": UNUSED_URL, **given})
    assert (settings.spec, settings.time, settings.values, settings.fail_on) == ("a.yaml", 120, ("on=true",), ())
    assert (settings.connection.rate, settings.connection.access.headers) == (5, ("A: 1",))


def test_settings_that_a_program_builds_are_checked_alike():
    async def main(url):
        return run_tests(TestSettings("openapi.yaml", Connection(url), out="x.rec", budget=5, include="GET /a"))

    with serving(lambda _: reply()) as url:
        tested = asyncio.run(main(url))
    assert tested.recording == Path("x.rec")
    assert [key for key, each in tested.summary.operations.items() if each.statuses] == ["GET /a"]
    with pytest.raises(resthound.UsageError, match="not a length of time"):
        run_tests(TestSettings("openapi.yaml", Connection(UNUSED_URL), time=-1))


def test_a_settings_file_is_read_when_named_and_keywords_win():
    asked = []
    with serving(lambda request: asked.append(request) or reply()) as url:
        Path("ci.yaml").write_text(
            f"spec: openapi.yaml\nurl: {url}\nbudget: 50\nread-only: true\nheaders: {{A: 1, B: 2}}"
        )
        assert resthound.test(config="ci.yaml", budget=3, header="b: 3").summary.requests <= 3
    assert (asked[0].header("a"), asked[0].header("b")) == ("1", "3")


def test_the_other_commands():
    with serving(lambda request: reply(500 if request.path == "/b" else 200)) as url:
        (fault,) = resthound.test("openapi.yaml", url=url, budget=10, out="run.rec").failing
        assert [each.reproduced for each in resthound.replay("run.rec", fault.id, url=url)] == [True]
        assert resthound.record("false", url=url, out="suite.rec").command_status == 1
    resthound.faults("run.rec", write_baseline="known.json")
    assert all(each.accepted for each in resthound.faults("run.rec", baseline="known.json").faults)
    assert resthound.measure_coverage("run.rec", fail_under=7).shortfalls
    assert fault.id in resthound.write_report("run.rec", output=Path("junit.xml")).read_text()
    assert list(resthound.inspect("openapi.yaml").api.operations) == ["GET /a", "GET /b"]
    Path("a.har").write_bytes(har(entry()))
    assert resthound.import_traffic("a.har", out="a.rec").exchanges == 1


def test_the_research_commands():
    recording_of(Path("run.rec"), [exchange(number, "GET /a", 500) for number in (1, 2)])
    assert resthound.sample_pairs("run.rec", out="sheet.csv") == 1
    with pytest.raises(resthound.UsageError, match="no pair has a label"):
        resthound.score_pairs("sheet.csv")
    with pytest.raises(resthound.UsageError, match="three different models"):
        resthound.judge_pairs("sheet.csv", llm_model="one", arbiter="two")
    with pytest.raises(resthound.UsageError, match="--out takes a file's name"):
        resthound.demo(out=3)


@pytest.mark.parametrize("name", keywords.DECLARATIONS)
def test_every_flag_is_a_keyword(name):
    command = reduce(lambda group, word: group.commands[word], name.split(), typer.main.get_command(build_app()))
    flags = {each.name for each in command.params}
    about_the_terminal = {"as_json", "everything", "exit_code"}
    assert flags - about_the_terminal - {"config", "api"} <= set(settings_of(Group(keywords.DECLARATIONS[name])))


def test_the_keywords_types_are_up_to_date():
    assert keywords.FILE.read_text() == keywords.source(), "run `make keywords`"


def test_importing_the_package_loads_next_to_nothing():
    program = "import sys, resthound; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"asyncio", "typer", "resthound.settings", "resthound.jobs"} & set(loaded)
    assert all(getattr(resthound, name) for name in resthound.__all__)
