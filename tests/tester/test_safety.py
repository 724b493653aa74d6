"""What the tester leaves alone, and what it does when it has done damage all the same."""

import itertools

import pytest

from resthound.jobs.access import AccessSettings
from resthound.model.errors import UsageError
from resthound.model.faults import Check
from resthound.model.http import Exchange
from resthound.spec.encoding import encode
from resthound.tester.brief import Brief
from resthound.tester.compose.values.realistic import realistic
from resthound.tester.explorer import Explorer
from resthound.tester.selection import select
from resthound.tester.strategies import recovery
from tests.support.explorers import TODAY, explorer_of
from tests.support.library import body, crud, document, library
from tests.support.servers import reply
from tests.support.shelves import Shelves, run_against
from tests.support.specs import api_of


def wrote_to_what_was_there(server):
    written = {request.path for request in server.requests if request.method in ("PUT", "DELETE")}
    return not written.isdisjoint(("/shelves/500", "/shelves/500/books/600"))


def test_protect_existing_changes_only_what_the_run_created(tmp_path):
    server = Shelves()
    tested, _ = run_against(server, library(), tmp_path, budget=700, protect_existing=True)
    assert not wrote_to_what_was_there(server)
    assert tested.summary.operations_2xx == 10


@pytest.mark.parametrize("protect", [True, False])
def test_a_run_that_cannot_create_turns_to_what_was_there_unless_that_is_protected(tmp_path, protect):
    server = Shelves()
    run_against(server, library(), tmp_path, budget=100, protect_existing=protect, exclude=("POST",))
    assert wrote_to_what_was_there(server) != protect


def test_read_only_and_exclusions_hold_for_every_request(tmp_path):
    server = Shelves()
    run_against(server, library(), tmp_path, budget=80, read_only=True)
    assert {request.method for request in server.requests} == {"GET"}
    server = Shelves()
    run_against(server, library(), tmp_path, budget=150, exclude=("DELETE", "/shelves/{shelfId}/books*"))
    assert not [each for each in server.requests if each.method == "DELETE" or "/books" in each.path]


def test_a_filter_that_matches_nothing_is_an_error():
    with pytest.raises(UsageError, match=r"did you mean 'DELETE /shelves/\{shelfId\}'"):
        select(api_of(library()), exclude=["DELETE /shelves/{shelfid}"])


class Accounts(Shelves):
    """The shelves under another name, one of them being the account that requests log in with."""

    def answer(self, request):
        if self.shelves.get("500", {}).get("name") != "was here":
            return reply(401, {})
        if (request.method, request.path) == ("DELETE", "/accounts"):
            self.shelves.clear()
            return reply(204)
        return super().answer(
            type(request)(
                request.method, request.target.replace(b"/accounts", b"/shelves"), request.headers, request.body
            )
        )


def accounts_api():
    paths = crud("/accounts", "id", "Shelf")
    paths["/accounts"]["delete"] = {"responses": {"204": {"description": ""}}}
    return library() | {"paths": paths}


def test_it_keeps_off_its_own_account(tmp_path):
    tested, traffic = run_against(
        Accounts(), accounts_api(), tmp_path, budget=500, access=AccessSettings(bearer="t0ken-of-ours")
    )
    assert not [exchange for exchange, _ in traffic if exchange.status == 401]
    assert tested.summary.operations_2xx == 5
    assert "own login" in tested.summary.operations["DELETE /accounts"].reason


def test_a_lock_out_ends_the_run_as_an_error(tmp_path):
    access = AccessSettings(bearer="t0ken-of-ours")
    tested, traffic = run_against(Accounts(), accounts_api(), tmp_path, budget=2000, access=access, protect_login=False)
    assert "answered 401 to everything since request" in tested.trouble
    assert sum(exchange.status == 401 for exchange, _ in traffic) < 40


class Maintained(Shelves):
    closed = False

    def answer(self, request):
        if request.path == "/mode":
            self.closed = isinstance(request.json(), dict) and request.json().get("closed") is True
            return reply(200, {})
        return reply(503, {"message": "later"}) if self.closed and request.method != "GET" else super().answer(request)


@pytest.mark.parametrize(("without", "undone"), [((), True), (("recovery",), False)])
def test_a_state_that_refuses_everything_is_undone(tmp_path, without, undone):
    api = library()
    switch = {"type": "object", "required": ["closed"], "properties": {"closed": {"type": "boolean", "example": True}}}
    api["paths"]["/mode"] = {"post": {"requestBody": body(switch), "responses": {"200": {"description": ""}}}}
    tested, traffic = run_against(Maintained(), api, tmp_path, budget=600, without=without)
    assert (sum(exchange.status == 503 for exchange, _ in traffic) <= 3) == undone
    assert any("That was undone" in note for note in tested.summary.notes) == undone
    assert bool(tested.failing) != undone


