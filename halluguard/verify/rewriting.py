"""Have a draft rewritten in its own conversation, so that the caller's instructions and format still hold."""

from dataclasses import replace

from halluguard.chat import Reply
from halluguard.verify.ledger import Ask, Ledger
from halluguard.verify.replies import answer_in, approves
from halluguard.verify.steps import Steps

_FORM = (
    "Keep its language, format and all that is right. Leave out what is in doubt, or say that you do not "
    "know. Reply with the new answer alone, and do not mention this review."
)


def rewrite(ledger: Ledger, draft: str, instruction: str) -> Steps[Reply | None]:
    """Return the new answer, or None where the draft stands."""
    (reply,) = yield from ledger.ask("revision", [Ask.after(draft, f"{instruction} {_FORM}")])
    if reply is None:
        return None
    text = answer_in(reply.text)
    if reply.truncated:
        ledger.note("revision", "the reply was cut off at the token limit.")
    elif not text or approves(text):
        ledger.note("revision", "the reply held no answer.")
    else:
        return replace(reply, text=text)
    return None
