import pytest

from resthound.spec.resources import Action, Resources
from resthound.spec.routing import Router
from tests.support.library import api_of, call, create, crud, document, library, traffic

XML = {"content-type": "application/xml"}


def touch(spec, one):
    api, (exchange,) = api_of(spec), traffic(one)
    return Resources(api).touch(exchange, Router(api).match(exchange.request))


@pytest.mark.parametrize(
    ("variable", "answer", "name", "certain"),
    [
        ("userId", {"got": {"id": 7, "name": "ann"}}, "7", True),
        ("user_id", {"got": {"id": 1, "userId": 7}}, "7", True),
        ("username", {"got": {"id": 7, "username": "ann"}}, "ann", True),
        ("id", {"got": {"data": {"id": "x"}, "permissions": {}}}, "x", True),
        ("id", {"got": {"_id": "x"}}, "x", True),
        ("id", {"got": {"id": 1}, "reply": {"location": "http://h.test/v1/users/a%20b/?x=1"}}, "a b", True),
        ("id", {"got": b"<user><id>7</id></user>", "reply": XML}, "7", True),
        ("id", {"got": {"teamId": 1, "userId": 7}}, "7", False),
        ("user_uid", {"got": {"id": 7, "uid": "x"}}, "7", False),
        ("accountId", {"got": {"id": 7, "account": {"id": 3}}}, "7", False),
        ("username", {"got": {"name": "Ann", "login": "ann1"}}, "Ann", False),
        ("id", {"got": 7}, "7", False),
        ("login", {"sent": {"login": "ann"}}, "ann", False),
        ("id", {"reply": {"location": "/jobs/3"}}, "3", False),
        ("id", {"got": {"name": "ann", "owner": {"id": 9}}}, "ann", False),
    ],
)
def test_a_new_resource_is_named_by_location_or_by_a_fitting_field(variable, answer, name, certain):
    found = touch(document(crud("/users", variable, "User")), call("POST /users", 201, **answer))
    assert (found.action, found.address, found.certain) == (Action.CREATE, ("users", name), certain)


@pytest.mark.parametrize(
    ("path", "variable"),
    [
        ("/pet", "petId"),
        ("/boxes", "box_id"),
        ("/cities", "cityId"),
        ("/line-items", "itemId"),
        ("/items", "lineItemId"),
    ],
)
def test_a_variable_that_is_named_after_its_collection_is_the_id(path, variable):
    assert touch(document(crud(path, variable, "Thing")), create(7, path)).certain


def test_xml_with_a_document_type_names_nothing():
    answer = b'<!DOCTYPE user [<!ENTITY n "7">]><user><id>&n;</id></user>'
    assert touch(document(crud("/users", "id", "User")), call("POST /users", 201, answer, reply=XML)).names == ()


def test_a_nested_resource_knows_its_parents():
    found = touch(library(), create(5, "/shelves/2/books"))
    assert (found.address, found.parent_addresses()) == (("shelves", "2", "books", "5"), [("shelves", "2")])


@pytest.mark.parametrize(("status", "action"), [(201, Action.CREATE), (200, Action.UPDATE)])
def test_a_put_creates_when_it_says_so(status, action):
    assert touch(library(), call("PUT /shelves/2", status)).action is action


def test_an_action_is_no_resource():
    spec = document({"/search": {"post": {"responses": {"200": {"description": ""}}}}})
    assert touch(spec, call("POST /search")) is None