def test_the_request_that_kills_the_server_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(recovery, "_PAUSES", (0, 0.01))

    class Fatal(Shelves):
        dead = False

        def answer(self, request):
            self.dead = self.dead or (request.method == "PUT" and "/books/" in request.path)
            return None if self.dead else super().answer(request)

    tested, traffic = run_against(Fatal(), library(), tmp_path)
    [fault] = tested.failing
    assert (fault.check, fault.operations) == (Check.NO_RESPONSE, ("PUT /shelves/{shelfId}/books/{bookId}",))
    assert any(f"stopped answering after request {fault.exchanges[0]}, PUT" in note for note in tested.summary.notes)
    assert len(traffic) == fault.exchanges[0] + 2


def test_it_logs_in_again_and_counts_those_requests(tmp_path):
    class Expiring(Shelves):
        logins = 0

        def answer(self, request):
            if request.path == "/login":
                self.logins, self.since = self.logins + 1, len(self.requests)
                return reply(200, {"token": f"secret-token-{self.logins}"})
            valid = request.header("authorization") == f"Bearer secret-token-{self.logins}"
            return super().answer(request) if valid and len(self.requests) < self.since + 60 else reply(401, {})

    login = {"verb": "POST", "endpoint": "/login", "contentType": "application/json", "payloadRaw": "{}"}
    login["token"] = {
        "extractFrom": "body",
        "extractSelector": "/token",
        "sendIn": "header",
        "sendName": "Authorization",
        "sendTemplate": "Bearer {token}",
    }
    server, access = Expiring(), AccessSettings(auth={"auth": [{"name": "me", "loginEndpointAuth": login}]})
    tested, traffic = run_against(server, library(), tmp_path, budget=250, access=access, clean_up=False)
    assert server.logins >= 4
    assert len(traffic) == len(server.requests) == 250
    assert sum(exchange.status == 401 for exchange, _ in traffic) < 15
    assert b"secret-token" not in tested.recording.read_bytes()


def test_declared_authentication_that_is_not_enforced_is_found(tmp_path):
    schemes = {"key": {"type": "http", "scheme": "bearer"}}
    api = document(
        {"/vault": {"get": {"responses": {"200": body({})}}}},
        security=[{"key": []}],
        components={"securitySchemes": schemes},
    )
    tested, _ = run_against(
        lambda _: reply(200, {}), api, tmp_path, budget=40, access=AccessSettings(bearer="t0ken-of-ours")
    )
    assert {fault.check for fault in tested.summary.faults} == {Check.IGNORED_AUTH}


def test_protect_existing_does_not_send_another_spelling_of_an_existing_name(tmp_path):
    name = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}, "example": "quarterly-report"}
    api = document({"/files/{name}": {"delete": {"parameters": [name], "responses": {"204": {"description": ""}}}}})
    _, traffic = run_against(lambda _: reply(404, {}), api, tmp_path, budget=200, protect_existing=True)
    assert len(traffic) == 200
    assert not [exchange.request.path for exchange, _ in traffic if "quarterly" in exchange.request.path.lower()]


@pytest.mark.parametrize("seed", range(5))
def test_what_is_created_while_cleaning_up_is_deleted_too(seed):
    explorer, server, numbers = Explorer(Brief(api_of(library()), seed, TODAY, 1000)), Shelves(), itertools.count(1)

    def send(turn):
        draft = turn.drafts[0]
        request = encode(explorer.brief.api, draft.route.operation, draft.values, draft.media_type, "")
        explorer.observe(turn, Exchange(next(numbers), request, server(request), 0, 0))

    for _ in range(30):
        send(explorer.propose(0, 1000))
    while (late := explorer.propose(0, 1000)).drafts[0].route.key != "POST /shelves" or late.drafts[
        0
    ].intent != "valid":
        send(late)
    explorer.wind_down()
    send(explorer.propose(0.9, 100))
    send(late)
    assert late.result.made
    while turn := explorer.propose(0.9, 100):
        send(turn)
    assert list(server.shelves) == ["500"]


def test_protect_existing_does_not_guess_a_likely_name(tmp_path):
    isbn = {"name": "isbn", "in": "path", "required": True, "schema": {"type": "string"}}
    api = document({"/books/{isbn}": {"delete": {"parameters": [isbn], "responses": {"204": {"description": ""}}}}})
    likely = realistic(("isbn",), {"type": "string"}, explorer_of(api).composer.supplies.generator.chance)
    for protect in (False, True):
        _, traffic = run_against(lambda _: reply(404, {}), api, tmp_path, budget=60, protect_existing=protect)
        assert any(likely in exchange.request.path for exchange, _ in traffic) != protect
