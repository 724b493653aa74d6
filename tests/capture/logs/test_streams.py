"""The samples are what small programs wrote under Python 3.11, Java 17, Node 20, Go, .NET 10, Ruby and PHP."""

import json
from itertools import zip_longest
from pathlib import Path

import pytest

from resthound.capture.logs.streams import Stream
from resthound.capture.logs.texts import LONGEST_RECORD
from resthound.model.logs import Level
from resthound.triage.logs.errors import thrown_of
from resthound.triage.stacks import Owner, parse_stack

SAMPLES = Path(__file__).with_name("samples")
ROOT_CAUSES = {
    "python": [("KeyError", "price")] * 2,
    "java": [("java.lang.NumberFormatException", "Shop.price")] * 2,
    "node": [("TypeError", "price")] * 3,
    "go": [("panic", "main.price")] * 4,
    "dotnet": [("System.FormatException", "Shop.Price")],
    "dotnet-json": [("System.FormatException", "Shop.Price")],
    "ruby": [("NoMethodError", "Object#price")] * 3,
    "php": [("DivisionByZeroError", "price")] * 2,
}


def sample(name):
    return (SAMPLES / f"{name}.txt").read_text()


def read(text, piece=1 << 30):
    stream, data = Stream(), text.encode()
    found = [record for at in range(0, len(data), piece) for record in stream.add(data[at : at + piece], 1.0)]
    return found + stream.close()


def causes(records):
    thrown = [thrown_of(record) for record in records if record.exception]
    stacks = [(one.type, stack) for one in thrown if (stack := parse_stack(one.stack))]
    return [
        (stack.type or kind, next(frame.function for frame in stack.frames if frame.owner is Owner.APPLICATION))
        for kind, stack in stacks
    ]


DRESSES = {
    "plain": lambda line: line + "\n",
    "windows": lambda line: line + "\r\n",
    "coloured": lambda line: f"\x1b[31m{line}\x1b[0m\n",
    "compose": lambda line: f"\x1b[36mweb-1  | \x1b[0m{line}\n",
    "compose with times": lambda line: f"web-1  | 2026-12-27T12:00:00.123456789Z {line}\n",
    "kubectl": lambda line: f"[pod/web-5d9/web] {line}\n",
    "journal": lambda line: f"Dec 27 12:00:00 host web[12]: {line}\n",
    "docker's file": lambda line: json.dumps({"log": line + "\n", "stream": "stderr"}) + "\n",
}


@pytest.mark.parametrize("dress", DRESSES)
@pytest.mark.parametrize("language", ROOT_CAUSES)
def test_each_stack_is_one_record_with_its_root_cause(language, dress):
    records = read("".join(map(DRESSES[dress], sample(language).splitlines())), piece=97)
    assert causes(records) == ROOT_CAUSES[language]
    assert not any("GET /health" in record.exception.stack for record in records if record.exception)


def test_interleaved_services_are_kept_apart_and_named():
    lines = [[f"{name}-1 | {line}\n" for line in sample(name).splitlines()] for name in ROOT_CAUSES]
    records = read("".join(line for turn in zip_longest(*lines, fillvalue="") for line in turn))
    assert {name: causes([one for one in records if one.service == name]) for name in ROOT_CAUSES} == ROOT_CAUSES


@pytest.mark.parametrize(
    ("line", "level", "written", "tick"),
    [
        ("2026-12-27 12:00:00,250 ERROR app: boom", Level.ERROR, 0.25, 0.001),
        ("[E 2026-12-27 12:00:00.250 Hub web:2108] boom", Level.ERROR, 0.25, 0.001),
        ("2026-12-27T14:00:00.250+02:00  WARN 1 --- [main] app : error ahead", Level.WARNING, 0.25, 0.001),
        ("2026/12/27 12:00:01 user.go:73:Add() [E] boom", Level.ERROR, 1, 1),
        ("[2026-12-27 12:00:01] production.ERROR: boom", Level.ERROR, 1, 1),
        ("2026-12-27 12:00:00.250 | ERROR    | app:f:3 - boom", Level.ERROR, 0.25, 0.001),
        ('{"level":50,"time":1798372800250,"msg":"boom"}', Level.ERROR, 0.25, 0.001),
        ('{"@timestamp":"2026-12-27T12:00:01Z","log":{"level":"info"},"message":"an ERROR"}', Level.INFO, 1, 1),
    ],
)
def test_times_and_levels(line, level, written, tick):
    (record,) = read(line)
    assert (record.level, record.service) == (level, "")
    assert (record.written - 1798372800, record.tick) == pytest.approx((written, tick), abs=1e-5)


NODE = "TypeError: no price\n    at price (/app/shop.js:1:33)"
PYTHON = 'Traceback (most recent call last):\n  File "/app/shop.py", line 3, in price\n    o["p"]\nKeyError: \'p\''
JAVA_FRAME = {"class": "shop.Shop", "method": "price", "file": "Shop.java", "line": 2}
STRUCTLOG_FRAME = {"filename": "/app/shop.py", "lineno": 3, "name": "price"}
MONOLOG = {"class": "TypeError", "message": "m", "file": "/app/Shop.php:3", "trace": ["/app/index.php:9"]}


