import gzip
import tracemalloc
from dataclasses import replace

import pytest

from resthound.checks.auth import TEST_HEADER
from resthound.checks.checker import Checker
from resthound.checks.seen import Traffic
from resthound.model.faults import Check
from resthound.model.http import Silence
from resthound.model.steps import ANONYMOUS, IMPOSTOR, Intent, Step
from resthound.spec.routing import Router
from resthound.store.redaction import MASK
from tests.support.library import JSON, api_of, body, call, create, document, library, parameter, ref, shelf, traffic

AS_JSON = {"content-type": JSON}
EMPTY = {"description": ""}


def failures(*calls, spec=None, step=None, only=tuple(Check)):
    api = api_of(spec or library())
    checker, router = Checker(Traffic(api)), Router(api)
    exchanges, seen, found = traffic(*calls), [], []
    for exchange in checker.reading_ahead(exchanges):
        seen.append(exchange)
        found += checker.observe(exchange, router.match(exchange.request), step)
    assert seen == exchanges
    return [failure for failure in found if failure.check in only]


def verdicts(*calls, **options):
    return [f"{failure.check} {failure.detail}".strip() for failure in failures(*calls, **options)]


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (500, ["server_error 500"]),
        (503, ["server_error 503"]),
        (501, []),
        (Silence.DROPPED, ["no_response dropped"]),
        (Silence.TIMEOUT, ["no_response timeout"]),
        (Silence.GARBLED, ["no_response garbled"]),
        (Silence.UNREACHABLE, []),
        (Silence.ABANDONED, []),
    ],
)
def test_availability_needs_no_spec_and_is_the_only_verdict(status, expected):
    one = call("GET /shelves", status, b"<html>", reply={"content-type": "text/html"})
    assert verdicts(one) == expected
    assert len(Checker(Traffic(None)).observe(traffic(one)[0], None, None)) == len(expected)


@pytest.mark.parametrize(("produces", "expected"), [([], []), ([JSON], ["wrong_content_type 200 text/plain"])])
def test_a_media_type_that_swagger_does_not_state_is_not_demanded(produces, expected):
    replies = {"200": {"description": "", "schema": {"type": "object"}}}
    spec = {"swagger": "2.0", "paths": {"/a": {"get": {"produces": produces, "responses": replies}}}}
    assert verdicts(call("GET /a", 200, b"up", reply={"content-type": "text/plain"}), spec=spec) == expected
    assert verdicts(call("GET /a", 200, [1]), spec=spec) == ["response_schema 200 body type"]


def read(status=200, got=None, **options):
    return call("GET /shelves/1", status, shelf(1) if got is None else got, **options)


@pytest.mark.parametrize(
    ("one", "expected"),
    [
        (read(418), "undocumented_status 418"),
        (read(got=b"<p>", reply={"content-type": "text/html; charset=utf-8"}), "wrong_content_type 200 text/html"),
        (read(got=b"{}"), "wrong_content_type 200 no media type"),
        (read(got={"id": "one", "name": "x"}), "response_schema 200 body.id type"),
        (read(got={"id": MASK}), "response_schema 200 body required"),
        (read(got=b"{", reply=AS_JSON), "response_schema 200 is not JSON"),
        (read(got=b"", reply=AS_JSON | {"content-length": "0"}), "response_schema 200 is empty"),
        (
            read(got=gzip.compress(b"{}"), reply=AS_JSON | {"content-encoding": "gzip"}),
            "response_schema 200 body required",
        ),
        (call("GET /shelves", 200, [shelf(1), shelf(2, name=3)]), "response_schema 200 body.*.name type"),
    ],
)
def test_a_response_that_breaks_its_description(one, expected):
    assert verdicts(one) == [expected]


