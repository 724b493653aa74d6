"""What the verdicts on writes and lists take for a fault, and what a sound server may do."""

import json

import pytest

from resthound.checks.fields import Item, alike
from resthound.checks.findings import Observation, Observations
from resthound.checks.listings import filters, members, orders, paging
from resthound.checks.listings.lists import WHOLE, WHOLE_AGAIN, Listing
from resthound.checks.writes import lost, partial
from resthound.checks.writes.roles import AGAIN, BEFORE, READ_BACK, SET_UP, WRITE
from resthound.model.http import ABSENT, Exchange, Request
from resthound.model.slots import BODY, Location, Slot
from tests.support.servers import reply

ASKED = Slot.of(Location.QUERY, "level")


def answer(body, status=200, headers=(), number=1):
    return Exchange(number, Request("GET", b"/things"), reply(status, json.loads(json.dumps(body)), headers))


def seen(about, *rows):
    """Each row is a role, an operation, the values sent, and the arguments of `answer`."""
    numbered = enumerate(rows, 1)
    observed = (Observation(role, key, values, answer(*rest, number=at)) for at, (role, key, values, *rest) in numbered)
    return Observations(observed, about)


@pytest.mark.parametrize(
    ("sent", "got", "same"),
    [
        (" Mixed Case ", "mixed-case", True),
        (12.75, "13", True),
        ("2030-05-17T23:00:00Z", "2030-05-18", True),
        (["b", "a"], [{"name": "a"}, {"name": "b"}], True),
        (False, None, True),
        (12, 13, False),
        (False, True, False),
        ("abcdefghi", "", False),
    ],
)
def test_values_are_alike_after_what_servers_do_to_them(sent, got, same):
    assert alike(sent, got) is same


def test_a_field_is_found_in_an_envelope_but_not_in_another_resource():
    assert Item(answer({"status": "ok", "data": {"id": 1, "status": "open"}})).get(("status",)) == "open"
    assert Item(answer({"id": 1, "dueDate": 3})).get(("data", "due_date")) == 3
    assert Item(answer({"id": 1, "owner": {"id": 2, "name": "x", "age": 3}})).get(("name",)) is ABSENT


@pytest.mark.parametrize(
    ("status", "later", "headers", "is_lost"),
    [
        (200, {"note": "old"}, {}, True),
        (200, {"note": "abcdefghi"}, {}, False),
        (200, {"note": "old", "pending_note": "abcdefghi"}, {}, False),
        (200, {"note": "old"}, {"Cache-Control": "max-age=60"}, False),
        (202, {"note": "old"}, {}, False),
    ],
)
def test_a_value_is_lost_only_if_the_second_read_lacks_it_too(status, later, headers, is_lost):
    read, old = "GET /things/{id}", {"id": 1, "note": "old"}
    experiment = seen(
        "/note",
        (SET_UP, "POST /things", {}, old),
        (BEFORE, read, {}, old),
        (WRITE, "PATCH /things/{id}", {BODY: {"note": "abcdefghi"}}, {}, status),
        (READ_BACK, read, {}, old),
        (AGAIN, read, {}, {"id": 1} | later, 200, headers),
    )
    assert bool(lost.not_stored(experiment)) is is_lost


@pytest.mark.parametrize(
    ("before", "after", "took_effect"),
    [
        ({"id": 1, "stock": 9}, {"id": 1, "stock": 4}, True),
        ({"id": 1, "tries": 9}, {"id": 1, "tries": 10}, False),
        ([], [{"id": 2, "note": "abcdefghi"}], True),
        ([], [{"id": 2, "note": "abcdefghi", "status": "declined"}], False),
    ],
)
def test_a_change_counts_only_if_it_carries_what_was_refused(before, after, took_effect):
    sent = {BODY: {"note": "abcdefghi", "quantity": 5}}
    assert any(partial.effects(sent, answer(before), answer(after))) is took_effect


def listed(*ids):
    return [{"id": each, "level": each % 3} for each in ids]


def of_a_list(about, role, *answers, again=(1, 2, 3, 4, 5)):
    rows = [(role, "GET /things", values, listed(*ids)) for values, ids in answers]
    whole = (WHOLE, "GET /things", {}, listed(1, 2, 3, 4, 5))
    return seen(about, whole, *rows, (WHOLE_AGAIN, "GET /things", {}, listed(*again)))


@pytest.mark.parametrize(
    ("pages", "problem"),
    [
        ([(1, 2), (3, 4), (5,)], None),
        ([(5, 1), (3, 2)], None),
        ([(1, 2), (2, 3)], "pages repeat items"),
        ([(1, 2), (4, 5)], "pages leave items out"),
        ([(1, 2), (3, 4), ()], "pages leave items out"),
    ],
)
def test_pages_give_the_list_once(pages, problem):
    answers = [({}, page) for page in pages]
    finding = paging.paging(of_a_list("limit", paging.PAGE, *answers))
    assert (finding and finding.message) == problem
    assert paging.paging(of_a_list("limit", paging.PAGE, *answers, again=(1, 2, 3, 4))) is None


@pytest.mark.parametrize(
    ("ones", "twos", "wrong"),
    [((1, 4), (2, 5), False), ((1, 2, 4, 5), (2, 5), False), ((1,), (2, 5), True), ((1, 2, 4), (1, 2, 5), True)],
    ids=["equal", "threshold", "drops", "ignored"],
)
def test_a_filter_is_wrong_only_in_every_usual_meaning(ones, twos, wrong):
    about = filters.Filter(ASKED, filters.EQUAL, ("level",)).about
    experiment = of_a_list(about, filters.FILTERED, ({ASKED: 1}, ones), ({ASKED: 2}, twos))
    assert bool(filters.filtering(experiment)) is wrong


@pytest.mark.parametrize(
    ("values", "ways"),
    [
        ([3, None, 20, 100], {1}),
        ([100, 20, 3, 45], set()),
        (["Zebra", "apple", "mango", "pear", "Émile"], {1}),
        (["low", "medium", "high"], {1, -1}),
        (["mango", "apple", "pear", "fig"], set()),
    ],
)
def test_an_order_is_held_to_what_every_collation_agrees_on(values, ways):
    assert orders.directions([{"by": each} for each in values], ("by",)) == ways


def test_a_list_of_a_round_length_may_have_been_cut():
    assert Listing(answer(listed(*range(13)))).is_whole
    assert not Listing(answer(listed(*range(20)))).is_whole
    assert not Listing(answer({"items": listed(1, 2), "total": 3})).is_whole


@pytest.mark.parametrize(("named", "is_wrong"), [("abcdef", True), (7, True), (" AbcDef ", False)])
def test_a_deletion_counts_only_if_it_names_the_item_as_stored(named, is_wrong):
    tag = {"name": "abcdef"}
    experiment = seen(
        "",
        (members.CREATE, "POST /tags", {BODY: {"name": " AbcDef "}}, tag, 201),
        (WHOLE, "GET /tags", {}, [tag]),
        (members.DELETE, "DELETE /tags/{key}", {Slot.of(Location.PATH, "key"): named}, {}),
        (members.GONE, "GET /tags/{key}", {}, {}, 404),
        (WHOLE_AGAIN, "GET /tags", {}, [tag]),
    )
    assert bool(members.deleted(experiment)) is is_wrong
