"""Translate the SDK's request options to the guard's terms and back."""

from collections.abc import Mapping
from typing import Any

import openai

from halluguard.chat.draws import without
from halluguard.guard import Guard
from halluguard.guard.call import Call
from halluguard.guard.dialects import ChatCompletions, Json, JsonDialect, Responses
from halluguard.guard.options import CallOptions
from halluguard.guard.report import REPORT_KEY

_DIALECTS: dict[str, JsonDialect] = {"/chat/completions": ChatCompletions(), "/responses": Responses()}
_RAW_HEADER = "X-Stainless-Raw-Response"
_NOT_FOR_REDRAWS = (_RAW_HEADER.lower(), "____stainless_override_cast_to", "idempotency-key")


class Exchange:
    def __init__(self, guard: Guard, options: Any) -> None:
        self.options = options
        self.call: Call[Json, Json, Json] | None = None
        """None where the request is not for the guard, or skips it."""
        self._headers: Json = dict(options.headers or {})
        self.wants_raw = bool(self._headers.get(_RAW_HEADER))
        dialect = _DIALECTS.get("/" + options.url.partition("?")[0].strip("/"))
        if dialect is None or options.method.lower() != "post" or not isinstance(options.json_data, Mapping):
            return
        merged = {**options.json_data, **(options.extra_json or {})}
        body = {name: value for name, value in merged.items() if not isinstance(value, openai.Omit)}
        chosen = CallOptions.parse(body.pop(REPORT_KEY, None))
        self.options = options.model_copy(update={"json_data": body, "extra_json": None})
        if not chosen.skip:
            self.call = guard.begin(dialect, body, chosen)

    def for_raw(self, body: Json) -> Any:
        """Ask for the unparsed response, whatever the caller asked for."""
        return self.options.model_copy(
            update={"json_data": body, "headers": {_RAW_HEADER: "true"} | self._headers}
        )

    def for_redraw(self, body: Json) -> Any:
        headers = without(
            self._headers, *(name for name in self._headers if name.lower() in _NOT_FOR_REDRAWS)
        )
        plain = {"post_parser": openai.NOT_GIVEN, "idempotency_key": None}
        return self.options.model_copy(update={"json_data": body, "headers": headers} | plain)