@pytest.mark.parametrize(
    "one",
    [
        read(),
        read(304, b""),
        read(429),
        read(got=b'{"id": 1, "na', reply=AS_JSON, truncated=True),
        read(got=b"\x1b\x03", reply=AS_JSON | {"content-encoding": "br"}),
        read(got=b"", reply=AS_JSON | {"content-length": "25"}),
        read(got={"id": MASK, "name": MASK * 3}),
        read(404, {"message": "x"}, reply={"content-type": "application/problem+json"}),
        read(404, b""),
        call("DELETE /shelves/1", 204, reply={"content-type": "text/html"}),
        call("GET /elsewhere", 418),
    ],
)
def test_a_response_that_proves_nothing_wrong(one):
    assert verdicts(one) == []


def test_details_are_free_of_map_keys_and_a_constant_mismatch_hides_no_other():
    schema = {"properties": {"a": {"type": "string"}, "m": {"additionalProperties": {"type": "integer"}}}}
    spec = document({"/a": {"get": {"responses": {"200": body(schema)}}}})
    calls = [call("GET /a", 200, got) for got in ({"a": 1}, {"a": 1, "m": {"k1": ""}}, {"m": {"k2": ""}})]
    assert [each.detail for each in failures(*calls, spec=spec)] == ["200 body.a type", *["200 body.m.* type"] * 2]


LIFECYCLE = (Check.USE_AFTER_DELETE, Check.MISSING_AFTER_CREATE)
DELETE = call("DELETE /shelves/1", 204)
GONE = read(404, {})


@pytest.mark.parametrize(
    ("calls", "check", "related"),
    [
        ([DELETE, read()], Check.USE_AFTER_DELETE, 1),
        ([create(1), DELETE, create(2), call("PUT /shelves/1", 404), read()], Check.USE_AFTER_DELETE, 2),
        ([DELETE, read(at=2), create(7, "/shelves/8/books", at=2.1)], Check.USE_AFTER_DELETE, 1),
        ([create(1), GONE], Check.MISSING_AFTER_CREATE, 1),
        ([DELETE, create(1), create(2), call("DELETE /shelves/3", 204), GONE], Check.MISSING_AFTER_CREATE, 2),
        ([create(5, "/shelves/1/books"), call("GET /shelves/1/books/5", 404)], Check.MISSING_AFTER_CREATE, 1),
    ],
)
def test_a_read_that_contradicts_a_write(calls, check, related):
    assert [(each.check, each.related) for each in failures(*calls, only=LIFECYCLE)] == [(check, (related,))]


SILENT = {
    "idempotent delete": [DELETE, DELETE],
    "refused delete": [call("DELETE /shelves/1", 409), read()],
    "delete only accepted": [call("DELETE /shelves/1", 202), read()],
    "delete denied in the body": [call("DELETE /shelves/1", 200, {"success": False}), read()],
    "dry run": [call("DELETE /shelves/1?dryRun=1", 204), read()],
    "asks for deleted ones": [DELETE, call("GET /shelves/1?deleted=1", 200, shelf(1))],
    "soft delete by flag": [DELETE, read(got=shelf(1, deletedAt="today"))],
    "soft delete by state": [DELETE, read(got=shelf(1, status="CANCELLED"))],
    "soft delete by activity": [DELETE, read(got=shelf(1, isActive=False))],
    "empty answer": [DELETE, read(got={})],
    "made again by PUT": [DELETE, call("PUT /shelves/1", 200), read()],
    "made again by POST": [DELETE, create(1), read()],
    "made again under an unknown name": [DELETE, call("POST /shelves", 201), read()],
    "perhaps made again by a crash": [DELETE, call("POST /shelves", 500), read()],
    "restored by an unknown request": [DELETE, call("POST /import"), read()],
    "read during the delete": [DELETE, read(at=1.2)],
    "made again during the read": [DELETE, read(), create(1, at=2.1)],
    "slow creation sent before the delete": [create(1, took=1.8), DELETE, read()],
    "another test": [call("DELETE /shelves/1", 204, headers={TEST_HEADER: "a"}), read(headers={TEST_HEADER: "b"})],
    "creation only accepted": [call("POST /shelves", 202, shelf(1)), GONE],
    "name only guessed": [call("POST /shelves", 201, {"name": "1"}), GONE],
    "deleted": [create(1), DELETE, GONE],
    "perhaps deleted": [create(1), call("DELETE /shelves/1", Silence.TIMEOUT), GONE],
    "deleted during the read": [create(1), GONE, call("DELETE /shelves/1", 204, at=2.1)],
    "deleted under another spelling": [create(1), call("DELETE /shelves/01", 204), GONE],
    "renamed": [create(1), call("PUT /shelves/1", 200), GONE],
    "parent deleted": [create(5, "/shelves/1/books"), DELETE, call("GET /shelves/1/books/5", 404)],
    "cascade that no reply shows": [create(1), call("DELETE /shelves/8/books/9", 204), GONE],
    "cascade down a tree": [
        create(3),
        call("POST /shelves", 201, shelf(2, above=3)),
        call("POST /shelves", 201, shelf(1, above=2)),
        call("DELETE /shelves/3", 204),
        GONE,
    ],
    "what it refers to was changed": [call("POST /shelves", 201, shelf(1, above=2)), call("PUT /shelves/2"), GONE],
    "another user": [create(1, headers={"authorization": "a"}), read(404, headers={"authorization": "b"})],
    "perhaps another user": [create(1, headers={"authorization": MASK}), read(404, headers={"authorization": MASK})],
    "read during the creation": [create(1), read(404, at=1.2)],
    "expired": [create(1), read(404, at=4000)],
    "was there": [create(1), read(), GONE],
    "name with a slash": [call("POST /shelves", 201, {"id": "a/b"}), call("GET /shelves/a%2Fb", 404)],
}


