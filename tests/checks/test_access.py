"""The conditions of `cross_user_access` and `race`, on experiments written by hand."""

import json

import pytest

from resthound.checks import access, races
from resthound.checks.readings import Call
from resthound.model.http import Exchange, Request
from resthound.model.slots import BODY, Location, Slot
from resthound.model.steps import Step
from tests.support.servers import reply

BOX = {"id": 7, "label": "qzwxecrv", "coins": 50}
_OWNERS = ("set_up", "owner_read", "owner_list", "owner_update", "before", "again", "after", "received")


def experiment(*lines):
    """Each line is a role, a request, a status, the reply's body and perhaps the request's."""
    calls = []
    for number, (role, line, status, body, *sent) in enumerate(lines, 1):
        method, path = line.split()
        values = {Slot.of(Location.PATH, "id"): 7} if "7" in path else {}
        values |= {BODY: sent[0]} if sent else {}
        user = "alice" if role in _OWNERS else "bob"
        step = Step(line.replace("7", "{id}"), values, identity=user)
        request = Request(method, path.encode(), body=json.dumps(sent[0]).encode() if sent else b"")
        calls.append(Call(role, Exchange(number, request, reply(status, body)), step))
    return calls


def access_kind(*lines, about="direct"):
    found = access.finding(experiment(("set_up", "POST /boxes", 201, BOX), *lines), about)
    return found and found.kind


def lists(own, other):
    items = ([{"id": each} for each in ids] for ids in (own, other))
    return [
        (role, "GET /boxes", 200, {"items": each})
        for role, each in zip(("owner_list", "other_list"), items, strict=True)
    ]


REFUSED = [("owner_read", "GET /boxes/7", 200, BOX), ("other_read", "GET /boxes/7", 404, {})]
BEFORE = ("before", "GET /boxes/7", 200, BOX)
READ = [BEFORE, ("attempt", "GET /boxes/7", 200, BOX)]


def after(**changed):
    return "after", "GET /boxes/7", 200, BOX | changed


@pytest.mark.parametrize(
    ("own", "other", "kind"),
    [([7], [], "read"), ([7], [7], None), ([1, 2], [1, 2], None), ([1, 2], [3, 4], "read"), ([1, 2], [1, 3], None)],
    ids=["hidden", "shared", "past the first page", "pages apart", "pages that overlap"],
)
def test_a_list_shows_privacy_only_if_it_hides_the_object(own, other, kind):
    assert access_kind(*lists(own, other), *READ) == kind


def test_what_was_missing_only_before_the_owner_saw_it_may_have_come_late():
    assert access_kind(*reversed(lists([7], [])), *READ) is None
    assert access_kind(*reversed(REFUSED), *READ) is None


@pytest.mark.parametrize(("guest", "kind"), [(401, None), (200, "read")])
def test_what_anyone_may_read_is_public_unless_a_guest_is_one_more_user(guest, kind):
    anyone = [("anyone", "GET /boxes/7", 200, BOX), ("guest", "GET /boxes", guest, [])]
    assert access_kind(*lists([7], []), *READ, *anyone) == kind


@pytest.mark.parametrize(("body", "kind"), [([], None), ({"sizes": ["S", "M"]}, None), ({"coins": 50}, "read")])
def test_a_read_must_show_something_of_the_owners(body, kind):
    reads = [(role, "GET /boxes/7/info", 200, body) for role in ("before", "attempt")]
    assert access_kind(*REFUSED, *reads) == kind


@pytest.mark.parametrize(("label", "kind"), [(BOX["label"], "read"), ("somebody else's", None)])
def test_an_equal_id_in_another_collection_may_name_another_object(label, kind):
    made = ("set_up", "POST /boxes", 201, BOX, {"label": BOX["label"]})
    reads = [(role, "GET /public/boxes/7", 200, BOX | {"label": label}) for role in ("before", "attempt")]
    found = access.finding(experiment(made, *REFUSED, *reads), "direct")
    assert (found and found.kind) == kind


def test_a_write_needs_an_effect_that_does_not_come_by_itself():
    shake = ("attempt", "POST /boxes/7/shake", 200, {})
    assert access_kind(*REFUSED, BEFORE, shake, after(coins=49)) == "action"
    assert access_kind(*REFUSED, BEFORE, shake, after()) is None
    assert access_kind(*REFUSED, BEFORE, ("again", *after(coins=51)[1:]), shake, after(coins=52)) is None


def test_a_refused_update_speaks_against_a_deletion_but_not_against_a_like():
    guarded = [("other_update", "PUT /boxes/7", 403, {}), ("owner_update", "PUT /boxes/7", 200, BOX), BEFORE]
    assert (
        access_kind(*guarded, ("attempt", "DELETE /boxes/7", 204, b""), ("after", "GET /boxes/7", 404, {})) == "delete"
    )
    assert access_kind(*guarded, ("attempt", "POST /boxes/7/like", 200, {}), after(coins=51)) is None


@pytest.mark.parametrize("form", ["reference", "one_of_two"])
@pytest.mark.parametrize(("coins", "kind"), [(55, None), (45, "reference")])
def test_a_user_may_give_to_another_but_not_take(form, coins, kind):
    transfer = ("attempt", "POST /transfers", 200, {}, {"box": 7, "coins": 5})
    assert access_kind(*REFUSED, BEFORE, transfer, after(coins=coins), about=f"{form} body.box") == kind


def race_kind(*lines):
    found = races.finding(experiment(*lines))
    return found and found.kind


def writes(role, *statuses, line="POST /boxes/7/open"):
    return [(role, line, status, {}) for status in statuses]


@pytest.mark.parametrize(
    ("serial", "raced", "more", "kind"),
    [
        (409, (200, 200), 409, "done_twice"),
        (409, (200, 409), 409, None),
        (409, (200, 202), 409, None),
        (409, (200, 200), 200, None),
        (429, (200, 200), 429, None),
        (200, (200, 500), 200, "crash"),
        (200, (200, 503), 200, None),
        (500, (200, 500), 500, None),
    ],
)
def test_a_race_is_held_against_the_same_requests_in_turn(serial, raced, more, kind):
    assert race_kind(*writes("in_turn", 200, serial), *writes("at_once", *raced), *writes("one_more", more)) == kind


def test_two_deletions_that_both_succeed_are_harmless():
    statuses = {"in_turn": (204, 404), "at_once": (204, 204), "one_more": (404,)}
    assert (
        race_kind(*(each for role in statuses for each in writes(role, *statuses[role], line="DELETE /boxes/7")))
        is None
    )


@pytest.mark.parametrize(
    ("coins", "statuses", "kind"),
    [
        ((1, 2, 3, 4, 4), (200, 200, 200), "lost_update"),
        ((1, 2, 5, 6, 6), (200, 200, 200), None),
        ((1, 2, 3, 4, 4), (200, 409, 409), None),
        ((1, 2, 3, 3, 3), (200, 200, 200), None),
        ((1, 2, 3, 4, 5), (200, 200, 200), None),
    ],
    ids=["lost", "all counted", "the others were refused", "a cap", "reads count, or the rest comes late"],
)
def test_an_update_is_lost_only_if_every_control_holds(coins, statuses, kind):
    reads = [(role, "GET /boxes/7", 200, BOX | {"coins": each}) for role, each in zip(races.READS, coins, strict=True)]
    assert (
        race_kind(*writes("in_turn", 200, 200), *writes("at_once", *statuses), *writes("one_more", 200), *reads) == kind
    )
