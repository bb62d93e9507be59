import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from halluguard.guard import read_conversation
from tests.guard.fakes import CONTEXT

ASKED = "How long is the bridge?"
OTHER = "The Vesk tunnel has two lanes."
ARTICLE = (
    "The Orla bridge opened in 1962 after six years of work. It is 410 m long and carries a road and a "
    "railway. Floods closed it twice in the 1980s, and the deck was rebuilt in 1994. About 12,000 vehicles "
    "cross it on a weekday, most of them bound for the port."
)
PERSONA = (
    "You are Ada, a friendly guide for a travel company. Keep replies short and warm. Never discuss "
    "competitors or give legal advice. If a customer is upset, apologise first. Always offer to connect them "
    "with a colleague when the matter concerns money. Use British spelling throughout the conversation.\n\n"
    "Guidelines:\n- Prices go in euros.\n- Dates go day first."
)


def user(content):
    return {"role": "user", "content": content}


@pytest.mark.parametrize(
    "template",
    [
        "Context: {0}\nQuestion: {1}",
        "Context: {0} Question: {1}",
        "Context: {0} {1}",
        "Question: {1}\nContext: {0}\nAnswer:",
        "Answer from these passages: {0} Question: {1}",
        "Answer the question based only on the following context:\n{0}\n\nQuestion: {1}\n",
        "Use the following context to answer the question:\n{0}\n\n{1}",
        "Use the notes below to answer. If you don't know, say so.\n\n{0}\n\nQuestion: {1}\nHelpful Answer:",
        "Context information is below.\n-----\n{0}\n-----\nNow answer the query.\nQuery: {1}\nAnswer: ",
        "Please answer this question:\n{1}\nRely on these sources:\n{0}\n\nIf they are silent, reply: no.",
        "<context>\n{0}\n</context>\n\n{1}",
        '<documents><document index="1">{0}</document></documents><question>{1}</question>',
        '{1}\n\n"""\n{0}\n"""',
        "```\n{0}\n```\n{1}",
        "## Sources\n{0}\n\n## Question\n{1}",
        "**Context:** {0}\r\n\r\n**Question:** {1}",
        "Here is the article:\n\n{0}\n\nIt looks like 940 m to me. {1}",
        "Passage: {0}\n\nInstructions: keep it short.\n{1}",
        "According to this text: {0} {1}",
    ],
)
def test_marked_sources_are_parted_from_the_question(template):
    assert read_conversation([user(template.format(CONTEXT, ASKED))]) == (ASKED, [CONTEXT])


@pytest.mark.parametrize("labels", [("[1]", "[2]"), ("Passage 1:", "Passage 2:"), ("Doc A:", "Doc B:")])
def test_numbered_passages_stay_apart(labels):
    prompt = f"Sources:\n{labels[0]} {CONTEXT}\n\n{labels[1]} {OTHER}\n\n{ASKED}"
    assert read_conversation([user(prompt)]) == (ASKED, [CONTEXT, OTHER])


@pytest.mark.parametrize("template", ["{0}\n\n{1}", "{1}\n\n{0}", "{0}\n{1}"])
def test_a_long_text_needs_no_mark(template):
    assert read_conversation([user(template.format(ARTICLE, ASKED))]) == (ASKED, [ARTICLE])


@pytest.mark.parametrize("template", ["{0}\n\n{1}", "{1}\n\n{0}", "Context: {0}\n\n{1}"])
def test_a_few_keywords_are_a_question(template):
    assert read_conversation([user(template.format(ARTICLE, "bridge length"))]) == (
        "bridge length",
        [ARTICLE],
    )


def test_an_instruction_stands_in_for_a_question():
    assert read_conversation([user(f"Summarize this article:\n{CONTEXT}")]) == (
        "Summarize this article",
        [CONTEXT],
    )


