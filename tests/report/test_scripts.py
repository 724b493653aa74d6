"""The exported pytest file, run by pytest against real servers."""

import ast
import os
import re
import subprocess
import sys
from itertools import count
from urllib.parse import parse_qsl
from xml.etree.ElementTree import fromstring

import jsonschema_rs
import pytest

from resthound.model.slots import BODY, Location, Slot
from resthound.model.steps import Intent, Ref, Step
from tests.support.cli import resthound
from tests.support.failures import spec_of
from tests.support.reports import HOSTILE, PETS, reported
from tests.support.servers import free_port, reply, serving
from tests.support.shop import SCENARIOS, Client, running_shop
from tests.support.traffic import exchange, recording_of

ID = Slot.of(Location.PATH, "id")
TOKEN = {"Authorization": "Bearer recorded-t0ken-value"}
FORM = "application/x-www-form-urlencoded"


def outcomes(source, folder, url, *options, **variables):
    """By test name: its outcome, then why."""
    text = reported(source, "pytest", folder, "test_exported.py")
    assert not re.search(r"^\s*(import|from) resthound", text, re.MULTILINE)
    environment = os.environ | {"BASE_URL": url, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "400", **variables}
    command = [sys.executable, "-m", "pytest", "-rA", "--tb=no", *options, "test_exported.py"]
    output = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=550).stdout
    found = re.findall(r"^(PASSED|FAILED|ERROR) test_exported.py::test_(\w+)(.*)", output, re.MULTILINE)
    assert found, output
    return {name: outcome + why for outcome, name, why in found}


def kennel(*, fixed):
    """Its ids start at 100. Unless fixed, it fails on reading a pet that has a mother."""
    pets = {}

    def handle(request):
        if request.header("authorization") != "Bearer live":
            return reply(401)
        if request.method == "POST":
            pet = request.json()
            if "name" not in pet or pet.get("mother", 100) not in {100, *pets}:
                return reply(400)
            pets[100 + len(pets)] = pet
            return reply(201, {"id": 99 + len(pets)})
        if request.path == "/v2/pets":
            return reply(200, [])
        pet = pets.get(int(request.path.removeprefix("/v2/pets/")))
        return reply(404) if pet is None else reply(500 if "mother" in pet and not fixed else 200, pet)

    return handle


@pytest.fixture
def chained(tmp_path):
    """The last step read its id from a list, which fresh data would not hold."""
    mother, child = {"name": "Ada"}, {"name": "Bo", "mother": 1}
    exchanges = [
        exchange(1, "POST /v1/pets", 201, {"id": 1}, body=mother, headers=TOKEN),
        exchange(2, "GET /v1/pets/1", 200, mother, headers=TOKEN),
        exchange(3, "POST /v1/pets", 201, {"id": 2}, body=child, headers=TOKEN),
        exchange(4, "POST /v1/pets", 400, body={}, headers=TOKEN),
        exchange(5, "GET /v1/pets", 200, [{"id": 2}], headers=TOKEN),
        exchange(6, "GET /v1/pets/2", 500, headers=TOKEN),
    ]
    steps = {
        1: Step("POST /pets", {BODY: mother}),
        2: Step("GET /pets/{id}", {ID: 1}, {ID: Ref(1, BODY.child("id"))}),
        3: Step("POST /pets", {BODY: child}, {BODY.child("mother"): Ref(2, ID, sent=True)}),
        4: Step("POST /pets", {BODY: {}}, intent=Intent.INVALID),
        5: Step("GET /pets"),
        6: Step("GET /pets/{id}", {ID: 2}, {ID: Ref(5, Slot(Location.BODY, "/0/id"))}),
    }
    return recording_of(tmp_path / "r.rec", exchanges, steps=steps, spec=PETS, settings={"url": "http://old.test/v1"})


