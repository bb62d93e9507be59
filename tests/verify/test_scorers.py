import math

import pytest
import torch
import transformers

from halluguard import InputError, ModelError
from halluguard.verify import BertScorer, NgramScorer, NliScorer, PromptScorer, ReflScorer
from tests.guard.fakes import OTHER_YEAR, UNSURE, FakeDetector

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "she", "was", "born", "in", "1950", "1981", "."]


def tiny_encoder(folder, chances):
    """A random encoder, whose classifier gives every pair these chances."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.BertConfig(vocab_size=len(WORDS), id2label=dict(enumerate(chances)), **sizes)
    model = transformers.BertForSequenceClassification(config)
    model.classifier.weight.data.zero_()
    model.classifier.bias.data = torch.tensor(list(chances.values())).log()
    model.save_pretrained(folder)
    transformers.BertTokenizer(vocab={word: index for index, word in enumerate(WORDS)}).save_pretrained(
        folder
    )
    return str(folder)


def test_the_ngram_score_is_the_surprise_of_the_rarest_ngram():
    assert NgramScorer().predict(["A b", "a c"], ["a b"]) == pytest.approx([math.log(6 / 2), math.log(6)])
    assert NgramScorer(2).predict(["a b", "b a"], ["a b"]) == pytest.approx([math.log(6 / 2), math.log(6)])


@pytest.mark.parametrize(
    "chances",
    [
        {"contradiction": 0.3, "entailment": 0.1, "neutral": 0.6},
        {"ENTAILMENT": 0.1, "NEUTRAL": 0.6, "CONTRADICTION": 0.3},
        {"not_entailment": 0.75, "entailment": 0.25},
    ],
)
def test_the_nli_classes_are_read_from_the_config(tmp_path, chances):
    scorer = NliScorer(tiny_encoder(tmp_path, chances), precision="fp32")
    assert scorer.predict([UNSURE], [OTHER_YEAR, "born " * 2000, "\ud800"]) == pytest.approx([0.75])


def test_an_nli_model_without_named_classes_is_refused(tmp_path):
    with pytest.raises(ModelError, match="LABEL_0"):
        NliScorer(tiny_encoder(tmp_path, {"LABEL_0": 0.5, "LABEL_1": 0.5})).predict([UNSURE], [UNSURE])


def test_the_default_nli_model_finds_a_contradiction_at_the_end_of_a_long_sample():
    sample = "The weather is mild. " * 200 + OTHER_YEAR
    wrong, right = NliScorer().predict([UNSURE, OTHER_YEAR], [sample])
    assert wrong > 0.9 and right < 0.1


def test_bertscore_takes_the_closest_sentence_of_each_sample(tmp_path):
    scorer = BertScorer(tiny_encoder(tmp_path, {"a": 0.5, "b": 0.5}), layer=1, precision="fp32")
    same, other, blank = scorer.predict([UNSURE, OTHER_YEAR, ""], [f"It rained. {UNSURE}"])
    assert same == pytest.approx(0, abs=1e-5) and 0.001 < other < 1 and math.isnan(blank)
    assert scorer.predict([OTHER_YEAR], [UNSURE, OTHER_YEAR]) == pytest.approx([other / 2], abs=1e-5)


def test_refl_gives_each_sentence_the_risk_of_its_worst_claim():
    scores = ReflScorer(FakeDetector()).predict(
        ["It is old.\nIt is 940 m long.", "", OTHER_YEAR], [OTHER_YEAR]
    )
    assert scores == pytest.approx([0.9, math.nan, 0.1], nan_ok=True)


@pytest.mark.parametrize("scorer", [NgramScorer(), NliScorer(), BertScorer(), PromptScorer(), ReflScorer()])
@pytest.mark.parametrize(
    ("sentences", "samples"), [(UNSURE, [UNSURE]), ([UNSURE], UNSURE), ([UNSURE], [" "]), ([None], [UNSURE])]
)
def test_bad_input_is_refused(scorer, sentences, samples):
    with pytest.raises(InputError):
        scorer.predict(sentences, samples)


@pytest.mark.parametrize("count", [0, -1, 1.5])
def test_a_premise_takes_a_whole_number_of_sentences(count):
    with pytest.raises(InputError, match="premise_sentences"):
        NliScorer(premise_sentences=count)
