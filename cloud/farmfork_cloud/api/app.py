"""The FastAPI application, and the gate that every request passes before its body is read."""

from collections.abc import Callable
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from farmfork_cloud.api import estate, models, readings
from farmfork_cloud.apps import parts
from farmfork_cloud.operations.session import Conflict, Forbidden, Session, TimeSource
from farmfork_cloud.operations.tokens import find_token
from farmfork_cloud.stores.opening import Stores
from farmfork_cloud.stores.records import Missing
from farmfork_protocols.errors import InputError, Unavailable, explain
from farmfork_protocols.manifest import MAX_BUNDLE_BYTES

_OPEN_PATHS = ("/healthz", "/openapi.json")
_MAX_BODY_BYTES = 2**20
_STATUS = {Missing: 404, Forbidden: 403, Conflict: 409, Unavailable: 503}


def _problem(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


def _answer_error(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        return _problem(422, explain(error))
    return _problem(_STATUS.get(type(error), 422), str(error))


class _Gate:
    def __init__(self, app: ASGIApp, stores: Stores, clock: TimeSource) -> None:
        self._app, self._stores, self._clock = app, stores, clock

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] == "http" and scope["path"] not in _OPEN_PATHS
        refusal = await self._admit(Request(scope)) if guarded else None
        await (refusal or self._app)(scope, receive, send)

    async def _admit(self, request: Request) -> JSONResponse | None:
        secret = request.headers.get("authorization", "").partition(" ")[2]
        try:
            token = await run_in_threadpool(find_token, self._stores.records, secret)
        except Unavailable:
            return _problem(503, "The record store is unavailable.")
        if token is None:
            return _problem(
                401, "Send `Authorization: Bearer TOKEN`. `farmfork token add NAME` makes a token."
            )
        limit = (
            MAX_BUNDLE_BYTES if (request.url.path, token.role) == ("/v1/models", "admin") else _MAX_BODY_BYTES
        )
        if "transfer-encoding" in request.headers:
            return _problem(411, "State the body's Content-Length.")
        if int(request.headers.get("content-length", 0)) > limit:
            return _problem(413, f"The body may have at most {limit} bytes.")
        request.state.session = Session(self._stores, self._clock, f"token {token.name}", token.role)
        return None


def create_app(stores: Stores, clock: TimeSource, waiting_for: Callable[[], list[str]]) -> FastAPI:
    # The stock documentation pages load their scripts from other hosts.
    app = FastAPI(title="farmfork", version=version("farmfork"), docs_url=None, redoc_url=None)
    app.add_middleware(_Gate, stores=stores, clock=clock)
    for error in (InputError, Unavailable, RequestValidationError):
        app.add_exception_handler(error, _answer_error)
    routers = [estate.router, readings.router, models.router]
    for router in routers + parts("routers"):
        app.include_router(router, prefix="/v1")

    @app.get("/healthz", responses={503: {"description": "Not ready"}})
    def health() -> JSONResponse:
        parts = waiting_for()
        return JSONResponse({"ready": not parts, "waiting_for": parts}, 503 if parts else 200)

    return app
