import codecs
import re

import pytest

from resthound.model.errors import UsageError
from resthound.model.text import DOCUMENT_BYTES
from resthound.spec.documents import parse_document


def parse(text, name="a.yaml"):
    return parse_document(text.encode(), name)


def test_yaml_scalars_follow_version_1_2():
    text = "on: NO\ntime: 18:30\nday: 2021-03-09\n200: 1_000\ntrue: ~\nsign: =\ntagged: !thing x"
    expected = {"on": "NO", "time": "18:30", "day": "2021-03-09", "200": "1_000", "true": None, "sign": "="}
    assert parse(text) == expected | {"tagged": "x"}


def test_a_tab_may_follow_a_key_and_an_emoji_may_be_escaped_as_in_json():
    text = 'a:\t&x b\nc:\n  - d:\t\t-1\ne: "\\uD83D\\ude00 \\\\ud83d\\\\ude00"\nf: *x'
    assert parse(text) == {"a": "b", "c": [{"d": -1}], "e": "\U0001f600 \\ud83d\\ude00", "f": "b"}


def test_long_integers_are_exact_and_long_digit_strings_stay_text():
    big = 2**64 + 1
    text = f"a: {big}\nb: -{big + 1}\nc: '{big}'\nd: up to {big} only\n{big}: 1"
    assert parse(text) == {"a": big, "b": -big - 1, "c": str(big), "d": f"up to {big} only", str(big): 1}


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    text = "x: &x {a: 1, b: 1}\ny: &y !!map {b: 2, c: 2}\nz: {a: 3, <<: [*x, *y]}\nprose: 'see &x and *x here'"
    document = parse(text)
    assert document["z"] == {"a": 3, "b": 1, "c": 2}
    assert document["prose"] == "see &x and *x here"


@pytest.mark.parametrize("text", ['{"a":\r\n"é"}', "# Größe\r\na: é\r\n", "---\ra: é\r...\r", '{"a": "é",}'])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_encodings_and_line_ends_make_no_difference(text, encoding):
    assert parse_document(text.encode(encoding), "a") == {"a": "é"}


def alias_bomb():
    return "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", "a: 1\nb: [1\nc: 2", r"a.yaml, line 3, column \d+: not valid YAML"),
        ("a.json", '{\n"a": [1,\n', r"a.json, line 3, column 1: not valid JSON"),
        ("a.json", '{\n // note\n "a": 1}', r"a.json, line 2, column 2: not valid JSON"),
        ("a.yaml", "a: 1\n---\nb: 2", "holds 2 YAML documents"),
        ("a.yaml", alias_bomb(), "aliases expand beyond the limit"),
        ("a.yaml", re.sub(r"a\d+:", "a:", alias_bomb()) + "a: 1", "aliases expand beyond the limit"),
        ("a.json", "// note\n{}", "remove the comment"),
        ("a.yaml", "a:\xa01\nb: 2", "no-break spaces"),
        ("a.json", "[" * 300 + "]" * 300, "nested deeper"),
        ("a.json", "[" * 100_000, "nested deeper"),
        ("a.yaml", "- " * 100_000 + "a", "nested deeper"),
        ("a.zip", "PK\3\4\0\0\0a", "binary file"),
    ],
    ids=range(12),
)
def test_bad_documents_are_refused_with_place_and_cause(name, text, message):
    with pytest.raises(UsageError, match=message):
        parse(text, name)


def test_size_is_limited():
    with pytest.raises(UsageError, match="larger than the limit"):
        parse_document(codecs.BOM_UTF8 + bytes(DOCUMENT_BYTES), "a.yaml")


def test_numbers_that_would_lose_characters_can_stay_as_written():
    text = b"""
01: [01234, +4915112345, 1.10, 1e3, 0x1F, -0, .5, 012345678901234567890123, &a 007, *a]
kept: [0, -7, 1.5, 12345678901234567890123, true, '01', room 01 b, 1.2.3]
block: |
  call +49 1.50
...
"""
    assert parse_document(text, "a", as_written=True) == {
        "01": ["01234", "+4915112345", "1.10", "1e3", "0x1F", "-0", ".5", "012345678901234567890123", "007", "007"],
        "kept": [0, -7, 1.5, 12345678901234567890123, True, "01", "room 01 b", "1.2.3"],
        "block": "call +49 1.50\n",
    }
