import asyncio
import threading
from dataclasses import replace

import pytest

from resthound.llm.chat import Question
from resthound.llm.endpoint import Endpoint, ModelError
from resthound.llm.models import Models
from resthound.llm.operations import Rules
from resthound.model.advice import ModelAccess
from tests.support.models import completion, scripted_model
from tests.support.servers import reply

GOOD = {"rules": ["a > 0"]}
ANSWER = Rules(("a > 0",))


@pytest.fixture
def ask(tmp_path):
    """Asks some different questions at once. Gives the answers, the ledger and the warnings."""

    def ask(model, count=1, passing="", name="m", **options):
        warnings = []
        models = Models(ModelAccess(model.url, **options), tmp_path / "cache", lambda text: text, warnings.append)
        chat, question = models.chat(name), Question("List rules.", "", {"type": "object"}, Rules, 100, (), passing)

        async def main():
            async with chat.endpoint.connected():
                return await asyncio.gather(*(chat.ask(replace(question, text=str(n))) for n in range(count)))

        return asyncio.run(main()), models.ledger, warnings

    return ask


def in_turn(*answers):
    waiting = list(answers)
    return lambda _: waiting.pop(0)


def test_the_request_is_constrained_cold_and_carries_the_key(ask, monkeypatch):
    monkeypatch.setenv("RESTHOUND_LLM_KEY", "sk-one")
    with scripted_model(GOOD) as model:
        assert ask(model)[0] == [ANSWER]
    (request,) = model.requests
    assert (request.target, request.header("authorization")) == (b"/v1/chat/completions", "Bearer sk-one")
    assert (request.json()["temperature"], request.json()["response_format"]["type"]) == (0, "json_schema")


def test_the_key_is_not_shown_nor_sent_to_another_server(ask, monkeypatch, tmp_path):
    monkeypatch.setenv("RESTHOUND_LLM_KEY", "sk-one")
    with scripted_model(GOOD) as other:
        with scripted_model(reply(401, {"error": {"message": "sk-one is wrong"}})) as model:
            assert ask(model, 9, parallel=1)[2] == ["m: the server answered 401 REDACTED is wrong"]
        assert len(model.requests) == 1
        with scripted_model(reply(307, headers={"Location": other.url})) as model:
            assert ask(model)[0] == [None]
        assert not other.requests
        endpoint = Models(ModelAccess(model.url), tmp_path, str, print).chat("m", other.url).endpoint
        asyncio.run(complete(endpoint))
    assert other.requests[0].header("authorization") is None


async def complete(endpoint):
    async with endpoint.connected():
        return await endpoint.complete([], {}, 10)


@pytest.mark.parametrize(
    "text", ['```json\n{"rules": ["a > 0"]}\n```', '<think>{"rules": []}</think>{x} {"rules": ["a > 0"]}']
)
def test_json_is_found_in_prose(ask, text):
    with scripted_model(text) as model:
        assert ask(model)[0] == [ANSWER]


@pytest.mark.parametrize(
    "babble",
    [
        "no",
        '{"rules": ["a',
        '{"rules": 7}',
        '{"rules": ["\\ud800"]}',
        '{"rules":' * 5000,
        reply(200, "<html>"),
        reply(200, []),
    ],
    ids=range(7),
)
def test_a_babbling_model_is_soon_left_alone_with_one_warning(ask, babble):
    with scripted_model(babble) as model:
        answers, ledger, warnings = ask(model, 20, parallel=1)
    assert (set(answers), len(warnings), ledger.failed, len(model.requests)) == ({None}, 1, 5, 5)


def test_a_slow_model_times_out(ask):
    released = threading.Event()
    with scripted_model(lambda _: released.wait(500) and GOOD) as model:
        answers, _, warnings = ask(model, timeout=0.2)
        released.set()
    assert answers == [None] and "within 0.2 s" in warnings[0]


