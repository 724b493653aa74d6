import math
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from resthound.model.api import SpecSource
from resthound.model.code import CodeSample, Count
from resthound.model.errors import UsageError
from resthound.model.http import Exchange, NoResponse, Request, Response, Silence
from resthound.model.slots import BODY, Location, Slot
from resthound.model.steps import Intent, Ref, Step
from resthound.model.traces import Thrown
from resthound.store.reader import Recording
from tests.support.traffic import exchange, recording_of, span

ID = Slot.of(Location.PATH, "id")


def test_exchanges_come_back_byte_for_byte_in_order_of_id(tmp_path):
    odd = Request("g\ud800t", b"/%zz \xff/../", ((b"X", b"\0\xfe"), (b"X", b"")), b"\xff\xfe\0")
    exchanges = [
        Exchange(
            1, odd, Response(599, ((b"a", b"\x80"),), b"\x00\x9f", truncated=True), 1.5, 0.25, "a" * 32, "r\udc80"
        ),
        Exchange(2, odd, NoResponse(Silence.GARBLED, "\ud800")),
        exchange(3),
    ]
    with Recording(recording_of(tmp_path / "r", reversed(exchanges))) as recording:
        assert list(recording.exchanges()) == exchanges
        assert (recording.count, recording.exchange(2), recording.spec) == (3, exchanges[1], None)
        with pytest.raises(UsageError, match="no exchange 4"):
            recording.exchange(4)


@pytest.mark.parametrize(
    "value",
    [None, True, 1.0, -0.0, 2**64, -(2**63) - 1, "\ud83d\ude00", {"\udc00": [1, {"a": "\0"}]}, [math.nan, -math.inf]],
    ids=ascii,
)
def test_steps_come_back_exactly(tmp_path, value):
    odd_slot = Slot.of(Location.QUERY, "\ud800") if value == 2**64 else ID
    step = Step(
        "PUT /a", {BODY: value, odd_slot: 1}, {ID: Ref(4, BODY, True)}, "a/b", b"\xff", "x", Intent.SHRINK, "n", (2,)
    )
    with Recording(recording_of(tmp_path / "r", [exchange(1), exchange(2)], steps={2: step})) as recording:
        assert ascii(list(recording.steps())) == ascii([(2, step)])
        assert recording.step(1) is None


def test_an_integer_too_long_to_print_comes_back(tmp_path):
    step = Step("GET /", {BODY: -(10**5000)})
    with Recording(recording_of(tmp_path / "r", [exchange()], steps={1: step})) as recording:
        assert recording.step(1) == step


def test_a_step_nested_too_deep_costs_only_itself(tmp_path):
    value = []
    for _ in range(500_000):  # too deep for any version of Python
        value = [value]
    steps = {1: Step("GET /", {BODY: value}), 2: Step("GET /")}
    with Recording(recording_of(tmp_path / "r", map(exchange, (1, 2)), steps=steps)) as recording:
        assert (recording.count, dict(recording.steps())) == (2, {2: steps[2]})


def test_spec_settings_and_samples_come_back(tmp_path):
    spec = SpecSource("b.yaml", {"a\udcff.yaml": b"\xff", "b.yaml": b"openapi: 3"})
    samples = [CodeSample("stock", 1.0, Count(1, 2)), CodeSample("stock", 2.0, branch=Count(0, 0))]
    settings = {"source": "test", "seed": 2**70, "cases": {"4": [1, 4]}}
    with Recording(recording_of(tmp_path / "r", spec=spec, samples=samples[::-1], settings=settings)) as recording:
        assert (recording.spec, recording.code_samples(), recording.settings) == (spec, samples, settings)


def test_spans_are_stored_once_and_grouped_by_trace(tmp_path):
    failed = span(1, "b", "a", "stock", 500, exceptions=(Thrown("E", "m", "s"),), attributes={"a": 1.0, "b": True})
    odd = span(2, name="\ud800", attributes={"big": 2**80})
    spans = [span(1), odd, failed, failed]
    with Recording(recording_of(tmp_path / "r", map(exchange, (1, 2, 3)), spans=spans)) as recording:
        assert list(recording.spans()) == [span(1), failed, odd]
        assert recording.trace(exchange(1)) == (span(1), failed)
        assert (recording.span_count, recording.traced_ids(), with_errors(recording)) == (3, {1, 2}, {1})


def test_a_trace_is_found_by_the_request_id_that_envoy_rewrote(tmp_path):
    sent = exchange(1, request_id="11111111-2222-4333-8444-555555555555")
    spans = [span(9, request_id="11111111-2222-9333-8444-555555555555"), span(9, "b", "a", "stock", 500)]
    own_trace = replace(sent, id=2, trace_id=span(2).trace_id)
    with Recording(recording_of(tmp_path / "r", [sent, own_trace], spans=[*spans, span(2)])) as recording:
        assert recording.trace(sent) == tuple(spans)
        assert (recording.traced_ids(), with_errors(recording)) == ({1, 2}, {1})


@pytest.mark.parametrize(("trace", "traced"), [(1, {1}), (9, set())])
def test_a_request_id_that_several_requests_carry_names_no_trace(tmp_path, trace, traced):
    sent = [exchange(number, request_id="suite") for number in (1, 2)]
    with Recording(
        recording_of(tmp_path / "r", sent, spans=[span(trace, status=500, request_id="suite")])
    ) as recording:
        assert recording.traced_ids() == with_errors(recording) == traced


def with_errors(recording):
    return {one.id for one in recording.exchanges() if any(each.error for each in recording.trace(one))}


def test_cells_have_the_types_that_a_query_expects(tmp_path):
    path = recording_of(tmp_path / "run.rec", [exchange(1)], spans=[span()])
    with closing(sqlite3.connect(path)) as database:
        kinds = "typeof(silence), typeof(detail), typeof(target), typeof(spans.request_key), typeof(span)"
        assert database.execute(f"SELECT {kinds} FROM exchanges, spans").fetchall() == [
            ("null", "null", "blob", "null", "blob")
        ]
