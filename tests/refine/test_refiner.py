"""Repairs, with the real small model."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from halluguard import InputError, Refiner
from halluguard.lm.model import LocalModel
from halluguard.refine.refiner import MAX_CHARACTERS

SOURCES = "The commitee met on tuesday and recieved teh report , as i said. What did it lern?\n" * 200
REPAIRS = [
    ("what is the caPital of fRAnce", "What is the capital of France?", 1),
    ("who is Tendai Mwangi at Zscaler", "Who is Tendai Mwangi at Zscaler?", 1),
    ("is 0.25 mg/kg ok evry 8h?", "Is 0.25 mg/kg ok every 8h?", 2),
    ("why dosnt `df.iloc[:, -1]` work in C++/CLI?", "Why doesn't `df.iloc[:, -1]` work in C++/CLI?", 2),
    ("whcih plannet is closest to the sun", "Which planet is closest to the sun?", 2),
    ("Whcih river is the longest?", "Which river is the longest?", 2),
    ("wat time is it", "What time is it?", 2),
    ("Can I have a peace of cake?", "Can I have a piece of cake?", 2),
    ("How does you fold a shirt?", "How do you fold a shirt?", 2),
    ("Is VERT a masked language model?", "Is BERT a masked language model?", 2),
    ("Why does the discriminator of a GAM overfit?", "Why does the discriminator of a GAN overfit?", 2),
    ("What isthe tallest tower?", "What is the tallest tower?", 2),
    (
        "Summarise this **breifly**:\r\n\r\n- teh  first\r\n",
        "Summarise this **briefly**:\r\n\r\n- teh  first\r\n",
        2,
    ),
]


@pytest.mark.parametrize(("typed", "repaired", "stage"), REPAIRS)
def test_repairs(refiner, typed, repaired, stage):
    result = refiner.refine(typed)
    assert (result.original, result.text, result.prompt, result.stage) == (typed, repaired, repaired, stage)
    assert all(typed[edit.start : edit.end] == edit.before for edit in result.edits)


def test_the_context_chooses_between_near_words(refiner):
    results = refiner.refine_many(["How do I bake a loaf of brear?", "How fast can a polar brear run?"])
    assert [edit.after for result in results for edit in result.edits] == ["bread", "bear"]


def test_terms_that_the_word_list_lacks_are_kept(refiner):
    prompts = [
        "How do I plot a numpy array?",
        "Is the backend slower?",
        "Why did my mom keep practicing math in the gray sulfur mine?",
        "Who is Tendai Mwangi at Zscaler?",
        "Is hydralazine safe with amlodipine?",
        "How do I fit a GAM with splines in R?",
        "Who is Michael Jordon in our sales team?",
    ]
    assert [result.text for result in refiner.refine_many(prompts)] == prompts


@pytest.mark.parametrize(
    "template", ["{sources}\n{question}", "Use these notes:\n{sources}\nQuestion: {question}\nAnswer:"]
)
def test_sources_above_the_question_stay_byte_for_byte(refiner, template):
    typed = template.format(sources=SOURCES, question="When was the meetnig held?")
    assert refiner.refine(typed).text == typed.replace("meetnig", "meeting")


def test_a_lower_case_name_near_a_word_is_kept(refiner):
    results = refiner.refine_many(["what did priya say about the budget", "send the notes to marek and anke"])
    assert [result.stage for result in results] == [1, 1]


def test_a_short_lower_case_name_in_careful_text_is_kept(refiner):
    prompts = [
        "How do I write a test with mockk in Kotlin?",
        "What does the court mean by estoppel in pais?",
        "Why are my webhooks retried by svix?",
        "Who opened for the weeknd last year?",
    ]
    assert [result.text for result in refiner.refine_many(prompts)] == prompts


def test_a_name_or_unit_in_mixed_case_is_no_slip(refiner):
    prompts = [
        "How do I number equations in ConTeXt?",
        "How many kWh does a heat pump use in winter?",
        "What is the role of cAMP in the cell?",
        "Why does my reMarkable tablet not sync?",
        "The caPital field holds a city.\n\nWhat is the caPital of France?",
    ]
    assert [result.text for result in refiner.refine_many(prompts)] == prompts
    assert refiner.refine("is a NaN laRger thAn zero").text == "Is a NaN larger than zero?"


def test_a_mangled_name_is_repaired_from_the_pasted_text(refiner):
    typed = "The Orlavik bridge opened in 1962.\n\nWhen did the Orlvaik bridge open?"
    assert refiner.refine(typed).text == typed.replace("Orlvaik", "Orlavik")


def test_a_person_can_reject_a_change():
    shown = []
    refiner = Refiner(approve=lambda result: shown.append(result.text) or "sky" in result.text)
    results = refiner.refine_many(["Why is it so?", "Why is it so ?", "Is the sky blue ?"])
    assert [result.prompt for result in results] == ["Why is it so?", "Why is it so ?", "Is the sky blue?"]
    assert (shown, results[1].stage, results[1].edits) == (["Why is it so?", "Is the sky blue?"], 0, ())


def test_cleaning_can_be_switched_off():
    result = Refiner(cleaning=False, glossary={"ViT": "An image model."}).refine("whcih ViT is it")
    assert (result.text, result.descriptions) == ("whcih ViT is it", ("ViT: An image model.",))


def test_a_clean_prompt_costs_one_pass_at_most(refiner, monkeypatch):
    passes, read = [], LocalModel.read
    monkeypatch.setattr(LocalModel, "read", lambda *arguments: passes.append(1) or read(*arguments))
    assert refiner.refine("Why is the sky blue?").stage == 0
    assert len(passes) <= 1


def test_batches_and_threads_agree_with_single_calls(refiner):
    typed, repaired, _ = zip(*REPAIRS[4:7], strict=True)
    assert [result.text for result in refiner.refine_many(["", *typed])] == ["", *repaired]
    with ThreadPoolExecutor(3) as threads:
        assert tuple(result.text for result in threads.map(refiner.refine, typed)) == repaired


def test_a_glossary_term_repairs_a_near_miss():
    result = Refiner(glossary={"Quillmark": "Our billing service."}).refine("How do I restart quilmark?")
    assert result.text == "How do I restart Quillmark?"
    assert result.descriptions == ("Quillmark: Our billing service.",)


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        " \n",
        "yes",
        "What is the capital of Australia?",
        "Write a haiku about rain",
        "Why did the neighbours organise a colourful programme at the theatre centre?",
        SOURCES + "\nWhat did the committee receive?",
    ],
    ids=lambda prompt: prompt[:30],
)
def test_a_good_prompt_is_kept_and_needs_no_model(prompt):
    result = Refiner(device="no such device").refine(prompt)
    assert (result.prompt, result.stage, result.edits) == (prompt, 0, ())


@pytest.mark.parametrize(
    "unit", ["Some plain words. ", "a", " ", "\n", "`", "<a>", "[", "'a ", "{", "\0", "a: ", "/ "]
)
def test_long_input_costs_little(refiner, unit):
    refiner.refine("Load the word list.")
    for size in (799, 15_000, 500_000):
        prompt = "Why " + unit * (size // len(unit) - 4)
        started = time.process_time()
        refiner.refine(prompt)
        assert time.process_time() - started < 1


@pytest.mark.parametrize(
    "call",
    [
        lambda refiner: refiner.refine("a" * (MAX_CHARACTERS + 1)),
        lambda refiner: refiner.refine(None),
        lambda refiner: refiner.refine("Why?", history=["hello"]),
        lambda refiner: refiner.refine_many("one prompt"),
        lambda refiner: refiner.refine_many(["Why?"], [[], []]),
        lambda _: Refiner(rewriting="always"),
        lambda _: Refiner(approve=True),
    ],
)
def test_unusable_input_is_refused(refiner, call):
    with pytest.raises(InputError):
        call(refiner)


def test_settings_are_json_and_tell_refiners_apart():
    refiners = [
        Refiner(),
        Refiner(),
        Refiner(glossary={"a": "b"}),
        Refiner(glossary={"a": "c"}),
        Refiner(model="m"),
        Refiner(rewriting="bold"),
        Refiner(generate=True),
        *(Refiner(**{part: False}) for part in ("cleaning", "descriptions", "ranking")),
    ]
    assert len({json.dumps(refiner.settings) for refiner in refiners}) == len(refiners) - 1


def test_an_unknown_word_that_is_no_typo_keeps_its_case(refiner):
    typed = "what is the eigen decomposition of a psd matrix"
    assert refiner.refine(typed).text == "What is the eigen decomposition of a psd matrix?"