@pytest.mark.parametrize("case", SILENT)
def test_a_read_that_has_an_explanation(case):
    assert failures(*SILENT[case], only=LIFECYCLE) == []


def test_our_own_steps_say_who_asked_though_credentials_are_masked():
    calls = [create(1, headers={"authorization": MASK}), read(404, {}, headers={"authorization": MASK})]
    assert verdicts(*calls, step=Step("any")) == ["missing_after_create"]


def test_a_write_between_two_contradicting_reads_excuses_only_the_second():
    found = failures(DELETE, read(), call("POST /import"), read(), only=LIFECYCLE)
    assert [failure.exchange for failure in found] == [2]


@pytest.mark.external
def test_memory_does_not_grow_with_the_traffic():
    api = api_of(library())
    checker, router, sizes = Checker(Traffic(api)), Router(api), []
    tracemalloc.start()
    for number in range(1, 3001):
        exchange = replace(traffic(create(number))[0], id=number)
        checker.observe(exchange, router.match(exchange.request))
        if number % 1500 == 0:
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < sizes[0] * 1.3


def secured(*security):
    schemes = {
        "key": {"type": "apiKey", "in": "header", "name": "X-Pass"},
        "tls": {"type": "mutualTLS"},
    }
    get = {"security": list(security), "responses": {"200": EMPTY}}
    return document({"/a": {"get": get}}, components={"securitySchemes": schemes})


def test_authentication_that_is_not_enforced():
    spec, bare, keyed = secured({"key": []}), call("GET /a"), call("GET /a", headers={"x-pass": MASK})
    assert verdicts(keyed, bare, spec=spec) == ["ignored_auth no credentials"]
    assert verdicts(bare, spec=spec, step=Step("GET /a", identity=ANONYMOUS)) == ["ignored_auth no credentials"]
    assert verdicts(keyed, spec=spec, step=Step("GET /a", identity=IMPOSTOR)) == ["ignored_auth false credentials"]


def test_schemes_that_are_required_together_are_not_called_alternatives():
    spec = secured({"key": [], "basic": []})
    spec["components"]["securitySchemes"]["basic"] = {"type": "http", "scheme": "basic"}
    (failure,) = failures(call("GET /a"), spec=spec, step=Step("GET /a", identity=ANONYMOUS))
    assert failure.message.endswith("requires key and basic")


