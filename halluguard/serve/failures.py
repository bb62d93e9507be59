"""Turn whatever goes wrong into a status and a message. Neither that nor the log quotes the request."""

import re
from collections.abc import Iterable

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from halluguard.errors import BusyError, HalluGuardError, InputError
from halluguard.guard.stages import log_failure
from halluguard.serve.bodies import Json, refusal, too_large
from halluguard.serve.settings import RETRY_AFTER_SECONDS

_CLIENT_LEFT = 499
_MOST_PROBLEMS = 20


def for_unread_request(error: Exception, max_body: int) -> Response:
    """The request never reached the refiner or the detector."""
    if isinstance(error, RequestValidationError):
        problems = [{"loc": found["loc"], "msg": found["msg"]} for found in error.errors()[:_MOST_PROBLEMS]]
        return Json({"detail": problems}, 422)
    assert isinstance(error, HTTPException)
    if isinstance(error.__cause__, ClientDisconnect):
        return Response(status_code=_CLIENT_LEFT)
    if error.status_code == 400:
        return refusal(422, "The body cannot be read as JSON: send UTF-8, and nest it less deeply.", ["body"])
    if error.status_code == 413:
        return too_large(max_body)
    return refusal(error.status_code, error.detail, headers=error.headers)


def for_failed_work(error: Exception, fields: Iterable[str]) -> Response:
    if isinstance(error, ClientDisconnect):
        return Response(status_code=_CLIENT_LEFT)
    if isinstance(error, BusyError):
        return refusal(429, str(error), headers={"Retry-After": str(RETRY_AFTER_SECONDS)})
    if isinstance(error, InputError):
        return refusal(422, str(error), ["body", *re.findall("|".join(fields), str(error))[:1]])
    return refusal(503 if isinstance(error, HalluGuardError) else 500, log_failure("A request failed", error))
