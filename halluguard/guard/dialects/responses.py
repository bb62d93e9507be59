"""OpenAI's Responses format, as plain JSON."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from halluguard.chat.draws import without
from halluguard.chat.protocol import Message, text_parts
from halluguard.guard.dialects.dialect import Json, JsonDialect, for_side_question, total_usage
from halluguard.guard.report import REPORT_KEY, Report

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
# Parts are checked apart: run together, "Let me look.It is 940 m." would pass for small talk.
_GAP = "\n\n"


class Responses(JsonDialect):
    def messages(self, request: Json) -> Sequence[Message]:
        instructions = {"role": "system", "content": request.get("instructions")}
        return [instructions, *map(_as_message, _input_items(request))]

    def with_content(self, request: Json, index: int, content: Any) -> Json:
        if isinstance(request["input"], str):
            return request | {"input": content}
        items = list(request["input"])
        items[index - 1] = {**items[index - 1], "content": content}
        return request | {"input": items}

    def is_deferred(self, request: Json) -> bool:
        return bool(request.get("background"))

    def followed_by(self, request: Json, messages: Sequence[Message]) -> Json:
        return request | {"input": [*_input_items(request), *messages]}

    def alone(self, request: Json, messages: Sequence[Message]) -> Json:
        return for_side_question(request) | {"input": list(messages)}

    def is_cut_off(self, response: Json) -> bool:
        return response.get("status") == "incomplete"

    def calls_tools(self, response: Json, index: int) -> bool:
        return any(str(item.get("type")).endswith("_call") for item in response["output"])

    def texts(self, response: Json) -> list[str]:
        return [_GAP.join(_parts(response))]

    def with_choice(self, response: Json, index: int, redrawn: Json) -> Json:
        # Its id too, so that `previous_response_id` continues from the answer that was delivered.
        return redrawn

    def withhold(self, request: Json, response: Json, index: int, notice: str) -> Json:
        wanted = ((request.get("text") or {}).get("format") or {}).get("type", "text")
        part: Json = {"type": "output_text", "text": notice, "annotations": []}
        if wanted != "text":
            part = {"type": "refusal", "refusal": notice}
        output: list[Json] = []
        for item in response["output"]:
            if item.get("type") == "reasoning":
                # Emptied, not dropped: a tool call cannot be sent back without its reasoning item.
                output.append(without(item, "content") | {"summary": []})
            elif item.get("type") != "message":
                output.append(item)
            elif not any(kept.get("type") == "message" for kept in output):
                message = {"type": "message", "role": "assistant", "status": "completed", "content": [part]}
                output.append({"id": item.get("id")} | message)
        return without(response, "output_text") | {"output": output}

    def annotate(self, response: Json, reports: Sequence[Report], spent: Sequence[Json]) -> Json:
        usage = total_usage(each.get("usage") for each in spent) if len(spent) > 1 else None
        report = _in_output_text(reports[0], _parts(response))
        return response | {REPORT_KEY: report.to_dict()} | ({"usage": usage} if usage else {})

    def closes(self, chunk: Json) -> bool:
        return chunk.get("type") in _LAST_EVENTS

    def join(self, chunks: Sequence[Json]) -> Json:
        response: Json = next((chunk["response"] for chunk in reversed(chunks) if chunk.get("response")), {})
        if not any(map(self.closes, chunks)):
            response = response | {"status": "incomplete"}
        if self.texts(response)[0]:
            return response
        # The stream broke off, or its last event does not repeat the text.
        deltas = [chunk for chunk in chunks if chunk.get("type") == "response.output_text.delta"]
        if not deltas:
            return response
        part = {"type": "output_text", "text": "".join(delta["delta"] for delta in deltas), "annotations": []}
        message = {"type": "message", "id": deltas[0].get("item_id"), "role": "assistant", "content": [part]}
        return response | {"output": [*(response.get("output") or ()), message]}

    def split(self, response: Json, *, continues: bool) -> list[Json]:
        begun = without(response, REPORT_KEY, "usage", "output_text") | {
            "status": "in_progress",
            "output": [],
        }
        events: list[Json] = [
            {"type": f"response.{name}", "response": begun} for name in ("created", "in_progress")
        ]
        for position, item in enumerate(response["output"]):
            events += [event | {"output_index": position} for event in _item_events(item)]
        last = f"response.{response.get('status')}"
        events += self.sign_off([{"type": last if last in _LAST_EVENTS else _LAST_EVENTS[0]}], response)
        return [event | {"sequence_number": number} for number, event in enumerate(events)]

    def sign_off(self, closing: Sequence[Json], response: Json) -> list[Json]:
        last = closing[-1] if closing else {"type": "response.incomplete"}
        return [*closing[:-1], last | {"response": response, REPORT_KEY: response[REPORT_KEY]}]


def _parts(response: Json) -> list[str]:
    messages = (item for item in response.get("output") or () if item.get("type") == "message")
    return [text for message in messages for text in text_parts(message.get("content")).values()]


def _in_output_text(report: Report, parts: Sequence[str]) -> Report:
    """Count the claims' offsets in `output_text`, which joins the parts with nothing between them."""
    later_starts = list(accumulate(len(part) + len(_GAP) for part in parts[:-1]))

    def moved(offset: int) -> int:
        return offset - len(_GAP) * bisect_right(later_starts, offset)

    claims = (replace(claim, start=moved(claim.start), end=moved(claim.end)) for claim in report.claims)
    return replace(report, claims=tuple(claims))


def _input_items(request: Json) -> list[Json]:
    given = request.get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)


def _as_message(item: Json) -> Message:
    if str(item.get("type")).endswith("_call_output"):
        return {"role": "tool", "content": item.get("output")}
    return item if "role" in item else {"role": "assistant", "content": None}


def _item_events(item: Json) -> Iterator[Json]:
    streamed: dict[str, Json] = {"message": {"content": []}, "function_call": {"arguments": ""}}
    yield {"type": "response.output_item.added", "item": item | streamed.get(item["type"], {})}
    owner = {"item_id": item.get("id")}
    if item["type"] == "function_call":
        yield owner | {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
        done = {"name": item["name"], "arguments": item["arguments"]}
        yield owner | {"type": "response.function_call_arguments.done"} | done
    for position, part in enumerate(item["content"] if item["type"] == "message" else ()):
        kind, place = part["type"], owner | {"content_index": position}
        field = "refusal" if kind == "refusal" else "text"
        scores = {} if kind == "refusal" else {"logprobs": part.get("logprobs") or []}
        yield place | {"type": "response.content_part.added", "part": part | {field: ""}}
        yield place | {"type": f"response.{kind}.delta", "delta": part[field]} | scores
        yield place | {"type": f"response.{kind}.done", field: part[field]} | scores
        yield place | {"type": "response.content_part.done", "part": part}
    yield {"type": "response.output_item.done", "item": item}
