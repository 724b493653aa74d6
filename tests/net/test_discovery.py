import pytest

from resthound.model.errors import UsageError
from resthound.net import loop
from resthound.net.discovery import find_spec
from resthound.net.urls import BaseUrl
from tests.support.servers import reply, serving

SPEC = reply(200, {"paths": {}, "openapi": "3.1.0"})
HTML = [("Content-Type", "text/html")]


def found(pages, base="", otherwise=None):
    with serving(lambda request: pages.get(request.path) or otherwise or reply(404)) as url:
        return loop.run(find_spec(BaseUrl.parse(url + base))).removeprefix(url)


def test_below_the_base_path_comes_before_below_the_origin():
    assert found({"/openapi.json": SPEC, "/v1/swagger.json": SPEC}, "/v1") == "/v1/swagger.json"
    assert found({"/openapi.json": SPEC}, "/v1") == "/openapi.json"


def test_yaml_is_found_behind_a_server_that_answers_everything():
    pages = {"/q/openapi": reply(200, b"---\nopenapi: '3.0.3'\npaths: {}")}
    assert found(pages, otherwise=reply(200, {"openapi": "see the manual"})) == "/q/openapi"


def test_a_page_of_documentation_leads_to_it():
    pages = {
        "/docs": reply(302, headers=[("Location", "/ui/")]),
        "/ui/": reply(200, b"<script>SwaggerUIBundle({url: 'own/name'})</script>", HTML),
        "/ui/own/name": SPEC,
    }
    assert found(pages) == "/ui/own/name"


def test_no_other_origin_is_asked():
    asked = []
    with serving(lambda request: asked.append(request) or SPEC) as other:
        page = reply(200, f"<redoc spec-url='{other}/a.json'>".encode(), HTML)
        with pytest.raises(UsageError, match=r"no OpenAPI document.*asked for credentials"):
            found({"/docs": page, "/openapi.json": reply(302, headers=[("Location", other)])}, otherwise=reply(401))
    assert not asked