def test_authentication_that_may_be_in_order():
    spec, bare, keyed = secured({"key": []}), call("GET /a"), call("GET /a", headers={"x-pass": MASK})
    assert verdicts(bare, bare, spec=spec) == [], "stripped by an exporter, or added by the recorder"
    assert verdicts(keyed, call("GET /a", 401), call("GET /a", headers={"cookie": "s=1"}), spec=spec) == []
    assert verdicts(keyed, call("GET /a", headers={TEST_HEADER: "t"}), spec=spec) == []
    assert verdicts(keyed, bare, spec=secured({"key": []}, {})) == []
    assert verdicts(keyed, bare, spec=secured({"key": []}, {"tls": []})) == []


def searching():
    spec = library()
    spec["paths"]["/find"] = {
        "get": {
            "parameters": [
                parameter("q", required=True),
                parameter("n", type="integer", minimum=1),
                parameter("all", type="boolean"),
                parameter("day", type="string", format="date"),
            ],
            "responses": {"default": EMPTY},
        },
        "post": {
            "parameters": [parameter("X-Key", "header", required=True)],
            "requestBody": body(ref("Shelf")),
            "responses": {"default": EMPTY},
        },
    }
    return spec


@pytest.mark.parametrize(
    ("one", "expected"),
    [
        (call("GET /find?q=a&n=2", 400), ["valid_rejected 400"]),
        (call("POST /shelves", 400, sent={"name": "x"}), ["valid_rejected 400"]),
        (call("GET /find?n=2"), ["invalid_accepted query.q required"]),
        (call("GET /find?q=a&n=0"), ["invalid_accepted query.n minimum"]),
        (call("GET /find?q=a&n=two"), ["invalid_accepted query.n type"]),
        (call("POST /shelves", 201, sent={"name": 5}), ["invalid_accepted body.name type"]),
        *[(call("GET /find?q=a", status), []) for status in (401, 403, 404, 409, 429)],
        *[(call(f"GET /find?q=12&{query}"), []) for query in ("x=1", "n=", "n=2.0", "n=1&n=2", "all=yes", "day=now")],
        *[(call(f"GET /find?q=a&{query}", 400), []) for query in ("x=1", "n=0", "q=b", "day=now")],
        *[(call(f"GET /find?q=a&n={mask}"), []) for mask in (MASK, "%5BFiltered%5D")],
        (call("POST /find", sent={"name": "x"}), []),
        (call("POST /shelves", 201, sent={"id": 1, "name": "x"}), []),
        (call("POST /shelves", 400, sent={"id": 1, "name": "x"}), []),
        (call("POST /shelves", 400, sent={"name": MASK}), []),
        (call("POST /shelves", 400, sent={"name": ""}), []),
        (call("POST /shelves", 400, sent={"name": "x", "colour": "red"}), []),
        (call("POST /shelves", 400, sent=b"{", headers=AS_JSON), []),
        (call("POST /shelves", 201, sent=b"", headers=AS_JSON | {"content-length": "9"}), []),
    ],
)
def test_mismatches_are_reported_only_where_the_validator_proves_them(one, expected):
    assert verdicts(one, spec=searching()) == expected


def test_what_the_sender_meant_can_only_silence():
    invalid = Step("GET /find", intent=Intent.INVALID)
    assert verdicts(call("GET /find?q=a"), call("GET /find?q=a", 400), spec=searching(), step=invalid) == []


def echoing(schema, **schemas):
    """One operation that answers with the schema, and one that takes it."""
    post = {"requestBody": body(schema), "responses": {"default": EMPTY}}
    return document(
        {"/a": {"get": {"responses": {"200": body(schema)}}, "post": post}}, components={"schemas": schemas}
    )


EITHER = {"oneOf": [ref("Cat"), ref("Dog")]}
BY_KIND = {"discriminator": {"propertyName": "kind"}}


