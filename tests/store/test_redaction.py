import gzip
import json
from dataclasses import replace
from urllib.parse import quote

import pytest

from resthound.model.api import SpecSource
from resthound.model.http import NoResponse, Silence
from resthound.model.slots import BODY, Location, Slot
from resthound.model.steps import Step
from resthound.model.traces import Thrown
from resthound.store.reader import Recording
from resthound.store.redaction import MASK, Redactor
from resthound.store.writer import RecordingWriter
from tests.support.traffic import exchange, span

SECRET = "q7Zx-hidden-4Lm9"
JWT = f"eyJhbGciOiJIUzI1NiJ9.eyJ1c2VyX2lkIjoxfQ.{SECRET}"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
PARTS = f'--b\r\nContent-Disposition: form-data; name="ssn"\r\n\r\n{SECRET}\r\n--b--\r\n'


@pytest.mark.parametrize(
    "leaky",
    [
        exchange(headers={"authorization": f"Bearer {SECRET}"}, reply={"you sent": f"Bearer {SECRET}"}),
        exchange(headers={"Proxy-Authorization": SECRET, "X-Api-Key": SECRET, "PRIVATE-TOKEN": SECRET}),
        exchange(headers={"Cookie": f"a={SECRET}; b={SECRET}; {SECRET}"}),
        exchange(reply_headers={"Set-Cookie": f"sid={SECRET}; Path=/"}),
        exchange(reply_headers={"Location": f"https://me:{SECRET}@a.test/#access_token={SECRET}"}),
        exchange(1, f"GET /a?x=1&api_key={SECRET}&api%5Fkey={SECRET}&KEY={SECRET}", headers={"Key": SECRET}),
        exchange(1, f"GET /a?api_key=a b'{SECRET}"),
        exchange(1, f"GET http://me:{SECRET}@a.test/"),
        exchange(1, "POST /v1/users/login", 200, {"data": {"token": SECRET}}, body={"password": SECRET[::-1] + SECRET}),
        exchange(1, "POST /oauth/token", body=f"grant_type=password&password={SECRET}", headers=FORM),
        exchange(1, "POST /anything", reply={"accessToken": SECRET, "refresh_token": SECRET}),
        exchange(body={"a": [{"SSN": {"deep": [SECRET]}}]}, reply=f'{{"ssn": "{SECRET}'),
        exchange(body=PARTS, headers={"Content-Type": "multipart/form-data; boundary=b"}),
        exchange(body=f"<a><ssn>{SECRET}</ssn></a>", headers={"Content-Type": "text/xml"}),
    ],
)
def test_credentials_are_masked_by_where_they_stand(leaky):
    assert SECRET in repr(leaky)
    assert SECRET not in repr(Redactor(["ssn"], parameters=["key"]).exchange(leaky))


@pytest.mark.parametrize(
    "leaky",
    [
        exchange(1, "POST /api/token/", reply={"access": JWT, "refresh": JWT + "2"}),
        exchange(1, "POST /api/token/refresh/", body={"any": [JWT]}),
        exchange(1, "POST /oauth/token", body=f"assertion={JWT}", headers=FORM),
        exchange(1, "POST /authenticate", reply=JWT),
        exchange(1, "POST /auth/login/", reply={"key": SECRET * 2}),
        exchange(1, "POST /users/sign_in.json", body={"password": SECRET}),
        exchange(1, "POST /api/login_check", reply={"token": SECRET}),
        exchange(1, "POST /auth/users", body={"password_confirmation": SECRET, "password2": SECRET[1:] + SECRET}),
        exchange(1, "POST /login", reply=SECRET, reply_headers={"Content-Encoding": "br"}),
    ],
)
def test_a_login_leaves_no_credential(leaky):
    assert SECRET not in repr(Redactor().exchange(leaky))


def test_a_login_keeps_what_is_no_credential():
    reply = {"access": "read", "key": "home", "tokens": 3, "token": 2, "page": "eyJpZCI6MX0", "refresh": JWT}
    masked = Redactor().exchange(exchange(1, "POST /login", 200, reply, body={"id": 1234, "pin": 1234}))
    assert masked.request.json() == {"id": 1234, "pin": MASK}
    assert masked.response.json() == reply | {"refresh": MASK}


