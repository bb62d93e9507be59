"""Each interface as its users call it. Imports wait for their first use, which a cold start has to pay."""

import io
import json
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import halluguard
from benchmarks.interfaces.chat import LITELLM_MODEL, MODEL
from benchmarks.interfaces.texts import Case


class Interface:
    """What an interface does not offer raises NotImplementedError. `settings` are those of `Guard`."""

    def ask(self, case: Case, **settings: Any) -> None:
        raise NotImplementedError

    def stream(self, case: Case, **settings: Any) -> None:
        raise NotImplementedError

    def refine(self, cases: Sequence[Case]) -> None:
        raise NotImplementedError

    def check(self, cases: Sequence[Case]) -> None:
        raise NotImplementedError

    def evaluate(self, rows: Sequence[dict[str, str]]) -> None:
        raise NotImplementedError

    @cached_property
    def parts(self) -> dict[str, Any]:
        return {"refiner": halluguard.Refiner(), "detector": halluguard.Detector()}

    def guard(self, **settings: Any) -> "halluguard.Guard":
        return halluguard.Guard(**self.parts | settings)


class Python(Interface):
    def ask(self, case: Case, **settings: Any) -> None:
        from halluguard.chat import chat_model

        self.guard(**settings).ask(chat_model(LITELLM_MODEL), case.messages, case.context)

    def refine(self, cases: Sequence[Case]) -> None:
        self.parts["refiner"].refine_many(case.prompt for case in cases)

    def check(self, cases: Sequence[Case]) -> None:
        self.parts["detector"].check_many(case.row for case in cases)

    def evaluate(self, rows: Sequence[dict[str, str]]) -> None:
        from halluguard.evaluate import evaluate

        with TemporaryDirectory() as out:
            model = None if "answer" in rows[0] else LITELLM_MODEL
            evaluate(rows, out=out, model=model, judge="none", detector=self.parts["detector"])


class Service(Python):
    """The server runs on a thread of this process, so that it shares the models and the stub."""

    evaluate = Interface.evaluate

    @cached_property
    def parts(self) -> dict[str, Any]:
        from halluguard.serve import RemoteDetector, RemoteRefiner
        from halluguard.serve.parts import Parts
        from halluguard.serve.server import Server
        from halluguard.serve.settings import Settings

        settings = Settings(preload="none")
        server = Server(Parts.of(settings), settings, port=0)
        threading.Thread(target=server.run, daemon=True).start()
        return {"refiner": RemoteRefiner(server.url), "detector": RemoteDetector(server.url)}


class LangChain(Interface):
    def ask(self, case: Case, **settings: Any) -> None:
        self._guarded(settings).invoke(case.messages, halluguard={"context": case.context})

    def stream(self, case: Case, **settings: Any) -> None:
        deque(self._guarded(settings).stream(case.messages, halluguard={"context": case.context}), 0)

    def refine(self, cases: Sequence[Case]) -> None:
        from langchain_halluguard import RefinerRunnable

        RefinerRunnable(self.guard()).batch([case.prompt for case in cases])

    def check(self, cases: Sequence[Case]) -> None:
        from langchain_halluguard import DetectorRunnable

        if cases[0].samples:
            raise NotImplementedError
        DetectorRunnable(self.guard()).batch([case.row for case in cases])

    @cached_property
    def _model(self) -> Any:
        from langchain_openai import ChatOpenAI

        return ChatOpenAI(model=MODEL)

    def _guarded(self, settings: dict[str, Any]) -> Any:
        from langchain_halluguard import GuardedChatModel

        return GuardedChatModel(self._model, self.guard(**settings))


class _Completions(Interface):
    """Has nothing but guarded calls, so one half is a call with the other half turned off."""

    def create(self, case: Case, guard: "halluguard.Guard", stream: bool) -> Any:
        raise NotImplementedError

    def ask(self, case: Case, **settings: Any) -> None:
        self.create(case, self.guard(**settings), stream=False)

    def stream(self, case: Case, **settings: Any) -> None:
        deque(self.create(case, self.guard(**settings), stream=True), 0)

    def refine(self, cases: Sequence[Case]) -> None:
        if len(cases) > 1:
            raise NotImplementedError
        self.ask(cases[0], detector=None)

    def check(self, cases: Sequence[Case]) -> None:
        if len(cases) > 1 or cases[0].samples:
            raise NotImplementedError
        self.ask(cases[0], refiner=None)


class OpenAI(_Completions):
    def create(self, case: Case, guard: "halluguard.Guard", stream: bool) -> Any:
        from halluguard_openai import wrap

        options = {"stream": stream, "extra_body": {"halluguard": {"context": case.context}}}
        completions = wrap(self._client, guard=guard).chat.completions
        return completions.create(model=MODEL, messages=case.messages, **options)

    @cached_property
    def _client(self) -> Any:
        import openai

        return openai.OpenAI()


class LiteLLM(_Completions):
    def create(self, case: Case, guard: "halluguard.Guard", stream: bool) -> Any:
        from halluguard_litellm import completion

        options = {"stream": stream, "halluguard": {"context": case.context}}
        return completion(LITELLM_MODEL, case.messages, guard=guard, **options)


class CLI(Interface):
    """The commands' entry point, called in this process."""

    def ask(self, case: Case, **settings: Any) -> None:
        options = ["--model", LITELLM_MODEL, "--samples", str(settings.get("samples", 0))]
        options += ["--revise"] if settings.get("on_flag") == "revise" else []
        self._run([{"prompt": case.prompt, "context": case.context}], "ask", *options, "--input")

    def refine(self, cases: Sequence[Case]) -> None:
        self._run([{"prompt": case.prompt} for case in cases], "refine", "--input")

    def check(self, cases: Sequence[Case]) -> None:
        self._run([case.row for case in cases], "check", "--input")

    def evaluate(self, rows: Sequence[dict[str, str]]) -> None:
        with TemporaryDirectory() as out:
            model = [] if "answer" in rows[0] else ["--model", LITELLM_MODEL]
            self._run(rows, "eval", *model, "--judge", "none", "--out", out)

    def _run(self, rows: Sequence[dict[str, Any]], *arguments: str) -> None:
        from halluguard.cli import main

        with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
            file = Path(folder, "rows.jsonl")
            file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
            try:
                with redirect_stderr(io.StringIO()) as complaints:
                    main([*arguments, str(file), "--json"])
            except SystemExit as ending:
                if ending.code:
                    raise RuntimeError(complaints.getvalue()) from None


INTERFACES = {kind.__name__: kind() for kind in (Python, LangChain, OpenAI, LiteLLM, CLI, Service)}
