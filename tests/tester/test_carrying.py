"""Values that must be carried from a reply into a later request: headers, links, fields, jobs and cursors."""

import itertools
from urllib.parse import parse_qsl

import pytest

import resthound
from resthound.model.slots import Location, Slot
from resthound.spec.routes import routes_of
from resthound.tester.world.links import Addresses
from resthound.tester.world.pool import part_of
from tests.support.library import body, document, parameter
from tests.support.servers import reply, serving
from tests.support.shelves import run_against
from tests.support.specs import api_of

OK = {"responses": {"200": {"description": ""}}}
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
ID = parameter("id", "path")


def taking(required=(), **fields):
    schema = {"type": "object", "properties": fields, "required": list(required)}
    return {"requestBody": body(schema) | {"required": True}, **OK}


def sent_in(request):
    return sent if isinstance(sent := request.json(), dict) else {}


def names(prefix):
    return (f"{prefix}{number * 7919}x" for number in itertools.count(1000))


def statuses(exchanges, method, containing=""):
    requests = (each for each, _ in exchanges if each.request.method == method and containing in each.request.path)
    return [each.status for each in requests]


@pytest.mark.parametrize(("declared", "protected"), [(True, False), (False, False), (True, True)])
@pytest.mark.external
def test_if_match_gets_the_current_etag_though_only_a_read_shows_it(tmp_path, declared, protected):
    tags, fresh = {}, names("t")

    def server(request):
        key = request.path.removeprefix("/notes/")
        if request.method == "POST":
            tags[key := next(fresh)] = f'"{next(fresh)}/1"'
            return reply(201, {"id": key})
        if key not in tags or request.method == "GET":
            return reply(200, {"id": key}, {"ETag": tags[key]}) if key in tags else reply(404)
        if request.header("if-match") != tags[key]:
            return reply(412 if request.header("if-match") else 428)
        tags[key] = f'"{next(fresh)}/1"'
        return reply(204) if request.method == "PUT" or tags.pop(key) else reply(500)

    write = {"parameters": [parameter("If-Match", "header", True)] * declared}
    item = {"parameters": [ID], "get": OK, "put": taking(title=TEXT) | write, "delete": OK | write}
    paths = {"/notes": {"post": taking(title=TEXT)}, "/notes/{id}": item}
    _, exchanges = run_against(server, document(paths), tmp_path, budget=100, protect_existing=protected)
    assert 204 in statuses(exchanges, "DELETE")
    step = next(step for each, step in exchanges if (each.request.method, each.status) == ("PUT", 204))
    assert step.refs[Slot.of(Location.HEADER, "If-Match")].slot == Slot.of(Location.HEADER, "ETag")


def test_any_header_of_a_reply_can_fill_an_input(tmp_path):
    def server(request):
        if request.path == "/begin":
            return reply(200, {}, {"X-Upload-Token": "u81723"})
        return reply(200 if "upload_token=u81723" in request.query else 400, {})

    paths = {
        "/begin": {"post": OK},
        "/finish": {"post": OK | {"parameters": [parameter("upload_token", required=True)]}},
    }
    assert run_against(server, document(paths), tmp_path, budget=30)[0].summary.operations_2xx == 2


@pytest.mark.external
def test_an_update_gets_the_id_and_version_of_its_resource_and_a_payment_its_total(tmp_path):
    orders, numbers = {}, itertools.count(70001, 13)

    def server(request):
        key, sent = [*request.path.split("/"), ""][2], sent_in(request)
        if request.path == "/orders":
            number = next(numbers)
            orders[str(number)] = {"id": number, "tax": next(numbers), "total": next(numbers), "version": next(numbers)}
            return reply(201, orders[str(number)])
        if (order := orders.get(key)) is None:
            return reply(404)
        if request.method == "POST":
            return reply(200, {}) if sent.get("amount") == order["total"] else reply(422, {"error": "no"})
        if (sent.get("orderId"), sent.get("version")) != (order["id"], order["version"]):
            return reply(409)
        order["version"] += 1
        return reply(200, order)

    paths = {
        "/orders": {"post": taking()},
        "/orders/{id}": {"parameters": [ID], "put": taking(["version"], orderId=NUMBER, version=NUMBER)},
        "/orders/{id}/pay": {"parameters": [ID], "post": taking(["amount"], amount=NUMBER)},
    }
    _, exchanges = run_against(server, document(paths), tmp_path, budget=150)
    assert statuses(exchanges, "PUT").count(200) > 1
    assert statuses(exchanges, "POST", "/pay").count(200) > 1


