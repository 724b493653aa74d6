"""The routes, their OpenAPI document, and the token that guards them."""

import hmac
import tempfile
from dataclasses import dataclass
from typing import IO, Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from resthound import __version__
from resthound.lab.server.archives import TooLarge, pack
from resthound.lab.server.launching import digest
from resthound.lab.server.protocol import ZIP, Listing, Status
from resthound.lab.server.queue import Queue
from resthound.lab.server.submissions import Conflict, Unknown
from resthound.model.errors import UsageError
from resthound.model.text import one_line

Id = Annotated[int, Path(ge=1, le=10**9)]
_Responses = dict[int | str, dict[str, Any]]

_CODES: dict[type[Exception], int] = {Unknown: 404, Conflict: 409, TooLarge: 413}
_MEANINGS = {
    401: "The token is missing or wrong",
    404: "There is no such experiment",
    409: "The experiment's state does not allow it",
    413: "The upload exceeds a limit",
    415: "The upload is not ZIP, YAML or JSON",
    422: "The request or the experiment is ill-formed",
    507: "The server's disk is full, or fails",
}
_BINARY = {"schema": {"type": "string", "contentMediaType": ZIP}}
_EXPERIMENT = {
    "schema": {"type": "object", "required": ["budget", "tools", "systems"]},
    "example": {"budget": {"requests": 1000}, "tools": ["resthound"], "systems": ["shop"]},
}
_UPLOADS = {"application/json": _EXPERIMENT, "application/yaml": _EXPERIMENT, ZIP: _BINARY}


@dataclass(frozen=True, slots=True)
class Problem:
    error: str


@dataclass(frozen=True, slots=True)
class Health:
    version: str


def make_app(queue: Queue, token_digest: bytes) -> FastAPI:
    app = FastAPI(
        title="Resthound orchestrator",
        version=__version__,
        docs_url=None,  # these pages load scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for kind in (UsageError, OSError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)

    async def authorise(
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ) -> None:
        if not (given and hmac.compare_digest(digest(given.credentials), token_digest)):
            raise HTTPException(401, _MEANINGS[401].lower(), {"WWW-Authenticate": "Bearer"})

    @app.get("/health")
    async def health() -> Health:
        return Health(__version__)

    for router in (_all_experiments(queue), _one_experiment(queue)):
        app.include_router(router, dependencies=[Depends(authorise)], responses=_problems(401, 507))
    return app


def _all_experiments(queue: Queue) -> APIRouter:
    router, submissions = APIRouter(), queue.submissions
    body = {"requestBody": {"required": True, "content": _UPLOADS}}

    @router.get("/experiments")
    def list_experiments() -> Listing:
        return Listing([submissions.status(entry) for entry in submissions.entries()])

    @router.post("/experiments", status_code=201, responses=_problems(413, 415, 422), openapi_extra=body)
    async def submit_experiment(
        request: Request,
        file: Annotated[str, Query(description="The experiment file's path in a ZIP upload")] = "experiment.yaml",
        name: Annotated[str, Query(description="What to list it as; by default, `file`")] = "",
    ) -> Status:
        """Queues an experiment: a ZIP archive that holds it and its files, or the experiment alone."""
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type not in _UPLOADS:
            raise HTTPException(415, f"the Content-Type must be one of {', '.join(_UPLOADS)}")
        with tempfile.TemporaryFile(dir=submissions.incoming) as upload:
            await _receive(request, upload, submissions.limits.size)
            entry = await run_in_threadpool(queue.submit, upload, packed=media_type == ZIP, file=file, name=name)
        return submissions.status(entry)

    return router


def _one_experiment(queue: Queue) -> APIRouter:
    router, submissions = APIRouter(prefix="/experiments/{id}", responses=_problems(404, 422)), queue.submissions
    archive: _Responses = {200: {"description": "The experiment folder", "content": {ZIP: _BINARY}}}

    @router.get("")
    def get_experiment(id: Id) -> Status:
        return submissions.status(submissions.entry(id))

    @router.post("/cancel", responses=_problems(409))
    def cancel_experiment(id: Id) -> Status:
        """Answers once the runs under way have cleaned up. Finished runs are kept."""
        return submissions.status(queue.cancel(id))

    @router.post("/resume", responses=_problems(409))
    def resume_experiment(id: Id) -> Status:
        """Queues an experiment that has ended again, for its missing and invalid runs."""
        return submissions.status(queue.resume(id))

    @router.get("/results", response_class=StreamingResponse, responses={**_problems(409), **archive})
    def export_results(id: Id) -> StreamingResponse:
        """Until the experiment has ended, only its valid runs."""
        entry = submissions.entry(id)
        return StreamingResponse(pack(submissions.results(entry).path, submissions.exportable(entry)), media_type=ZIP)

    return router


async def _receive(request: Request, upload: IO[bytes], limit: int) -> None:
    async for chunk in request.stream():
        if upload.tell() + len(chunk) > limit:
            raise TooLarge(f"the upload exceeds the server's limit of {limit:,} bytes")
        upload.write(chunk)
    upload.seek(0)


def _problems(*codes: int) -> _Responses:
    return {code: {"model": Problem, "description": _MEANINGS[code]} for code in codes}


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    code, text, headers = _CODES.get(type(error), 422), str(error), None
    if isinstance(error, HTTPException):
        code, text, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, OSError):
        code, text = 507, f"the server cannot use its data folder: {(error.strerror or text).lower()}"
    elif isinstance(error, RequestValidationError):
        text = "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
    return JSONResponse({"error": one_line(text, 1000)}, code, headers)
