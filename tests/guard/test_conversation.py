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
HELP_PAGE = (
    "Parcels leave in two days. You must sign for them.\n\nIf you are out, the driver comes back.\n\n"
    "You can cancel until the parcel leaves. If you cancel later, you pay 5 euros."
)
TABLE = "| bridge | length |\n|---|--:|\n| Orla | 410 m |"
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
        "Background: {0} {1}",
        "Product details:\n{0}\n\n{1}",
        "Use this material:\n{0}\n\n{1}",
        "Background:\n{0}\n\nQuestion: {1}",
        "### Instruction:\n{1}\n\n### Input:\n{0}\n\n### Response:\n",
        "### Input:\nIt is 55 m tall.\n\n### Response:\n55 m\n\n### Input:\n{0}\n\n{1}\n\n### Response:",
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
        "Answer from these notes (be brief):\n{0}\n\n{1}",
        "Give an accurate answer using the following context:\n{0}\n\n{1}",
        "START CONTEXT BLOCK\n{0}\nEND OF CONTEXT BLOCK\n{1}",
        "[CONTEXT]\n{0}\n[/CONTEXT]\n{1}",
        "=== CONTEXT ===\n{0}\n\n=== QUESTION ===\n{1}",
        "**Context**\n{0}\n\n**Question**\n{1}",
        '{{"question": "{1}", "retrieved_docs": ["{0}"], "style": "brief"}}',
        "Use the text in <context> tags. Never guess.\n<context>{0}</context>\n{1}",
        'Use the article in triple quotes (""").\n"""{0}"""\nQuestion: {1}',
        "Question: {1}\nThought: I should search.\nObservation: {0}\nThought: Now I know.",
        "Context: {0}\nClaim: It is 940 m long.\nQuestion: {1}",
        "Context: {0}\n\nChat history:\nAI: It is 940 m long.\n\nQuestion: {1}",
        "Context: {0}\n\nCurrent conversation:\nAI: It is 940 m long.\n\nQuestion: {1}",
        "Context: It is 55 m tall.\nQ: How tall?\nAnswer: 55 m\n\nContext: {0}\nQ: {1}\nAnswer:",
        "Examples:\n\nText: It is 55 m tall.\nOutput: 55 m\n\nContext: {0}\nQuestion: {1}",
    ],
)
def test_marked_sources_are_parted_from_the_question(template):
    assert read_conversation([user(template.format(CONTEXT, ASKED))]) == (ASKED, [CONTEXT])


@pytest.mark.parametrize(
    "label",
    [
        "[{}]",
        "Passage {}:",
        "[Source {}]",
        "--- Document {} ---\n",
        "Source {} (orla.pdf, p. 3):",
        "Document [{}](Title: Orla):",
    ],
)
def test_numbered_passages_stay_apart(label):
    prompt = f"Sources:\n{label.format(1)} {CONTEXT}\n\n{label.format(2)} {OTHER}\n\n{ASKED}"
    assert read_conversation([user(prompt)]) == (ASKED, [CONTEXT, OTHER])


@pytest.mark.parametrize("template", ["{0}\n\n{1}", "{1}\n\n{0}", "{0}\n{1}"])
def test_a_long_text_needs_no_mark(template):
    assert read_conversation([user(template.format(ARTICLE, ASKED))]) == (ASKED, [ARTICLE])


def test_a_table_needs_no_mark():
    assert read_conversation([user(f"{TABLE}\n\n{ASKED}")]) == (ASKED, [TABLE])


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
        "# Orla\nIt is old.\n## History\nIt was rebuilt.\n## Rules\nBikes are banned.",
        "It is old.\nBackground: it was a ford once.",
        "It is wool.\nCare instructions: wash it cold.\nInsurance claims: none.",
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
        f"{TABLE}\n\nIs that true?",
        f"{ASKED} Use this format.\n\n{TABLE}",
        "Details: I think that my bridge is 940 m long. Why?",
        f"Fact-check this.\n\n{ARTICLE}",
        f"Find the errors in this article:\n{ARTICLE}",
        "Is the following true?\n\nText: The bridge is 940 m long.",
        "Which is right?\n[1] It is 940 m long.\n[2] It is 410 m long.",
        "For context: I heard that the bridge is 940 m long. Why is it so long?",
        "Breaking news: the bridge is 940 m long. Why is that?",
        "Summarize: the plot of Hamlet",
        "Background: I am writing a guide. The bridge is 940 m long.\nWhy is it so long?",
        "### Instruction:\nBe brief.\n\n### Input:\nHow long is the bridge?\n\n### Response:",
        "### Instruction:\nIs this true?\n\n### Input:\nThe bridge is 940 m long.\n\n### Response:",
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


