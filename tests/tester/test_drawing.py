"""Dictionaries and constants are gone through, and a request is not sent twice for nothing."""

import struct
import zipfile
from urllib.parse import parse_qsl, unquote

import pytest

from resthound.advice.constants import read_constants
from resthound.model.errors import UsageError
from tests.support.library import document, parameter
from tests.support.servers import reply
from tests.support.shelves import run_against

OK = {"responses": {"200": {"description": ""}}}
WORDS = [f"word{letter}{other}" for letter in "abcde" for other in "abcdef"]


def class_file(text, name, number):
    """A constant pool with a long, which takes two places, a literal, and a name that is no literal."""
    texts = [b"\x01" + struct.pack(">H", len(each)) + each.encode() for each in (text, name)]
    return b"\xca\xfe\xba\xbe\0\0\0\x34\0\x06" + b"\x05" + struct.pack(">q", number) + b"".join(texts) + b"\x08\0\x03"


@pytest.mark.parametrize("text", ["{}", "op: {}", "'*': {}"])
def test_every_value_of_a_dictionary_is_tried_though_the_first_works(tmp_path, text):
    (path := tmp_path / "values.yaml").write_text(text.format(WORDS))
    spec = document({"/calc/{op}": {"get": OK | {"parameters": [parameter("op", "path")]}}})
    _, exchanges = run_against(lambda _: reply(200, "0"), spec, tmp_path, budget=80, dictionaries=(path,))
    assert {unquote(each.request.path[6:]) for each, _ in exchanges} >= set(WORDS)


@pytest.mark.external
def test_constants_open_a_branch_behind_a_branch(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/Title.java").write_text('if (sex.equals("male")) { f("mr", "dr", "sir", "rev", "prof", "ms"); }')
    (tmp_path / "src/Other.java").write_text(f"f({[f'{each}{n}' for each in WORDS for n in 'xyz']!s});")

    def server(request):
        sent = dict(parse_qsl(request.query))
        return reply(200, "none" if sent.get("kind") != "male" else "reverend" if sent.get("style") == "rev" else "man")

    inputs = [parameter(name, required=True) for name in ("kind", "style")]
    spec = document({"/title": {"get": OK | {"parameters": inputs}}})
    _, exchanges = run_against(server, spec, tmp_path, budget=130, constants=(tmp_path / "src",))
    assert "reverend" in {each.response.text for each, _ in exchanges}


def test_secrets_hosts_paths_and_libraries_of_a_source_folder_are_left_out(tmp_path):
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/library.js").write_text('"theirs"')
    (tmp_path / "app.py").write_text(
        '# it\'s "a comment"\n'
        'DB_PASSWORD = "hunter2"\nx = {"api_key": "abc"}\nmode = \'caf\u00e9\'\nlimit = 1_000 + 2.5\n'
        'f("10.0.0.7", "https://billing.corp.com/pay", "/etc/hosts", "DROP TABLE users", "sk4f9a8b7c6d5e4f3a2b1c0d")\n'
    )
    assert read_constants([tmp_path]) == {"app": ("api_key", "caf\u00e9", 1000, 2.5, "https://example.test/pay")}


def test_a_jar_gives_the_literals_of_its_own_classes(tmp_path):
    with zipfile.ZipFile(jar := tmp_path / "app.jar", "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", "Main-Class: org.boot.Launcher\r\nStart-Class: com.shop.App\r\n")
        archive.writestr("BOOT-INF/classes/com/shop/Cart$1.class", class_file("gift", "total", 86_400))
        archive.writestr("BOOT-INF/classes/com/shop/Cut.class", class_file("gift", "total", 1)[:14])
        archive.writestr("org/boot/Launcher.class", class_file("theirs", "main", 7))
    assert read_constants([jar]) == {"Cart": ("gift", 86_400)}


@pytest.mark.parametrize(
    ("name", "cause"), [("gone", "no such file"), ("bad.jar", "not a jar"), ("", "holds no strings")]
)
def test_a_path_without_constants_is_refused(tmp_path, name, cause):
    (tmp_path / "bad.jar").write_text("text")
    with pytest.raises(UsageError, match=cause):
        read_constants([tmp_path / name])


@pytest.mark.external
def test_a_read_is_seldom_repeated_while_nothing_changes(tmp_path):
    numbers = [parameter(name, "path", type="integer") for name in "ab"]
    spec = document({"/sum/{a}/{b}": {"get": OK | {"parameters": numbers}}})

    def distinct(**settings):
        _, exchanges = run_against(lambda _: reply(200, "0"), spec, tmp_path, budget=150, **settings)
        return len({(repr(step.values), step.raw_body) for _, step in exchanges})

    assert distinct() > 130 > distinct(without=("variety",))