@pytest.mark.parametrize("fixed", [False, True])
def test_a_fault_fails_by_live_ids_until_it_is_fixed(fixed, chained, tmp_path):
    with serving(kennel(fixed=fixed)) as url:
        results = outcomes(chained, tmp_path, f"{url}/v2", REDACTED_AUTHORIZATION="live")
    fault = results.pop(next(name for name in results if name.startswith("fault_")))
    assert fault == "PASSED" if fixed else "'GET /v2/pets/101' answered 500" in fault
    assert results == dict.fromkeys(
        ["valid_post_pets", "valid_get_pets_id", "invalid_post_pets", "valid_get_pets"], "PASSED"
    )


@pytest.mark.parametrize("winner", [2, 3, 4])
def test_requests_sent_at_once_show_their_crash_whichever_of_them_won(winner, tmp_path):
    exchanges = [exchange(1, "POST /pets", 201, {"id": 1}, body={"name": "Ada"})]
    exchanges += [exchange(number, "GET /pets/1", 200 if number == winner else 500, {}) for number in (2, 3, 4)]
    steps = dict.fromkeys((2, 3, 4), Step("GET /pets/{id}", {ID: 1}, {ID: Ref(1, BODY.child("id"))}, batch=2))
    steps[1] = Step("POST /pets", {BODY: {"name": "Ada"}})
    reads = count()

    def only_the_first_read_works(request):
        return reply(201, {"id": 7}) if request.method == "POST" else reply(500 if next(reads) else 200, {})

    recording = recording_of(tmp_path / "r.rec", exchanges, steps=steps, spec=PETS)
    with serving(only_the_first_read_works) as url:
        results = outcomes(recording, tmp_path, url, "-k", "fault_")
    (fault,) = results.values()
    assert "answered 500" in fault
    assert "set-up" not in fault


def test_an_id_that_fitted_by_coincidence_is_not_followed(tmp_path):
    exchanges = [exchange(1, "GET /pets", 200, [{"vet_id": 4}]), exchange(2, "GET /pets/4", 500)]
    steps = {2: Step("GET /pets/{id}", {ID: 4}, {ID: Ref(1, Slot(Location.BODY, "/0/vet_id"))})}
    text = reported(recording_of(tmp_path / "r.rec", exchanges, steps=steps, spec=PETS), "pytest", tmp_path)
    assert 'api.send(2, "GET", "/pets/4"' in text


def test_missing_credentials_pass_no_test(chained, tmp_path):
    with serving(kennel(fixed=False)) as url:
        assert all("set REDACTED_AUTHORIZATION" in why for why in outcomes(chained, tmp_path, f"{url}/v2").values())


