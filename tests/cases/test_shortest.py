from resthound.cases.shortest import case_of
from resthound.model.faults import Check, Failure, Fault, Origin
from resthound.model.slots import BODY, Location, Slot
from resthound.model.steps import Ref, Step
from resthound.store.reader import Recording
from tests.support.traffic import exchange, recording_of

ID, PRICE = Slot.of(Location.PATH, "id"), BODY.child("price")
EXCHANGES = [
    *map(exchange, range(1, 5)),
    exchange(5, "GET /long?query", 500),
    exchange(6, "GET /a", 500),
    exchange(7, "GET /a", 500),
]


def case(folder, failures=(), check=Check.SERVER_ERROR, **contents):
    fault = Fault("f", check, "", Origin(None, None, ""), (5, 6), (), "")
    with Recording(recording_of(folder / "r.rec", EXCHANGES, **contents)) as recording:
        return [each.id for each in case_of(recording, fault, failures)]


def test_the_smallest_request_is_chosen(tmp_path):
    assert case(tmp_path) == [6]


def test_a_shrunk_case_comes_first(tmp_path):
    assert case(tmp_path, settings={"cases": {"5": [2, 7], "1": [1]}}) == [2, 7]


def test_ids_and_order_are_followed_but_not_a_borrowed_price(tmp_path):
    last = Step(
        "PUT /{id}", {ID: 1, BODY: {"price": 5}}, {ID: Ref(3, BODY.child("id")), PRICE: Ref(2, PRICE)}, after=(4,)
    )
    steps = {5: last, 6: last, 3: Step("POST /", after=(1,))}
    assert case(tmp_path, steps=steps) == [1, 3, 4, 6]


def test_what_a_verdict_rests_on_is_included(tmp_path):
    failures = [Failure(Check.USE_AFTER_DELETE, number, None, "", related=(2,)) for number in (5, 6)]
    assert case(tmp_path, failures, Check.USE_AFTER_DELETE) == [2, 6]
