"""Both ends of the RESTberus and RESTgym contracts: what we give a tool's image, and what ours makes of it."""

import json
from pathlib import Path

import pytest

from resthound.cli.container import entry_arguments
from resthound.lab.bench.contracts import meeting
from resthound.model.errors import UsageError
from resthound.model.experiment import Contract, Tool

GIVEN = {
    "TARGET_URL": "http://recorder:9/v1",
    "TARGET_HOST": "recorder",
    "TARGET_PORT": "9",
    "TARGET_BASE_PATH": "/v1",
    "TIME_BUDGET_SECONDS": "61",
}
SPEC = {"servers": [{"url": GIVEN["TARGET_URL"]}], "paths": {"/a": {}, "/b": {"$ref": "#/paths/~1a"}, "x-note": 1}}


def met(contract, spec=SPEC):
    return meeting(Tool(name="t", contract=contract), "my shop", GIVEN, json.dumps(spec).encode())


def test_restberus_gets_an_origin_and_a_spec_whose_paths_hold_the_base_path():
    given = met(Contract.RESTBERUS)
    assert given.variables["TARGET_URL"] == "http://recorder:9"
    assert json.loads(given.mounts["/app/spec.json"]) == {
        "servers": [{"url": "http://recorder:9"}],
        "paths": {"/v1/a": {}, "/v1/b": {"$ref": "#/paths/~1v1~1a"}, "x-note": 1},
    }
    swagger = json.loads(met(Contract.RESTBERUS, {"swagger": "2.0", "basePath": "/v1", "paths": {"/a": {}}}).spec)
    assert (swagger["basePath"], list(swagger["paths"])) == ("/", ["/v1/a"])


def test_restgym_gets_minutes_and_both_names_of_the_spec():
    given = met(Contract.RESTGYM)
    told = [given.variables[name] for name in ("API", "HOST", "PORT", "TIME_BUDGET")]
    assert told == ["my-shop", "recorder", "9", "2"]
    assert set(given.mounts) == {"/specifications/my-shop-openapi.json", "/specifications/my-shop.yaml"}


def test_restgym_gets_a_swagger_spec_as_openapi_3_too():
    mounts = met(Contract.RESTGYM, {"swagger": "2.0", "host": "recorder:9", "paths": {"/a": {}}}).mounts
    new, old = (json.loads(mounts[f"/specifications/my-shop{ending}"]) for ending in ("-openapi.json", ".yaml"))
    assert (new["servers"], list(new["paths"])) == ([{"url": "http://recorder:9"}], ["/v1/a"])
    assert old["swagger"] == "2.0"


def test_a_tool_without_a_contract_gets_nothing_more():
    given = met(None)
    assert (given.variables, json.loads(given.spec), given.mounts) == (GIVEN, SPEC, {})


@pytest.mark.parametrize(
    ("env", "words"),
    [
        (
            {"API": "blog", "HOST": "localhost", "PORT": "10123", "TIME_BUDGET": "60"},
            {"/specifications/blog-openapi.json", "--url=http://localhost:10123", "--time=3600.000000s"},
        ),
        (
            {"TARGET_URL": "http://api:9092", "TIME_BUDGET_SECONDS": "90", "RANDOM_SEED": "0"},
            {"/app/spec.json", "--url=http://api:9092", "--time=90.000000s", "--seed=0"},
        ),
    ],
)
def test_our_image_reads_each_benchmarks_own_variables(env, words):
    assert words <= set(entry_arguments(env, Path("out.rec")))


def test_a_budget_that_is_no_number_is_named():
    with pytest.raises(UsageError, match="TIME_BUDGET must be a number"):
        entry_arguments({"API": "a", "PORT": "1", "TIME_BUDGET": "soon"}, Path("out.rec"))
