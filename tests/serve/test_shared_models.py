"""The real detector and refiner behind the service, at the default precision."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from halluguard import Basis
from halluguard.serve import RemoteDetector, RemoteRefiner
from halluguard.serve.parts import Parts
from halluguard.serve.settings import Settings
from tests.serve.fakes import serving


def test_results_do_not_depend_on_what_a_request_was_batched_with():
    parts, prompt = Parts.of(Settings()), "whcih pier is it"
    rows = [
        {"answer": "It is in Oslo.", "context": f"Pier 4 is in {city}."} for city in ("Oslo", "Lima", "Rome")
    ]
    refinement, alone = parts.refiner.refine(prompt), [parts.detector.check(**row) for row in rows]
    with serving(parts) as server, ThreadPoolExecutor() as threads:
        refining = threads.submit(RemoteRefiner(server.url).refine, prompt)
        together = RemoteDetector(server.url).check_many(rows)
        assert refining.result() == refinement
    # Sums come in another order, which 16-bit floats show.
    tolerance = 1e-4 if parts.detector.scorer(Basis.CONTEXT).model.precision == "fp32" else 0.03
    assert [check.risk for check in together] == pytest.approx([check.risk for check in alone], abs=tolerance)
    assert [check.verdict for check in together] == [check.verdict for check in alone]
    assert [check.claims[0].evidence.text for check in together] == [row["context"] for row in rows]
