"""`halluguard ask`"""

import json
import logging
from typing import Annotated, Any

from typer import Option

from halluguard.cli import options
from halluguard.errors import HalluGuardError, InputError


def ask(
    text: options.Prompt = None,
    file: options.InputFile = None,
    model: options.ChatModel = None,
    context: options.ContextFiles = None,
    samples: Annotated[
        int, Option(metavar="N", min=0, help="Draw up to N more answers to settle unsure claims.")
    ] = 0,
    revise: Annotated[
        bool, Option("--revise", help="Have a flagged answer verified and rewritten, in up to 6 more calls.")
    ] = False,
    glossary: options.Glossary = None,
    adapters: options.Adapters = None,
    probe: options.Probe = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Repair a prompt, ask a chat model, and check its answer.

    An --input file needs a column named prompt, and may have context, which the model reads too.
    """
    from halluguard import Detector, Guard, Refiner
    from halluguard.chat import chat_model
    from halluguard.cli import batches, inputs, render, terminal

    rows = inputs.gather("prompt", text, file, _require_usable, context=inputs.read_passages(context))
    refiner = Refiner(glossary=glossary, adapters=adapters, device=device)
    detector = Detector(probe=probe, device=device)
    guard = Guard(refiner, detector, "revise" if revise else "annotate", samples)
    chat = chat_model(model, device=device)
    failures: list[str | None] = []

    def answer(row: dict[str, Any]) -> dict[str, Any] | InputError:
        try:
            reply = guard.ask(chat, _messages(row["prompt"], row["context"]), context=row["context"])
        except InputError as error:
            return error
        if reply.report.error:
            failures.append(reply.report.reason)
        if reply.truncated:
            logging.getLogger("halluguard").warning("An answer was cut off at the model's token limit.")
        return {"answer": reply.text, "truncated": reply.truncated} | reply.report.to_dict()

    with terminal.warnings_at_end():
        batches.run_rows(
            "Answering",
            rows,
            lambda batch: [answer(row) for row in batch],
            lambda _, result: render.exchange(result),
            at_once=1,
            as_json=as_json,
        )
        # The guard delivers an answer that it failed to check. A script must still hear of it.
        if failures:
            raise HalluGuardError(failures[0])


def _require_usable(row: dict[str, Any]) -> None:
    """Meet the refiner's and the detector's limits before an answer is paid for."""
    from halluguard.detect.plan import Planner
    from halluguard.refine.refiner import require_prompt

    require_prompt(row["prompt"])
    if not row["prompt"].strip():
        raise InputError("The prompt is empty: write a question.")
    Planner().plan({"answer": "", "context": row["context"]})


def _messages(prompt: str, context: Any) -> list[dict[str, str]]:
    """No application has put the context in the prompt, and a model cannot agree with what it never saw."""
    passages = filter(None, context if isinstance(context, list) else [context])
    sources = "\n\n".join(p if isinstance(p, str) else json.dumps(p, ensure_ascii=False) for p in passages)
    system = [{"role": "system", "content": f"Answer from these sources:\n\n{sources}"}]
    return [*(system if sources.strip() else []), {"role": "user", "content": prompt}]
