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
        ("terms.json", f"```json\n{json.dumps(TERMS)}\n```"),
        ("terms.json", json.dumps({"terms": [{"term": a, "description": b} for a, b in TERMS.items()]})),
        ("terms.json", json.dumps(TERMS).replace("cold start", "cold\\u00a0start")),
    ],
    ids=["object", "lines", "table", "fenced", "envelope", "no-break space"],
)
def test_a_file_gives_the_same_glossary(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert Refiner(glossary=tmp_path / name).settings == Refiner(glossary=TERMS).settings


@pytest.mark.parametrize("glossary", [["ViT"], {"": "Nothing."}, {"ViT": 3}, "missing.json"])
def test_a_bad_glossary_is_refused(glossary):
    with pytest.raises(InputError):
        Refiner(glossary=glossary)


def test_a_lone_row_is_not_taken_for_an_object_of_terms(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"Term": "ViT", "Description": "A model.", "owner": "Ann"}')
    assert Refiner(glossary=tmp_path / "a.jsonl").settings == Refiner(glossary={"ViT": "A model."}).settings


@pytest.mark.parametrize(
    ("row", "problem"), [(",Nothing.", "not a term"), ("ViT,A pill.", "another description")]
)
def test_a_bad_row_is_named_by_its_line(tmp_path, row, problem):
    (tmp_path / "a.csv").write_text(f"term,description\nViT,A model.\nViT,A model.\n{row}\n")
    with pytest.raises(InputError, match=f"line 4: .*{problem}"):
        Refiner(glossary=tmp_path / "a.csv")