@pytest.mark.parametrize(
    "shown",
    [
        lambda path: {"_links": {"self": {"href": f"http://inner.test/api/v1/{path}{{?projection}}"}}},
        lambda path: {"links": [{"rel": "self", "href": f"/v1/{path}"}]},
        lambda path: {"name": path},
    ],
)
def test_an_id_that_stands_only_in_a_link_leads_to_the_item_and_its_children(tmp_path, shown):
    made, fresh = set(), names("k")

    def server(request):
        path = request.path.removeprefix("/v1/")
        if request.method == "POST" and (path == "shelves" or path.rpartition("/")[0] in made):
            made.add(path := f"{path}/{next(fresh)}")
        return reply(200, shown(path)) if path in made else reply(404)

    paths = {
        "/v1/shelves": {"post": taking()},
        "/v1/shelves/{id}": {"parameters": [ID], "get": OK},
        "/v1/shelves/{id}/books": {"parameters": [ID], "post": taking()},
        "/v1/shelves/{id}/books/{book}": {"parameters": [ID, parameter("book", "path")], "get": OK},
    }
    _, exchanges = run_against(server, document(paths), tmp_path, budget=30)
    step = next(step for each, step in exchanges if each.status == 200 and step.operation.endswith("{book}"))
    replies = {each.id: each.response.json() for each, _ in exchanges}
    assert len(step.refs) == 2
    assert all(part_of(replies[ref.exchange], ref.slot.tokens) == step.values[slot] for slot, ref in step.refs.items())


def test_a_link_fits_only_a_path_with_its_literals():
    paths = {path: {"get": OK} for path in ("/v1/users/{id}", "/v1/users/{id}/keys/{key}", "/v1/jobs/{id}/status")}
    addresses = Addresses(routes_of(api_of(document(paths))).values())
    assert [value for *_, value in addresses.find("users/a%20b/keys/7/").values] == ["a b", "7"]
    assert [each[1:] for each in addresses.find("https://x.test/v1/jobs/9/status?a=b").values] == [("#2", "9")]
    assert not any(map(addresses.find, ("keys/7", "/v1/teams/3", "/v2/users/3", "text/plain", "/v1/users")))


@pytest.mark.parametrize("by_header", [True, False])
def test_a_job_is_read_until_it_is_over_and_what_it_made_is_used(tmp_path, by_header):
    reads, fresh = {}, names("j")

    def server(request):
        key = [*request.path.split("/"), ""][2]
        if request.method == "POST":
            reads[key := next(fresh)] = 0
            return reply(202, b"", {"Location": f"/tasks/{key}/status"}) if by_header else reply(202, {"taskId": key})
        if request.path.startswith("/tasks/") and key in reads:
            reads[key] += 1
            done = {"state": "Finished", "diskId": f"d{key}"}
            return reply(404) if reads[key] == 1 else reply(200, {"state": "IN_PROGRESS"} if reads[key] == 2 else done)
        return reply(200 if reads.get(key[1:], 0) > 2 else 404, {})

    read = {"parameters": [ID], "get": OK}
    paths = {"/disks": {"post": taking()}, "/tasks/{id}/status": read, "/disks/{id}": read}
    tested, exchanges = run_against(server, document(paths), tmp_path, budget=10)
    assert [each.status for each, _ in exchanges[:4]] == [202, 404, 200, 200]
    assert exchanges[3][1].pause > 0
    assert 200 in statuses(exchanges, "GET", "/disks/")
    assert not tested.failing


