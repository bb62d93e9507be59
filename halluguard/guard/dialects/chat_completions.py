"""OpenAI's chat completions format, as plain JSON."""

from collections.abc import Sequence
from typing import Any

from halluguard.chat.draws import without
from halluguard.chat.protocol import Message, text_of
from halluguard.guard.dialects.dialect import Json, JsonDialect, for_side_question, total_usage
from halluguard.guard.policy import riskiness
from halluguard.guard.report import REPORT_KEY, Report

_ENVELOPE = ("id", "created", "model", "system_fingerprint", "service_tier")
# Servers add fields about the answer, such as citations that quote it, so only these outlive a choice.
_HOLDS_NO_TEXT = (*_ENVELOPE, "object", "usage", "prompt_filter_results")
_CALLS = ("tool_calls", "function_call")
# Servers may repeat these in every delta, while all other strings arrive in pieces.
_SENT_WHOLE = ("role", "id", "type", "finish_reason")


class ChatCompletions(JsonDialect):
    def messages(self, request: Json) -> Sequence[Message]:
        return list(request.get("messages") or ())

    def with_content(self, request: Json, index: int, content: Any) -> Json:
        messages = list(request["messages"])
        messages[index] = {**messages[index], "content": content}
        return request | {"messages": messages}

    def followed_by(self, request: Json, messages: Sequence[Message]) -> Json:
        return request | {"messages": [*request["messages"], *messages]}

    def alone(self, request: Json, messages: Sequence[Message]) -> Json:
        return for_side_question(request) | {"messages": list(messages)}

    def is_cut_off(self, response: Json) -> bool:
        return any(choice.get("finish_reason") == "length" for choice in (response.get("choices") or ())[:1])

    def calls_tools(self, response: Json, index: int) -> bool:
        return any(map(response["choices"][index]["message"].get, _CALLS))

    def texts(self, response: Json) -> list[str]:
        messages = [choice.get("message") or {} for choice in response.get("choices") or ()]
        return [
            text_of(message.get("content")) or (message.get("audio") or {}).get("transcript") or ""
            for message in messages
        ]

    def with_choice(self, response: Json, index: int, redrawn: Json) -> Json:
        extras = without(redrawn, *_HOLDS_NO_TEXT) if len(response["choices"]) == 1 else {}
        return extras | _with_choice(response, index, redrawn["choices"][0])

    def withhold(self, request: Json, response: Json, index: int, notice: str) -> Json:
        original = response["choices"][index]["message"]
        calls = {name: original[name] for name in _CALLS if original.get(name)}
        # A caller who asked for JSON would fail to parse the notice, and expects a refusal.
        wants_json = request.get("response_format") not in (None, {"type": "text"})
        text = {"content": None, "refusal": notice} if wants_json else {"content": notice}
        # Not `content_filter`, on which the SDK's stream helper raises.
        finish = next(iter(calls), "stop")
        message = {"role": "assistant", **text, **calls}
        return _with_choice(response, index, {"message": message, "logprobs": None, "finish_reason": finish})

    def annotate(self, response: Json, reports: Sequence[Report], spent: Sequence[Json]) -> Json:
        # Never on the message, which callers send back upstream as history.
        annotated = response | {REPORT_KEY: max(reports, key=riskiness).to_dict()}
        if len(reports) > 1:
            pairs = zip(response["choices"], reports, strict=True)
            annotated["choices"] = [choice | {REPORT_KEY: report.to_dict()} for choice, report in pairs]
        if response.get("usage") and len(spent) > 1:
            annotated["usage"] = total_usage(each.get("usage") for each in spent)
        return annotated

    def closes(self, chunk: Json) -> bool:
        choices = chunk.get("choices")
        if not choices:
            return bool(chunk.get("usage"))
        return all(
            (choice.get("finish_reason") or chunk.get("usage"))
            and not any(without(choice.get("delta") or {}, "role").values())
            for choice in choices
        )

    def bare_text(self, request: Json, chunk: Json) -> str | None:
        deltas = [choice.get("delta") or {} for choice in chunk.get("choices") or ()]
        if (request.get("n") or 1) > 1 or any(any(without(d, "role", "content").values()) for d in deltas):
            return None
        return "".join(text_of(delta.get("content")) for delta in deltas)

    def join(self, chunks: Sequence[Json]) -> Json:
        response: Json = {"object": "chat.completion"}
        pieces: list[Json] = []
        for chunk in chunks:
            response |= {name: chunk[name] for name in (*_ENVELOPE, "usage") if chunk.get(name)}
            _merge_items(pieces, [_as_piece(choice) for choice in chunk.get("choices") or ()])
        pieces.sort(key=lambda choice: choice["index"])
        choices = [without(choice, "delta") | {"message": choice.get("delta", {})} for choice in pieces]
        return response | {"choices": choices}

    def split(self, response: Json, *, continues: bool) -> list[Json]:
        envelope, opening, closing = _envelope(response), [], []
        for choice in response["choices"]:
            # The SDK joins a repeated role like any other string.
            delta = without(choice["message"], "role") if continues else dict(choice["message"])
            if delta.get("tool_calls"):
                delta["tool_calls"] = [call | {"index": at} for at, call in enumerate(delta["tool_calls"])]
            start = {"index": choice["index"], "delta": delta, "logprobs": choice.get("logprobs")}
            opening.append(envelope | {"choices": [start | {"finish_reason": None}]})
            end = {"index": choice["index"], "delta": {}, "finish_reason": choice.get("finish_reason")}
            closing.append(envelope | {"choices": [end]})
        if response.get("usage"):
            closing.append(envelope | {"choices": [], "usage": response["usage"]})
        return opening + self.sign_off(closing, response)

    def sign_off(self, closing: Sequence[Json], response: Json) -> list[Json]:
        by_choice = {choice["index"]: choice.get(REPORT_KEY) for choice in response["choices"]}
        chunks = [dict(chunk) for chunk in closing]
        # A choice that ended while others went on, or with its last token, has no chunk for its report.
        closed = {choice.get("index", 0) for chunk in chunks for choice in chunk.get("choices") or ()}
        ended = sorted((by_choice.keys() or {0}) - closed)
        if ended and (len(by_choice) > 1 or not chunks):
            blanks: list[Json] = [{"index": index, "delta": {}, "finish_reason": None} for index in ended]
            chunks.insert(0, _envelope(response) | {"choices": blanks})
        for chunk in chunks:
            if chunk.get("usage"):
                chunk["usage"] = response["usage"]
            if len(by_choice) > 1:
                chunk["choices"] = [
                    choice | {REPORT_KEY: by_choice[choice["index"]]} for choice in chunk.get("choices") or ()
                ]
        chunks[-1][REPORT_KEY] = response[REPORT_KEY]
        return chunks