def test_hostile_text_is_only_ever_a_literal(hostile, tmp_path):
    tree = ast.parse(reported(hostile, "pytest", tmp_path))
    assert HOSTILE in [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    assert not [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in ("alert", "cmd", "id")]


@pytest.mark.external
def test_on_a_fresh_shop_the_recorded_faults_fail_and_the_rest_pass(tmp_path):
    """Another tool's traffic, replayed literally."""
    with running_shop(tmp_path / "first") as shop:
        client = Client(shop.url)
        spec = client.ok("GET", "/openapi.json").json()
        for scenario in SCENARIOS.values():
            scenario(client)
        client.send("POST", "/products", {})
    exchanges = [
        exchange(
            *(number, f"{each.request.method} {each.request.path_url}", each.status_code, each.content),
            body=each.request.body or b"",
            headers=dict(each.request.headers),
            reply_headers=dict(each.headers),
        )
        for number, each in enumerate(client.responses[1:], 1)
    ]
    recording = recording_of(tmp_path / "r.rec", exchanges, spec=spec)
    with running_shop(tmp_path / "second") as shop:
        assert_only_faults_fail(outcomes(recording, tmp_path, shop.url), at_least=15)


@pytest.mark.external
def test_our_own_testers_cases_hold_on_a_fresh_shop(tmp_path):
    port, recording = free_port(), tmp_path / "r.rec"
    with running_shop(tmp_path / "first", otlp_endpoint=f"http://127.0.0.1:{port}", flaws="mended") as shop:
        flags = ["--budget", 400, "--seed", 1, "--workers", 1, "--otlp-port", port, "--out", recording]
        flags += ["--without", "traces"]  # what spans suggest depends on timing, so the run would vary
        resthound("test", shop.spec_url, "--url", shop.url, *flags, expect=1)
    with running_shop(tmp_path / "second", flaws="mended") as shop:
        assert_only_faults_fail(outcomes(recording, tmp_path, shop.url), at_least=5)


def assert_only_faults_fail(results, *, at_least):
    faults = {name: why for name, why in results.items() if name.startswith("fault_")}
    assert {name: why for name, why in faults.items() if "answered 5" not in why or "set-up" in why} == {}
    assert {name: why for name, why in results.items() if name not in faults and why != "PASSED"} == {}
    assert min(len(faults), len(results) - len(faults)) >= at_least


def test_credentials_are_escaped_for_their_place(tmp_path):
    secret, seen = 'p"&+<\\é', []
    exchanges = [
        exchange(1, "POST /json", 500, body={"password": "REDACTED"}),
        exchange(2, "POST /form", 500, body="password=REDACTED", headers={"Content-Type": FORM}),
        exchange(3, "POST /xml", 500, body="<password>REDACTED</password>", headers={"content-type": "text/xml"}),
        exchange(4, "GET /cookies", 500, headers=[("cookie", "password=REDACTED"), ("cookie", "other=REDACTED")]),
    ]
    with serving(lambda request: seen.append(request) or reply()) as url:
        recording = recording_of(tmp_path / "r.rec", exchanges)
        outcomes(recording, tmp_path, url, REDACTED_PASSWORD=secret, REDACTED_OTHER="2")
    as_json, as_form, as_xml, cookies = seen
    assert as_json.json() == {"password": secret}
    assert parse_qsl(as_form.text) == [("password", secret)]
    assert fromstring(as_xml.body).text == secret
    assert cookies.header("cookie").endswith("; other=2")


USER = {
    "type": "object",
    "required": ["id", "password"],
    "properties": {
        "id": {"type": "integer", "format": "int32"},
        "born": {"type": "string", "format": "date-time"},
        "name": {"type": "string", "pattern": "^\\p{L}+$"},
        "code": {"type": "string", "pattern": "^[A-Z]+$"},
        "password": {"type": "string", "writeOnly": True},
    },
}


def exported_schemas(body, folder):
    replies = {"200": {"description": "", "content": {"application/json": {"schema": {"$ref": "#/components/User"}}}}}
    spec = spec_of("GET /me", responses=replies) | {"components": {"User": USER}}
    text = reported(recording_of(folder / "r.rec", [exchange(1, "GET /me", 200, body)], spec=spec), "pytest", folder)
    (test,) = (node for node in ast.parse(text).body if getattr(node, "name", "").startswith("test_fault_"))
    assigned = {node.targets[0].id: node.value for node in test.body if isinstance(node, ast.Assign)}
    assert ("schema" in assigned) != ("pytest.skip" in ast.unparse(test))
    return [ast.literal_eval(assigned["schema"])] if "schema" in assigned else []


@pytest.mark.parametrize("body", [{"id": "1"}, {}, {"id": 1, "code": "a"}])
def test_a_schema_test_passes_once_its_fault_is_gone(body, tmp_path):
    (schema,) = exported_schemas(body, tmp_path)
    assert not jsonschema_rs.is_valid(schema, body)
    assert jsonschema_rs.is_valid(schema, {"id": 1, "name": "Zoë"})
    assert "\\p" not in str(schema)  # jsonschema compiles patterns with `re`


@pytest.mark.parametrize("breach", [{"id": 2**40}, {"born": "x"}, {"name": "1"}, {"password": "x"}])
def test_a_breach_that_jsonschema_would_not_see_is_skipped(breach, tmp_path):
    assert exported_schemas({"id": 1} | breach, tmp_path) == []
