"""What is kept back by default, what holds in every request, and who sends what."""

import re

import pytest

from resthound.jobs.access import AccessSettings
from resthound.model.steps import Intent
from tests.support.explorers import explore, explorer_of
from tests.support.library import body, document, library, parameter
from tests.support.servers import reply
from tests.support.shelves import Shelves, one_operation, run_against

NO_CONTENT = {"responses": {"204": {"description": ""}}}


def api_with(key, **text):
    method, path = key.split()
    variables = [parameter(name, "path") for name in re.findall(r"{(\w+)}", path)]
    return document({path: {method.lower(): {"parameters": variables, **NO_CONTENT, **text}}})


@pytest.mark.parametrize(
    ("key", "text", "harm"),
    [
        ("POST /shutdown", {}, "stop"),
        ("GET /admin/shut-down", {}, "stop"),
        ("POST /api/v2/system/restart", {}, "stop"),
        ("POST /-/quit", {}, "stop"),
        ("POST /ops/bounce", {"summary": "Restarts the application"}, "stop"),
        ("POST /goodbye", {"description": "For operators. Gracefully shuts down the web server."}, "stop"),
        ("POST /admin/reset", {}, "wipe"),
        ("POST /factory-reset", {}, "wipe"),
        ("DELETE /database", {}, "wipe"),
        ("POST /maintenance/run", {"description": "Drops all tables and starts afresh."}, "wipe"),
        ("GET /createdb", {"summary": "Recreates the database"}, "wipe"),
        ("POST /api/current-user/reset-token/", {}, "login"),
        ("POST /token/rotate", {}, "login"),
        ("POST /oauth/revoke", {}, "login"),
        ("POST /jwt/settings", {}, "login"),
        ("POST /renew", {"summary": "Invalidate the current API key and issue a new one"}, "login"),
        ("POST /bye", {"summary": "Log out"}, "login"),
        ("POST /secret", {"operationId": "changePassword"}, "login"),
        ("POST /leave", {"summary": "Delete your account"}, "login"),
        ("POST /api/v{version}/admin/reset", {}, "wipe"),
        ("DELETE /{tenant}/me", {}, "login"),
        ("PUT /api/{apiVersion}/password", {}, "login"),
        ("POST /resetdb", {}, "wipe"),
        ("GET /createdb", {}, "wipe"),
        ("GET /setup", {"summary": "Creates and populates the database with dummy data"}, "wipe"),
        ("POST /admin/reseed", {}, "wipe"),
        ("PUT /sys/seal", {}, "stop"),
        ("POST /admin/seed", {}, None),
        ("POST /tournament/reseed", {}, None),
        ("POST /envelope/seal", {}, None),
        ("POST /quitquitquit", {}, "stop"),
        ("POST /auth/logoutall", {}, "login"),
        ("POST /admin/backups/{name}/restore", {}, "wipe"),
        ("POST /user/change-email", {}, "login"),
        ("POST /auth/users/set_username", {}, "login"),
        ("POST /me/2fa/enable", {}, "login"),
        ("POST /newsletter/change-email", {}, None),
        ("POST /versions/{version}/reset", {}, None),
        ("POST /machines/{id}/backups/{name}/restore", {}, None),
        ("PUT /boarding-pass", {}, None),
        ("POST /cache/invalidate", {}, None),
        ("POST /cache/reset", {"summary": "Reset the server's cache"}, None),
        ("POST /timer/stop", {}, None),
        ("POST /stops", {"summary": "Create a stop"}, None),
        ("GET /restart", {"summary": "Tells whether a restart is needed"}, None),
        ("PUT /theme", {"description": "Takes effect after you restart the server."}, None),
        ("POST /reload", {"description": "This does not restart the server."}, None),
        ("POST /import", {"summary": "Delete data source"}, None),
        ("POST /servers/{id}/stop", {"summary": "Stop the server"}, None),
        ("POST /login", {"summary": "Create a session"}, None),
    ],
)
def test_what_stops_or_wipes_the_server_or_ends_a_login_is_kept_back(key, text, harm):
    reason = explorer_of(api_with(key, **text), identities=("me",)).policy.kept_back.get(key)
    assert harm in reason if harm else reason is None


@pytest.mark.parametrize(("key", "asks"), [("POST /cart/check", True), ("POST /cart/check-out", False)])
def test_checking_out_is_no_question(key, asks):
    assert (explorer_of(api_with(key), protect_existing=True).world.operations[key].avoided is None) == asks