@pytest.mark.parametrize(
    ("schema", "parent"),
    [(EITHER | BY_KIND, {}), (EITHER, BY_KIND), (ref("Pet"), EITHER | BY_KIND), (ref("Cat"), EITHER | BY_KIND)],
    ids=["beside", "inherited", "parent lists its heirs", "heir of such a parent"],
)
def test_a_value_may_fit_several_branches_that_a_discriminator_tells_apart(schema, parent):
    heir = {"allOf": [ref("Pet"), {"properties": {"age": {"type": "integer"}}}]}
    spec = echoing(schema, Pet={"properties": {"kind": {"type": "string"}}} | parent, Cat=heir, Dog=heir)
    cat = {"kind": "Cat", "age": 9}
    calls = call("GET /a", 200, cat), call("POST /a", 200, sent=cat), call("POST /a", 400, sent=cat)
    assert verdicts(*calls, spec=spec) == []
    assert [each.check for each in failures(call("GET /a", 200, cat | {"age": ""}), spec=spec)] == ["response_schema"]


def test_without_a_discriminator_a_value_fits_one_branch_only():
    assert verdicts(call("GET /a", 200, {}), spec=echoing(EITHER, Cat={}, Dog={})) == ["response_schema 200 body oneOf"]


@pytest.mark.parametrize("status", [301, 307, 404])
def test_a_server_may_mind_a_final_slash(status):
    spec = document({path: {"get": {"responses": {"200": EMPTY}}} for path in ("/a", "/b/")})
    assert verdicts(call("GET /a/", status), call("GET /b", status), spec=spec) == []
    assert len(verdicts(call("GET /a", status), call("GET /b/", status), call("GET /a/", 418), spec=spec)) == 3
    assert verdicts(create(1), call("GET /shelves/1/", status, {})) == []


@pytest.mark.parametrize(("first", "second"), [("/a/1#list", "/a/1#count"), ("/a/{id}", "/a/{name}")])
def test_a_request_that_fits_two_operations_alike_is_judged_only_if_its_step_says_which(first, second):
    types = {first: "array", second: "integer"}
    spec = document({path: {"get": {"responses": {"200": body({"type": name})}}} for path, name in types.items()})
    one = call("GET /a/1", 200, 3)
    assert verdicts(one, spec=spec) == verdicts(one, spec=spec, step=Step(f"GET {second}")) == []
    assert verdicts(one, spec=spec, step=Step(f"GET {first}")) == ["response_schema 200 body type"]


def test_media_types_that_differ_in_a_parameter_each_have_their_schema():
    versions = {f"{JSON}; v={number}": {"schema": {"type": name}} for number, name in enumerate(["array", "object"])}
    both = {"content": versions}
    spec = document({"/a": {"post": {"requestBody": both, "responses": {"200": both}}}})
    second = {"content-type": f"{JSON};v=1"}
    assert verdicts(call("POST /a", 200, {}, sent={}, headers=second, reply=second), spec=spec) == []
    assert verdicts(call("POST /a", 200, 1, reply=second), spec=spec) == ["response_schema 200 body anyOf"]


def test_a_stream_of_json_values_is_not_malformed():
    stream = "application/stream+json"
    spec = document({"/a": {"get": {"responses": {"200": body({"type": "array"}, stream)}}}})
    assert verdicts(call("GET /a", 200, b"{}\n{}\n", reply={"content-type": stream}), spec=spec) == []


def test_a_raw_string_may_look_like_another_scalar():
    calls = [call("GET /a", 200, text, reply=AS_JSON) for text in (b"abc", b"123", b"true", b"{}")]
    assert [each.exchange for each in failures(*calls, spec=echoing({"type": "string"}))] == [4]


@pytest.mark.parametrize(("required", "expected"), [([], []), (["page"], ["invalid_accepted query.pageable required"])])
def test_a_required_object_in_the_query_may_be_empty(required, expected):
    pageable = parameter("pageable", required=True) | {"schema": {"properties": {"page": {}}, "required": required}}
    spec = document({"/a": {"get": {"parameters": [pageable], "responses": {"200": EMPTY}}}})
    assert verdicts(call("GET /a"), spec=spec) == expected
