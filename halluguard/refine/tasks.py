"""What the model is asked, word for word. Training and inference share it, and saved adapters rely on it."""

from collections.abc import Sequence
from enum import StrEnum


class Task(StrEnum):
    REPAIR = "repair"
    REWRITE = "rewrite"
    RESOLVE = "resolve"
    DESCRIBE = "describe"


# Told that the text is correct, the model is harder on misspellings.
PROOFREAD = "Questions and requests from our readers, proofread and correctly spelled.\n"

# A prefix is read once and its cache is kept, so examples in it cost nothing after the first prompt.
PREFIXES = {
    Task.REPAIR: """Each request is typed again with its spelling, grammar and terms corrected.

In: how dose a VERT model tokenise it's input
Out: How does a BERT model tokenise its input?
In: Who founded Nkemelu Logistics?
Out: Who founded Nkemelu Logistics?
In: wich Metals has the hiest melting point
Out: Which metals have the highest melting point?
In:""",
    Task.REWRITE: """Each message is rewritten as one clear question. \
A slip that the writer takes back is left out.

In: Removing rust from cast iron
Out: How can I remove rust from cast iron?
In: Why the tides are higher in spring?
Out: Why are the tides higher in spring?
In: When did the mill, no sorry, the bridge open?
Out: When did the bridge open?
In: Difference between stock and broth
Out: What is the difference between stock and broth?
In: Who owns or rather where is the old harbour?
Out: Where is the old harbour?
In:""",
    Task.RESOLVE: """Each follow-up is rewritten so that it can be understood without the chat.

Chat: Who was Ada Lovelace? | She was an English mathematician who worked with Charles Babbage.
In: And when did she die?
Out: When did Ada Lovelace die?
Chat: What is the capital of Kenya? | Nairobi.
In: What about Ghana?
Out: What is the capital of Ghana?
Chat: The Lanterns | Early years | Who formed the band? | Mia Holt formed it with her brother in 1994.
In: What was their first album?
Out: What was The Lanterns' first album?
Chat: Tell me about Saturn. | Saturn is the sixth planet from the Sun.
In: Is it safe to eat raw eggs?
Out: Is it safe to eat raw eggs?
Chat:""",
    Task.DESCRIBE: """Each term is explained as the text uses it, and the explanation is then judged.

Text: Does a ViT need more images than a convolutional network?
Term: ViT
Meaning: Vision Transformer, a neural network for images. | sufficient: yes | concise: yes
Text: My bank raised the APR on my card.
Term: APR
Meaning: A number. | sufficient: no | concise: yes
Text: Why did the doctor order an ECG?
Term: ECG
Meaning: Electrocardiogram, a recording of the heart's electrical activity. | sufficient: yes | concise: yes
Text:""",
}

_OPENING_WORDS = 10
_RECENT_WORDS = 22
_LONGEST_WORD = 30


def ask(task: Task, text: str, context: str = "") -> str:
    """Return what follows the prefix. `context` is the chat before a follow-up, or the text around a term."""
    text, context = (" ".join(part.split()) for part in (text, context))
    if task == Task.RESOLVE:
        return f" {context}\nIn: {text}\nOut:"
    if task == Task.DESCRIBE:
        return f" {context}\nTerm: {text}\nMeaning:"
    return f" {text}\nOut:"


def reflection(*, sufficient: bool = True, concise: bool = True) -> str:
    """What the adapter writes after a description, on the same line."""
    return f" | sufficient: {'yes' if sufficient else 'no'} | concise: {'yes' if concise else 'no'}"


def digest_chat(turns: Sequence[str]) -> str:
    """Keep how the chat began, which names its topic, and how its last exchange began."""
    limits = dict.fromkeys(range(len(turns))[:2], _OPENING_WORDS)
    limits |= dict.fromkeys(range(len(turns))[-2:], _RECENT_WORDS)
    return " | ".join(
        " ".join(word[:_LONGEST_WORD] for word in turns[at].split(maxsplit=limit)[:limit])
        for at, limit in limits.items()
    )
