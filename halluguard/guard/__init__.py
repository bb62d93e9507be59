"""The pipeline: refine the prompt, ask the chat model, check the answer, act on the verdict."""

from halluguard.guard.conversation import Conversation, read_conversation
from halluguard.guard.guard import Answer, Guard, guard_or_default
from halluguard.guard.policy import Action
from halluguard.guard.report import Report

__all__ = ["Action", "Answer", "Conversation", "Guard", "Report", "guard_or_default", "read_conversation"]
