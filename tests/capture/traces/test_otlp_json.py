import json

import pytest

from resthound.capture.traces import otlp
from resthound.capture.traces.decoding import UnreadableError
from tests.support.spans import otlp_json, otlp_span

ATTRIBUTES = {"http.request.method": "GET", "http.response.status_code": 503}
USUAL = json.dumps(otlp_json(otlp_span(attributes=ATTRIBUTES, events=[], status={})))
READERS = [otlp.from_json_text, lambda text: otlp.from_json(json.loads(text))]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {'"events": []': '"events": {}', '"status": {}': '"status": []'},
        {'"events": []': '"events": null', '"status": {}': '"status": null'},
        {'"503"': "503"},
        {'{"stringValue": "GET"}': '"GET"'},
        {'{"stringValue": "GET"}': '{"arrayValue": {"values": [{"stringValue": "GET"}]}}'},
        {'"attributes": [': '"attributes": [{"key": "x", "value": {"kvlistValue": {"values": []}}}, {"key": "y"}, '},
        {"resourceSpans": "batches", "scopeSpans": "instrumentationLibrarySpans"},
        {"Spans": "_spans", "Value": "_value", "traceId": "trace_id", "spanId": "span_id"},
        {'{"resourceSpans"': '\ufeff{"resourceSpans"'},
    ],
)
def test_every_spelling_gives_the_same_span(read, changes):
    text = USUAL
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    [span] = read(text.encode()).spans
    assert (span.service, span.method, span.status, span.error) == ("gateway", "GET", 503, True)


@pytest.mark.parametrize("damage", [b"\xff", b"\\ud800"])
def test_text_that_is_not_unicode_costs_no_span(damage):
    [span] = otlp.from_json_text(USUAL.encode().replace(b'"name": "GET"', b'"name": "GET %b"' % damage)).spans
    assert span.name in ("GET \ufffd", "GET ?")


@pytest.mark.parametrize("read", READERS)
def test_a_wrong_shape_is_named_by_its_place(read):
    with pytest.raises(UnreadableError, match=r"scopeSpans\[0\]\.spans\[0\]\.events"):
        read(USUAL.replace('"events": []', '"events": 7').encode())
