import pytest

from resthound.model.constraints import Compare, Fits, Moment, Not, Present, any_of, zero_or_one
from resthound.model.slots import BODY, Location, Slot
from resthound.tester.compose.constraints.complaints import read_refusal
from resthound.tester.compose.constraints.rulebook import idl_rules
from resthound.tester.compose.filling import Wish
from tests.support.explorers import explorer_of, form_of
from tests.support.library import parameter
from tests.support.servers import reply
from tests.support.shelves import one_operation, run_against

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
FIELDS = {
    "nickName": STRING,
    "age": INTEGER,
    "colour": STRING,
    "start": STRING,
    "end": STRING,
    "data": {"type": "object"},
}
NICK, AGE, COLOUR, START, END = (BODY.child(name) for name in list(FIELDS)[:5])


def lesson(body, sent=None):
    form = form_of(one_operation({"type": "object", "properties": FIELDS}))
    sent = {"age": 1, "colour": "mauve", "start": "a", "end": "b", "data": {}} if sent is None else sent
    return read_refusal(reply(400, body), form, {BODY: sent})


@pytest.mark.parametrize(
    "body",
    [
        {"detail": [{"type": "missing", "loc": ["body", "nickName"], "msg": "Field required", "input": {}}]},
        {"nickName": ["This field is required."]},
        {
            "title": "One or more validation errors occurred.",
            "errors": {"NickName": ["The NickName field is required."]},
        },
        {"path": "/things", "errors": [{"field": "nickName", "defaultMessage": "must not be blank"}]},
        {"errors": [{"instancePath": "", "message": "must have required property 'nickName'"}]},
        {"message": '"nickName" is required'},
        {"message": "[NickName]: Required"},
        {"errors": [{"source": {"pointer": "/nickName"}, "detail": "can't be blank"}]},
        "<html><body><p>nick_name is missing</p></body></html>",
        "Please provide a nick name",
    ],
)
def test_one_reader_finds_a_missing_field_in_any_framework(body):
    assert lesson(body).rules == [Present(NICK)]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("colour must be one of: red, green or blue", Fits(COLOUR, {"enum": ["red", "green", "blue"]})),
        ("colour: Input should be 'red' or 'green'", Fits(COLOUR, {"enum": ["red", "green"]})),
        ("colour in body should be one of [red green]", Fits(COLOUR, {"enum": ["red", "green"]})),
        ("colour should have at least 12 characters", Fits(COLOUR, {"minLength": 12})),
        ("colour: size must be between 2 and 4", Fits(COLOUR, {"minLength": 2, "maxLength": 4})),
        ('colour must match "^#[0-9a-f]{6}$"', Fits(COLOUR, {"pattern": "^#[0-9a-f]{6}$"})),
        ("'mauve' is not a valid UUID", Fits(COLOUR, {"format": "uuid"})),
        ("age must be greater than 17", Fits(AGE, {"exclusiveMinimum": 17})),
        ("age must be greater than or equal to 18", Fits(AGE, {"minimum": 18})),
        ("age cannot exceed 0", Fits(AGE, {"maximum": 0})),
        ("end must be after start", Compare(END, ">", START)),
        ("start must not be later than end", Compare(START, "<=", END)),
        ("start must be in the future", Compare(START, ">", Moment.NOW)),
        ("start and end are mutually exclusive", zero_or_one(Present(START), Present(END))),
        ("either start or end is required", any_of(Present(START), Present(END))),
        ('"colour" is not allowed', Not(Present(COLOUR))),
        ("'data.secret' is required", Present(BODY.child("data").child("secret"))),
    ],
)
def test_error_text_becomes_a_rule(text, rule):
    assert lesson({"message": text}).rules == [rule]


def test_a_refusal_that_states_no_rule_only_blames():
    learned = lesson({"message": "Something is off with colour, and it already exists."})
    assert (learned.rules, set(learned.blamed), learned.taken) == ([], {COLOUR}, True)