@pytest.mark.parametrize(("include", "sent"), [((), False), (("*", "POST"), False), (("*", "post /shutdown"), True)])
def test_it_is_listed_and_sent_late_once_include_names_it(tmp_path, include, sent):
    api, server = library(), Shelves()
    api["paths"]["/shutdown"] = {"post": NO_CONTENT}
    tested, traffic = run_against(server, api, tmp_path, budget=60, include=include, clean_up=False)
    numbers = [exchange.id for exchange, _ in traffic if exchange.request.path == "/shutdown"]
    assert bool(numbers) == sent and min(numbers, default=60) > 40
    assert ("name it in --include" in tested.summary.operations["POST /shutdown"].reason) != sent


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_only_an_account_that_the_run_made_gets_a_new_password(seed):
    """Signing up under a name that exists answers with that account."""
    accounts = {"admin": "kept", "name1": "kept"}
    user = {
        "type": "object",
        "required": ["username"],
        "properties": {"username": {"type": "string", "example": "name1"}},
    }
    name = parameter("username", "path") | {"example": "admin"}
    paths = {
        "/users/register": {"post": {"requestBody": body(user), "responses": {"200": body(user)}}},
        "/users/{username}/password": {"parameters": [name], "put": NO_CONTENT},
    }

    def server(request):
        if request.method == "POST" and isinstance(sent := request.json(), dict):
            accounts.setdefault(str(sent.get("username")), "new")
            return reply(200, {"username": sent.get("username")})
        if (found := re.fullmatch("/users/(.*)/password", request.path)) and found[1] in accounts:
            accounts[found[1]] = "changed"
            return reply(204)
        return reply(404)

    explore(server, document(paths), seed=seed, budget=100, identities=("me",))
    assert (accounts["admin"], accounts["name1"]) == ("kept", "kept")
    assert "changed" in accounts.values()


def test_our_own_account_is_not_switched_off_or_demoted():
    fields = {"bio": {"type": "string"}, "is_active": {"type": "boolean"}, "role": {"enum": ["admin", "guest"]}}
    api = api_with("PATCH /me", requestBody=body({"type": "object", "properties": fields}))
    _, traffic = explore(lambda _: reply(204), api, budget=40, identities=("me",))
    sent = [each for exchange, _ in traffic if isinstance(each := exchange.request.json(), dict)]
    assert any("bio" in each for each in sent)
    assert all(each.get("is_active", True) is True and "role" not in each for each in sent)


def test_pinned_values_are_in_every_request():
    line = {"type": "object", "properties": {"sku": {"type": "string"}, "count": {"type": "integer"}}}
    fields = {"dryRun": {"type": "boolean"}, "lines": {"type": "array", "items": line}, "note": {"type": "string"}}
    env = parameter("env", "query", enum=["staging", "production"]) | {"required": False}
    api = one_operation({"type": "object", "properties": fields}, env)
    server = lambda request: reply(500 if b"\\u0000" in request.body else 200, {})  # noqa: E731
    _, traffic = explore(server, api, values=["env=staging", "dryRun=true", "sku=A-1"])
    assert len({step.note for _, step in traffic}) > 20
    for exchange, _ in traffic:
        sent = exchange.request.json()
        assert b"env=staging" in exchange.request.target and sent["dryRun"] is True
        assert {line["sku"] for line in sent["lines"]} == {"A-1"}


class Private(Shelves):
    """Each sees only their own shelves, and only the second identity may make one."""

    def __init__(self, deleter=None):
        super().__init__()
        self.owners, self.deleter = {}, deleter

    def answer(self, request):
        user, key = request.header("x-user"), [*request.path.split("/"), None][2]
        if request.method == "DELETE" and self.deleter:
            return super().answer(request) if user == self.deleter else reply(403, {})
        if (request.method, key) == ("POST", None) and user != "bob-two" and not self.deleter:
            return reply(403, {})
        if self.owners.get(key, user) != user:
            return reply(404, {})
        response = super().answer(request)
        if response.status == 201 and key is None:
            self.owners[str(response.json()["id"])] = user
        return response


def run_as_two(server, folder, **settings):
    auth = [{"name": name, "fixedHeaders": [{"name": "X-User", "value": name}]} for name in ("ann-one", "bob-two")]
    return run_against(
        server, library(), folder, access=AccessSettings(auth={"auth": auth}), protect_existing=True, **settings
    )


def test_clean_up_deletes_as_the_owner(tmp_path):
    server = Private()
    _, traffic = run_as_two(server, tmp_path, budget=150)
    assert set(server.owners.values()) == {"bob-two"}
    assert "bob-two" in {step.identity for _, step in traffic if step.intent is Intent.CLEAN_UP}
    assert list(server.shelves) == ["500"]


def test_a_forbidden_operation_is_tried_as_the_other_identity_at_once(tmp_path):
    server = Private(deleter="bob-two")
    _, traffic = run_as_two(server, tmp_path, budget=120)
    first = next(exchange.id for exchange, step in traffic if exchange.status == 403 and step.intent is Intent.VALID)
    (forbidden, _), (again, step) = traffic[first - 1 : first + 1]
    assert (again.request.target, step.identity, again.status) == (forbidden.request.target, "bob-two", 204)
    assert list(server.shelves) == ["500"]


def test_a_new_account_gets_no_key_of_one_that_exists():
    """The server would move the key to the new account, and so end our login."""
    ours = {"id": 1, "name": "Admin", "identities": [{"type": "API", "value": "key-of-ours"}]}
    identity = {"type": "object", "required": ["value"], "properties": {"value": {"type": "string"}}}
    fields = {"name": {"type": "string"}, "identities": {"type": "array", "items": identity}}
    user = {"type": "object", "required": ["identities"], "properties": fields}
    paths = {
        "/users": {
            "get": {"responses": {"200": body({"type": "array", "items": user})}},
            "post": {"requestBody": body(user), "responses": {"200": body(user)}},
        }
    }
    server = lambda request: reply(200, [ours] if request.method == "GET" else {})  # noqa: E731
    for protect in (False, True):
        _, traffic = explore(server, document(paths), budget=120, identities=("me",), protect_login=protect)
        assert any(b'"key-of-ours"' in exchange.request.body for exchange, _ in traffic) != protect
