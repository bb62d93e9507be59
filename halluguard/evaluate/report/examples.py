"""The report's list of prompts. Text is cut into pieces here, since a browser counts offsets differently."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any

Row = Mapping[str, Any]
Piece = tuple[str, str]
"""Text, and the class that marks it."""

_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)
_MOST_WORDS = 2000
_SHOWN = ("arm", "correct", "hi", "cqs", "wr", "risk", "verdict", "reason", "descriptions", "notes", "error")


def examples(rows: Sequence[Row]) -> dict[str, Any]:
    """Return each prompt with every arm's answer. A context is stored once, however many prompts share it."""
    contexts: dict[str, int] = {}
    prompts = []
    for (number, stage), group in groupby(rows, key=lambda row: (row["id"], row["stage"])):
        first, *_ = answers = list(group)
        prompts.append(
            {
                "id": number,
                "stage": stage,
                "question": first["question"],
                "typed": [
                    piece for piece in diff(first["question"], first["prompt"]) if piece[1] != "removed"
                ],
                "reference": first["reference"],
                "context": contexts.setdefault("\n\n".join(first["context"]), len(contexts)),
                "answers": [_answer(row) for row in answers],
            }
        )
    return {"contexts": list(contexts), "prompts": prompts}


def diff(before: str, after: str) -> list[Piece]:
    old, new = _WORD.findall(before), _WORD.findall(after)
    if old == new:
        return [(after, "")]
    # Without its heuristic the matcher is exact, and too slow for a long document.
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) > _MOST_WORDS)
    pieces = []
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        removed, added = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        pieces += [(added, "")] if change == "equal" else [(removed, "removed"), (added, "added")]
    return [piece for piece in pieces if piece[0]]


def _answer(row: Row) -> dict[str, Any]:
    was_refined = row["refined"] not in (None, row["prompt"])
    return {name: row[name] for name in _SHOWN if row[name] not in (None, "", [])} | {
        "text": [piece for piece in _marked_claims(row["answer"] or "", row["claims"] or ()) if piece[0]],
        "repair": diff(row["prompt"], row["refined"]) if was_refined else None,
    }


def _marked_claims(answer: str, claims: Sequence[Row]) -> Iterator[Piece]:
    done = 0
    for claim in claims:
        # A blocked answer's claims describe text that is gone.
        if claim["start"] >= done and answer[claim["start"] : claim["end"]] == claim["text"]:
            yield from ((answer[done : claim["start"]], ""), (claim["text"], claim["verdict"]))
            done = claim["end"]
    yield answer[done:], ""
