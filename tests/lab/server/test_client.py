"""Against servers that misbehave."""

import pytest

from resthound.lab.server.client import Client
from resthound.model.errors import UsageError
from resthound.net.urls import BaseUrl
from tests.support.orchestrator import TOKEN, archive
from tests.support.servers import reply, serving


def export(response, out):
    with serving(lambda request: response) as url:
        Client(BaseUrl.parse(url), TOKEN).export(1, out)


@pytest.mark.parametrize(
    ("content", "words"),
    [(archive({"a": "", "../b": ""}), "not a path inside"), (archive({"a": "text"})[:-30], "cannot be read")],
    ids=["leading out", "cut short"],
)
def test_a_bad_export_leaves_nothing(tmp_path, content, words):
    with pytest.raises(UsageError, match=words):
        export(reply(body=content), tmp_path / "new" / "out")
    assert not list(tmp_path.iterdir())


def test_an_export_fills_an_empty_folder_and_replaces_nothing(tmp_path):
    export(reply(body=archive({"a": "first"})), tmp_path)
    with pytest.raises(UsageError, match="holds other files"):
        export(reply(body=archive({"a": "second"})), tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "first")]


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (reply(302, headers={"Location": "/b"}), "answered 302"),
        (reply(body="<p>"), "does not answer as"),
        (None, "cannot talk"),
    ],
)
def test_another_kind_of_server_is_asked_once(response, words):
    asked = []
    with (
        serving(lambda request: asked.append(request.target) or response) as url,
        pytest.raises(UsageError, match=words),
    ):
        Client(BaseUrl.parse(f"{url}/prefix"), TOKEN).statuses()
    assert asked == [b"/prefix/experiments"]