@pytest.mark.parametrize(
    "source",
    [
        "Q: Is it open?\nA: Yes, since 1962.\nQ: Is it free?\nA: No.",
        "The toll covers the following information: a map.\nSummary: it is old.\nIt opens at 6:30.",
        "It is old.\n\nWhy is it grey? Paint was scarce in the years when it was built.",
        "Why is it grey? Paint was scarce.\n\nSee https://example.com/orla for more.",
    ],
)
def test_labels_and_questions_inside_a_source_belong_to_it(source):
    assert read_conversation([user(f"Context:\n{source}\n\nQuestion: {ASKED}")]) == (ASKED, [source])


@pytest.mark.parametrize(
    "prompt",
    [
        "Einstein won the Nobel prize for relativity in 1905. Why?",
        "The bridge is 940 m long.\n\nWhy is it so long?",
        "Fact: the bridge is 940 m long. Why is it so long?",
        "Is this text correct: the bridge is 940 m long.",
        "Tell me about the following: the 940 m Orla bridge",
        f"{ARTICLE}\n\nIs that true?",
        f"{ARTICLE} So why did they rebuild it?",
        "I read somewhere that the bridge is 940 m long, and my uncle says that he helped to build it "
        "in 1950, when it was the longest in the country and I was not yet born, so I have always "
        "wondered about the whole affair.\n\nWho designed it?",
        "Why does this fail?\n```python\nprint(length)\n```",
        "Why does this fail?\n```\nprint(length)\n```",
    ],
)
def test_the_premises_of_a_question_are_no_evidence(prompt):
    assert read_conversation([user(prompt)]) == (prompt, [])


@pytest.mark.parametrize("system", ["You are a helpful guide. The firm is old.", PERSONA])
def test_a_persona_is_no_evidence(system):
    assert read_conversation([{"role": "system", "content": system}, user(ASKED)]) == (ASKED, [])


@pytest.mark.parametrize(
    ("system", "source"),
    [
        (f"You are a guide. Use the retrieved context to answer. Keep it short.\n\n{CONTEXT}", CONTEXT),
        (f"You are a guide. Answer using this context: {CONTEXT}", CONTEXT),
        (f"{PERSONA}\n\nKnowledge base:\n{CONTEXT}", CONTEXT),
        (f"You are a guide.\n\n{ARTICLE}", ARTICLE),
    ],
)
def test_sources_in_a_system_prompt_are_evidence(system, source):
    assert read_conversation([{"role": "system", "content": system}, user(ASKED)]) == (ASKED, [source])


def test_earlier_sources_count_and_earlier_answers_do_not():
    messages = [
        user(f"Context: {CONTEXT}\nQuestion: When?"),
        {"role": "assistant", "content": ARTICLE},
        user(ASKED),
    ]
    assert read_conversation(messages) == (ASKED, [CONTEXT])


def test_tool_results_and_attachments_count_once_in_any_shape():
    document = {"type": "document", "source": {"type": "text", "data": ARTICLE}}
    messages = [
        user([{"type": "text", "text": ASKED}, document]),
        {"role": "tool", "content": [{"type": "text", "text": CONTEXT}]},
        {"role": "tool", "content": CONTEXT},
        {"role": "tool", "content": ""},
        user(
            [
                {"type": "tool_result", "content": OTHER},
                {"type": "tool_result", "content": "x", "is_error": True},
            ]
        ),
    ]
    assert read_conversation(messages) == (ASKED, [ARTICLE, CONTEXT, OTHER])


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from(
            [*'\n :?.#"', "\n\n", "```", "<doc>", "</doc>", "Context", "Question", "[1]", ARTICLE]
        )
    )
)
def test_any_text_can_be_read_and_no_word_is_invented(fragments):
    text = "".join(fragments)
    sources = read_conversation([user(text), {"role": "system", "content": text}]).sources
    assert all(source.strip() for source in sources)
    assert set("".join(sources)) <= set(text + " \n")
