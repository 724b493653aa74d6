"""Options that break only alone, in a pair, or on a bare resource are met in every run."""

import pytest

from resthound.model.steps import ALONE
from tests.support.explorers import explore
from tests.support.library import body, document
from tests.support.orders import SPEC, Orders
from tests.support.servers import reply
from tests.support.shelves import run_against

OK = {"200": {"description": ""}}
TEXT, SWITCH = {"type": "string"}, {"type": "boolean"}
ZONES = {"type": "string", "enum": ["north", "south", "east", "west"]}
STATES = {"pay": ("placed", "paid"), "ship": ("paid", "shipped")}
MEMBER = {"type": "object", "properties": {"name": TEXT, "phone": TEXT, "bio": TEXT, "alerts": SWITCH}}
PATHS = {
    "/members": {"post": {"requestBody": body(MEMBER | {"required": ["name"]}) | {"required": True}, "responses": OK}},
    "/members/{id}": {
        "patch": {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
            "requestBody": body(MEMBER),
            "responses": OK,
        }
    },
    "/quotes": {
        "get": {
            "parameters": [
                {"name": "zone", "in": "query", "schema": ZONES},
                {"name": "express", "in": "query", "schema": SWITCH},
                {"name": "stars", "in": "query", "schema": {"type": "integer", "minimum": 1, "maximum": 77}},
            ],
            "responses": OK,
        }
    },
}


def club(met):
    members = {}

    def handle(request):
        if request.path == "/quotes":
            met.add(frozenset(request.target.decode().partition("?")[2].split("&")))
            return reply(200, {})
        sent = request.json()
        if not isinstance(sent, dict) or not isinstance(sent.get("name", ""), str):
            return reply(400)
        if request.method == "POST":
            members[str(len(members) + 1)] = member = {**sent, "id": len(members) + 1}
            return reply(201, member)
        if (member := members.get(request.path.rpartition("/")[2])) is None:
            return reply(404)
        if sent == {"alerts": True} and member.keys() == {"id", "name"}:
            met.add("alerts on a bare member")
        if any(other is not member and sent == {"name": other.get("name")} for other in members.values()):
            met.add("a name that is taken")
            return reply(409)
        member |= sent
        return reply(200, member)

    return handle


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_each_option_is_tried_on_the_least_request(tmp_path, seed):
    met = set()
    run_against(club(met), document(PATHS), tmp_path, budget=350, seed=seed)
    zones = [f"zone={zone}" for zone in ZONES["enum"]]
    wanted = {frozenset([zone, *other]) for zone in zones for other in ([], ["express=true"], ["express=false"])}
    assert wanted | {frozenset(["stars=77"]), "alerts on a bare member", "a name that is taken"} <= met


def test_a_read_gets_its_own_tag_and_a_write_loses_what_it_refers_to(tmp_path):
    met, members, teams = set(), set(), {}

    def handle(request):
        _, kind, *rest = request.path.split("/")
        sent, number = request.json(), int(rest[0]) if rest and rest[0].isascii() and rest[0].isdecimal() else None
        if (kind, request.method) == ("members", "POST"):
            members.add(new := 100 + len(teams) + max(members, default=0))
            return reply(201, {"id": new})
        if kind == "members":
            met.update(["a captain is deleted"] if number in members and number in teams.values() else [])
            return reply(204 if number in members and not members.discard(number) else 404)
        if request.method == "POST":
            if not isinstance(sent, dict) or type(sent.get("member_id")) is not int or sent["member_id"] not in members:
                return reply(400)
            teams[len(teams) + 1] = sent["member_id"]
            return reply(201, {"id": len(teams)})
        if number in teams and request.header("if-none-match") == f'"t{number}"':
            met.add("the current tag")
            return reply(304)
        return reply(200, {"id": number}, {"ETag": f'"t{number}"'}) if number in teams else reply(404)

    by_id = PATHS["/members/{id}"]["patch"]["parameters"]
    team = {"type": "object", "properties": {"member_id": {"type": "integer"}}, "required": ["member_id"]}
    paths = {
        "/members": PATHS["/members"],
        "/members/{id}": {"delete": {"parameters": by_id, "responses": OK}},
        "/teams": {"post": {"requestBody": body(team) | {"required": True}, "responses": OK}},
        "/teams/{id}": {"get": {"parameters": by_id, "responses": OK | {"304": {"description": ""}}}},
    }
    _, sent = run_against(handle, document(paths), tmp_path, budget=150, without=("sequences",))
    assert met == {"a captain is deleted", "the current tag"}
    assert any(step.note == "after something that it needs was deleted" for _, step in sent)


@pytest.mark.parametrize(("budget", "least", "most"), [(600, 10, 25), (3000, 300, 420)])
def test_a_short_budget_for_a_large_api_goes_to_reaching_first(budget, least, most):
    switches = [{"name": f"flag{number}", "in": "query", "schema": SWITCH} for number in range(200)]
    paths = {f"/list{at}": {"get": {"parameters": switches[at * 2 :][:2], "responses": OK}} for at in range(100)}
    _, sent = explore(lambda _: reply(200, {}), document(paths), budget=budget)
    assert least <= sum(step.note.endswith(ALONE) for _, step in sent) <= most


