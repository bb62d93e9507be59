"""The HTTP application, the same under uvicorn and in a Ray Serve replica."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from halluguard.results import Check, Result
from halluguard.serve import failures
from halluguard.serve.access import Access
from halluguard.serve.bodies import CheckArguments, Json, RefineArguments, Refinement, Refusal, refusal
from halluguard.serve.metrics import Measured, Metrics
from halluguard.serve.parts import Parts
from halluguard.serve.queue import Queue
from halluguard.serve.settings import Settings
from halluguard.serve.site import add_pages
from halluguard.serve.wire import PartSettings


def create_app(parts: Parts, settings: Settings) -> FastAPI:
    app = FastAPI(
        title="HalluGuard",
        summary="Repair a prompt, and check an answer claim by claim.",
        version=version("halluguard-middleware"),
        # FastAPI's own pages load scripts from a CDN, and its telemetry can record bodies.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    refinements, checks = Queue("refine", settings.queue), Queue("check", settings.queue)
    metrics = Metrics({"/v1/refine": refinements, "/v1/check": checks})
    api = APIRouter(
        prefix="/v1",
        max_body_size=settings.max_body,
        responses=_refusals(settings),
        # This only describes the key in OpenAPI. `Access` checks it, before the body is read.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if settings.api_key else [],
    )

    @api.post("/refine", response_model=Refinement)
    async def refine(arguments: RefineArguments, request: Request) -> Response:
        """Repair a prompt. A good one comes back exactly as it was typed."""

        def work() -> Result:
            refinement = parts.refiner.refine(**_given(arguments))
            metrics.stages.labels(refinement.stage).inc()
            return refinement

        return await _respond(refinements, request, arguments, work)

    @api.post("/check", response_model=Check)
    async def check(arguments: CheckArguments, request: Request) -> Response:
        """Judge each claim of an answer. Offsets count Unicode code points."""

        def work() -> Result:
            result = parts.detector.check(**_given(arguments))
            metrics.verdicts.labels(result.verdict).inc()
            return result

        return await _respond(checks, request, arguments, work)

    app.include_router(api)

    @app.get("/v1/settings")
    def part_settings() -> PartSettings:
        """The options and weights in use. Results that were kept under other ones are out of date."""
        return PartSettings(parts.refiner.settings, parts.detector.settings)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Whether the process is alive. Needs no key."""
        return {"status": "alive"}

    @app.get("/ready", responses={503: {"model": Refusal, "description": "The models are still loading"}})
    async def ready() -> Response:
        """Whether the models are loaded. Needs no key."""
        return Json({"status": "ready"}) if parts.is_ready else refusal(503, "The models are still loading.")

    @app.get("/metrics", response_class=Response)
    async def prometheus_metrics() -> Response:
        """Counts and timings in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(HTTPException)
    @app.exception_handler(RequestValidationError)
    async def refuse(_: Request, error: Exception) -> Response:
        return failures.for_unread_request(error, settings.max_body)

    add_pages(app, needs_key=settings.api_key is not None)
    app.add_middleware(Access, settings=settings)
    app.add_middleware(Measured, metrics=metrics)
    return app


def _given(arguments: BaseModel) -> dict[str, Any]:
    return {name: value for name, value in arguments if value is not None}


async def _respond(
    queue: Queue, request: Request, arguments: BaseModel, work: Callable[[], Result]
) -> Response:
    try:
        return await queue.run(request, lambda: Json(work().to_dict()))
    except Exception as error:
        return failures.for_failed_work(error, type(arguments).model_fields)


def _refusals(settings: Settings) -> dict[int | str, dict[str, Any]]:
    meanings = {401: "The API key is missing or wrong"} if settings.api_key else {}
    meanings |= {
        413: f"The body is over {settings.max_body:,} bytes",
        422: "The request is malformed",
        429: f"{settings.queue} such requests are under way: wait for Retry-After seconds",
        503: "A model or probe cannot be used",
    }
    return {status: {"model": Refusal, "description": meaning} for status, meaning in meanings.items()}
