import json

import pytest

from halluguard import InputError, Refiner

TERMS = {"ViT": "An image model.", "IT": "The help desk.", "C++": "A language.", "cold start": "A first run."}


@pytest.mark.parametrize(
    ("prompt", "terms"),
    [
        ("Do ViTs need a Cold Start in C++, or is a ViT enough?", ["ViT", "cold start", "C++"]),
        ("Is it vital?", []),
        ("Can IT help?", ["IT"]),
        ("Summarise this:\n\nA ViT has a cold start.", []),
    ],
)
def test_terms_in_the_request_are_described_once(prompt, terms):
    result = Refiner(glossary=TERMS).refine(prompt)
    assert result.text == prompt
    assert result.descriptions == tuple(f"{term}: {TERMS[term]}" for term in terms)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.json", json.dumps(TERMS)),
        (
            "terms.jsonl",
            "\n".join(json.dumps({"term": term, "description": text}) for term, text in TERMS.items()),
        ),
        ("terms.csv", "Term,Description\n" + "\n".join(map(",".join, TERMS.items()))),
    ],
    ids=["object", "lines", "table"],
)
def test_a_file_gives_the_same_glossary(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert Refiner(glossary=tmp_path / name).settings == Refiner(glossary=TERMS).settings


@pytest.mark.parametrize("glossary", [["ViT"], {"": "Nothing."}, {"ViT": 3}, "missing.json"])
def test_a_bad_glossary_is_refused(glossary):
    with pytest.raises(InputError):
        Refiner(glossary=glossary)