def test_retry_after_is_waited_out(monkeypatch):
    now = [0.0]

    async def sleep(seconds):
        now[0] += seconds

    times, answers = [], in_turn(reply(429, headers={"Retry-After": "90"}), reply(503), GOOD)
    with scripted_model(lambda body: times.append(now[0]) or answers(body)) as model:
        asyncio.run(complete(Endpoint(model.url, "m", None, 300, clock=lambda: now[0], sleep=sleep)))
    assert times == [0, 90, 90.5]


@pytest.mark.parametrize(("pause", "attempts"), [("0", 4), ("86400", 1)])
def test_retries_end(pause, attempts):
    with scripted_model(reply(429, headers={"Retry-After": pause})) as model, pytest.raises(ModelError):
        asyncio.run(complete(Endpoint(model.url, "m", None, 300)))
    assert len(model.requests) == attempts


def test_what_a_server_does_not_support_is_given_up(ask):
    def picky(body):
        if "max_tokens" in body:
            return reply(400, "Use max_completion_tokens")
        return reply(400, "response_format is not supported") if "response_format" in body else GOOD

    with scripted_model(picky) as model:
        assert ask(model, 3, parallel=1)[0] == [ANSWER] * 3
    assert len(model.requests) == 6


@pytest.mark.parametrize("cap", [{"max_tokens": 500}, {"max_cost": 0.5, "prices": (1000, 1000)}])
def test_caps_hold_with_questions_in_flight(ask, cap):
    with scripted_model(completion(GOOD, (30, 90))) as model:
        answers, ledger, warnings = ask(model, 20, parallel=8, **cap)
    assert (answers.count(ANSWER), ledger.tokens_in + ledger.tokens_out, len(model.requests)) == (4, 480, 4)
    assert len(warnings) == 1 and "--llm-max-" in warnings[0]


def test_tokens_are_estimated_when_the_server_does_not_count(ask):
    with scripted_model(completion(GOOD, None)) as model:
        ledger = ask(model)[1]
    assert ledger.tokens_in > 0 < ledger.tokens_out


def test_the_cache_is_by_model_and_question_and_survives_damage(ask, tmp_path):
    with scripted_model(GOOD) as model:
        ask(model, passing="Monday")
        assert ask(model, passing="Tuesday", max_tokens=0)[0] == [ANSWER]
        assert len(model.requests) == 1
        ask(model, name="other")
        for path in (tmp_path / "cache").iterdir():
            path.write_bytes(b"\xff{")
        assert ask(model)[0] == [ANSWER]
    assert len(model.requests) == 3


def thinker(needed, unfinished):
    def answer(body):
        cut_off = {"choices": [{"message": unfinished, "finish_reason": "length"}]}
        return GOOD if body["max_tokens"] >= needed else reply(200, cut_off)

    return answer


@pytest.mark.parametrize(
    "unfinished",
    [{"content": None}, {"content": '{"ru', "reasoning": "Hm"}, {"content": '<think>Is it {"rules": ["b"]}? No'}],
)
def test_a_thinking_model_is_given_room_and_keeps_it(ask, unfinished):
    with scripted_model(thinker(1500, unfinished)) as model:
        answers, _, warnings = ask(model, 2, parallel=1)
    assert (answers, warnings) == ([ANSWER, ANSWER], [])
    assert [request.json()["max_tokens"] for request in model.requests] == [100, 2148, 2148]


@pytest.mark.parametrize(
    ("unfinished", "words"),
    [({"content": ""}, "all 8292 tokens of a reply on thought; try --llm-effort"), ({"content": "{"}, "off at 100")],
)
def test_a_reply_that_stays_cut_off_is_called_so(ask, unfinished, words):
    with scripted_model(thinker(10**6, unfinished)) as model:
        answers, _, [warning] = ask(model, effort="high")
    assert answers == [None] and words in warning
    assert model.requests[0].json()["reasoning_effort"] == "high"
