"""Replay makes made-up names anew, without making them invalid or real."""

import asyncio
import re

import pytest

from resthound.model.http import Exchange, Request
from resthound.model.slots import Location, Slot
from resthound.model.steps import Step
from resthound.spec.schemas import Schemas
from resthound.tester.replaying import replay_case
from tests.support.servers import reply

NAME = Slot.of(Location.PATH, "name")


class Listener:
    def __init__(self):
        self.names = []

    async def send_step(self, step):
        self.names.append(step.values[NAME])
        return Exchange(len(self.names), Request("GET", b"/"), reply(200, {}))


def replayed(name, *methods):
    case = [
        (Exchange(number, Request(method, b"/"), reply(200, {})), Step(f"{method} /", {NAME: name}, invented=(NAME,)))
        for number, method in enumerate(methods, 1)
    ]
    asyncio.run(replay_case(case, listener := Listener(), Schemas({}), ("", "")))
    return listener.names


def test_a_read_follows_a_new_name_but_makes_none():
    assert replayed("Rotterdam-Zuidplein", "GET") == ["Rotterdam-Zuidplein"]
    written, read = replayed("Rotterdam-Zuidplein", "PUT", "GET")
    assert written == read != "Rotterdam-Zuidplein"


@pytest.mark.parametrize(
    "name", ["192.0.2.17", "2001:db8::1f", "2030-05-21", "2030-05-21T10:00:00Z", "198.51.100.0/24"]
)
def test_dates_and_addresses_stay(name):
    assert {replayed(name, "PUT")[0] for _ in range(20)} == {name}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("https://abcdef.example.test/a", r"https://[a-f]{6}\.example\.test/a"),
        ("123e4567-e89b-42d3-a456-426614174000", r".{14}4.{4}a.{16}"),
    ],
)
def test_urls_and_uuids_keep_their_form(name, shape):
    names = {replayed(name, "PUT")[0] for _ in range(20)}
    assert len(names) > 1
    assert all(re.fullmatch(shape, each) for each in names)
