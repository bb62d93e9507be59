"""Refuse a request on its headers alone, before its body is read."""

import re
import secrets

from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from halluguard.serve.bodies import refusal, too_large
from halluguard.serve.settings import KEY_VARIABLE, Settings, is_loopback

# A route needs the key unless it is named here. These hold nothing of anyone's.
_OPEN = re.compile(r"/(|docs|openapi\.json|health|ready|assets/[\w.]+)")
_HOST_HEADER = re.compile(r"(?:\[([\da-f:]+)\]|([^:]+))(?::\d+)?")


class Access:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = None
        if scope["type"] == "http":
            request = HTTPConnection(scope)
            refused = self._refuse_caller(request) or self._refuse_body(request)
        await (refused or self._app)(scope, receive, send)

    def _refuse_caller(self, request: HTTPConnection) -> Response | None:
        key = self._settings.api_key
        if key is None:
            # A web page can point its own name at this machine, but cannot choose its Host header.
            host = _HOST_HEADER.fullmatch(request.headers.get("host", ""))
            if (
                host
                and is_loopback(host[1] or host[2])
                and request.client
                and is_loopback(request.client.host)
            ):
                return None
            return refusal(
                403, f"Without a key the service answers only on localhost: start it with {KEY_VARIABLE} set."
            )
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        has_key = scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), key.encode())
        if has_key or _OPEN.fullmatch(request.scope["path"].removeprefix(request.scope.get("root_path", ""))):
            return None
        return refusal(
            401,
            "The API key is missing or wrong: send it as 'Authorization: Bearer KEY'.",
            ["header", "authorization"],
            {"WWW-Authenticate": "Bearer"},
        )

    def _refuse_body(self, request: HTTPConnection) -> Response | None:
        length = request.headers.get("content-length", "")
        if length.isdecimal() and float(length) > self._settings.max_body:
            return too_large(self._settings.max_body)
        # A browser sends JSON to another site only with that site's consent, which is never given.
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if request.scope["method"] == "POST" and media_type != "application/json":
            return refusal(422, "Send the body as application/json.", ["header", "content-type"])
        return None
