"""Turns a service's routes into a running, traced application."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp

from resthound_shop.runtime import peers
from resthound_shop.runtime.database import Database
from resthound_shop.runtime.edition import edition
from resthound_shop.runtime.errors import contained, error_pages, invalid_request
from resthound_shop.runtime.jobs import queue
from resthound_shop.runtime.settings import Settings
from resthound_shop.runtime.tracing import instrument
from resthound_shop.runtime.truth import ledger
from resthound_shop.runtime.users import identified


@dataclass(frozen=True, slots=True)
class Service:
    routers: Sequence[APIRouter]
    database: Database
    description: str | None = None  # Only a service that has one publishes an OpenAPI document.


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}, {}]}


def serve(service: Service, settings: Settings) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            stack.callback(provider.shutdown)
            service.database.open(settings.data_dir / f"{settings.service}.sqlite", traced=settings.exports_spans)
            stack.callback(service.database.close)
            await stack.enter_async_context(peers.connected(settings.peer_urls))
            await stack.enter_async_context(queue.working())
            yield

    async def health() -> dict[str, str]:
        return {"service": settings.service}

    ledger.open(settings.service, settings.artifact_dir)
    error_pages.verbose = settings.verbose_errors
    edition.mended = settings.mended
    app = _Api(
        title="Shop",
        version="1.0.0",
        description=service.description or "",
        openapi_url="/openapi.json" if service.description else None,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        routes=[route for router in service.routers for route in router.routes],
        exception_handlers={RequestValidationError: invalid_request, Exception: error_pages.unhandled},
        lifespan=lifespan,
    )
    app.add_api_route("/health", health, include_in_schema=False)
    provider = instrument(app, settings)
    return contained(identified(app, public=service.description is not None))
