"""Every way to reach a model through the guard, behind one interface."""

import json
import operator
from dataclasses import dataclass
from functools import reduce

import httpx2
import openai
from langchain_openai import ChatOpenAI

import halluguard_litellm
from halluguard_openai import wrap
from langchain_halluguard import GuardedChatModel
from tests.integrations import guards


@dataclass
class Delivered:
    text: str
    report: dict | None
    tool_calls: list[tuple[str, dict]]
    tokens: int


class Route:
    """`start` returns a response or a stream, or something to await for one."""

    def __init__(self, runner, *, is_async, streams):
        self.runner, self.is_async, self.streams = runner, is_async, streams
        self.received = []
        """All that the caller was handed by the last call, also if it then failed."""

    def ask(self, guard, messages, options=None, on_item=lambda item: None, **settings):
        messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        self.received = []

        def take(item):
            self.received.append(item)
            on_item(item)

        if self.is_async:
            self.runner.run(self.consume(take, guard, messages, options, settings))
        else:
            result = self.start(guard, messages, options, settings)
            for item in result if self.streams else [result]:
                take(item)
        return self.read(self.received)

    async def consume(self, take, *request):
        result = self.start(*request)
        result = result if hasattr(result, "__aiter__") else await result
        if not self.streams:
            return take(result)
        async for item in result:
            take(item)

    def everything(self):
        dumps = [item.model_dump(warnings=False) for item in self.received]
        return repr([self.received, dumps, [getattr(item, "_hidden_params", None) for item in self.received]])


class LangChain(Route):
    def __init__(self, url, runner, *, use_responses_api=False, **mode):
        super().__init__(runner, **mode)
        options = {"stream_usage": True, "max_retries": 0, "use_responses_api": use_responses_api}
        self.model = ChatOpenAI(model="mock", base_url=url, api_key="none", **options)

    def start(self, guard, messages, options, settings):
        method = "a" * self.is_async + ("stream" if self.streams else "invoke")
        if self.model.use_responses_api:
            settings = _for_responses(settings)
        model = GuardedChatModel(self.model, guard=getattr(guards, guard))
        return getattr(model, method)(messages, halluguard=options, **settings)

    def read(self, items):
        message = reduce(operator.add, items)
        calls = [(call["name"], call["args"]) for call in message.tool_calls]
        report = items[-1].response_metadata.get("halluguard")
        return Delivered(message.text, report, calls, message.usage_metadata["total_tokens"])


class ChatFormat(Route):
    def stream_settings(self):
        return {"stream": True, "stream_options": {"include_usage": True}} if self.streams else {}

    def read(self, items):
        parts = [getattr(c, "delta", None) or c.message for item in items for c in item.choices]
        functions = [call.function for part in parts for call in part.tool_calls or ()]
        arguments = "".join(function.arguments or "" for function in functions)
        calls = [(functions[0].name, json.loads(arguments))] if functions else []
        text = "".join(part.content or "" for part in parts)
        return Delivered(text, getattr(items[-1], "halluguard", None), calls, items[-1].usage.total_tokens)


class LiteLLM(ChatFormat):
    def __init__(self, url, runner, **mode):
        super().__init__(runner, **mode)
        self.options = {"api_base": url, "api_key": "none", "max_retries": 0} | self.stream_settings()

    def start(self, guard, messages, options, settings):
        complete = halluguard_litellm.acompletion if self.is_async else halluguard_litellm.completion
        return complete(
            "openai/mock",
            messages,
            guard=getattr(guards, guard),
            halluguard=options,
            **self.options,
            **settings,
        )


class _WrappedClient(Route):
    def __init__(self, url, runner, **mode):
        super().__init__(runner, **mode)
        self.client = (openai.AsyncOpenAI if self.is_async else openai.OpenAI)(
            base_url=url, api_key="none", max_retries=0
        )

    def guarded(self, guard, options):
        return wrap(self.client, guard=getattr(guards, guard)), {"halluguard": options}


class _ProxyClient(Route):
    def __init__(self, proxy, runner, **mode):
        super().__init__(runner, **mode)
        self.client = proxy

    def guarded(self, guard, options):
        return self.client, {"halluguard": options, "guardrails": [guard]}


class _Chat(ChatFormat):
    def start(self, guard, messages, options, settings):
        client, extra = self.guarded(guard, options)
        settings = settings | self.stream_settings()
        return client.chat.completions.create(model="mock", messages=messages, extra_body=extra, **settings)


class _Responses(Route):
    def start(self, guard, messages, options, settings):
        client, extra = self.guarded(guard, options)
        items = [item for message in messages for item in _as_items(message)]
        settings = _for_responses(settings)
        return client.responses.create(
            model="mock", input=items, stream=self.streams, extra_body=extra, **settings
        )

    def read(self, items):
        response = items[-1].response if self.streams else items[0]
        if response.status == "failed":
            raise openai.APIError(response.error.message, httpx2.Request("POST", "/responses"), body=None)
        if self.streams:
            deltas = [event.delta for event in items if event.type == "response.output_text.delta"]
            assert "".join(deltas) == response.output_text
        calls = [
            (item.name, json.loads(item.arguments))
            for item in response.output
            if item.type == "function_call"
        ]
        return Delivered(
            response.output_text, getattr(response, "halluguard", None), calls, response.usage.total_tokens
        )


def _for_responses(settings):
    return {name: value for name, value in settings.items() if name not in ("logprobs", "seed")}


def _as_items(message):
    if message["role"] == "tool":
        return [
            {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
        ]
    if "tool_calls" in message:
        return [
            {"type": "function_call", "call_id": call["id"]} | call["function"]
            for call in message["tool_calls"]
        ]
    if isinstance(message["content"], str):
        return [message]
    parts = [
        part | {"type": "input_text"}
        if "text" in part
        else {"type": "input_image", "image_url": part["image_url"]["url"]}
        for part in message["content"]
    ]
    return [message | {"content": parts}]


class OpenAIChat(_Chat, _WrappedClient):
    pass


class OpenAIResponses(_Responses, _WrappedClient):
    pass


class ProxyChat(_Chat, _ProxyClient):
    pass


class ProxyResponses(_Responses, _ProxyClient):
    pass
