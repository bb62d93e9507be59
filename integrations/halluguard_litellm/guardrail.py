"""The guard as a guardrail of the LiteLLM proxy."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from inspect import signature
from pkgutil import resolve_name
from typing import Any, NamedTuple, Self

from litellm.exceptions import GuardrailRaisedException
from litellm.integrations.custom_guardrail import CustomGuardrail

from halluguard.errors import FlaggedError, InputError
from halluguard.guard import Guard
from halluguard.guard.call import Call
from halluguard.guard.dialects import Json, JsonDialect
from halluguard.guard.options import CallOptions
from halluguard.guard.report import REPORT_KEY
from halluguard_litellm.dialects import (
    LiteLLMChat,
    LiteLLMResponses,
    native_chunk,
    native_response,
    plain,
    plain_chunks,
)


class _Route(NamedTuple):
    dialect: JsonDialect
    path: str
    metadata: str
    """The request's key for what stays in the proxy."""


_ROUTES = {
    "acompletion": _Route(LiteLLMChat(), "/chat/completions", "metadata"),
    "aresponses": _Route(LiteLLMResponses(), "/responses", "litellm_metadata"),
}
# Routes that write answers in a format which the guard cannot read.
_OTHER_ANSWER_ROUTES = (
    "text_completion",
    "messages",
    "generate_content",
    "realtime",
    "websocket",
    "interaction",
)


class _Ticket(str):
    """Carries a call from hook to hook in the request's metadata, where loggers see only the route's name."""

    call: Call[Json, Json, Json] | None = None
    """None where the request is not guarded."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


class HalluGuardrail(CustomGuardrail):
    """Options come from `litellm_params`, and have a prefix because the proxy passes many of its own.

    Args:
        halluguard: `Guard`'s arguments, or the `module:name` of a guard made in Python.
        halluguard_call_options: Whether a client may pass context or skip the guard.
    """

    def __init__(
        self,
        halluguard: Guard | Mapping[str, Any] | str | None = None,
        halluguard_call_options: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        modes = self.event_hook
        if isinstance(modes, str | list) and not ("pre_call" in modes and "post_call" in modes):
            raise InputError("HalluGuardrail needs both hooks: set `mode: [pre_call, post_call]`.")
        self.guard = _make_guard(halluguard or {})
        self._takes_call_options = halluguard_call_options
        self._slot = f"halluguard_{self.guardrail_name}"

    async def async_pre_call_hook(
        self, user_api_key_dict: Any, cache: Any, data: Json, call_type: str
    ) -> Json:
        with self._as_bad_request():
            chosen = CallOptions.parse(data.pop(REPORT_KEY, None))
            if chosen != CallOptions() and not self._takes_call_options:
                raise InputError("This gateway takes no halluguard option: remove it from the request.")
            if call_type not in _ROUTES:
                writes_answers = call_type.removesuffix("_stream").endswith(_OTHER_ANSWER_ROUTES)
                if writes_answers and self.guard.policy.holds_streams and not chosen.skip:
                    raise InputError("This route cannot be checked: use /chat/completions or /responses.")
                return data
            ticket = self._begin(call_type, data, chosen)
            if ticket.call is not None:
                data.update(await ticket.call.aprepare())
        data.setdefault(_ROUTES[call_type].metadata, {})[self._slot] = ticket
        return data

    async def async_post_call_success_hook(self, data: Json, user_api_key_dict: Any, response: Any) -> Any:
        ticket = self._ticket(data, user_api_key_dict)
        # The proxy also calls this after a stream, which the hook below has dealt with.
        if ticket.call is None or data.get("stream"):
            return response
        with self._as_bad_request():
            guarded = await ticket.call.afinish(before := plain(response), _sender(ticket, user_api_key_dict))
        return native_response(response, before, guarded)

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: Any, request_data: Json
    ) -> AsyncGenerator[Any, None]:
        ticket = self._ticket(request_data, user_api_key_dict)
        if ticket.call is None:
            async for chunk in response:
                yield chunk
            return
        guarded = ticket.call.astream(plain_chunks(response), _sender(ticket, user_api_key_dict))
        with self._as_bad_request():
            async with aclosing(guarded):
                async for chunk in guarded:
                    yield native_chunk(chunk)

    def _begin(self, call_type: str, data: Json, chosen: CallOptions) -> _Ticket:
        ticket = _Ticket(call_type)
        if not chosen.skip:
            ticket.call = self.guard.begin(_ROUTES[call_type].dialect, data, chosen)
        return ticket

    def _ticket(self, data: Json, key: Any) -> _Ticket:
        for route in _ROUTES.values():
            if isinstance(ticket := (data.get(route.metadata) or {}).get(self._slot), _Ticket):
                if ticket.call is not None:
                    # A later guardrail may have masked the prompt, and a retry must not undo that.
                    ticket.call.note_sent(data)
                return ticket
        # Another hook can replace the metadata, and the answer must not go unchecked for that.
        path = getattr(key, "request_route", None) or ""
        names = (name for name, route in _ROUTES.items() if path.endswith(route.path))
        return next((self._begin(name, data, CallOptions()) for name in names), _Ticket())

    @contextmanager
    def _as_bad_request(self) -> Iterator[None]:
        """Other errors give status 500, which clients retry. The report is left out: it quotes the text."""
        try:
            yield
        except FlaggedError as error:
            message = f"{self.guard.policy.block_message} Verdict: {error.report['verdict']}."
            raise GuardrailRaisedException(
                self.guardrail_name, message, False, blocked_content=True
            ) from None
        except InputError as error:
            raise GuardrailRaisedException(self.guardrail_name, str(error), False) from None


def _sender(route: str, key: Any) -> Callable[[Json], Awaitable[Json]]:
    """Further requests are routed and billed like the first, and pass no guardrail again."""

    async def send(request: Json) -> Json:
        from litellm.proxy import proxy_server
        from litellm.proxy.route_llm_request import route_request

        route_type: Any = str(route)
        pending = await route_request(
            request, proxy_server.llm_router, proxy_server.user_model, route_type, key
        )
        return plain(await pending)

    return send


def _make_guard(setting: Guard | Mapping[str, Any] | str) -> Guard:
    if isinstance(setting, Mapping):
        if unknown := setting.keys() - signature(Guard).parameters.keys():
            raise InputError(
                f"Guard has no option {min(unknown)!r}: use {', '.join(signature(Guard).parameters)}."
            )
        if any(setting.get(part) is not None for part in ("refiner", "detector")):
            raise InputError(
                "In a config, refiner and detector can only be null: name a guard made in Python."
            )
        return Guard(**setting)
    guard = resolve_name(setting) if isinstance(setting, str) else setting
    if not isinstance(guard, Guard):
        raise InputError(
            f"The halluguard setting must be Guard's options or the module:name of a Guard, not {setting!r}."
        )
    return guard
