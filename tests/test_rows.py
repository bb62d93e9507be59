import gzip
import json

import numpy
import pytest

from halluguard import InputError
from halluguard.rows import cell_items, read_records, read_rows, read_text

RECORDS = [{"answer": "Zoë said, “no”.", "question": "Who?"}, {"answer": "Two\nlines", "question": ""}]
TABLE = 'answer,question\n"Zoë said, “no”.",Who?\n"Two\nlines",\n'
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.fixture
def saved(tmp_path):
    def save(name: str, content: str | bytes):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv", TABLE),
        ("excel.csv", TABLE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("windows.csv", TABLE.encode("cp1252")),
        ("unicode.txt", TABLE.encode("utf-16")),
        ("titled.csv", "Export of answers\n\n" + TABLE + ",\n\n"),
        ("semicolons.csv", 'sep=;\n Answer ;QUESTION;\nZoë said, “no”.;Who?;\n"Two\nlines";;\n'),
        ("tabs.tsv", 'answer\tquestion\nZoë said, “no”.\tWho?\n"Two\nlines"\n'),
        ("from.json.csv", TABLE),
        ("packed.csv.gz", gzip.compress(TABLE.encode(), mtime=0)),
        ("fenced.csv", f"```csv\n{TABLE}```\n"),
        ("fenced.jsonl", f"```json\n{LINES}```"),
        ("lines.jsonl", LINES + "\n"),
        ("lines.json", LINES),
        ("array.json", json.dumps(RECORDS, indent=2)),
        ("wrapped.json", json.dumps({"version": 1, "rows": RECORDS})),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_every_form_gives_the_same_records(saved, name, content):
    assert read_records(saved(name, content), ["answer"]) == RECORDS


def test_a_single_column_needs_no_quotes_round_its_commas(saved):
    path = saved("prompts.csv", 'prompt\nred, green or blue\n"one, two"\n""\n\nlast\n')
    prompts = [row["prompt"] for row in read_records(path, ["prompt"])]
    assert prompts == ["red, green or blue", "one, two", "", "last"]


def test_quotes_in_a_tab_separated_file_may_be_plain_text(saved):
    path = saved("answers.tsv", 'answer\tquestion\n"Emma" is by Austen.\tWho?\n"Two\nlines"\tWhat?\n')
    assert [row["answer"] for row in read_records(path, ["answer"])] == ['"Emma" is by Austen.', "Two\nlines"]


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.jsonl", '{"answer": "a"}\n{"answer": \n{"answer": "b"}\n', "not valid JSON"),
        ("a.jsonl", '{"answer": "a"}\n7\n{"answer": "b"}\n', "not a JSON object"),
        ("a.jsonl", '{"answer": "a"}\n{"reply": "x"}\n{"answer": "b"}\n', "no 'answer' key"),
        ("a.csv", "answer,question\na,q\nx, y,q\nb,q\n", "more cells than columns"),
        ("a.csv", 'answer,question\na,q\n"never closed,q\nb,q\n', "quote"),
    ],
)
def test_a_bad_row_keeps_its_place_between_good_ones(saved, name, content, problem):
    first, bad, last = read_rows(saved(name, content), ["answer"])
    assert (first.values["answer"], last.values["answer"]) == ("a", "b")
    assert problem in bad.problem
    assert bad.place == ("line 3" if name == "a.csv" else "line 2")
    with pytest.raises(InputError, match=bad.place):
        read_records(saved(name, content), ["answer"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no header"),
        ("a.csv", "answer\n", "no rows"),
        ("a.csv", "reply,question\nx,y\n", "no header that names 'answer'"),
        ("a.csv", "answer,Answer\nx,y\n", "two columns"),
        ("a.json", '[{"answer": "a"},', "not valid JSON"),
        ("a.json", '{\n"answer": "a",\n}', "not valid JSON"),
        ("a.json", '// answers\n[\n{"answer": "a"}\n]', "not valid JSON"),
        ("a.jsonl", "", "no rows"),
        ("a.jsonl", '{"reply": "a"}', "no usable row"),
        ("a.csv.gz", "not gzip", "Cannot read"),
        ("a.csv", "answer\na\nb\0\n", "line 3 holds a NUL"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.xlsx", b"PK\x03\x04\x14\0\0\0\x08\0\0", "not text"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(saved, name, content, message):
    with pytest.raises(InputError, match=message):
        read_rows(saved(name, content), ["answer"])


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    for path in (tmp_path / "missing.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read_text(path)


def test_the_size_limit_counts_unpacked_bytes(saved):
    with pytest.raises(InputError, match="split it"):
        read_text(saved("a.txt.gz", gzip.compress(b"a" * 5000)), most_bytes=1000)


@pytest.mark.parametrize("text", ["café", "answer\nCafé au lait\n", "naïve résumé costs 5 €"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_text_is_decoded(saved, text, encoding):
    assert read_text(saved("a.txt", text.encode(encoding))) == text


@pytest.mark.parametrize("text", ["42", "null", '"an answer"'])
def test_a_json_file_of_one_bare_value_names_the_cause(tmp_path, text):
    (tmp_path / "rows.json").write_text(text)
    with pytest.raises(InputError, match="not a JSON object"):
        read_rows(tmp_path / "rows.json", ["answer"])


def test_every_line_ending_gives_the_same_text(saved):
    assert read_text(saved("a.txt", "One\r\ntwo\rthree\n")) == "One\ntwo\nthree\n"


def test_a_file_may_have_any_of_several_layouts(saved):
    layouts = ["answer", "wrong"], ["statement", "label"]
    assert read_records(saved("a.csv", "Label;Statement\n1;Up\n"), *layouts) == [
        {"label": "1", "statement": "Up"}
    ]
    good, bad = read_rows(saved("a.jsonl", '{"answer": "a", "wrong": 1}\n{"statement": "b"}'), *layouts)
    assert (good.problem, bad.problem) == (None, "no 'label' key: add it.")
    with pytest.raises(InputError, match="'answer' and 'wrong', or 'statement' and 'label'"):
        read_rows(saved("a.csv", "answer,label\na,1\n"), *layouts)


@pytest.mark.parametrize("items", [[], ["Ann"], ["", "Bo's", "a \"b\" 'c' \\", "two\nlines " * 12, "Cy"]])
@pytest.mark.parametrize("write", [json.dumps, repr, lambda items: str(numpy.array(items, dtype=object))])
def test_a_cell_holds_a_list_as_json_python_and_numpy_write_it(items, write):
    assert cell_items(write(items)) == items


@pytest.mark.parametrize(
    "cell", ["[1] It's 'odd'.", "[1, 2]", "[" * 100_000, "['" + "\\'" * 100_000], ids=len
)
def test_a_cell_that_only_looks_like_a_list_is_one_text(cell):
    assert cell_items(cell) == [cell]
