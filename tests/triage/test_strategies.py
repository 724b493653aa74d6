"""The paper's five strategies."""

from random import Random

import pytest

from resthound.model.errors import UsageError
from resthound.triage.payload import STEPS, parse_payload
from resthound.triage.settings import PayloadSettings
from tests.support.failures import GENERIC, groups, hop, spec_of, summary_of
from tests.support.traffic import exchange, span

# Operation, body, and the service that failed. The last two called no service.
FAILURES = [
    ("/a", GENERIC, "stock"),
    ("/b", GENERIC, "stock"),
    ("/a", GENERIC, "orders"),
    ("/a", "something else", "stock"),
    ("/a", GENERIC, None),
    ("/b", GENERIC, None),
]


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("payload_only", [[1, 2, 3, 5, 6], [4]]),
        ("operation_only", [[1, 3, 4, 5], [2, 6]]),
        ("trace_payload", [[1, 2], [3], [4], [5, 6]]),
        ("trace_operation", [[1, 4], [2], [3], [5], [6]]),
        ("hybrid", [[1, 2], [3], [4], [5], [6]]),
    ],
)
def test_each_strategy_applies_its_criteria(tmp_path, strategy, expected):
    exchanges, spans = [], []
    for number, (path, body, service) in enumerate(FAILURES, 1):
        exchanges.append(exchange(number, f"GET {path}", 500, body))
        spans.append(span(number, "g", None, "gateway", 500))
        spans += hop(number, "s", "g", "gateway", service, 500) if service else []
    summary = summary_of(tmp_path, exchanges, spans, spec=spec_of("GET /a", "GET /b"), strategy=strategy)
    assert groups(summary) == expected
    assert len({fault.id for fault in summary.faults}) == summary.counts_by_strategy[strategy].total == len(expected)
    assert summary.faults[0].origin.downstream is True
    assert summary.count(downstream=None) == 0


def test_a_partial_path_is_compatible_with_a_whole_one(tmp_path):
    spans = [*hop(1, "o", "g", "gateway", "orders", 500), *hop(1, "s", "o", "orders", "stock", 500, at=2)]
    spans += hop(2, "o", "g", "gateway", "orders", 500)
    exchanges = [exchange(number, "GET /a", 500, GENERIC) for number in (1, 2)]
    assert groups(summary_of(tmp_path, exchanges, spans, strategy="hybrid", target="gateway")) == [[1, 2]]


def test_ids_and_times_are_masked_unless_the_system_says_otherwise(tmp_path):
    exchanges = [exchange(n, "GET /a", 500, f'{{"at":"2024-05-0{n}T10:00:0{n}Z","id":{n}}}') for n in (1, 2)]
    assert groups(summary_of(tmp_path, exchanges, strategy="payload_only")) == [[1, 2]]
    raw = {"payload": {"threshold": 0.7, "preprocess": "none"}}
    assert groups(summary_of(tmp_path, exchanges, strategy="payload_only", settings=raw)) == [[1], [2]]


def test_only_the_paper_counts_a_501(tmp_path):
    summary = summary_of(tmp_path, [exchange(1, "GET /a", 501)])
    assert (summary.faults, summary.failures, summary.counts_by_strategy["hybrid"].total) == ((), (), 1)


@pytest.mark.parametrize("threshold", [0, 0.3, 0.7, 1])
def test_the_index_buckets_as_comparing_with_every_bucket_would(tmp_path, threshold):
    chance = Random(1)
    bodies = [set(chance.sample("abcdefghijkl", chance.randint(1, 10))) for _ in range(200)]
    statuses = [chance.choice((500, 503)) for _ in bodies]
    buckets = []
    for number in sorted(range(len(bodies)), key=statuses.__getitem__):
        scores = [len(bodies[number] & bodies[one[0]]) / len(bodies[number] | bodies[one[0]]) for one in buckets]
        if scores and max(scores) >= threshold:
            buckets[scores.index(max(scores))].append(number)
        else:
            buckets.append([number])
    exchanges = [exchange(at + 1, "GET /a", statuses[at], " ".join(body)) for at, body in enumerate(bodies)]
    summary = summary_of(tmp_path, exchanges, strategy="payload_only", payload=PayloadSettings(threshold))
    assert groups(summary) == sorted(sorted(number + 1 for number in bucket) for bucket in buckets)


@pytest.mark.parametrize("data", [{"threshold": 7}, {"threshold": "high"}, {"preprocess": ["mesage"]}])
def test_bad_payload_settings_are_refused(data):
    with pytest.raises(UsageError, match="here: "):
        parse_payload(data, "here")


def test_masking_reads_a_stack_frame_by_frame_with_the_same_result():
    frames = "at a.B.c(B.java:12)\\n\\tat d.e(F.java:7) 2026-01-02T03:04:05Z (9f8e7d6c5b)" + "x " * 300 + "41)"
    assert STEPS["mask"](frames) == "at a.B.c(B.java:#)\\n\\tat d.e(F.java:#) # (#)" + "x " * 300 + "#)"


@pytest.mark.parametrize(("inbound", "expected"), [(False, [[1], [2]]), (True, [[1, 2]])], ids=["mesh", "sdk"])
def test_the_targets_inbound_span_joins_its_own_failures_where_the_papers_mesh_would_not(tmp_path, inbound, expected):
    """The difference that docs/papers.md states. Each fails in the target, after a good call to another service."""
    spans = [*hop(1, "s", "g", "gateway", "stock", 200), *hop(2, "o", "g", "gateway", "orders", 200)]
    spans += [span(number, "g", None, "gateway", 500) for number in (1, 2) if inbound]
    exchanges = [exchange(number, "GET /a", 500, GENERIC) for number in (1, 2)]
    assert groups(summary_of(tmp_path, exchanges, spans, strategy="hybrid", target="gateway")) == expected
