import json

import pytest

from resthound.model.http import ABSENT, Request
from resthound.triage.provocations import Inspector


def posted(body):
    return Request("POST", b"/", ((b"content-type", b"application/json"),), body)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"[" * 501 + b"]" * 501, "a very deeply nested body"),
        (b'{"a":[],"b":' * 3000 + b"1" + b"}" * 3000, "a very deeply nested body"),
        (b'["]\\\\",' * 800 + b"0" + b"]" * 800, "a very deeply nested body"),
        (b"[1,", "a body that is not JSON"),
        (b'{"a": NaN}', "NaN"),
        (b'{"a": 1e99}', "a huge number"),
    ],
    ids=lambda each: each[:20],
)
def test_an_oddity_has_one_name_on_every_version_of_python(body, expected):
    assert [each.what for each in Inspector(None).provocations(posted(body), None) if not each.mild] == [expected]


@pytest.mark.parametrize(
    "value", ['"' + "[" * 3000 + "]" * 3000, [[{}]] * 3000, json.loads("[" * 500 + "1" + "]" * 500)]
)
def test_brackets_in_strings_and_side_by_side_are_no_depth(value):
    assert posted(json.dumps(value).encode()).json() is not ABSENT
