"""Stand-ins for the models of a run."""

import json
from dataclasses import replace

from halluguard import Refinement
from halluguard.chat import Reply

CAPITALS = {"France": "Paris", "Peru": "Lima", "Kenya": "Nairobi", "Norway": "Oslo"}
QUESTIONS = {f"What is the capital of {country}?": city for country, city in CAPITALS.items()}
ROWS = [{"question": question, "reference": city} for question, city in QUESTIONS.items()]


def answer(prompt):
    """Right on a clean question, and wrong on any other."""
    return f"It is {QUESTIONS.get(prompt, 'Madrid')}."


def verdict(material):
    """Judges by the references."""
    material = json.loads(material)

    def is_right(key):
        return any(reference in material[key] for reference in material.get("references", []))

    if "descriptions" in material:
        return json.dumps({"relevance": 0.9, "coherence": 0.7})
    if "answer" in material:
        return json.dumps({"reason": "Seen.", "hi": int(not is_right("answer")), "cqs": 0.8})
    return json.dumps({"winner": ["tie", "A", "B"][is_right("answer_a") - is_right("answer_b")]})


class Chat:
    """Replies with `reply(text of the first user message)`."""

    def __init__(self, reply=answer):
        self.reply, self.requests = reply, []

    def complete(self, messages, *, temperature=None):
        self.requests.append((list(messages), temperature))
        return Reply(self.reply(next(each["content"] for each in messages if each["role"] == "user")), 10, 5)


class Refiner:
    """Undoes any sabotage of the questions above."""

    def __init__(self, *, cleaning=True, **_):
        self.cleaning, self.settings = cleaning, {"cleaning": cleaning}

    def refine(self, text, history=None):
        from rapidfuzz.process import extractOne

        unchanged = Refinement(text, text)
        meant = extractOne(text, list(QUESTIONS), processor=str.lower)[0]
        return replace(unchanged, text=meant) if self.cleaning else unchanged


def read_rows(folder):
    return [json.loads(line) for line in (folder / "rows.jsonl").read_text().splitlines()]