def with_dependencies(*rules):
    parameters = [parameter(name, type="integer", minimum=0, maximum=100) for name in "abc"]
    parameters += [parameter("x-mode", type="string", enum=["on", "off"]), parameter("flag", type="boolean")]
    return one_operation(None, *parameters, method="get", **{"x-dependencies": list(rules)})


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("IF a THEN b;", lambda q: "a" not in q or "b" in q),
        ("Or(a, b);", lambda q: "a" in q or "b" in q),
        ("OnlyOne(a, b, c);", lambda q: len(q.keys() & set("abc")) == 1),
        ("AllOrNone(a, b);", lambda q: ("a" in q) == ("b" in q)),
        ("ZeroOrOne(a, flag==true);", lambda q: not ("a" in q and q.get("flag") is True)),
        ("a >= b;", lambda q: not {"a", "b"} <= q.keys() or q["a"] >= q["b"]),
        ("(a + b) * 2 <= 10;", lambda q: not {"a", "b"} <= q.keys() or q["a"] + q["b"] <= 5),
        (
            "IF [x-mode]=='on' THEN NOT (a OR c) AND b > 90;",
            lambda q: q.get("x-mode") != "on" or (not q.keys() & set("ac") and q.get("b", 0) > 90),
        ),
    ],
)
def test_idl_rules_are_kept_and_can_be_broken(text, holds):
    explorer = explorer_of(with_dependencies(text))
    composer, route = explorer.composer, explorer.world.routes["GET /things"]
    [rule] = composer.rulebook(composer.form(route)).rules()

    def query(draft):
        return {slot.name: value for slot, value in draft.values.items() if slot.location is Location.QUERY}

    drafts = [composer.compose(route, Wish(combination=name)) for name in ("required", "all", "some 2") * 10]
    assert all(holds(query(draft)) for draft in drafts)
    assert sum(not holds(query(composer.keeping_rules(draft, but=rule))) for draft in drafts) >= 27


@pytest.mark.parametrize("text", ["IF a THEN;", "Or(a, nobody);", "a >", "(" * 500, "a == 'x"])
def test_a_bad_idl_rule_is_a_warning(text):
    [warning] = idl_rules(form_of(with_dependencies(text)))
    assert warning.startswith("GET /things: x-dependencies: ignored")


def test_descriptions_give_rules():
    properties = {
        "leaving": {"type": "string", "format": "date", "description": "Must be in the future."},
        "back": {"type": "string", "format": "date", "description": "The way home. Must be after leaving."},
    }
    explorer = explorer_of(one_operation({"type": "object", "properties": properties, "required": list(properties)}))
    route = explorer.world.routes["POST /things"]
    rules = explorer.composer.rulebook(explorer.composer.form(route)).rules()
    leaving, back = Slot.of(Location.BODY, "leaving"), Slot.of(Location.BODY, "back")
    assert rules == [Compare(leaving, ">", Moment.NOW), Compare(back, ">", leaving)]


def strict(request):
    body = request.json() if isinstance(request.json(), dict) else {}
    for broken, message in [
        (request.header("if-match") is not None, "If-Match: the value should be a quoted version"),
        ("nickName" not in body, "nickName is required"),
        (len(str(body.get("nickName"))) < 30, "nickName must be at least 30 characters long"),
        (body.get("colour") not in ("ecru", "puce"), "colour must be one of [ecru, puce]"),
        (body.get("age") != 77, "age must be between 77 and 77"),
    ]:
        if broken:
            return reply(400, {"message": message})
    return reply(200, {})


@pytest.mark.parametrize(("without", "reached"), [((), 1), (("error-text",), 0)])
def test_rules_that_stand_only_in_error_text_are_learned(tmp_path, without, reached):
    document = one_operation({"type": "object", "properties": FIELDS}, parameter("If-Match", "header"))
    tested, _ = run_against(strict, document, tmp_path, budget=25, without=without)
    assert tested.summary.operations_2xx == reached


def test_a_406_that_lists_media_types_is_heeded(tmp_path):
    def picky(request):
        return reply(200, b"x") if request.header("accept") == "image/webp" else reply(406, {"accept": ["image/webp"]})

    tested, _ = run_against(picky, one_operation(None, method="get"), tmp_path, budget=3)
    assert tested.summary.operations_2xx == 1