@pytest.mark.parametrize(
    ("fields", "kind", "file"),
    [
        ({"level": 50, "err": {"type": "TypeError", "message": "no price", "stack": NODE}}, "TypeError", "shop.js"),
        ({"levelname": "ERROR", "message": "failed", "exc_info": PYTHON}, "KeyError", "shop.py"),
        ({"level": "error", "message": f"failed\n{PYTHON}"}, "KeyError", "shop.py"),
        ({"thrown": {"name": "shop.Broke", "extendedStackTrace": [JAVA_FRAME]}}, "shop.Broke", "Shop.java"),
        ({"exception": {"name": "KeyError", "stack_trace": ["app/shop.rb:3:in `price'"]}}, "KeyError", "shop.rb"),
        ({"exception": [{"exc_type": "KeyError", "frames": [STRUCTLOG_FRAME]}]}, "KeyError", "shop.py"),
        ({"level": 400, "level_name": "ERROR", "context": {"exception": MONOLOG}}, "TypeError", "Shop.php"),
    ],
)
def test_the_stack_of_a_json_line_is_found_under_any_loggers_name(fields, kind, file):
    (record,) = read(json.dumps(fields | {"req": {"id": "r-1"}, "dd.trace_id": "7", "traceId": "AB" * 16}))
    stack = parse_stack(record.exception.stack)
    assert (stack.type or record.exception.type, stack.frames[0].file) == (kind, file)
    assert (record.request_id, record.trace_id) == ("r-1", "ab" * 16)


def test_fields_after_a_message_in_text():
    assert causes(read(f"error: failed {json.dumps({'stack': NODE})}")) == [("TypeError", "price")]


def test_rails_and_laravel():
    tag = "[0b7e3c1a-5d0f-4c7e-9a51-2f6f1f0c9d11]"
    rails = (
        f"{tag} Completed 500\n{tag}   \n{tag} KeyError (key not found):\n{tag}   \n{tag} app/shop.rb:3:in 'price'\n"
    )
    laravel = (
        '[2026-12-27 12:00:01] local.ERROR: m {"exception":"[object] (TypeError(code: 0): m at /app/Shop.php:3)\n'
        '[stacktrace]\n#0 /app/vendor/Route.php(9): price()\n#1 {main}\n"} \n'
    )
    assert causes(read(rails + laravel)) == [("KeyError", "price"), ("TypeError", "price")]
    assert {record.request_id for record in read(rails)} == {tag[1:-1]}


def test_a_stack_without_a_logger_is_not_the_access_lines_before_it():
    access, stack = read(f'INFO:     127.0.0.1:5 - "GET /error HTTP/1.1" 200 OK\n{PYTHON}\n')
    assert (access.is_error, stack.exception.stack) == (False, PYTHON)


def test_bare_messages_stay_with_their_stacks_and_a_failing_logger_hides_no_cause():
    crash = PYTHON.replace("price", "format")
    failed = f"--- Logging error ---\n{PYTHON}\n\nDuring handling of the above exception:\n\n{crash}\n"
    records = read(f"no price for /a\n{PYTHON}\nno price for /b\n{PYTHON}\n{failed}")
    assert [record.message for record in records] == ["no price for /a", "no price for /b", "--- Logging error ---"]
    assert causes(records) == [("KeyError", "price")] * 3


def test_a_stack_that_a_buffer_cuts_anywhere_is_still_one_record():
    text = f"ERROR: failed\n{PYTHON}\n".encode()
    for cut in range(len(text)):
        stream = Stream()
        records = stream.add(text[:cut], 1.0) + stream.flush(5.0) + stream.add(text[cut:], 9.0) + stream.flush(10.0)
        assert causes(records) == [("KeyError", "price")]


def test_a_record_is_bounded_and_keeps_both_ends():
    frames = '  File "/app/shop.py", line 3, in price\n' * 5000
    (record,) = read(f"ERROR: {'x ' * 600_000}\nTraceback (most recent call last):\n{frames}KeyError: 'p'\n")
    assert len(record.exception.stack) <= LONGEST_RECORD + 3
    assert causes([record]) == [("KeyError", "price")]


@pytest.mark.parametrize(
    "line", ["{" * 9999 + "}", '{"a": 1', '{"time": 1e999, "level": [], "msg": "\\ud800"}', "99:99:99"]
)
def test_odd_lines_are_records_like_any_other(line):
    (record,) = read(line)
    assert record.message.encode()


@pytest.mark.parametrize(
    "panic",
    [
        "thread 'worker' (14) panicked at src/prices.rs:23:9:\nno such price",
        "thread 'worker' panicked at 'no such price', src/prices.rs:23:9",
    ],
)
def test_a_rust_panic_stands_apart_from_pretty_records_which_are_no_stacks(panic):
    pretty = "  2026-12-30T11:38:56.572315Z {} priced\n    at src/server.rs:709\n    in request with id: 7\n\n"
    records = read(pretty.format(" INFO") * 2 + panic + "\n" + pretty.format("ERROR"))
    assert [(record.level, bool(record.exception)) for record in records] == [
        (Level.INFO, False),
        (Level.INFO, False),
        (Level.UNKNOWN, True),
        (Level.ERROR, False),
    ]
    stack = parse_stack(records[2].exception.stack)
    assert (stack.type, stack.message, str(stack.frames[0])) == ("panic", "no such price", "line 23 (prices.rs)")
