"""Finds the OpenAPI document that a server publishes about itself. It asks no other origin."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin

from resthound.model.errors import UsageError
from resthound.model.http import Headers, NoResponse, Request, Response, Silence
from resthound.net.client import HttpClient
from resthound.net.tls import Tls
from resthound.net.urls import BaseUrl, split_url

USUAL_PATHS = (
    "/openapi.json",  # FastAPI, Connexion, APIFlask, flask-smorest, Huma
    "/v3/api-docs",  # springdoc
    "/swagger/v1/swagger.json",  # Swashbuckle, NSwag
    "/openapi/v1.json",  # ASP.NET Core
    "/swagger.json",  # Flask-RESTX, drf-yasg, hapi-swagger, go-swagger
    "/openapi.yaml",
    "/api-json",  # NestJS
    "/docs-json",
    "/api/docs-json",
    "/documentation/json",  # Fastify
    "/docs/json",
    "/api/schema/",  # drf-spectacular
    "/schema/",
    "/api/openapi.json",  # Django Ninja
    "/schema/openapi.json",  # Litestar
    "/q/openapi",  # Quarkus
    "/openapi",  # MicroProfile, Django REST framework
    "/v2/api-docs",  # Springfox
    "/swagger/doc.json",  # swag
    "/api-docs/v1/swagger.yaml",  # rswag
    "/api-docs/openapi.json",  # utoipa
    "/apispec_1.json",  # Flasgger
    "/docs/api.json",  # Scramble
    "/docs/api-docs.json",  # L5 Swagger
    "/api/docs.jsonopenapi",  # API Platform
    "/api/doc.json",  # NelmioApiDocBundle
    "/api/openapi",  # OpenApiSpex
    "/api-docs.json",
    "/swagger.yaml",
    "/openapi.yml",
    "/doc",  # Hono
    # Pages that show the document, and so name it.
    "/docs",
    "/api-docs",
    "/api/docs",
    "/api/swagger",
    "/swagger",
    "/redoc",
    "/",
)
_VERSION = re.compile(rb"""(?m)(?:"(?:openapi|swagger)"\s*|^(?:\xef\xbb\xbf)?(?:openapi|swagger)):\s*["']?[23]\.""")
_VIEWER = re.compile("swagger|redoc|rapidoc|scalar|openapi", re.IGNORECASE)
_LINK = re.compile(
    r"""(?:url|source)["']?\s*[:=]\s*["']([^"'\s]{1,300})["']|["']([^"'\s]{1,300}\.(?:json|ya?ml))["']"""
)
_LINKS_FOLLOWED = 20
_BODY_LIMIT = 64 << 20  # the version may stand last in a large document


async def find_spec(url: BaseUrl, *, headers: Headers = (), tls: Tls | None = None, timeout: float = 10) -> str:
    """The document's URL. It is looked for below the base URL first, and then below the origin."""
    waiting = deque(dict.fromkeys(base + path for base in (str(url), url.origin) for path in USUAL_PATHS))
    known, links, refused, silent = set(waiting), 0, False, 0
    async with HttpClient(url, tls=tls, timeout=timeout, body_limit=_BODY_LIMIT) as client:
        while waiting:
            location = waiting.popleft()
            reply = await client.send(Request("GET", split_url(location)[1], headers))
            if isinstance(reply, NoResponse):
                silent += 1
                if reply.reason is Silence.UNREACHABLE or silent == 3:
                    raise UsageError(f"cannot reach {url} to look for its spec: {reply.detail}")
                continue
            if _is_spec(reply):
                return location
            refused |= reply.status in (401, 403)
            for link in _links(url, location, reply):
                if link not in known and links < _LINKS_FOLLOWED:
                    known.add(link)
                    waiting.appendleft(link)
                    links += 1
    hint = "give SPEC, a file or a URL" + ("; some paths asked for credentials" if refused else "")
    raise UsageError(f"no OpenAPI document is at the usual paths below {url}, such as /openapi.json", hint=hint)


def _is_spec(reply: Response) -> bool:
    return reply.status == 200 and not reply.content.lstrip().startswith(b"<") and bool(_VERSION.search(reply.content))


def _links(url: BaseUrl, location: str, reply: Response) -> Iterator[str]:
    """Where a redirect, or a page of documentation, leads within the origin."""
    found = [reply.header("location") or ""] if 300 <= reply.status < 400 else []
    if reply.status == 200 and reply.media_type == "text/html" and _VIEWER.search(reply.text):
        found = ["".join(match) for match in _LINK.findall(reply.text)]
    for link in filter(None, found):
        with suppress(ValueError, UsageError):
            if split_url(absolute := urljoin(location, link))[0].origin == url.origin:
                yield absolute
