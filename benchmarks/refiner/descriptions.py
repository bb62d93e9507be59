"""Write out generated descriptions, with the detector's verdict on each, for someone to label.

python -m benchmarks.refiner.descriptions DATA --outputs FILE
"""

import json
from collections import Counter

from benchmarks.refiner.common import parser, sample
from halluguard import Detector, Refiner
from halluguard.refine.descriptions import ambiguous_terms, as_claim
from halluguard.refine.surroundings import Surroundings
from halluguard.refine.training import public_sets


def main() -> None:
    options = parser(__doc__, rows=160).parse_args()
    questions = [
        pair.target
        for read in (public_sets.mqr, public_sets.disfl_qa)
        for pair in read(options.data, options.split)
    ]
    # One question for each acronym, so that no description counts twice.
    by_term = {
        uses[0].term: question
        for question in questions
        if len(uses := ambiguous_terms(question, Surroundings("", [], ""))) == 1
    }
    prompts = sample(by_term.values(), options.rows)
    results = Refiner(cleaning=False, generate=True, precision=options.precision).refine_many(prompts)
    described = [(result.original, line) for result in results for line in result.descriptions]
    checks = Detector(precision=options.precision).check_many(
        as_claim(*line.split(": ", 1)) for _, line in described
    )
    print(
        f"{len(prompts)} acronyms, {len(described)} described:",
        dict(Counter(str(check.verdict) for check in checks)),
    )
    if options.outputs:
        rows = ([*pair, check.verdict, check.risk] for pair, check in zip(described, checks, strict=True))
        options.outputs.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


if __name__ == "__main__":
    main()