@pytest.mark.parametrize(
    "system",
    [
        "You are a helpful guide. The firm is old.",
        PERSONA,
        "Background: You are Ada. Ada grew up in Lyon.",
        "Use the provided documents to answer.\n\nYour tone is warm and you keep things short.",
        "Your profile: You are Ada, a guide from Lyon.",
        f"Lay it out so:\n\n{TABLE}",
        'Reply in JSON:\n```json\n{"length": "940 m"}\n```',
        'Respond using the following JSON format:\n{"length": "940 m"}',
        "Provide the following information: the length, the year and the architect.",
        "Example 1:\nContext: It is 55 m.\nAnswer: 55 m\n\nExample 2:\nText: It is 9 m deep.\nAnswer: 9 m",
        "Here are some examples:\n\nReview: Ugly.\nSentiment: negative\n\nReview: Fine.\nSentiment: positive",
        f"Here is a summary of the conversation to date:\n\n{ARTICLE}",
    ],
    ids=lambda system: system[:30],
)
def test_instructions_examples_and_earlier_turns_are_no_evidence(system):
    assert read_conversation([{"role": "system", "content": system}, user(ASKED)]) == (ASKED, [])


@pytest.mark.parametrize(
    ("system", "source"),
    [
        (f"You are a guide. Use the retrieved context to answer. Keep it short.\n\n{CONTEXT}", CONTEXT),
        (f"You are a guide. Answer using this context: {CONTEXT}", CONTEXT),
        (f"{PERSONA}\n\nKnowledge base:\n{CONTEXT}", CONTEXT),
        (f"You are a guide.\n\n{ARTICLE}", ARTICLE),
        (f"You are Ada.\n\nYou work for a port.\n\nUse the notes below. Never guess.\n\n{CONTEXT}", CONTEXT),
        ("You are a teller.\n\nCustomer profile:\nName: Ada\nBalance: $12", "Name: Ada\nBalance: $12"),
        (f"You are a guide. Use the following context to answer.\n\n{HELP_PAGE}\n\nBe brief.", HELP_PAGE),
        (f"{PERSONA}\n\nContext:\n{HELP_PAGE}\n\nBe brief.", HELP_PAGE),
        (f"You are a guide.\n\n{ARTICLE}\n\n{HELP_PAGE}\n\nNever guess.", f"{ARTICLE}\n\n{HELP_PAGE}"),
        (
            f"Context:\n{CONTEXT}\n\nYou must pay. The toll is 2 euros for a car.",
            f"{CONTEXT}\n\nYou must pay. The toll is 2 euros for a car.",
        ),
    ],
)
def test_sources_in_a_system_prompt_are_evidence(system, source):
    assert read_conversation([{"role": "system", "content": system}, user(ASKED)]) == (ASKED, [source])


@pytest.mark.parametrize(
    "question",
    ["How do I file a claim?", "Which year is correct: 1962 or 1981?", "Is it true that it is free?"],
)
def test_a_question_about_the_subject_casts_no_doubt_on_the_source(question):
    assert read_conversation([user(f"{ARTICLE}\n\n{question}")]) == (question, [ARTICLE])


def test_what_a_claim_is_to_be_judged_by_is_evidence():
    prompt = f"Evidence: {CONTEXT}\nClaim: It is 940 m long.\nIs that true?"
    assert read_conversation([user(prompt)]).sources == [CONTEXT]


def test_code_in_a_source_neither_ends_it_nor_loses_its_brackets():
    prompt = f"Context:\nInstall it.\n```sh\npip install orla\n```\nThe port is 80.\n\n{ASKED}"
    assert read_conversation([user(prompt)]) == (
        ASKED,
        ["Install it.", "pip install orla", "The port is 80."],
    )
    assert read_conversation([user("<doc><b>Use</b> List<String>.</doc>")]).sources == ["Use List<String>."]


def test_records_with_a_missing_field_are_no_examples():
    prompt = f"{ASKED}\n\nSource: a\nContent: {CONTEXT}\nScore: 9\n\nSource: b\nContent: {OTHER}"
    found = " ".join(read_conversation([user(prompt)]).sources)
    assert CONTEXT in found and OTHER in found


def test_messages_named_as_examples_are_no_evidence():
    example = {"role": "system", "name": "example_assistant", "content": ARTICLE}
    assert read_conversation([example, user(ASKED)]) == (ASKED, [])


def test_a_tools_search_results_and_data_are_evidence():
    found = {"type": "search_result", "content": [{"type": "text", "text": CONTEXT}]}
    message = {"role": "tool", "content": [found, {"type": "json", "json": {"lanes": 2}}]}
    assert read_conversation([message]).sources == [CONTEXT + '\n\n{"lanes": 2}']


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