@pytest.mark.parametrize(
    "first",
    [reply(200, {"rows": [1], "meta": {"next": "c2Vj"}}), reply(200, [1], {"Link": '</rows?from=c2Vj>; rel="next"'})],
)
def test_a_cursor_is_sent_in_the_input_that_turns_the_page(tmp_path, first):
    def server(request):
        query = dict(parse_qsl(request.query))
        return reply(200, {"rows": []}) if "q" in query else reply(200, [2]) if query.get("from") == "c2Vj" else first

    paths = {"/rows": {"get": OK | {"parameters": [parameter("q"), parameter("from")]}}}
    _, exchanges = run_against(server, document(paths), tmp_path, budget=10)
    assert any(each.response.json() == [2] for each, _ in exchanges)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.external
def test_the_one_resource_of_many_that_qualifies_is_found(tmp_path, seed):
    flights = [
        {"id": key, "state": "open" if at == 41 else "full"} for at, key in zip(range(90), names("f"), strict=False)
    ]

    def server(request):
        if request.method == "GET":
            return reply(200, {"items": flights})
        found = [each for each in flights if each["id"] == request.path.split("/")[2]]
        return reply(404) if not found else reply(200 if found[0]["state"] == "open" else 409, {})

    paths = {"/flights": {"get": OK}, "/flights/{id}/book": {"parameters": [ID], "post": OK}}
    assert run_against(server, document(paths), tmp_path, budget=40, seed=seed)[0].summary.operations_2xx == 2


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.external
def test_a_subtree_that_stays_shut_is_tried_with_each_field_of_a_fresh_parent(tmp_path, seed):
    tickets, fresh = set(), names("s")

    def server(request):
        if request.method == "POST":
            made = {name: next(fresh) for name in ("id", "name", "colour", "owner", "region", "alias")}
            tickets.add(made["alias"])
            return reply(201, made)
        return reply(200 if request.path.split("/")[2] in tickets else 404, {})

    below = {"parameters": [ID], "get": OK}
    paths = {"/sites": {"post": taking()}, "/sites/{id}/pages": below, "/sites/{id}/logs": below}
    assert run_against(server, document(paths), tmp_path, budget=60, seed=seed)[0].summary.operations_2xx == 3


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.external
def test_a_body_that_is_refused_without_a_word_loses_the_fields_that_the_server_sets(tmp_path, seed):
    def server(request):
        if request.method == "GET":
            return reply(200, ["Narnia", "Oz"])
        sent = sent_in(request)
        return reply(
            201 if set(sent) == {"title", "text", "author", "country"} and sent["country"] in ("Narnia", "Oz") else 400
        )

    fields = dict.fromkeys(("id", "storyId", "createdAt", "title", "text", "author", "country", "rank"), TEXT)
    paths = {"/countries": {"get": OK}, "/stories": {"post": taking(**fields)}}
    assert run_against(server, document(paths), tmp_path, budget=90, seed=seed)[0].summary.operations_2xx == 2


def test_an_input_that_is_only_named_like_a_field_gets_its_own_value(tmp_path):
    def server(request):
        if request.method == "POST":
            return reply(201, {"id": "k1", "version": "7"})
        return reply(200 if request.query == "version=2024-01" else 400, {"id": "k1", "version": "7"})

    put = OK | {"parameters": [parameter("version", required=True, type="string", example="2024-01")]}
    paths = {"/notes": {"post": taking()}, "/notes/{id}": {"parameters": [ID], "put": put}}
    assert run_against(server, document(paths), tmp_path, budget=40)[0].summary.operations_2xx == 2


@pytest.mark.external
def test_a_replay_takes_ids_and_etags_from_the_new_links_and_headers(tmp_path):
    def crashing(prefix):
        tags, fresh = {}, names(prefix)

        def server(request):
            if request.method == "POST":
                tags[path := f"/notes/{next(fresh)}"] = f'"{next(fresh)}"'
                return reply(201, {"_links": {"self": {"href": path}}}, {"ETag": tags[path]})
            return reply(
                404 if request.path not in tags else 500 if request.header("if-match") == tags[request.path] else 412
            )

        return server

    item = {"parameters": [ID, parameter("If-Match", "header", True)], "put": OK}
    tested, _ = run_against(
        crashing("a"), document({"/notes": {"post": taking()}, "/notes/{id}": item}), tmp_path, budget=20
    )
    with serving(crashing("b")) as url:
        assert [each.reproduced for each in resthound.replay(tested.recording, tested.failing[0].id, url=url)] == [True]
