import pytest

from resthound.model.envelopes import Envelopes
from resthound.store.reader import Recording
from tests.support.traffic import exchange, recording_of


def refusals(*bodies):
    envelopes = Envelopes()
    return [envelopes.opened(exchange(reply=body)).refusal for body in bodies]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"success": False, "code": 404, "msg": "order not found", "data": None}, 404),
        ({"ok": False, "error": "channel_not_found"}, 400),
        ({"success": False}, 400),
        ({"status": "error", "message": "no"}, 400),
        ({"code": 401, "msg": "log in"}, 401),
        ({"code": 500, "msg": "that name is taken"}, 400),
        ({"error": {"message": "no"}}, 400),
        ({"data": None, "errors": [{"message": "x" * 900}], "success": False}, 400),
        ({"success": True, "code": 0, "msg": "ok", "data": None}, None),
        ({"code": 200, "msg": "deleted"}, None),
        ({"id": 4, "success": False, "message": "the build failed"}, None),
        ({"status": "failed", "error": "out of memory", "name": "nightly"}, None),
        ({"status": "pending", "message": "queued"}, None),
        ({"errors": [], "message": "valid"}, None),
        ({"errors": 3}, None),
        ([{"success": False}], None),
    ],
)
def test_a_refusal_that_says_so(body, status):
    assert refusals(body) == [status]


@pytest.mark.parametrize(("yes", "no"), [(1, 0), (0, 1), ("0", "10021")])
def test_the_code_that_comes_with_data_means_yes(yes, no):
    served, done, refused = (
        {"status": code, "msg": "words", "data": data} for code, data in ((yes, {"id": 1}), (yes, None), (no, None))
    )
    assert refusals(refused, served, done, refused) == [None, None, None, 400]


def test_a_recording_judges_an_early_reply_by_later_ones(tmp_path):
    bodies = [{"status": 0, "msg": "No content", "data": None}, {"status": 1, "msg": "Success", "data": [1]}]
    recording_of(tmp_path / "a.rec", [exchange(n, reply=body) for n, body in enumerate(bodies, 1)])
    with Recording(tmp_path / "a.rec") as recording:
        assert not recording.exchange(1).succeeded
        assert [each.succeeded for each in recording.exchanges()] == [False, True]


def test_a_list_of_errors_that_was_asked_for_is_data():
    body = {"errors": [{"text": "disk full"}], "total": 1}
    asked, other = (exchange(1, line, reply=body) for line in ("GET /errors", "GET /orders"))
    assert (Envelopes().opened(asked).refusal, Envelopes().opened(other).refusal) == (None, 400)