def test_a_token_from_a_login_is_masked_when_echoed():
    redactor, echo = Redactor(), exchange(2, "GET /me", reply={"seen": JWT})
    assert redactor.exchange(echo) is echo
    redactor.exchange(exchange(1, "POST /api/token/", reply={"access": JWT}))
    assert redactor.exchange(echo).response.json() == {"seen": MASK}


def test_names_can_be_listed_with_commas():
    sent = exchange(body={"zip": "1", "code": "2", "": "3"})
    assert Redactor(["zip, code,"]).exchange(sent).request.json() == {"zip": MASK, "code": MASK, "": "3"}


@pytest.mark.parametrize(
    "leaky",
    [
        exchange(1, f"GET /a?filter[ssn]={SECRET}&ssn%5B%5D={SECRET}&user.ssn={SECRET}"),
        exchange(body=f"user%5Bssn%5D={SECRET}&ssn[area]={SECRET}", headers=FORM),
        exchange(1, "POST /users/sign_in", body=f"user%5Bpassword%5D={SECRET}", headers=FORM),
        exchange(body=PARTS.replace('"ssn"', "ssn"), headers={"Content-Type": "multipart/form-data; boundary=b"}),
        exchange(body={"contraseña": SECRET, "пароль": SECRET}),
    ],
)
def test_a_name_is_known_however_it_is_written(leaky):
    assert SECRET not in repr(Redactor(["ssn", "contraseña", "пароль"]).exchange(leaky))


def test_what_surrounds_a_credential_is_kept():
    headers = {"Authorization": "Basic YTpi", "Cookie": "a=1; b=2", "Content-Length": "24"}
    sent = exchange(
        1,
        "POST /a?token=t&n=1",
        body='{ "ssn" : 12, "n":1.50 }',
        headers=headers,
        reply_headers={"Set-Cookie": "a=1; Path=/"},
    )
    masked = Redactor(["ssn"]).exchange(sent)
    assert masked.request.target.decode() == f"/a?token={MASK}&n=1"
    assert masked.request.text == f'{{ "ssn" : "{MASK}", "n":1.50 }}'
    values = [masked.request.header(name) for name in headers]
    assert values == [f"Basic {MASK}", f"a={MASK}; b={MASK}", str(len(masked.request.body))]
    assert masked.response.header("set-cookie") == f"a={MASK}; Path=/"


@pytest.mark.parametrize("secret", ["admin", "1", "password", "12345678", "", "account"])
def test_ordinary_data_is_left_alone(secret):
    ordinary = exchange(
        1,
        "PUT /account/admin/1?page_token=abc&key=1&author=admin",
        body={"account": "admin", "password": "generated", "key": 12345678, "token": "x", "note": "accounting"},
        headers={"If-Match": "1", "Idempotency-Key": "1", "X-Author": "admin", "WWW-Authenticate": "Basic"},
    )
    assert Redactor(secrets=[secret], parameters=["apikey"]).exchange(ordinary) is ordinary


def test_a_common_secret_is_masked_where_it_is_a_password():
    masked = Redactor(secrets=["admin"]).exchange(
        exchange(1, "PUT /users", body={"name": "admin", "password": "admin"})
    )
    assert masked.request.json() == {"name": "admin", "password": MASK}


@pytest.mark.parametrize("secret", ["abc", "7", "1234", "admin"])
@pytest.mark.parametrize(
    "echo",
    [
        '{"headers": {"Authorization": "Bearer @", "X-Api-Key": ["@"]}}',
        r'{"body": "{\"password\": \"@\"}"}',
        "invalid token '@'",
        "<a href='/next?api_key=@&page=2'>",
        "/login?next=%2F%3Ftoken%3D@",
    ],
)
def test_a_very_short_secret_is_masked_where_it_is_named_as_one(secret, echo):
    masked = Redactor(secrets=[secret]).exchange(exchange(reply=f"{echo.replace('@', secret)} for {secret}"))
    assert masked.response.text == f"{echo.replace('@', MASK)} for {secret}"


