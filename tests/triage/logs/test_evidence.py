import json

import pytest

from resthound.model.faults import Check
from resthound.model.http import Silence
from resthound.model.logs import Level, LogRecord
from resthound.model.traces import Thrown
from resthound.triage.baseline import baseline_text, parse_baseline
from resthound.triage.novelty import QuickCauses
from tests.support.failures import groups, summary_of
from tests.support.traffic import exchange, trace_id_of


def logged(number, function, level=Level.ERROR, *, with_id=True):
    stack = Thrown(stack=f"TypeError: no price\n    at {function} (/app/shop.js:1:33)")
    return LogRecord(1_700_000_000.02 + number, "", level, "", stack, trace_id_of(number) if with_id else None)


@pytest.mark.parametrize("outcome", [Silence.DROPPED, 200])
def test_a_crash_is_named_by_its_stack_and_a_baseline_without_logs_accepts_it(tmp_path, outcome):
    exchanges, settings = [exchange(number, f"GET /a?n={number}", outcome) for number in (1, 2)], {"crashes": [1, 2]}
    known = baseline_text(summary_of(tmp_path, exchanges, settings=settings).faults, "origin")
    logs = [logged(1, "price", with_id=False), logged(2, "total", with_id=False)]
    baseline = parse_baseline(json.loads(known), "origin", "")
    faults = summary_of(tmp_path, exchanges, settings=settings, logs=logs, baseline=baseline).faults
    assert [(fault.title, fault.accepted) for fault in faults] == [
        (f"A service dies of TypeError in {function} (shop.js): no price", True) for function in ("price", "total")
    ]


def test_only_an_error_behind_a_2xx_is_a_masked_one(tmp_path):
    exchanges = [exchange(number, "GET /a", status) for number, status in enumerate((200, 200, 404), 1)]
    summary = summary_of(tmp_path, exchanges, logs=[logged(1, "a"), logged(2, "b", Level.WARNING), logged(3, "c")])
    assert groups(summary, Check.MASKED_ERROR) == [[1]]
    assert summary.faults[0].kind == "logged"


def test_during_a_run_a_random_reference_soon_stops_being_news_and_a_name_does_not():
    def kinds(words):
        causes = QuickCauses()
        return len({causes.key(exchange(1, "GET /a", 500, f"Invalid column, see {word}"), "GET /a") for word in words})

    assert kinds(["kQzWfPaa", "xmmbtrew", "ZZpqLmno", "hhTTpoqe", "LKJmnbvc"]) == 2
    assert kinds(["user_id", "tag_id", "NAME", "GRP", "createdAt"]) == 5
