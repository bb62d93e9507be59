"""A scripted OpenAI-compatible server on loopback, for chat completions and Responses."""

import itertools
import json
import select
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATIENCE = 30
"""Seconds that a test waits for something that should happen at once."""


@dataclass
class Say:
    """One scripted reply. With a list of texts, the choices of one reply."""

    text: str | list[str] | None = None
    pieces: list[str] | None = None
    tool: tuple[str, dict] | None = None
    finish: str = "stop"
    status: int = 200
    headers: dict = field(default_factory=dict)
    resume: threading.Event | None = None
    """The stream stops after its first piece of text until this is set."""
    breaks_off: bool = False

    def choices(self):
        texts = self.text if isinstance(self.text, list) else [self.text]
        return [self.pieces] if self.pieces else [[t[:7], t[7:]] if t else [] for t in texts]


class MockServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.numbers = itertools.count()
        self.script()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *replies):
        """The last reply repeats. A function is given the request's body and returns the reply."""
        self.replies, self.requests, self.paths = list(replies), [], []
        self.paused, self.hung_up, self.resumed = threading.Event(), threading.Event(), threading.Event()
        self._lock = threading.Lock()

    def reply_to(self, path, body):
        with self._lock:
            self.requests.append(body)
            self.paths.append(path)
            reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(body) if callable(reply) else reply
        return Say(reply) if isinstance(reply, str) else reply

    def handle_error(self, request, client_address):
        """Clients that hang up are part of the tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        say, number = self.server.reply_to(self.path, body), next(self.server.numbers)
        whole, events = (_response, _events) if "responses" in self.path else (_completion, _chunks)
        if say.status != 200:
            self._send_json(say, {"error": {"message": say.text or "Scripted failure.", "type": "error"}})
        elif body.get("stream"):
            self._send_events(say, events(say, body, number))
        else:
            self._send_json(say, whole(say, body, number))

    def _begin(self, say, headers):
        self.send_response(say.status)
        for name, value in ({"x-request-id": "request-1"} | say.headers | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def _send_json(self, say, payload):
        data = json.dumps(payload).encode()
        self._begin(say, {"content-type": "application/json", "content-length": str(len(data))})
        self.wfile.write(data)

    def _send_events(self, say, events):
        self.close_connection = True
        self._begin(say, {"content-type": "text/event-stream", "connection": "close"})
        for event, has_text in events:
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
            if has_text and say.breaks_off:
                self.wfile.write(b'data: {"error": {"message": "Scripted failure."}}\n\n')
                return
            if has_text and say.resume and not self._wait_for(say.resume):
                return
        self.wfile.write(b"data: [DONE]\n\n")

    def _wait_for(self, resume):
        paused, hung_up, resumed = self.server.paused, self.server.hung_up, self.server.resumed
        paused.set()
        for _ in range(PATIENCE * 100):
            if resume.is_set():
                break
            if select.select([self.connection], [], [], 0.01)[0]:
                hung_up.set()
                return False
        resumed.set()
        return True


def _logprobs(text):
    return {"content": [{"token": text, "logprob": -0.1, "bytes": None, "top_logprobs": []}]}


def _tool_call(say):
    function = {"name": say.tool[0], "arguments": json.dumps(say.tool[1])}
    return {"id": "call_1", "type": "function", "function": function}


_USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}


def _completion(say, body, number):
    choices = []
    for index, pieces in enumerate(say.choices()):
        text = "".join(pieces) or None
        message = {"role": "assistant", "content": text}
        if say.tool:
            message["tool_calls"] = [_tool_call(say)]
        logprobs = _logprobs(text) if text and body.get("logprobs") else None
        if logprobs:
            message["reasoning_content"] = f"I think: {text}"
        finish = "tool_calls" if say.tool else say.finish
        choices.append({"index": index, "message": message, "logprobs": logprobs, "finish_reason": finish})
    envelope = {"id": f"chatcmpl-{number}", "object": "chat.completion", "created": 1, "model": body["model"]}
    return envelope | {"choices": choices, "usage": _USAGE}


def _chunks(say, body, number):
    envelope = {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": body["model"],
    }

    def chunk(index, delta, **rest):
        return envelope | {"choices": [{"index": index, "delta": delta, "finish_reason": None} | rest]}

    choices = say.choices()
    for index in range(len(choices)):
        yield chunk(index, {"role": "assistant", "content": ""}), False
    for pieces in itertools.zip_longest(*choices):
        for index, piece in enumerate(pieces):
            if piece:
                yield (
                    chunk(
                        index, {"content": piece}, logprobs=_logprobs(piece) if body.get("logprobs") else None
                    ),
                    True,
                )
    if say.tool:
        call = _tool_call(say)
        name, arguments = call["function"].values()
        yield (
            chunk(
                0,
                {"tool_calls": [call | {"index": 0, "function": {"name": name, "arguments": arguments[:3]}}]},
            ),
            False,
        )
        yield chunk(0, {"tool_calls": [{"index": 0, "function": {"arguments": arguments[3:]}}]}), False
    for index in range(len(choices)):
        yield chunk(index, {}, finish_reason="tool_calls" if say.tool else say.finish), False
    if (body.get("stream_options") or {}).get("include_usage"):
        yield envelope | {"choices": [], "usage": _USAGE}, False


def _response(say, body, number):
    output = []
    if text := "".join(say.choices()[0]):
        if body.get("top_logprobs"):
            output.append(
                {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": text}]}
            )
        logprobs = _logprobs(text)["content"] if body.get("top_logprobs") else []
        part = {"type": "output_text", "text": text, "annotations": [], "logprobs": logprobs}
        output.append(
            {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
        )
    if say.tool:
        output.append(
            {"type": "function_call", "id": "fc_1", "call_id": "call_1"} | _tool_call(say)["function"]
        )
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    envelope = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": body["model"]}
    settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return envelope | settings | {"status": "completed", "output": output, "usage": usage}


def _events(say, body, number):
    response, numbers = _response(say, body, number), itertools.count()

    def event(name, **fields):
        return {
            "type": f"response.{name}",
            "sequence_number": next(numbers),
        } | fields, name == "output_text.delta"

    yield event("created", response=response | {"status": "in_progress", "output": [], "usage": None})
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
        yield event("output_item.added", output_index=index, item=item | empty)
        if item["type"] == "function_call":
            yield event("function_call_arguments.delta", delta=item["arguments"], **place)
        if item["type"] == "message":
            part, place = item["content"][0], place | {"content_index": 0}
            yield event("content_part.added", part=part | {"text": "", "logprobs": []}, **place)
            for piece in say.choices()[0]:
                yield event("output_text.delta", delta=piece, logprobs=[], **place)
            yield event("output_text.done", text=part["text"], logprobs=part["logprobs"], **place)
            yield event("content_part.done", part=part, **place)
        yield event("output_item.done", output_index=index, item=item)
    yield event("completed", response=response)
