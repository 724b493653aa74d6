import pytest

from resthound.checks.calls.effects import AFTER, BEFORE, CONTROL, IDLE, TRIAL, rounds_of
from resthound.checks.calls.side_effects import finding
from resthound.checks.readings import Call
from resthound.model.injections import Injection, InjectionKind
from resthound.model.slots import BODY
from resthound.model.steps import Step
from tests.support.traffic import exchange

ERROR, LOST = (Injection("stock", kind, "POST") for kind in (InjectionKind.ERROR, InjectionKind.LOST_REPLY))
READ = Injection("stock", InjectionKind.ERROR, "GET")
BLANK = {"status": None, "data": None}
PLACED, FAILED = {"id": 1, "status": "placed"}, {"id": 1, "status": "failed"}


def one_round(role, status, left, orders, injection=None, reply=PLACED, quantity=1):
    """Ordering usually takes the stock from 10 to 8, and lists one order."""

    def reads(phase, left, orders):
        bodies = {"GET /stock": {"left": left, "version": 3 * (phase == AFTER)}, "GET /orders": orders}
        return [Call(phase, exchange(1, line, 200, body), Step(line)) for line, body in bodies.items()]

    step = Step("POST /orders", {BODY: {"quantity": quantity}}, injection=injection)
    return [
        *reads(BEFORE, 10, []),
        Call(role, exchange(1, "POST /orders", status, reply), step),
        *reads(AFTER, left, orders),
    ]


@pytest.mark.parametrize(
    ("trial", "check"),
    [
        ((201, 6, [PLACED], LOST), "duplicate_write"),
        ((201, 8, [PLACED], LOST), None),
        ((201, 10, [PLACED], ERROR), "lost_write"),
        ((202, 10, [PLACED], ERROR), None),
        ((201, 10, [PLACED], ERROR, {"status": "waiting"}), None),
        ((200, 10, [], ERROR, BLANK), "lost_write"),
        ((200, 10, [], ERROR, b""), "lost_write"),
        ((200, 10, [], ERROR, {"status": None, "message": "try later"}), None),
        ((202, 10, [], ERROR, BLANK), None),
        ((200, 8, [], LOST, BLANK), "partial_write"),
        ((200, 8, [], READ, BLANK), "partial_write"),
        ((200, 8, [PLACED], LOST, BLANK), None),
        ((200, 10, [], READ, BLANK), None),
        ((201, 10, [PLACED], READ), None),  # it may do without what it could not look up
        ((502, 8, [], ERROR), "partial_write"),
        ((502, 8, [], LOST), "partial_write"),
        ((402, 8, [FAILED]), "partial_write"),
        ((406, 8, [PLACED]), None),
        ((502, 8, [PLACED], LOST), None),  # only the reply was lost
        ((502, 10, [FAILED], ERROR), None),  # the attempt is on record, and was undone
        ((502, 10, [], ERROR), None),
    ],
)
def test_a_trial_is_judged_against_what_the_controls_did(trial, check):
    found = finding(rounds_of(one_round(CONTROL, 201, 8, [PLACED]) * 2 + one_round(TRIAL, *trial)))
    assert (found and found.check) == check


@pytest.mark.parametrize(("quantity", "is_twice"), [(1, True), (2, False), (3, False)])
def test_a_number_that_moves_by_twice_the_quantity_is_suspect(quantity, is_twice):
    found = finding(rounds_of(one_round(CONTROL, 201, 8, [PLACED], quantity=quantity) * 2))
    assert bool(found and found.by_number) == is_twice


def test_a_new_item_on_a_full_page_is_an_effect():
    def paged(role, status, injection=None):
        before, after = (
            Call(phase, exchange(1, "GET /a", 200, [{"id": n + 1}, {"id": n}]), Step("GET /a"))
            for n, phase in enumerate((BEFORE, AFTER))
        )
        return [before, Call(role, exchange(1, "POST /a", status, {}), Step("POST /a", injection=injection)), after]

    assert finding(rounds_of(paged(CONTROL, 201) * 2 + paged(TRIAL, 502, ERROR))).check == "partial_write"


def test_a_count_of_views_is_no_effect():
    def viewed(role, status, injection=None):
        reads = [
            Call(phase, exchange(1, "GET /a", 200, {"views": n}), Step("GET /a"))
            for n, phase in enumerate((IDLE, BEFORE, AFTER))
        ]
        return [
            *reads[:2],
            Call(role, exchange(1, "POST /a", status, {}), Step("POST /a", injection=injection)),
            reads[2],
        ]

    assert finding(rounds_of(viewed(CONTROL, 201) * 2 + viewed(TRIAL, 502, ERROR))) is None


def test_a_change_on_which_the_controls_differ_proves_nothing():
    controls = one_round(CONTROL, 201, 8, [PLACED]) + one_round(CONTROL, 201, 7, [PLACED])
    assert finding(rounds_of(controls + one_round(TRIAL, 502, 8, [], ERROR))) is None


@pytest.mark.parametrize(
    ("second", "quantity", "kind"), [("placed", 1, "repeated"), ("placed", 2, None), ("fee", 1, None)]
)
def test_two_equal_items_are_a_duplicate_unless_two_were_asked_for(second, quantity, kind):
    found = finding(rounds_of(one_round(CONTROL, 201, 8, [PLACED, {"id": 2, "status": second}], quantity=quantity) * 2))
    assert (found and found.kind) == kind
