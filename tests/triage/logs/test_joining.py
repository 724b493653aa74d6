from dataclasses import replace

import pytest

from resthound.model.logs import Level, LogRecord
from resthound.model.traces import Thrown
from resthound.triage.logs.errors import cause_among, thrown_of
from resthound.triage.logs.flights import flight_of
from resthound.triage.logs.joining import join
from tests.support.traffic import exchange, trace_id_of

T = 1_700_000_000.0


def sent(number, start, status=500, line=None, seconds=0.01, **more):
    return exchange(number, line or f"GET /r{number}", status, started=T + start, seconds=seconds, **more)


def error(name, arrived, message="failed", written=None, **fields):
    stack = f'Traceback (most recent call last):\n  File "/app/a.py", line 3, in {name}\n    x\nKeyError: 1'
    stamp = {} if written is None else {"written": T + written, "tick": 0.001}
    time = 0.0 if arrived is None else T + arrived
    return LogRecord(time, level=Level.ERROR, message=message, exception=Thrown("", name, stack), **stamp, **fields)


def joined(exchanges, records):
    found = join([flight_of(each, f"{each.request.method} {each.request.path}") for each in exchanges], records)
    return {number: [each.exception.message for each in own] for number, own in found.records.items()}


AT_ONCE = [
    sent(1, 0, reply="It has been logged (ID 38ca9cc5283b0ebc)", reply_headers={"X-Request-Id": "r7"}),
    sent(2, 0),
]


@pytest.mark.parametrize(
    "marks",
    [
        {"trace_id": trace_id_of(1)},
        {"message": f"[shop,{trace_id_of(1)},abc] failed"},
        {"request_id": "r7"},
        {"message": "Error handling a request: 38ca9cc5283b0ebc"},
        {"message": "Exception on /r1 [GET]"},
        {"path": "/r1"},
    ],
)
def test_a_record_that_names_its_request_is_joined_whatever_else_is_under_way(marks):
    assert joined(AT_ONCE, [error("a", 0.005, **marks)]) == {1: ["a"]}


@pytest.mark.parametrize("message", ["failed", "Exception on /r10 [GET]", "Exception on /x/r1 [GET]"])
def test_a_record_that_two_failures_could_have_logged_is_neithers(message):
    assert joined(AT_ONCE, [error("a", 0.005, message)]) == {}


def test_a_request_sent_again_alone_claims_its_first_record():
    exchanges = [sent(1, 0), sent(2, 0), sent(3, 1, line="GET /r2")]
    assert joined(exchanges, [error("a", 0.004), error("b", 0.005), error("b", 1.005)]) == {2: ["b"], 3: ["b"]}


def test_a_record_may_follow_its_reply_but_is_never_given_to_the_next_failure():
    assert joined([sent(1, 0), sent(2, 0.011, 200), sent(3, 1)], [error("a", 0.015), error("b", 1.4)]) == {
        1: ["a"],
        3: ["b"],
    }
    assert joined([sent(1, 0), sent(2, 0.011)], [error("a", 0.015), error("b", 0.025)]) == {}


FAILURES = [sent(number, number) for number in range(1, 9)]
OWN = {number: [f"e{number}"] for number in range(1, 9)}


@pytest.mark.parametrize(
    "times",
    [
        lambda at: (8.005, at),  # a buffer emptied at the end
        lambda at: (at + 1, at),  # always late
        lambda at: (at, at + 3),  # a clock that is ahead
        lambda at: (at, at - 30),
        lambda at: (None, at + 5.5 * 3600),  # a finished file, in an unknown zone
        lambda at: (None, (T + at) % 86400 - T),  # without dates
    ],
)
def test_a_stated_time_is_used_whatever_the_delay_or_the_clock(times):
    records = [error(f"e{n}", times(n + 0.005)[0], written=times(n + 0.005)[1]) for n in range(1, 9)]
    assert joined(FAILURES, records) == OWN


def test_buffered_records_without_times_are_joined_only_if_they_name_their_requests():
    def arrivals(message):
        return [error(f"e{n}", (n + 3) // 4 * 4 + 0.005, message.format(n)) for n in range(1, 9)]

    assert joined(FAILURES, arrivals("failed")) == {}
    assert joined(FAILURES, arrivals("Exception on /r{} [GET]")) == OWN


def test_output_that_is_always_one_record_behind_is_found_out_by_repeats():
    exchanges = [sent(number, number, line=f"GET /r{number // 2}") for number in range(8)]
    assert joined(exchanges, [error(f"e{number // 2}", number + 1.005) for number in range(7)]) == {}


def traffic(statuses, count=400):
    return [sent(n + 1, n * 0.05, statuses.get(n % 20, 200), f"GET /op{n % 20}", 0.045) for n in range(count)]


@pytest.mark.parametrize("period", [0.013, 0.37, 1.31, 7.7])
def test_a_background_job_is_no_evidence(period):
    noise = [error("job", 0.01 + step * period) for step in range(int(19 / period))]
    assert joined(traffic({0: 500, 7: 500}), noise) == {}


def test_noise_does_not_hide_a_failures_own_stack():
    noise = [error("job", step * 0.37) for step in range(50)]
    found = joined(traffic({7: 500}), noise + [error("own", second + 0.36) for second in range(20)])
    assert found == {second * 20 + 8: ["own"] for second in range(20)}


def test_an_error_that_a_repeat_does_not_bring_again_was_a_coincidence():
    assert joined([sent(1, 0), sent(2, 1, line="GET /r1")], [error("job", 0.005)]) == {}


def test_a_success_gets_an_error_only_if_it_keeps_coming_with_that_operation():
    records = [error("audit", second + 0.19) for second in range(6)]
    assert joined(traffic({}), records[:1]) == {}
    assert joined(traffic({}), records) == {second * 20 + 4: ["audit"] for second in range(6)}


def test_a_refusals_stack_is_not_given_to_the_success_beside_it():
    successes = traffic({})
    refusals = [sent(500 + second, second + 0.18, 400, f"GET /other{second}", 0.02) for second in range(6)]
    assert joined(successes + refusals, [error("invalid", second + 0.19) for second in range(6)]) == {}


def test_a_record_of_another_trace_is_not_joined_by_time():
    records = [error("a", 1.005, trace_id=trace_id_of(1)), error("job", 2.005, trace_id="f" * 32)]
    assert joined(FAILURES, records) == {1: ["a"]}


def test_the_cause_is_the_last_stack_of_the_service_that_logged_first():
    handled, fatal, caller = (
        error("h", 1, service="stock"),
        error("f", 2, service="stock"),
        error("c", 3, service="web"),
    )
    line = LogRecord(T, level=Level.ERROR, message="ERROR 500 GET /r1 10ms")
    assert cause_among([line, handled, fatal, caller], sent(1, 0)) is fatal
    assert cause_among([line], sent(1, 0)) is None


def test_an_error_without_a_stack_counts_where_it_adds_to_the_reply():
    line = LogRecord(T, level=Level.ERROR, message="2026/12/27 12:06:45 badge.go:73:Add() [E] badge slug is missing")
    assert thrown_of(cause_among([line], sent(1, 0))).message == "Add: badge slug is missing"
    assert cause_among([line], sent(1, 0, reply={"message": "badge slug is missing"})) is line
    assert cause_among([replace(line, message="ERROR handler failed")], sent(1, 0, reply="duplicate key")) is None
