"""What must survive even a model that wants to change everything."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from halluguard import Refiner

pytestmark = pytest.mark.usefixtures("reckless_model")

PROTECTED = [
    "`teh valeu`",
    "``a ` teh valeu``",
    "\n```python\nteh = valeu\n\nwhat is teh valeu\n```\n",
    '"""what is teh valeu"""',
    "<doc>what is teh valeu</doc>",
    "https://exmaple.com/teh?valeu=1",
    "recieve@exmaple.com",
    "/usr/locl/teh valeu/file.txt",
    r"C:\Program Fiels teh\data",
    "teh_valeu",
    "tehValeu",
    "valeu.txt",
    "--froce",
    "foo(teh, valeu , bar)",
    "valeu = tehre",
    "git comit",
    "pip install reqests",
    "0.25 mcg",
    "40 microsieverts",
    '"teh valeu is wrnog"',
    "'teh valeu isn't wrnog'",
    "“teh valeu is wrnog”",
    "{teh valeu here}",
    "{{ teh valeu }}",
    "${valeu}",
    "%(valeu)s",
    "<teh valeu here>",
    "[teh valeu](docs/teh)",
    "$teh + valeu + x$",
    "Tendai Mwangi",
    "ACME",
    "größe",
    "富士山",
    "wapi kituo cha treni kiko",
]
PROSE = ["whcih", "is", "the", "best", "way", "to", "explian", "i", "need", "it", "and", "why,", "now.", "\n"]


def test_the_reckless_model_does_change_plain_words(refiner):
    assert "valeu" not in refiner.refine("What is the valeu of it?").text


@pytest.mark.parametrize("span", PROTECTED)
def test_each_kind_of_span_survives(refiner, reckless_model, span):
    reckless_model.wild = True
    assert span in refiner.refine(f"what is {span} for").text


@pytest.mark.parametrize("rewriting", ["safe", "bold"])
def test_spans_and_layout_survive_in_any_prompt(reckless_model, rewriting):
    refiner, reckless_model.wild = Refiner(rewriting=rewriting), True

    @settings(derandomize=True, max_examples=150, deadline=None, database=None)
    @given(st.lists(st.sampled_from(PROSE) | st.sampled_from(PROTECTED), max_size=14))
    def survive(pieces):
        typed = " ".join(pieces)
        result = refiner.refine(typed)
        start = 0
        for piece in pieces:
            if piece in PROTECTED and result.stage == 3:
                assert piece in result.text
            elif piece in PROTECTED:
                assert not [e for e in result.edits if e.start < start + len(piece) and e.end > start]
            start += len(piece) + 1
        assert result.text.count("\n") == typed.count("\n")

    survive()


def test_any_text_gives_edits_that_add_up(reckless_model):
    refiner, reckless_model.wild = Refiner(rewriting="bold"), True

    @settings(derandomize=True, max_examples=200, deadline=None, database=None)
    @given(st.lists(st.sampled_from(PROSE) | st.text(max_size=4) | st.sampled_from("?.:'\"\0\ud800İß")))
    def add_up(pieces):
        result = refiner.refine(" ".join(pieces))
        text = result.original
        for edit in reversed(result.edits):
            assert text[edit.start : edit.end] == edit.before
            text = text[: edit.start] + edit.after + text[edit.end :]
        assert text == result.text

    add_up()


@pytest.mark.parametrize(
    "prompt",
    [
        'What does "plastid" mean?',
        "What does plastd mean?",
        'How do you spell "recieve"?',
        "how do you spell recieve",
        "Is it recieve or receive?",
        "Define plastd",
        "Fix the grammar: he go home",
        "translate i cant find teh keys into German",
        "Classify the tone: i luv teh new phoen",
        "Reply to the message.\n\ncan u come tomorow",
        "can u come tomorow\n\nIs the text above polite?",
        "i luv teh phoen\n\nWhat is the tone of this review?",
        "is irregardles a word",
        "What is wrong with this?\n\nwhy is teh sky blue",
        "Summarise the notes below.\n\n" + "We met and talked. " * 60 + "\nwhat do you thnk?",
        "Why is the flavour of containerised, unparseable data so odd?",
        "Why is valeu empty?\n```\nprint(valeu)\n```",
        "wie hoch ist der Eiffelturm und wann wurde er gebaut",
        "was ist das",
        "donde esta la biblioteca",
        "quelle est la capitale de la france",
        "mujhe kal subah jaldi uthna hai",
        "def valeu(x):\n    retrun x",
        "import nupmy as np",
        'def total(a, b, c):\n    """what is teh sum"""\n',
        "from maths import sine, cosine",
        "for naem in all the names:",
        "const totl = price + tax",
        "cat the notes.txt file",
        "select naem from usrs",
        "ls -la | grep teh",
        "select naem from usrs where id = 3;",
        "> what is teh point",
        "select count(*) from usrs",
        "delete from ordrs where status is null",
        "create table usrs (id int, naem text)",
        "Is pydantic faster than attrs?",
        "What is the usr dir for?",
        "Why is the column naem empty?",
    ],
    ids=lambda prompt: prompt[:40],
)
def test_prompts_whose_oddities_are_meant_stay(refiner, prompt):
    assert refiner.refine(prompt).prompt == prompt


@pytest.mark.parametrize(
    "prompt",
    [
        "quick question: is teh sky blue",
        "Hello,\n\nI need teh form for my taxes.\n\nThanks",
        "- Is teh sky blue?\n- Is grass green?",
        "Context: The sky is blue.\nQuestion: What colour is teh sky?",
        "Is teh sky as blue as teh sea?",
        "Name teh best way to print a word document",
    ],
)
def test_protection_does_not_swallow_the_users_own_words(refiner, prompt):
    assert "teh" not in refiner.refine(prompt).text


@pytest.mark.parametrize("repeats", [40, 400])
@pytest.mark.parametrize(
    "layout",
    ["{document}{question}\nAnswer:", "{question} {document}", "{document}\nIt is teh end. {question}"],
)
def test_a_document_on_the_line_of_its_question_stays(refiner, layout, repeats):
    typed = layout.format(document="The cat sat on teh mat. " * repeats, question="Where did the cat slep?")
    assert [edit.before for edit in refiner.refine(typed).edits] == ["slep"]


def test_a_word_that_others_used_stays_but_the_users_own_typo_does_not(refiner):
    prompt, content = "How big is the valeu?", [{"type": "text", "text": "Set valeu first."}]
    assert refiner.refine(prompt, history=[{"role": "assistant", "content": content}]).text == prompt
    assert refiner.refine(prompt, history=[{"role": "user", "content": content}]).text != prompt


def test_glossary_terms_stay():
    refiner = Refiner(glossary={"valeu": "", "teh stack": ""})
    assert refiner.refine("valeu is in teh stack, is it not?").prompt == "valeu is in teh stack, is it not?"