def test_a_short_secret_that_is_no_word_is_masked_wherever_it_stands_alone():
    assert Redactor(secrets=["k3y9"]).text("k3y9 is unknown, unlike k3y99") == f"{MASK} is unknown, unlike k3y99"


def test_a_masked_number_leaves_json_readable():
    masked = Redactor(secrets=["1234"]).exchange(exchange(reply={"pin": 1234, "id": 1234, "token": 1234.5}))
    assert masked.response.json() == {"pin": MASK, "id": 1234, "token": 1234.5}


def test_a_generated_password_is_kept_for_replay():
    sent = exchange(1, "POST /login", 500, body={"password": "{0}"})
    assert Redactor().exchange(sent, generated=True) == sent


def test_the_password_of_basic_credentials_is_masked_when_echoed():
    sent = exchange(headers={"Authorization": "Basic bWU6cTdaeC1oaWRkZW4tNExtOQ=="}, reply={"echo": SECRET})
    assert Redactor().exchange(sent).response.json() == {"echo": MASK}


@pytest.mark.parametrize("secret", ["hunter2", 'long/and "odd" é+1'])
def test_a_literal_is_masked_in_each_spelling_and_in_a_compressed_body(secret):
    body = json.dumps([f"bad key {secret}!", f"/next?q={quote(secret, safe='')}"]).encode()
    masked = Redactor(secrets=[secret]).exchange(
        exchange(reply=gzip.compress(body), reply_headers={"Content-Encoding": "gzip"})
    )
    assert json.loads(masked.response.body) == [f"bad key {MASK}!", f"/next?q={MASK}"]
    assert masked.response.header("content-encoding") is None


def test_a_body_that_cannot_be_searched_is_kept_only_when_there_is_nothing_to_hide():
    packed = exchange(reply=b"\x1b\x03", reply_headers={"Content-Encoding": "br"})
    assert Redactor().exchange(packed) == packed
    response = Redactor(secrets=[SECRET]).exchange(packed).response
    assert (response.body, response.truncated) == (b"", True)


def test_spans_are_masked_by_attribute_name_and_inside_text():
    attributes = {"http.request.header.authorization": "a", "user.ssn": 5, "url.query": "api_key=a&n=1", "n": 1}
    expected = dict.fromkeys(attributes, MASK) | {"url.query": f"api_key={MASK}&n=1", "n": 1}
    redactor = Redactor(["ssn"])
    assert [redactor.span(span(attributes=attributes)).attributes for _ in range(2)] == [expected] * 2
    assert redactor.span(span(attributes={"url.query": "token=a"})).attributes == {"url.query": f"token={MASK}"}


def test_a_literal_secret_is_nowhere_in_the_file(tmp_path):
    redactor = Redactor()
    settings = {"url": f"http://me:{SECRET}@a.test/v1", "headers": {"Authorization": SECRET}}
    with RecordingWriter(tmp_path / "r", settings=settings, redactor=redactor) as writer:
        redactor.add_secret(SECRET)
        writer.set("notes", [f"refused {SECRET}"])
        writer.set_spec(SpecSource(f"http://a.test/s?k={SECRET}", {f"http://a.test/s?k={SECRET}": SECRET.encode()}))
        step = Step("GET /", {BODY: {"a": [SECRET]}, Slot.of(Location.QUERY, "q"): SECRET}, raw_body=SECRET.encode())
        writer.add_exchange(exchange(1, f"GET /{SECRET}?q={SECRET}", 200, SECRET, headers={"A": SECRET}), step)
        writer.add_exchange(replace(exchange(2), outcome=NoResponse(Silence.GARBLED, SECRET)))
        writer.add_spans([span(message=SECRET, exceptions=(Thrown("E", SECRET, SECRET),), attributes={"q": SECRET})])
    assert SECRET.encode() not in (tmp_path / "r").read_bytes()
    with Recording(tmp_path / "r") as recording:
        assert (recording.count, recording.span_count, recording.spec.root) == (2, 1, f"http://a.test/s?k={MASK}")
