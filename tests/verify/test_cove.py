import json
import threading

import pytest

from halluguard import InputError, ModelError
from halluguard.verify import CoVe, Critique
from tests.guard.fakes import RIGHT, WRONG, ScriptedModel

QUESTIONS = ["How long is the Orla bridge?", "When did the Orla bridge open?"]
PLAN = "\n".join(QUESTIONS)


def answering(messages):
    return "410 m." if "How long" in messages[-1]["content"] else "In 1962."


@pytest.mark.parametrize(
    ("form", "script"),
    [
        ("joint", [f"Q: {QUESTIONS[0]}\nA: 410 m.\nQ: {QUESTIONS[1]}\nA: In 1962."]),
        ("two_step", [PLAN, "1. 410 m.\n2. In 1962."]),
        ("factored", [PLAN, answering, answering]),
        ("factor_revise", [PLAN, answering, answering, "Inconsistent.", "It is inconsistent."]),
    ],
)
def test_each_form_drafts_verifies_and_revises(form, script):
    model = ScriptedModel(WRONG, *script, RIGHT)
    result = json.loads(json.dumps(CoVe(form).run(model, "Describe it.").to_dict()))
    assert result == {
        "original_question": "Describe it.",
        "baseline_response": WRONG,
        "verification_questions": QUESTIONS,
        "verification_answers": ["410 m.", "In 1962."],
        "final_answer": RIGHT,
        "answer": RIGHT,
        "calls": len(script) + 2,
        "input_tokens": 10 * (len(script) + 2),
        "output_tokens": 5 * (len(script) + 2),
        "problems": [],
    }
    assert not any("940" in prompt for prompt in model.prompts if "or say that you do not know.\n" in prompt)
    assert model.prompts[-1].count("This contradicts") == 2 * (form == "factor_revise")


def test_questions_are_looked_up_and_answered_at_once_each_with_its_own_sources():
    together = threading.Barrier(2, timeout=30)

    def retriever(query):
        together.wait()
        return [{"about": query}]

    def answer(messages):
        together.wait()
        prompt = messages[0]["content"]
        return f"Sources: {prompt.count('about')}. Draft: {WRONG in prompt}."

    result = CoVe(retriever=retriever).run(ScriptedModel(PLAN, answer, answer, RIGHT), "Describe it.", WRONG)
    assert result.verification_answers == ("Sources: 1. Draft: False.",) * 2
    assert (result.baseline_response, result.calls) == (WRONG, 4)


@pytest.mark.parametrize("bad", [RuntimeError("secret"), " ", "Sure, happy to help!"])
@pytest.mark.parametrize(
    ("position", "step", "answer"),
    [(0, "plan", WRONG), (1, "verification", RIGHT), (3, "cross-check", RIGHT), (5, "revision", WRONG)],
)
def test_a_bad_reply_costs_its_own_step_only(bad, position, step, answer):
    script = [PLAN, answering, answering, "consistent", "consistent", RIGHT]
    script[position] = bad
    if step == "verification":
        del script[3]
    result = CoVe("factor_revise").run(ScriptedModel(*script), "Describe it.", WRONG)
    (problem,) = result.problems
    assert result.final_answer == answer and problem.startswith(step) and "secret" not in problem


def test_a_retriever_that_fails_costs_the_sources_only():
    result = CoVe(retriever=lambda query: 1 / 0).run(
        ScriptedModel(QUESTIONS[0], "410 m.", RIGHT), "Why?", WRONG
    )
    assert (result.answer, result.problems) == (RIGHT, ("retrieval: ZeroDivisionError.",))


def test_braces_in_a_prompt_stay_text():
    model = ScriptedModel("It is {most}.", "What is {question}?", "It is {0}.", RIGHT)
    assert CoVe().run(model, "What is {x}?").answer == RIGHT and "{most}" in model.prompts[1]


def test_without_a_draft_there_is_an_error():
    with pytest.raises(KeyError):
        CoVe().run(ScriptedModel(KeyError()), "Why?")
    with pytest.raises(ModelError, match="no text"):
        CoVe().run(ScriptedModel(""), "Why?")


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: CoVe("fast"),
        lambda: CoVe(max_questions=0),
        lambda: CoVe(retriever=["a passage"]),
        lambda: CoVe().run(ScriptedModel(), " "),
        lambda: CoVe().run(ScriptedModel(), None),
        lambda: CoVe().run(ScriptedModel(), "Why?", ""),
        lambda: Critique(rounds=0),
    ],
)
def test_mistakes_are_refused_before_any_request(mistake):
    with pytest.raises(InputError):
        mistake()
