import json
from threading import Event
from types import SimpleNamespace

from resthound.jobs.specs import open_spec
from resthound.lab.bench.backend import Address
from resthound.lab.bench.deployment import Deployment
from resthound.lab.bench.specs import Spec, bundle, read_spec
from resthound.lab.bench.workloads import Cast
from resthound.model.experiment import Service, System
from resthound.net.urls import BaseUrl
from resthound.spec.schemas import schemas_of
from tests.support.servers import free_port, reply, serving
from tests.support.specs import api_of, source_of

FILES = {
    "api.yaml": """
openapi: 3.0.3
servers: [{url: "https://real.invalid/v9"}]
paths:
  /trees: {$ref: parts/trees.yaml}
components:
  schemas:
    Leaf: {type: string}
    Error: {$ref: "parts/models.yaml#/Problem"}
""",
    "parts/trees.yaml": """
servers: [{url: "https://other.invalid"}]
post:
  servers: [{url: "https://third.invalid"}]
  parameters: [{$ref: "models.yaml#/depth"}]
  requestBody: {content: {application/json: {schema: {$ref: "models.yaml#/Tree"}}}}
  responses:
    400: {description: bad, content: {application/json: {schema: {$ref: "models.yaml#/Problem"}}}}
""",
    "parts/models.yaml": """
depth: {name: depth, in: query, schema: {type: integer}}
Problem: {type: object}
Leaf: {type: integer}
Tree:
  properties:
    children: {items: {$ref: "#/Tree"}}
    theirs: {$ref: "../api.yaml#/components/schemas/Leaf"}
    ours: {$ref: "#/Leaf"}
""",
}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def test_several_yaml_files_become_one_json_document_aimed_at_the_recorder(tmp_path):
    (tmp_path / "parts").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    _, source = open_spec(str(tmp_path / "api.yaml"))
    text = Spec(bundle(source), 1).aimed_at(BaseUrl.parse("http://127.0.0.1:5/v1")).json
    document = json.loads(text)
    assert b".invalid" not in text
    assert document["servers"] == [{"url": "http://127.0.0.1:5/v1"}]
    post = document["paths"]["/trees"]["post"]
    assert post["parameters"] == [{"name": "depth", "in": "query", "schema": {"type": "integer"}}]
    assert post["responses"]["400"]["content"]["application/json"]["schema"] == ref("Error")
    assert document["components"]["schemas"] == {
        "Leaf": {"type": "string"},
        "Leaf_": {"type": "integer"},
        "Error": {"type": "object"},
        "Tree": {"properties": {"children": {"items": ref("Tree")}, "theirs": ref("Leaf"), "ours": ref("Leaf_")}},
    }


def test_swagger_is_aimed_by_host_and_base_path():
    spec = Spec({"swagger": "2.0", "host": "real.invalid", "schemes": ["https"], "basePath": "/v9"}, 0)
    aimed = spec.aimed_at(BaseUrl.parse("http://127.0.0.1:5")).document
    assert aimed == {"swagger": "2.0", "host": "127.0.0.1:5", "schemes": ["http"], "basePath": "/"}


def test_a_kept_path_takes_along_what_it_needs_from_a_dropped_one():
    thing = {"parameters": [{"name": "a", "in": "query", "schema": {"type": "integer"}}]}
    shared = "#/paths/~1internal/get/parameters/0"
    kept = {"parameters": [{"$ref": shared}, {"name": "b", "in": "query", "schema": {"$ref": f"{shared}/schema"}}]}
    document = bundle(source_of({"paths": {"/internal": {"get": thing}, "/api/a": {"get": kept}}}), ("/api/",))
    api = api_of(document)
    assert (list(api.operations), api.warnings) == (["GET /api/a"], ())
    shapes = [schemas_of(api).shape(each.schema) for each in api.operations["GET /api/a"].parameters]
    assert [shape["type"] for shape in shapes] == ["integer", "integer"]


def test_no_additional_operation_keeps_a_server_of_its_own():
    item = {"additionalOperations": {"COPY": {"servers": [{"url": "https://real.invalid"}]}}}
    aimed = Spec({"openapi": "3.2.0", "paths": {"/a": item}}, 1).aimed_at(BaseUrl.parse("http://127.0.0.1:5"))
    assert aimed.document["paths"] == {"/a": {"additionalOperations": {"COPY": {}}}}


def test_the_login_for_a_served_spec_goes_where_the_orchestrator_reaches_the_login_server(tmp_path):
    document = {"openapi": "3.0.3", "paths": {"/a": {"get": {}}}}
    system = System(
        name="two",
        spec="/spec",
        target="front",
        also=("door",),
        services={"front": Service(), "door": Service()},
        auth={"login": {"url": "${DOOR_URL}/login", "json": {"user": "ada"}, "token": "/token"}},
    )

    def front(request):
        return reply(200, document) if request.header("authorization") == "Bearer t0ken" else reply(401)

    with serving(front) as front_url, serving(lambda _: reply(200, {"token": "t0ken"})) as door_url:
        inside = Address("127.0.0.1", free_port())  # as in a cluster, the workloads' addresses lead nowhere from here
        ports = {"front": BaseUrl.parse(front_url).port, "door": BaseUrl.parse(door_url).port}
        box = SimpleNamespace(address=lambda _: inside, reach=lambda name: Address("127.0.0.1", ports[name]))
        deployment = Deployment(box, Cast(system, box), SimpleNamespace(add_secret=lambda _: None), 5, Event())
        assert read_spec(deployment, tmp_path, open_spec).operations == 1
    assert deployment.cast.auth()["login"]["url"] == f"{inside.url}/login"
