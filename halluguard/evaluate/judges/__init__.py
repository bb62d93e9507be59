"""Judges: any chat model, or a small local one."""

from halluguard.chat import ChatModel
from halluguard.evaluate.judges.hosted import HostedJudge
from halluguard.evaluate.judges.protocol import Judge
from halluguard.evaluate.models import Model

DEFAULT_JUDGE = "gpt-3.5-turbo"
"""The MPR paper's."""


def choose_judge(judge: str | ChatModel | None, version: object, device: str | None) -> Judge | None:
    if judge is None or judge == "none":
        return None
    if judge == "local":
        from halluguard.evaluate.judges.local import LocalJudge

        return LocalJudge(device)
    return HostedJudge(Model(judge, version))
