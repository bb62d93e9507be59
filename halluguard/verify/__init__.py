"""Ways to answer that spend more chat-model calls to hallucinate less. Importing them loads no torch.

Each is run as `method.run(model, prompt)`, and returns an `Outcome` with the `answer` and its cost.
"""

from halluguard.verify.clarify import Clarified, Clarify
from halluguard.verify.cove import CoVe, Verification
from halluguard.verify.critique import Critique, Critiqued
from halluguard.verify.method import Method, Outcome
from halluguard.verify.scorers import BertScorer, NgramScorer, NliScorer, PromptScorer, ReflScorer, Scorer
from halluguard.verify.selfcheck import Consistency, SelfCheck

__all__ = [
    "BertScorer",
    "Clarified",
    "Clarify",
    "CoVe",
    "Consistency",
    "Critique",
    "Critiqued",
    "Method",
    "NgramScorer",
    "NliScorer",
    "Outcome",
    "PromptScorer",
    "ReflScorer",
    "Scorer",
    "SelfCheck",
    "Verification",
]
