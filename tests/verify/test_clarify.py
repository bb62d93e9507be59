import pytest

from halluguard.verify import Clarify
from halluguard.verify.clarify import NO_RECORD
from tests.guard.fakes import ScriptedModel

OSLO = {"id": 1, "name": "Ann Lee", "city": "Oslo", "born": 1950, "job": "pilot"}
BERN = {"id": 2, "name": "Ann Lee", "city": "Bern", "born": 1960, "job": "pilot"}
OTHER = {"id": 3, "name": "Bo Ek", "city": "Oslo", "born": 1970, "job": "cook"}
QUESTION = "When was Ann Lee born?"


def people(query):
    return [OSLO, BERN, OTHER, OSLO]


@pytest.mark.parametrize(
    "reply",
    ["name: Ann Lee\ncity: none\nwanted: born", 'Sure: {"Name": "ann lee", "born": 1950, "wanted": "born"}'],
)
def test_the_user_is_asked_when_several_records_fit(reply):
    result = Clarify(people).run(ScriptedModel(reply), QUESTION)
    assert result.answer == result.clarification == "Which city do you mean?\n1. Oslo\n2. Bern"
    assert (result.records, result.calls) == ((OSLO, BERN), 1)


@pytest.mark.parametrize("choice", ["bern", "2", "The one in Bern, please."])
def test_the_answer_rests_on_the_chosen_record_alone(choice):
    model = ScriptedModel("name: Ann Lee\nwanted: born", "In 1960.")
    result = Clarify(people, ask_user=lambda question: choice).run(model, QUESTION)
    assert (result.answer, result.records, result.clarification) == ("In 1960.", (BERN,), None)
    assert "1960" in model.prompts[1] and "1950" not in model.prompts[1]


def test_a_reply_in_the_next_turn_goes_on_from_the_clarification():
    model = ScriptedModel(*["name: Ann Lee\nwanted: born"] * 2, "In 1960.")
    asked = Clarify(people).run(model, QUESTION).answer
    turns = [("system", "Be brief."), ("user", QUESTION), ("assistant", asked), ("user", "2")]
    result = Clarify(people).run(model, [{"role": role, "content": text} for role, text in turns])
    assert (result.answer, result.records) == ("In 1960.", (BERN,)) and "Be brief." in model.prompts[-1]


def test_a_reply_that_chooses_nothing_is_not_guessed_at():
    result = Clarify(people, lambda question: "Hm").run(
        ScriptedModel("name: Ann Lee\nwanted: born"), QUESTION
    )
    assert result.clarification


@pytest.mark.parametrize("reply", ["name: Ann Lee\ncity: Oslo\nwanted: born", "name: Ann Lee\nwanted: job"])
def test_nobody_is_asked_where_it_would_not_change_the_answer(reply):
    assert Clarify(people).run(ScriptedModel(reply, "Done."), QUESTION).answer == "Done."


@pytest.mark.parametrize(("retriever", "calls"), [(people, 1), (lambda query: [], 0)])
def test_no_answer_is_made_up_without_a_record(retriever, calls):
    result = Clarify(retriever).run(ScriptedModel("name: Cy Oz"), "When was Cy Oz born?")
    assert (result.answer, result.calls) == (NO_RECORD, calls)


@pytest.mark.parametrize("bad", [RuntimeError(), "", "Happy to help!"])
def test_without_the_models_conditions_the_questions_words_count(bad):
    result = Clarify(people).run(ScriptedModel(bad, "In 1960."), "When was Ann Lee of Bern born?")
    assert (result.records, len(result.problems)) == ((BERN,), 1)


def test_texts_are_records_too():
    texts = ["Ann Lee, a pilot, was born in 1950.", "Ann Lee, a poet, was born in 1960.", "Bo Ek is a cook."]
    model = ScriptedModel("text: Ann Lee\nwanted: text", "In 1960.")
    assert Clarify(lambda query: texts, lambda question: "the poet").run(model, QUESTION).records == (
        texts[1],
    )
