import ipaddress
import re
from random import Random

import jsonschema_rs
import pytest
import regress
from hypothesis import given, settings
from hypothesis import strategies as st

from resthound.model.slots import BODY
from resthound.spec.names import words
from resthound.tester.compose.filling import Wish
from resthound.tester.compose.sources import defused
from resthound.tester.compose.values.patterns import text_matching
from resthound.tester.description.keywords import fits
from tests.support.explorers import explorer_of
from tests.support.library import ref
from tests.support.shelves import one_operation


def bodies(schema, count=30, combination="all", schemas=None):
    document = one_operation(schema) | {"openapi": "3.1.0", "components": {"schemas": schemas or {}}}
    explorer = explorer_of(document)
    route = explorer.world.routes["POST /things"]
    return [explorer.composer.compose(route, Wish(combination=combination)).values[BODY] for _ in range(count)]


@pytest.mark.parametrize(
    "pattern",
    [
        r"^\p{Lu}\p{Ll}{3,6}$",
        r"^(?<row>[A-F])-\d{3}$",
        r".*(^PIER(0[1-9]|[12][0-9])$).*",
        r"^(?=.*\d)(?=.*[A-Z])(?=.*[!@#]).{8,}$",
        r"^(?!ab)[a-c]{2}$",
        r"^(x|yy)-\1$",
        r"^[^\x00-\x7f]{2}$",
        r"^\+?[1-9]\d{1,14}$",
        r"^\u00e9{2}\.$",
    ],
)
def test_text_matches_its_pattern(pattern):
    regex = regress.Regex(pattern, "u")
    assert all(regex.find(text_matching(pattern, Random(seed))) for seed in range(30))


def test_text_keeps_to_lengths_as_well_as_its_pattern():
    assert {len(text_matching("^[a-z]+$", Random(seed), 40, 42)) for seed in range(20)} <= {40, 41, 42}


INTEGERS = st.builds(
    lambda low, span, step: {
        "type": "integer",
        "minimum": low,
        "exclusiveMaximum": low + span + step,
        "multipleOf": step,
    },
    st.integers(-(2**62), 2**62),
    st.integers(0, 50),
    st.sampled_from([1, 1, 3, 10]),
)
STRINGS = st.builds(
    lambda low, span: {"type": "string", "minLength": low, "maxLength": low + span},
    st.integers(0, 40),
    st.integers(0, 5),
)
FORMATS = st.sampled_from(["date", "date-time", "time", "email", "uuid", "uri", "ipv4", "ipv6", "hostname", "duration"])
LEAVES = st.one_of(
    INTEGERS,
    STRINGS,
    FORMATS.map(lambda name: {"type": "string", "format": name}),
    st.sampled_from([{"enum": ["a", 1]}, {"const": False}, {"type": "number", "exclusiveMinimum": 0, "maximum": 0.01}]),
)


def containers(inner):
    properties = st.dictionaries(st.sampled_from(["id", "name", "email", "size", "start"]), inner, max_size=3)
    return st.one_of(
        properties.map(lambda found: {"type": "object", "properties": found, "required": list(found)[:2]}),
        st.builds(lambda item, least: {"type": "array", "items": item, "minItems": least}, inner, st.integers(0, 3)),
        st.builds(lambda one, other: {"anyOf": [one, other]}, inner, inner),
        inner.map(lambda one: {"type": "object", "additionalProperties": one, "minProperties": 2}),
    )


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.recursive(LEAVES, containers, max_leaves=6))
def test_generated_values_satisfy_an_independent_validator(schema):
    validator = jsonschema_rs.Draft202012Validator(schema, validate_formats=True)
    for body in bodies(schema, 3):
        validator.validate(body)


@pytest.mark.parametrize(
    "schema",
    [
        {"oneOf": [{"type": "integer", "maximum": 10}, {"type": "integer", "minimum": 5}]},
        {"type": "string", "enum": ["a", "b"], "not": {"const": "a"}},
        {"type": "array", "items": {"enum": [1, 2, 3]}, "minItems": 3, "uniqueItems": True},
        {"type": "array", "prefixItems": [{"const": 1}, {"type": "boolean"}], "items": False},
        {"type": "array", "items": {"type": "integer"}, "contains": {"minimum": 1000}},
        {"allOf": [{"properties": {"a": {"minimum": 5}}, "required": ["a"]}, {"properties": {"a": {"maximum": 6}}}]},
        {"properties": {"a": {"const": 1}}, "required": ["a"], "if": {"required": ["a"]}, "then": {"required": ["b"]}},
        {"properties": {"a": {}, "b": {}}, "required": ["a"], "dependentRequired": {"a": ["b"]}},
        {"type": "object", "patternProperties": {"^x-\\d$": {"type": "integer"}}, "additionalProperties": False},
        {"type": "number", "multipleOf": 0.25, "minimum": 100.1},
    ],
)
def test_combinators_and_rare_keywords_are_satisfied(schema):
    validator = jsonschema_rs.Draft202012Validator(schema)
    assert sum(map(validator.is_valid, bodies(schema, 20))) >= 19


