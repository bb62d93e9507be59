"""Tell the source text in one message from the question, instructions and examples around it.

A label, a tag or a lead-in ("Context:", "<doc>", "Answer from these notes:") marks source text of any
length. Unmarked text counts only when there is enough of it and it neither instructs nor asks.
"""

from halluguard.guard.pasted.sources import separate

__all__ = ["separate"]