def _envelope(response: Json) -> Json:
    return {name: response[name] for name in _ENVELOPE if name in response} | {
        "object": "chat.completion.chunk"
    }


def _with_choice(response: Json, index: int, choice: Json) -> Json:
    choices = list(response["choices"])
    choices[index] = choice | {"index": choices[index].get("index", index)}
    return {name: response[name] for name in _HOLDS_NO_TEXT if name in response} | {"choices": choices}


def _as_piece(choice: Json) -> Json:
    """Some servers mix lists of parts with strings in one stream's content."""
    delta = choice.get("delta") or {}
    flat = {"content": text_of(delta["content"])} if isinstance(delta.get("content"), list) else {}
    return {"index": 0} | choice | {"delta": delta | flat}


def _merge_items(items: list[Any], pieces: Sequence[Any]) -> None:
    for piece in pieces:
        if not isinstance(piece, dict) or piece.get("index") is None:
            items.append(piece)
            continue
        item = next((item for item in items if item.get("index") == piece["index"]), None)
        if item is None:
            items.append(item := {})
        _merge(item, piece)


def _merge(whole: Json, piece: Json) -> None:
    for name, value in piece.items():
        if isinstance(value, dict):
            _merge(whole.setdefault(name, {}), value)
        elif isinstance(value, list):
            _merge_items(whole.setdefault(name, []), value)
        elif isinstance(value, str) and name not in _SENT_WHOLE:
            whole[name] = whole.get(name, "") + value
        elif value is not None and value != "":
            whole[name] = value
