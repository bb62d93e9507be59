import pytest

from halluguard.verify import Critique
from tests.guard.fakes import RIGHT, WRONG, ScriptedModel


def test_an_answer_is_rewritten_until_no_fault_is_found():
    model = ScriptedModel(WRONG, "The length is wrong.", RIGHT, "No issues.")
    result = Critique(rounds=5).run(model, "How long?")
    assert (result.draft, result.answer, result.calls) == (WRONG, RIGHT, 4)
    assert "The length is wrong." in model.prompts[2] and RIGHT in model.prompts[3]


@pytest.mark.parametrize("bad", [RuntimeError(), "", "Of course!"])
def test_a_bad_critique_costs_one_round(bad):
    result = Critique(rounds=2).run(ScriptedModel(bad, "The length is wrong.", RIGHT), "How long?", WRONG)
    assert (result.answer, len(result.problems)) == (RIGHT, 1)