def test_a_discriminator_names_the_branch_taken():
    def kind(field):
        return {"type": "object", "required": ["kind", field], "properties": {"kind": {"type": "string"}, field: {}}}

    schema = {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}}
    found = bodies(schema, combination="required", schemas={"Cat": kind("purr"), "Dog": kind("bark")})
    assert {(body["kind"], "purr" in body) for body in found} == {("Cat", True), ("Dog", False)}


def test_a_schema_that_requires_itself_still_ends():
    node = {"type": "object", "required": ["next"], "properties": {"next": ref("Node")}}
    assert "next" in bodies(ref("Node"), 1, schemas={"Node": node})[0]


def test_generated_hosts_and_addresses_are_reserved_ones():
    properties = {name: {"type": "string"} for name in ("email", "callbackUrl", "host", "ip")}
    properties["hook"] = {"type": "string", "example": "http://169.254.169.254/latest"}
    found = bodies({"type": "object", "properties": properties, "required": list(properties)}, 60)
    texts = [text for body in found for text in body.values()]
    hosts = {host for text in texts for host in re.findall(r"[\w-]+(?:\.[\w-]+)+", text)}
    addresses = {host for host in hosts if host[0].isdigit()}
    assert addresses and hosts - addresses
    assert all(ipaddress.ip_address(each) in ipaddress.ip_network("192.0.2.0/24") for each in addresses)
    assert all(host.endswith(".test") for host in hosts - addresses)


@pytest.mark.parametrize(
    ("example", "sent"),
    [
        ("https://me:pw@hooks.corp.com:8443/a", "https://example.test:8443/a"),
        ("write to ann@gmail.com", "write to ann@example.test"),
        ({"to": ["10.0.0.1"]}, {"to": ["192.0.2.1"]}),
        ("db.corp.internal:5432", "example.test"),
        ("http://schemas.corp.com/ns/a", "http://example.test/ns/a"),
        ("report.pdf", "report.pdf"),
        ("http://[::1]/x", "http://example.test/x"),
        ("169.254.169.254/latest", "192.0.2.1/latest"),
        ("//cdn.corp.de/a", "//example.test/a"),
        ("www.corp.co.uk", "example.test"),
        ("fd00:ec2::254", "2001:db8::1"),
        ("2001:db8::7", "2001:db8::7"),
        ("10:30:00", "10:30:00"),
        ("10.0.0.0/8", "10.0.0.0/8"),
        ("apps.k8s.io/v1", "apps.k8s.io/v1"),
    ],
)
def test_examples_lose_their_real_hosts(example, sent):
    assert defused(example) == sent


@pytest.mark.parametrize("name", ["repoIds", "repository_id", "REPOSITORY-ID", "repositoryID", "repoid"])
def test_spellings_of_a_name_are_the_same_words(name):
    assert words(name) == ("repository", "id")


@pytest.mark.parametrize(
    ("pattern", "reserved"),
    [
        (r"^[a-z0-9.]+@[a-z0-9.-]+\.[a-z]{2,}$", r".+@example\.test"),
        (r"^[a-z]+@[a-z]+\.com$", r".+@example\.com"),
        (r"^https?://[a-z]+\.[a-z]{2,4}/[a-z]+$", r"https?://example\.test/[a-z]+"),
        (r"^((25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(25[0-5]|2[0-4]\d|1?\d?\d)$", r"192\.0\.2\.1"),
        (r"^[a-z]+@corp\.com$", r".+@corp\.com"),  # nothing else is valid
    ],
)
def test_a_pattern_gets_a_reserved_host_if_it_allows_one(pattern, reserved):
    assert all(re.fullmatch(reserved, text_matching(pattern, Random(seed))) for seed in range(20))


@pytest.mark.parametrize("number", [float("inf"), float("nan")])
def test_a_number_that_is_not_finite_is_no_multiple(number):
    assert not fits({"type": "number", "multipleOf": 0.01}, number)