def dispatch():
    """An order needs a product in stock, may have a coupon that has begun, and is shipped once it is paid."""
    things = {}

    def create(kind, **fields):
        things[key := f"{kind}-{len(things) + 4711}"] = fields
        return reply(201, {"id": key})

    def handle(request):
        _, kind, *rest = request.path.split("/")
        sent = request.json() if isinstance(request.json(), dict) else {}
        if kind == "products" and rest:
            things.get(rest[0], {})["stocked"] = True
            return reply(200 if rest[0] in things else 404, {})
        if kind != "orders":
            return create(kind, begun=not {"starts", "season", "region"} & sent.keys())
        if not rest:
            product, coupon = str(sent.get("product_id")), str(sent.get("coupon_id"))
            if not things.get(product, {}).get("stocked"):
                return reply(400)
            if "coupon_id" in sent and not (coupon.startswith("coupons") and things.get(coupon, {}).get("begun")):
                return reply(400)
            return create(kind, state="placed")
        order, (before, after) = things.get(rest[0], {}), STATES.get(rest[-1], (0, 0))
        if order.get("state") != before or (after == "shipped" and sent.get("zone") not in ZONES["enum"]):
            return reply(409)
        order["state"] = after
        return reply(200, {})

    return handle


@pytest.mark.parametrize("seed", [1, 2])
def test_an_option_meets_resources_that_can_take_it(tmp_path, seed):
    def post(*required, **fields):
        schema = {"type": "object", "properties": fields, "required": list(required)}
        return {"post": {"requestBody": body(schema) | {"required": True}, "responses": OK}}

    def by(name):
        return {"parameters": [{"name": name, "in": "path", "required": True, "schema": TEXT}]}

    paths = {
        "/categories": post(),
        "/products": post("category_id", category_id=TEXT),
        "/products/{product_id}/stock": by("product_id") | {"post": {"responses": OK}},
        "/coupons": post(starts=TEXT, season=TEXT, region=TEXT),
        "/orders": post("product_id", product_id=TEXT, coupon_id=TEXT),
        "/orders/{order_id}/pay": by("order_id") | {"post": {"responses": OK}},
        "/orders/{order_id}/ship": by("order_id") | post("zone", zone=ZONES),
    }
    _, sent = run_against(dispatch(), document(paths), tmp_path, budget=400, seed=seed)
    swept = [(exchange, step) for exchange, step in sent if step.note.endswith(ALONE) and exchange.succeeded]
    assert {exchange.request.json()["zone"] for exchange, _ in swept if exchange.request.path.endswith("/ship")} == {
        *ZONES["enum"]
    }
    assert "body.coupon_id" + ALONE in {step.note for _, step in swept}


def sign_ups(met):
    """An email address is unique, and an order's address must be its customer's."""
    emails, addresses = [], {}

    def handle(request):
        _, kind, *rest = request.path.split("/")
        sent = request.json() if isinstance(request.json(), dict) else {}
        if kind == "orders":
            if "address_id" in sent and addresses.get(str(sent["address_id"])) != str(sent.get("customer_id")):
                return reply(400)
            return reply(201, {"id": 1})
        if rest:
            addresses[key := str(len(addresses) + 70_001)] = rest[0]
            return reply(201, {"id": int(key)})
        if "email" not in sent and sent.keys() >= {"phone", "bio", "alerts"}:
            met.add("only the email is missing")
        if not isinstance(email := sent.get("email"), str):
            return reply(400)
        if email in emails:
            met.add("a clash in capitals" if email != email.lower() else "a clash")
            return reply(409)
        emails.append(email)
        return reply(201, {"id": len(emails) + 500})

    return handle


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_creation_meets_its_own_name_in_capitals_and_lacks_it_among_the_rest(seed):
    def post(*required, **fields):
        schema = {"type": "object", "properties": fields, "required": list(required)}
        return {"post": {"requestBody": body(schema) | {"required": True}, "responses": OK}}

    met, number = set(), {"type": "integer"}
    paths = {
        "/customers": post("email", email=TEXT | {"format": "email"}, phone=TEXT, bio=TEXT, alerts=SWITCH),
        "/customers/{id}/addresses": post(street=TEXT)
        | {"parameters": [{"name": "id", "in": "path", "required": True, "schema": number}]},
        "/orders": post("customer_id", customer_id=number, address_id=number),
    }
    _, sent = explore(sign_ups(met), document(paths), budget=200, seed=seed)
    assert met >= {"only the email is missing", "a clash in capitals"}
    assert any(step.note == "body.address_id" + ALONE and exchange.succeeded for exchange, step in sent)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_put_gets_a_new_name_with_nothing_optional(seed):
    members, met = set(), []

    def handle(request):
        key = request.path.removeprefix("/members/") if request.method == "PUT" else f"member{len(members)}"
        met.append(request.method == "PUT" and key not in members and request.json() == {})
        members.add(key)
        return reply(200 if request.method == "PUT" else 201, {"id": key})

    by_id = [{"name": "id", "in": "path", "required": True, "schema": TEXT}]
    put = {"parameters": by_id, "requestBody": body(MEMBER) | {"required": True}, "responses": OK}
    _, sent = explore(
        handle, document({"/members": PATHS["/members"], "/members/{id}": {"put": put}}), budget=100, seed=seed
    )
    assert any(is_met and step.intent == "valid" for is_met, (_, step) in zip(met, sent, strict=True))


@pytest.mark.parametrize("seed", [1, 2, 3, 7])
def test_a_view_that_first_worked_on_a_filled_resource_is_read_on_an_empty_one(seed):
    _, sent = explore(Orders(), SPEC, budget=100, seed=seed)
    statuses = [each.status for each, step in sent if step.operation == "GET /orders/{orderId}/average"]
    assert {200, 500} <= set(statuses)
