"""SelfCheckGPT's scorers. Each gives a sentence a higher score the less the samples support it."""

from halluguard.verify.scorers.bertscore import BertScorer
from halluguard.verify.scorers.ngram import NgramScorer
from halluguard.verify.scorers.nli import NliScorer
from halluguard.verify.scorers.prompt import PromptScorer
from halluguard.verify.scorers.protocol import Scorer
from halluguard.verify.scorers.refl import ReflScorer

__all__ = ["BertScorer", "NgramScorer", "NliScorer", "PromptScorer", "ReflScorer", "Scorer"]
