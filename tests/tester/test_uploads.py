"""Inputs that are files get real ones, or the user's."""

import csv
import gzip
import io
import re
import zipfile

import pytest

from resthound.model.errors import UsageError
from resthound.spec.file_types import type_of_file
from resthound.tester.compose.values.files import MAKERS
from tests.support.library import body, document
from tests.support.servers import reply
from tests.support.shelves import run_against

FILE = {"type": "string", "format": "binary"}
FORM = body({"type": "object", "properties": {"scan": FILE}, "required": ["scan"]}, "multipart/form-data")


def putting(content):
    return {"put": {"requestBody": content | {"required": True}, "responses": {"204": {"description": ""}}}}


def test_each_file_is_of_its_type_and_opens():
    made = {kind: make() for kind, make in MAKERS.items()}
    assert [type_of_file(data.decode(errors="surrogateescape")) for data in made.values()] == list(made)
    assert zipfile.ZipFile(io.BytesIO(made["application/zip"])).read("note.txt") == gzip.decompress(
        made["application/gzip"]
    )
    assert [len(row) for row in csv.reader(io.StringIO(made["text/csv"].decode()))] == [3, 3]
    pdf = made["application/pdf"]
    assert [pdf[int(offset) :][:7] for offset in re.findall(rb"(\d{10}) 00000 n", pdf)] == [
        b"1 0 obj",
        b"2 0 obj",
        b"3 0 obj",
    ]
    assert pdf[int(pdf.split()[-2]) :].startswith(b"xref")


def test_a_declared_type_is_sent_at_once_and_an_undeclared_one_is_found(tmp_path):
    def server(request):
        if request.path == "/form":
            wanted = b'filename="upload.pdf"\r\nContent-Type: application/pdf\r\n\r\n%PDF-'
            return reply(204 if wanted in request.body else 400)
        return (
            reply(204 if request.body == MAKERS[request.media_type]() else 400)
            if request.media_type in MAKERS
            else reply(415)
        )

    paths = {
        "/a": putting(body(FILE, "image/jpeg")),
        "/b": putting(body({}, "application/zip")),
        "/form": putting(FORM),
    }
    paths |= {"/c": putting(body(FILE, "image/*")), "/d": putting(body({"type": "string"}, "text/csv"))}
    tested, exchanges = run_against(server, document(paths), tmp_path, budget=50)
    first = {each.request.path: each.status for each, _ in reversed(exchanges)}
    assert [first[path] for path in ("/a", "/b", "/c", "/d")] == [204] * 4
    assert tested.summary.operations_2xx == 5


@pytest.mark.parametrize("prefix", ["", "scan=", "PUT /form:scan="])
def test_the_file_that_the_user_names_is_uploaded(tmp_path, prefix):
    (path := tmp_path / "a=b.bin").write_bytes(content := b"\xff\xd8\xff\0 signed \xfe")
    _, exchanges = run_against(
        lambda _: reply(204), document({"/form": putting(FORM)}), tmp_path, budget=3, files=[f"{prefix}{path}"]
    )
    assert any(b"image/jpeg\r\n\r\n" + content + b"\r\n" in each.request.body for each, _ in exchanges)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"gone\.png"):
        run_against(lambda _: reply(204), document({"/form": putting(FORM)}), tmp_path, files=["scan=gone.png"])
