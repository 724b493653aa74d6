import json

from resthound.capture.har import numbered, parse_har


def entry(url="http://api.test/songs", method="GET", status=200, *, request=None, response=None, **fields):
    content = {"size": 2, "mimeType": "application/json", "text": "{}"}
    return {
        "startedDateTime": "2026-01-01T11:00:00.500+01:00",
        "time": 250,
        "request": {"method": method, "url": url, "headers": []} | (request or {}),
        "response": {"status": status, "headers": [], "content": content} | (response or {}),
    } | fields


def pairs(named):
    return [{"name": name, "value": value} for name, value in named.items()]


def har(*entries):
    return json.dumps({"log": {"version": "1.2", "entries": entries}}).encode()


def read_har(data, name):
    return numbered([exchange for _, exchange in parse_har(data, name).exchanges])
